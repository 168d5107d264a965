//! Events as markers, and intervals.

use serde_json::json;

use crate::harness::{convert, fixture, record, run};

fn events(lines: &[&str]) -> String {
    lines.iter().zip(0..).map(|(line, at)| record("app 1/1 [002]", at * 10, line, "")).collect()
}

#[test]
fn fields_keep_their_keys_and_values() {
    let payload = "a:b: type=x stack=1 cause=y cpu=7 n=9007199254740993 p=0xffff888100123456 n=-2";
    let profile = convert(&[], events(&[payload, "a:c: 8,0 WS 4096"]));
    let expected = json!({
        "type": "a:b", "field_type": "x", "field_stack": 1, "field_cause": "y", "cpu": 7, "sample_cpu": 2,
        "n": "9007199254740993", "field_n": -2, "p": "0xffff888100123456",
    });
    assert_eq!(profile.threads[0].markers[0].data, expected);
    assert_eq!(profile.threads[0].markers[1].data["payload"], "8,0 WS 4096");
}

#[test]
fn an_enter_and_its_exit_are_one_interval() {
    let input = events(&[
        "syscalls:sys_exit_read: 0x1",
        "syscalls:sys_enter_read: fd: 0x00000003, count: 0x00000340",
        "syscalls:sys_exit_read: 0xfffffffffffffff5",
        "syscalls:sys_enter_write: fd: 0x00000001",
        "syscalls:sys_exit_read: 0x1",
        "syscalls:sys_enter_exit_group: error_code: 0x00000000",
    ]);
    let profile = convert(&[], input);
    let expected = [
        ("syscalls:sys_exit_read", 0, None),
        ("read", 10, Some(10)),
        ("syscalls:sys_enter_write", 30, None),
        ("syscalls:sys_exit_read", 40, None),
        ("syscalls:sys_enter_exit_group", 50, None),
    ];
    assert_eq!(profile.threads[0].spans(), expected);
    let data = &profile.threads[0].markers[1].data;
    assert_eq!([&data["fd"], &data["count"], &data["ret"]], [3, 832, -11]);
}

#[test]
fn raw_system_calls_are_named_by_the_recorded_architecture() {
    let calls = events(&[
        "raw_syscalls:sys_enter: NR 63 (3, 7ffc00000000, 0, 0, 0, 0)",
        "raw_syscalls:sys_exit: NR 63 = -2",
    ]);
    for (header, name) in
        [("", "syscall 63"), ("# arch : x86_64\n", "uname"), ("# arch : aarch64\n", "read")]
    {
        let profile = convert(&[], format!("{header}{calls}"));
        assert_eq!(profile.threads[0].spans(), [(name, 0, Some(10))]);
        let data = &profile.threads[0].markers[0].data;
        assert_eq!(
            json!([data["arg0"], data["arg1"], data["ret"]]),
            json!([3, "0x7ffc00000000", -2])
        );
    }
}

#[test]
fn a_run_of_one_line_calls_gives_what_each_would_alone() {
    for first in ["NR 0 (0, 0, 0, 0, 0, 0)", "not a call"] {
        let calls = (0..20_u64).flat_map(|call| {
            let (pointer, result) = (call << (call * 2), -1_i64 << (call * 3));
            [
                format!("raw_syscalls:sys_enter: NR {call} (3, {pointer:x}, 0, 0, 0, 1f)"),
                format!("raw_syscalls:sys_exit: NR {call} = {result}"),
            ]
        });
        let lines = [format!("raw_syscalls:sys_enter: {first}")].into_iter().chain(calls);
        let lines: Vec<_> = lines
            .zip(100..)
            .map(|(line, at)| format!("       app 310/312 [002] 7.000{at}: {line}\n"))
            .collect();
        // A TAB after the event, and an empty line between samples, leave each to the grammar.
        let apart = lines.iter().map(|line| line.replace(": NR", ":\tNR") + "\n");
        let together = run(&[], lines.concat());
        assert_eq!(together.text(), run(&[], apart.collect::<String>()).text());
        let last = &together.profile().threads[0].markers[20].data;
        assert_eq!(
            json!([last["NR"], last["arg1"], last["arg5"], last["ret"]]),
            json!([19, "0x4c000000000", 31, "-144115188075855872"])
        );
    }
}

#[test]
fn recursive_probes_nest() {
    let profile = convert(&[], fixture("own/journal"));
    let calls = profile.thread("journal").marked("probe_journal:depth");
    let results: Vec<_> =
        calls.iter().map(|call| json!([call.data["levels"], call.data["ret"]])).collect();
    assert_eq!(json!(results), json!([[3, 3], [2, 2], [1, 1]]));
    let end = |at: usize| calls[at].start + calls[at].length.unwrap();
    assert!(end(0) > end(1) && end(1) > end(2));
    assert!(calls.iter().all(|call| call.stack.ends_with("depth")));
}

#[test]
fn lost_records_explain_their_gap() {
    let profile = convert(&[], fixture("recordings/lost-tty"));
    let lost = profile.threads.iter().flat_map(|thread| thread.marked("Lost samples"));
    assert!(lost.map(|marker| &marker.data["count"]).any(|count| count == 80));
}
