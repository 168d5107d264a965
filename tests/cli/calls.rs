//! Which enter and which exit make one call.

use serde_json::{Value, json};

use crate::harness::{columns, convert, fixture, record, report, run, tick};

const X86: &str = "# arch : x86_64\n";

fn raw_enter(micros: u64, number: i32) -> String {
    record(
        "app 1/1",
        micros,
        &format!("raw_syscalls:sys_enter: NR {number} (3, 0, 0, 0, 0, 0)"),
        "main",
    )
}

fn raw_exit(micros: u64, number: i32) -> String {
    record("app 1/1", micros, &format!("raw_syscalls:sys_exit: NR {number} = 0"), "main")
}

fn named(micros: u64, what: &str) -> String {
    record("app 1/1", micros, &format!("syscalls:sys_{what}: 0x1"), "main")
}

fn probe(micros: u64, name: &str, stack: &str) -> String {
    record("app 1/1", micros, &format!("probe_app:{name}: (4010)"), stack)
}

/// The name, the start and the length of each interval.
fn intervals(args: &[&str], input: impl AsRef<[u8]>) -> Value {
    let profile = convert(args, input);
    profile.threads[0]
        .spans()
        .into_iter()
        .filter_map(|(name, start, length)| Some(json!([name, start, length?])))
        .collect()
}

#[test]
fn an_exit_pairs_only_with_the_enter_of_the_same_call() {
    assert_eq!(intervals(&[], X86.to_owned() + &raw_enter(0, 0) + &raw_exit(50, 1)), json!([]));
    assert_eq!(intervals(&[], named(0, "enter_read") + &named(50, "exit_write")), json!([]));
    assert_eq!(intervals(&[], named(50, "enter_read") + &named(0, "exit_read")), json!([]));
    let input = named(0, "enter_read")
        + &named(10, "enter_write")
        + &named(30, "exit_write")
        + &named(50, "exit_read");
    assert_eq!(intervals(&[], &input), json!([["write", 10, 20]]));
    assert_eq!(convert(&[], input).threads[0].markers.len(), 3);
}

#[test]
fn rt_sigreturn_leaves_without_its_number() {
    assert_eq!(
        intervals(&[], X86.to_owned() + &raw_enter(0, 15) + &raw_exit(7, -1)),
        json!([["rt_sigreturn", 0, 7]])
    );
}

#[test]
fn a_call_seen_through_raw_and_named_events_counts_once() {
    let raw_outside =
        [raw_enter(0, 0), named(0, "enter_read"), named(90, "exit_read"), raw_exit(90, 0)];
    let raw_inside =
        [named(0, "enter_read"), raw_enter(0, 0), raw_exit(90, 0), named(90, "exit_read")];
    for records in [raw_outside, raw_inside] {
        let input = X86.to_owned() + &records.concat();
        assert_eq!(
            columns(&report(&[], &input)["syscalls"], &["name", "count", "total_ns"]),
            json!([["read", 1, 90_000]])
        );
        let timed = report(&["--weight", "duration"], &input);
        assert_eq!([&timed["samples"], &timed["weight"]], [1, 90_000]);
    }
}

#[test]
fn a_call_counts_once_whichever_of_its_events_have_exits() {
    let twice = |records: &[String]| {
        let second = records.concat().replace(" 100.0", " 100.1");
        X86.to_owned() + &records.concat() + &second
    };
    let (raw, read) = (raw_enter(0, 0), named(0, "enter_read"));
    for (records, total) in [
        (vec![raw.clone(), read.clone()], 0),
        (vec![read.clone(), raw.clone(), raw_exit(90, 0)], 180_000),
        (vec![raw, read, named(90, "exit_read")], 180_000),
    ] {
        let calls = &report(&[], twice(&records))["syscalls"];
        assert_eq!(columns(calls, &["name", "count", "total_ns"]), json!([["read", 2, total]]));
    }
}

#[test]
fn a_loss_between_an_enter_and_an_exit_leaves_two_instants() {
    let profile = convert(&[], fixture("faults/loss-joins-calls"));
    let spans = profile.threads[0].spans();
    assert_eq!((spans.len(), spans.iter().filter(|span| span.2.is_some()).count()), (3, 0));
}

#[test]
fn a_filter_selects_a_call_by_its_enter() {
    let input = fixture("faults/filter-joins-calls");
    for cpu in ["0", "1"] {
        let calls = &report(&["--cpu", cpu], &input)["syscalls"];
        assert_eq!(columns(calls, &["count", "total_ns"]), json!([[1, 200_000_000]]));
    }
}

#[test]
fn a_32_bit_program_has_system_calls_of_its_own() {
    let calls = &report(&[], fixture("faults/i386-syscalls"))["syscalls"];
    assert_eq!(columns(calls, &["name"]), json!([["nanosleep"], ["write"], ["getpid"], ["exit"]]));
}

#[test]
fn the_time_of_a_call_within_a_call_counts_once() {
    let input = [
        probe(0, "outer", "main;outer"),
        probe(10, "inner", "main;outer;inner"),
        probe(40, "inner__return", ""),
        probe(100, "outer__return", ""),
        probe(200, "inner", "main;inner"),
        probe(205, "inner__return", ""),
        probe(300, "outer", "main;outer"),
    ]
    .concat();
    let all = run(&["folded", "--weight", "duration"], &input);
    assert_eq!(
        all.says("1 of the calls have no recorded end").text(),
        "app;main;inner 5000\napp;main;outer 70000\napp;main;outer;inner 30000\n"
    );
    let outer = run(&["folded", "--weight", "duration", "--event", "probe_app:outer"], &input);
    assert_eq!(outer.text(), "app;main;outer 100000\n");
    let focused = report(&["--weight", "duration", "--focus", "inner"], &input);
    assert_eq!([&focused["weight"], &focused["whole_weight"]], [35_000, 105_000]);
}

#[test]
fn open_calls_and_waits_and_kept_markers_keep_their_stacks_through_a_compaction() {
    let churn: String =
        (0..30_000).map(|at| tick("t9 1/9", 100 + at, &format!("main;a{at};b{at}"))).collect();
    let input = [
        tick("t9 1/9", 0, "soon;dropped"),
        record("app 1/1", 1, "a:mark: n=1", "main;marks"),
        record("app 1/1", 2, "syscalls:sys_enter_read: fd: 0x3", "main;reads"),
        probe(3, "outer", "main;outer"),
        crate::harness::sleep(2, 4..8, "main;napped"),
        crate::harness::switch(2, 9, "S", 0, "main;naps"),
        churn,
        crate::harness::switch_in(2, 40_000),
        named(40_001, "exit_read"),
        probe(40_002, "outer__return", ""),
    ];
    let profile = convert(&["--max-samples", "50"], input.concat());
    let stacks = |thread, name| {
        profile
            .thread(thread)
            .marked(name)
            .iter()
            .map(|marker| marker.stack.clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        [stacks("app", "a:mark"), stacks("app", "read"), stacks("app", "probe_app:outer")].concat(),
        ["main;marks", "main;reads", "main;outer"]
    );
    assert_eq!(stacks("t2", "Off CPU"), ["main;napped", "main;naps"]);
}
