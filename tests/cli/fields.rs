//! Any choice of `-F`, and the dialects of other producers.

use crate::harness::{convert, run};

const CHAIN: &str = "\t          401136 work (/opt/app)\n\t          401200 main (/opt/app)\n\n";

fn folded(input: &str) -> String {
    run(&["folded", "--strict"], input).text().into()
}

#[test]
fn call_chains_under_any_head() {
    for (head, expected) in [
        ("app   310 ", "app;main;work 2\n"),
        ("app ", "app;main;work 2\n"),
        ("", "[unknown];main;work 2\n"),
        ("  310/312   ", "[unknown];main;work 2\n"),
        ("app   310       1000 ", "app;main;work 2000\n"),
        ("app   310 my-event: ", "app;main;work 2\n"),
        ("cpu-clock: ", "[unknown];main;work 2\n"),
        ("    7.000001: ", "[unknown];main;work 2\n"),
        (
            "app   310 [001] U     2026-12-25 05:17:16.382752     7.000001:       1000 ",
            "app;main;work 2000\n",
        ),
    ] {
        assert_eq!(folded(&format!("{head}\n{CHAIN}").repeat(2)), expected, "{head}");
    }
}

#[test]
fn one_line_samples_with_few_fields() {
    for (line, expected) in [
        ("           401136 work", "[unknown];work 2\n"),
        ("             app   310            401136 work (/opt/app)", "app;work 2\n"),
        ("             app   310     7.000001:            401136", "app;[unknown] 2\n"),
        (
            "             app   310     7.000001: cycles:            401136 (/opt/app)",
            "app;[app] 2\n",
        ),
        ("             app   310     7.000001: cycles: ", "app;[no stack] 2\n"),
    ] {
        assert_eq!(folded(&format!("{line}\n").repeat(2)), expected, "{line}");
    }
}

#[test]
fn details_after_a_sample_are_no_frames() {
    let details = "|9        return n;\n\tmain+12:\n\t0000000000401136\tinsn: 55\n      BPF output: 0000: 48 69\n\
                   app 1/1 1.000000: \tmetric:    0.52  insn per cycle\n\
                   app 1/1 1.000000: PERF_RECORD_NAMESPACES 1/1 - nr_namespaces: 7\n\t\t[0/net: 4/0xf0000098]\n";
    assert_eq!(
        folded(&format!("app 1/1 1.000000: cycles:\n{CHAIN}{details}")),
        "app;main;work 1\n"
    );
}

#[test]
fn a_deferred_chain_is_no_sample() {
    let input = format!(
        "app 1/1 1.000000: cycles:\n{CHAIN}app 1/1 1.000001: DEFERRED CALLCHAIN [cookie: 300000001]\n{CHAIN}"
    );
    assert_eq!(run(&["folded"], input).says("--no-merge-callchains").text(), "app;main;work 1\n");
}

#[test]
fn simpleperf_tracing_data_is_the_payload() {
    let input = "app\t1/2 [007] 115.000374: 1 a:b:\n\t          401136 work (/opt/app)\n\
                 \ttracing data:\n\t\tsize : 12\n\t\tname : x y\n\n";
    let profile = convert(&["--strict"], input);
    let marker = &profile.threads[0].markers[0];
    assert_eq!(
        (&marker.data["size"], &marker.data["name"], &*marker.stack),
        (&12.into(), &"x y".into(), "work")
    );
}

#[test]
fn a_location_can_follow_a_payload_of_several_lines() {
    let input = "app 1/1 1.000000: a:b: (4011) text=\"one\n\n# two\" n=1           401136 work+0x0 (/opt/app)\n";
    let profile = convert(&["--strict"], input);
    let marker = &profile.threads[0].markers[0];
    assert_eq!(
        (&marker.data["text"], &marker.data["n"], &*marker.stack),
        (&"one\n\n# two".into(), &1.into(), "work")
    );
}

#[test]
fn inlined_frames_borrow_the_library_with_the_nearest_address() {
    let input = "app 1/1 1.000000: cycles:\n\t              10 a (inlined)\n\t              20 b (inlined)\n\
                 \t              20 c (/opt/app)\n\t            9000 d (/lib/a.so)\n";
    let profile = convert(&["--full-paths"], input);
    let stack = profile
        .samples()
        .next()
        .unwrap()
        .stack
        .iter()
        .map(|frame| format!("{} {}", frame.library, frame.subcategory));
    assert_eq!(
        stack.collect::<Vec<_>>(),
        ["/lib/a.so Other", "/opt/app Other", "/opt/app Inlined", "/opt/app Inlined"]
    );
}

#[test]
fn unknown_frames_are_kept_and_can_be_told_apart() {
    let input = "app 1/1 1.000000: cycles:\n\t              10 [unknown] (/a/b.so)\n\t              20 [unknown] (/a/b.so)\n";
    assert_eq!(convert(&[], input).paths(), ["[b.so];[b.so]"]);
    assert_eq!(convert(&["--addresses"], input).paths(), ["b.so+0x20;b.so+0x10"]);
}

#[test]
fn a_physical_address_is_no_frame() {
    let chain =
        format!("app 1/1 1.000000: cycles:\n{}        1a2b3c4d 4K\n", CHAIN.replace("\n\n", "\n"));
    let line = "app 1/1 1.000000: cycles:            401136 work (/opt/app) ABI:2    AX:0x1                0\n";
    assert_eq!(folded(&(chain + line)), "app;main;work 1\napp;work 1\n");
}

#[test]
fn a_number_in_one_comm_does_not_discredit_heads_without_ids() {
    let input = format!("pool 12 cpu-clock: \n{CHAIN}app cpu-clock: \n{CHAIN}");
    assert_eq!(convert(&["--strict"], input).samples().count(), 2);
}
