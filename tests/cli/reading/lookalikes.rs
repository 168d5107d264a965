//! Lines that half fit a rule, and messages inside lines. The inputs with ground truth are in `truth`.

use serde_json::json;

use crate::harness::{convert, fixture, record, run, tick};

fn folded(input: impl AsRef<[u8]>) -> String {
    run(&["folded", "--strict", "--weight", "count"], input).text().into()
}

#[test]
fn no_field_becomes_part_of_a_name() {
    for (case, expected) in [
        ("payload-like-a-message", "app;one 1\napp;two 1\n"),
        (
            "untimed-period-event",
            "[unknown];main 1\n[unknown];probe_bucket 3\n[unknown];rehash 1\n",
        ),
        ("disasm", "app;main 3\n"),
        ("ip-brstack", "[unknown];[unknown] 3\n"),
        ("vm-without-vcpu", "app;main 2\n"),
        ("cmdline-newline", "work;__libc_start_call_main;burn 1\n"),
    ] {
        assert_eq!(folded(fixture(&format!("faults/{case}"))), expected, "{case}");
    }
    for (case, library) in [("faults/disasm", "app"), ("faults/ip-brstack", "[unknown]")] {
        assert!(convert(&[], fixture(case)).samples().all(|row| row.stack[0].library == library));
    }
    let report = run(&["report", "--json"], fixture("faults/untimed-period-event")).json();
    assert_eq!(
        json!([report["events"][0]["name"], report["weight"]]),
        json!(["inst_retired.any", 1_000_015])
    );
}

#[test]
fn a_message_about_source_lines_can_land_on_any_byte() {
    let text = tick("app 1/1", 0, "main;work") + &tick("app 1/1", 1000, "main");
    let reference = "/home/me/.debug/.build-id/7b/02c4d1/elf";
    for message in [
        format!("cmd__addr2line {reference}: could not read first record\n"),
        format!("addr2line {reference}: could not send request\n"),
        // perf prints no newline after this one.
        format!("addr2line {reference}: unexpected record instead of sentinel"),
        format!("addr2line_init failed for {reference}\n"),
        "BFD: DWARF error: could not find variable specification at offset 1b40\n".into(),
    ] {
        for at in 0..text.len() {
            let torn = [&text[..at], &message, &text[at..]].concat();
            let samples = |input: &str| {
                let mut reader = perf_gecko::Reader::new(input.as_bytes()).unwrap();
                std::iter::from_fn(|| {
                    Some(format!("{:?}", reader.next_record().unwrap()?.sample()))
                })
                .collect::<Vec<_>>()
            };
            assert_eq!(samples(&torn), samples(&text), "{torn}");
        }
    }
}

#[test]
fn a_program_called_addr2line_is_no_message() {
    let input = tick("addr2line 1/1", 0, "main;addr2line::Context::new");
    assert_eq!(folded(input), "addr2line;main;addr2line::Context::new 1\n");
}

#[test]
fn the_addr_column_is_no_part_of_a_payload() {
    let profile = convert(&["--strict"], fixture("faults/addr-after-payload"));
    let data = &profile.threads[0].marked("syscall 21")[0].data;
    assert_eq!(json!([data["arg1"], data["ret"]]), json!([4, -2]));

    let by = |event, field| {
        run(&["callers", "--json", "-e", event, "--by", field], fixture("faults/pt-synth-fields"))
    };
    assert_eq!(by("cbr", "cbr").json()[0]["fields"]["cbr"], 36);
    assert_eq!(by("cbr", "freq").json()[0]["fields"]["freq"], "3629 MHz (450%)");
    by("probe_mill:entry", "payload").fails(1).says("It has: comm, pid, tid");
}

#[test]
fn the_kernels_other_formats_are_split() {
    let counts = |case, event, field: &str| {
        let rows = run(&["callers", "--json", "-e", event, "--by", field], fixture(case)).json();
        json!(
            rows.as_array()
                .unwrap()
                .iter()
                .map(|row| json!([row["fields"][field], row["samples"]]))
                .collect::<Vec<_>>()
        )
    };
    assert_eq!(
        counts("faults/drop-reason", "skb:kfree_skb", "reason"),
        json!([["NO_SOCKET", 2], ["SOCKET_RCVBUFF", 1]])
    );
    assert_eq!(
        counts("faults/bare-hex-fields", "task:task_newtask", "clone_flags"),
        json!([[0x4100, 2]])
    );
}

#[test]
fn raw_events_that_differ_in_their_config_are_not_added_up() {
    let event = |config: u32, at| {
        record("app 1/1", at, &format!("1 software/config={config},period=1/u: "), "main")
    };
    let report =
        run(&["report", "--json"], event(2, 0) + &event(2, 1) + &event(0, 2).replace("/u", "/k"))
            .json();
    assert_eq!(json!([report["samples"], report["events"][1]["samples"]]), json!([2, 1]));
}

#[test]
fn a_second_recording_may_have_other_fields() {
    let second = "# captured on : Fri Dec 25 05:16:35 2026\nold 7 cpu-clock: \n\t          401010 f (/opt/app)\n\n";
    let input = tick("app 1/1", 0, "main") + second;
    assert_eq!(folded(input), "app;main 1\nold;f 1\n");
}

#[test]
fn frames_below_a_damaged_line_do_not_join_the_sample_above() {
    // Pasting from a web page makes no-break spaces of spaces.
    let damaged = "app 1/1 100.000001: sched:sched_switch: app:1 [120] D ==> idle:0 [120]";
    let frame = "\n\t          401010 lost (/opt/app)\n";
    let outcome =
        run(&["folded"], tick("app 1/1", 0, "main") + &damaged.replace(' ', "\u{a0}") + frame);
    assert_eq!(outcome.says("skipped 2 lines").text(), "app;main 1000000\n");
}
