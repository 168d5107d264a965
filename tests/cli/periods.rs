//! What a printed period means, which depends on how the event was sampled.

use crate::harness::{record, report, run};

/// The header's line for an event. `rate` is the value of `-F` or `-c`.
fn described(event: &str, rate: u64, sample_type: &str, is_frequency: bool) -> String {
    format!(
        "# event : name = {event}, , id = {{ 1, 2 }}, {{ sample_period, sample_freq }} = {rate}, \
         sample_type = {sample_type}, read_format = ID, inherit = 1{}\n",
        if is_frequency { ", freq = 1" } else { "" }
    )
}

/// Ten samples, 2 ms apart.
fn samples(what: &str) -> String {
    (0..10).map(|index| record("app 1/1", index * 2000, what, "main")).collect()
}

#[test]
fn a_frequency_that_is_printed_as_the_period_is_no_weight() {
    let weigh = |event: &str| {
        let input =
            described(event, 500, "IP|TID|TIME", true) + &samples(&format!("500 {event}: "));
        let outcome = run(&["folded"], input);
        assert_eq!(outcome.stderr, "");
        outcome.text().to_owned()
    };
    assert_eq!(weigh("cpu-clock:u"), "app;main 20000000\n");
    // The true periods of a counter are lost, so its samples are counted.
    assert_eq!(weigh("cycles"), "app;main 10\n");
}

#[test]
fn without_a_header_a_period_that_no_clock_can_have_is_pointed_out() {
    run(&["report"], samples("500 cpu-clock: ")).says("are 2.0 ms apart").says("--header");
    assert_eq!(run(&["report"], samples("250000 cpu-clock: ")).stderr, "");
}

#[test]
fn a_fixed_period_skips_tracepoints_only_if_samples_have_no_period() {
    let all = described("a:b", 10, "IP|TID|TIME|PERIOD|RAW", false);
    for printed in ["a:b: n=1", "1 a:b: n=1"] {
        let outcome = run(&["folded"], all.clone() + &samples(printed));
        assert_eq!((outcome.text(), outcome.stderr.as_str()), ("app;main 10\n", ""));
    }
    let every_tenth = described("a:b", 10, "IP|TID|TIME|RAW", false);
    for printed in ["a:b: n=1", "10 a:b: n=1"] {
        let outcome = run(&["folded"], every_tenth.clone() + &samples(printed));
        assert_eq!(outcome.says("was sampled").text(), "app;main 100\n");
    }
}

#[test]
fn an_alias_is_the_same_event() {
    let input =
        record("app 1/1", 0, "7 cycles:u: ", "a") + &record("app 1/1", 9, "5 cpu-cycles:k: ", "b");
    for args in [&[][..], &["--event", "cycles"], &["--event", "cpu-cycles"]] {
        assert_eq!(report(args, &input)["weight"], 12, "{args:?}");
    }
}

#[test]
fn a_field_of_a_sampled_tracepoint_stands_for_the_skipped_events_too() {
    let weigh = |field: &str, input: String| run(&["folded", "--weight", field], input);
    let scaled = weigh("bytes_req", samples("100 kmem:kmalloc: bytes_req=64"));
    assert_eq!(scaled.says("`bytes_req` is an estimate").text(), "app;main 64000\n");

    let header = described("kmem:kmalloc", 99, "IP|PERIOD|RAW", true);
    let unscaled = weigh("bytes_req", header + &samples("kmem:kmalloc: bytes_req=64"));
    assert_eq!(unscaled.says("`bytes_req` is too low").text(), "app;main 640\n");

    // This period is the field over again.
    let exact = weigh("runtime", samples("700 sched:sched_stat_runtime: pid=1 runtime=700 [ns]"));
    assert_eq!((exact.text(), exact.stderr.as_str()), ("app;main 7000\n", ""));
}

#[test]
fn two_spellings_that_count_the_same_work_are_not_added_up() {
    let input = samples("7 cycles:u: ") + &record("app 1/1", 20_000, "5 cpu-cycles:u: ", "main");
    assert_eq!(report(&["--event", "cycles"], input)["weight"], 70);
}
