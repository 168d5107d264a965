//! What a printed period means, which depends on how the event was sampled.

use crate::harness::{assert_near, convert, record, report, run};
use crate::processed::Processed;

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

/// `count` samples of a million cycles each, `gap` microseconds apart.
fn cycles(tid: u32, count: u64, gap: u64) -> String {
    let who = format!("t{tid} 1/{tid}");
    (1..=count).map(|at| record(&who, at * gap, "1000000 cycles:P: ", "main")).collect()
}

/// The CPU time of thread 2 in milliseconds, on which the graph and the weights have to agree.
fn cpu_ms(input: &str) -> f64 {
    let (gecko, processed) = (convert(&[], input), Processed::of(&["--format=processed"], input));
    let in_graph = gecko.thread("t2").cpu_us() as f64 / 1e3;
    let track = processed.names().iter().position(|name| name == "t2").unwrap();
    assert_near(processed.weights(track).values().sum(), in_graph, 1.0);
    assert_near(gecko.interval() * gecko.thread("t2").samples().count() as f64, in_graph, 1.0);
    in_graph
}

#[test]
fn the_cycles_of_a_busy_thread_give_its_time_at_any_clock_rate() {
    for gap in [625, 400, 200] {
        let busy = cycles(2, 100, gap);
        assert_near(cpu_ms(&busy), gap as f64 / 10.0, 0.1);
        // Threads that mostly sleep do not blur the rate, although they have most of the samples.
        let mixed = busy + &cycles(3, 900, 7000) + &cycles(4, 900, 1000);
        assert_near(cpu_ms(&mixed), gap as f64 / 10.0, 0.1);
    }
}

#[test]
fn the_cycles_of_threads_that_always_sleep_are_taken_at_three_gigahertz() {
    for gap in [700, 120_000] {
        assert_near(cpu_ms(&cycles(2, 300, gap)), 100.0, 0.1);
    }
}

#[test]
fn a_few_short_gaps_give_no_clock_rate() {
    let with_gaps = |count: u64| cpu_ms(&(cycles(2, 300, 9000) + &cycles(3, count + 1, 200)));
    assert_near(with_gaps(9), 100.0, 0.1);
    assert_near(with_gaps(10), 60.0, 0.1);
}

#[test]
fn the_rate_in_the_header_counts_only_where_the_cycles_bear_it_out() {
    let at_rate = |hertz| described("cycles:P", hertz, "IP|TID|TIME|PERIOD", true);
    assert_eq!(convert(&[], at_rate(4000) + &cycles(2, 300, 260)).interval(), 0.25);
    assert_near(cpu_ms(&(at_rate(99) + &cycles(2, 300, 10_101))), 100.0, 0.1);
}

#[test]
fn periods_that_perf_is_still_tuning_do_not_raise_the_clock_rate() {
    // At 2 GHz, each sample has the period that it starts, which is 2.5 times the one that it ends.
    let (mut input, mut time) = (String::new(), 0);
    for micros in [16, 40, 100, 250, 625] {
        input += &record("t2 1/2", time, &format!("{} cycles: ", micros * 2000), "main");
        time += micros;
    }
    assert_near(convert(&[], input).thread("t2").cpu_us() as f64, 1031.0, 1.0);
}

#[test]
fn a_period_too_short_for_cycles_is_not_taken_for_time() {
    assert_eq!(convert(&[], samples("500 cycles: ")).threads[0].cpu_us(), 20_000);
}

#[test]
fn the_schedulers_statistics_weigh_the_time_that_they_state() {
    for (event, field) in [("runtime", "runtime"), ("sleep", "delay")] {
        let stat = |who: &str, period: &str, nanoseconds: u64| {
            let payload = format!("comm=t pid=1 {field}={nanoseconds} [ns]");
            record(who, 0, &format!("{period}sched:sched_stat_{event}: {payload}"), "main")
        };
        let input = stat("app 1/1", "", 9_300_000_000) + &stat("ticker 1/2", "1 ", 350).repeat(2);
        assert_eq!(run(&["folded"], &input).text(), "app;main 9300000000\nticker;main 700\n");
        assert_eq!(report(&[], &input)["unit"], "nanoseconds");
    }
}

#[test]
fn wall_time_weighs_cycles_by_their_periods() {
    let input = record("t2 1/2", 0, "9000000 cycles: ", "heavy")
        + &record("t2 1/2", 9000, "30000 cycles: ", "light");
    let folded = run(&["folded", "--weight=wall"], &input);
    assert_eq!(folded.text(), "t2;heavy 3000000\nt2;light 10000\n");
}
