//! Waits from switches.

use serde_json::json;

use super::waits;
use crate::harness::{
    self, assert_near, columns, convert, fixture, record, report, run, sleep, switch_in, tick,
};
use crate::processed::Processed;
use crate::profile::path;

/// In the short form of libtraceevent's plugin.
fn switch(tid: u32, at: u64, state: &str, next: u32) -> String {
    let payload =
        format!("sched:sched_switch: t{tid}:{tid} [120] {state} ==> t{next}:{next} [120]");
    record(&format!("t{tid} 1/{tid} [000]"), at, &payload, "main;k_schedule")
}

#[test]
fn known_sleeps_and_a_contended_lock() {
    let profile = convert(&[], fixture("own/waits"));
    let thread = profile.thread("waits");
    let asleep: Vec<_> =
        thread.marked("Off CPU").into_iter().filter(|wait| wait.data["state"] == "S").collect();
    let [naps @ .., lock] = &asleep[..] else { panic!("no waits") };
    assert_eq!(naps.len(), 3);
    for nap in naps {
        assert_near(nap.length.unwrap(), 30.0, 0.3);
        assert!(nap.stack.contains("main;nap;") && nap.data["end"].is_null());
    }
    assert!(lock.stack.contains("main;contend;"));
    assert_eq!(lock.data["waker"], "holder");

    let blocked_in = |caller| {
        thread
            .samples()
            .map(|row| path(&row.stack))
            .filter(move |path| path.contains(caller) && path.ends_with("[blocked]"))
    };
    assert_near(blocked_in("nap").count() as f64, 90.0, 1.0);
    assert_near(blocked_in("contend").count() as f64, lock.length.unwrap(), 1.0);
    // Wall-clock time with the Idle leaves, CPU time without.
    let (idle, busy): (Vec<_>, Vec<_>) =
        thread.samples().partition(|row| row.stack.last().unwrap().category == "Idle");
    assert_eq!((busy.len(), idle.iter().map(|row| row.cpu_us).sum::<u64>()), (21, 0));
    assert_near((idle.len() + busy.len()) as f64, 172.0, 2.0);
}

#[test]
fn a_system_wide_switch_ends_the_next_threads_wait() {
    let wake = record(
        "t3 1/3 [000]",
        6000,
        "sched:sched_waking: comm=t2 pid=2 prio=120 target_cpu=000",
        "",
    );
    let input = tick("t2 1/2", 0, "main")
        + &switch(2, 1000, "D", 3)
        + &wake
        + &switch(3, 9000, "R", 2)
        + &switch(2, 11_000, "X", 3);
    let profile = convert(&[], &input);
    assert_eq!(
        (waits(&profile, "t2"), waits(&profile, "t3")),
        (vec![(1000, 8000)], vec![(9000, 2000)])
    );
    let thread = profile.thread("t2");
    assert_eq!(
        [thread.count_ending("schedule;[blocked]"), thread.count_ending("schedule;[runnable]")],
        [5, 3]
    );
    let data = &thread.marked("Off CPU")[0].data;
    assert_eq!([&data["state"], &data["waker"]], ["D", "t3"]);

    // The end comes from a thread that the filter leaves out.
    assert_eq!(waits(&convert(&["--tid", "2"], &input), "t2"), [(1000, 8000)]);
    assert_eq!(waits(&convert(&["--time", "100.002,100.007"], &input), "t2"), [(0, 5000)]);
    assert_eq!(convert(&["--plain"], &input).paths(), ["main"]);
}

#[test]
fn switch_records_alone_and_merged() {
    let out = record(
        "t2 1/2",
        1005,
        "PERF_RECORD_SWITCH_CPU_WIDE OUT preempt  next pid/tid:     9/9",
        "",
    );
    let back = record(
        "t2 1/2",
        4005,
        "PERF_RECORD_SWITCH_CPU_WIDE IN           prev pid/tid:     9/9",
        "",
    );
    let alone = convert(&[], tick("t2 1/2", 0, "main") + &out + &back);
    assert_eq!(
        (waits(&alone, "t2"), alone.thread("t2").count_ending("[runnable]")),
        (vec![(1005, 3000)], 3)
    );
    let merged = convert(&[], tick("t2 1/2", 0, "main") + &switch(2, 1000, "R", 9) + &out + &back);
    assert_eq!(waits(&merged, "t2"), [(1000, 3005)]);
}

#[test]
fn an_end_that_is_not_printed_is_an_estimate() {
    let outcome = run(&[], switch(2, 0, "S", 9) + &tick("t2 1/2", 5000, "main"));
    let profile = outcome.says("--switch-events").profile();
    assert_eq!(waits(&profile, "t2"), [(0, 5000)]);
    assert!(
        profile.thread("t2").marked("Off CPU")[0].data["end"]
            .as_str()
            .unwrap()
            .starts_with("estimate")
    );
}

#[test]
fn long_waits_are_thinned_by_a_stated_factor() {
    let input =
        tick("t2 1/2", 0, "main") + &switch(2, 0, "S", 3) + &switch(3, 3_600_000_000, "X", 2);
    let outcome = run(&["--max-samples", "1000"], &input);
    assert_eq!(
        outcome.says("thinned by 3600").profile().thread("t2").count_ending("[blocked ×3600]"),
        1000
    );
    assert!(run(&[], &input).says("thinned by 8").stdout.len() < 15_000_000);
}

#[test]
fn waits_stay_out_of_a_tree_that_counts_events() {
    let fault = record("t2 1/2", 0, "1 page-faults: ", "main");
    let profile = convert(
        &["--event", "page-faults"],
        fault + &switch(2, 0, "S", 3) + &switch(3, 5000, "X", 2),
    );
    assert_eq!(profile.thread("t2").samples().count(), 1);
    assert_eq!(profile.thread("Off CPU [t2]").count_ending("[blocked]"), 5);
}

#[test]
fn lost_records_and_sampled_tracepoints_cast_doubt() {
    let lost = record("t3 1/3", 500, "PERF_RECORD_LOST lost 9", "");
    let input = switch(2, 0, "S", 3) + &lost + &switch(3, 1000, "R", 2);
    assert_eq!(run(&["report", "--json"], &input).json()["waits"][0]["estimated"], 1);
    run(&[], input.replace(": sched:", ": 7 sched:")).says("was sampled");
}

#[test]
fn a_switch_that_is_printed_late_is_the_same_wait() {
    let report = report(&[], fixture("faults/deferred-waits"));
    assert_eq!(
        columns(&report["waits"], &["count", "total_ns", "state"]),
        json!([[3, 92_780_000, "S"]])
    );
    assert!(report["waits"][0]["stack"].to_string().contains("nanosleep"));
}

/// Thread 2 sleeps `count` times for 60 µs and exits, and only then are its stacks printed.
fn all_switches_late(count: u64) -> String {
    let starts = || (1..=count).map(|index| index * 100);
    let records = starts()
        .map(|at| record("t2 1/2", at + 1, "PERF_RECORD_SWITCH OUT", "") + &switch_in(2, at + 60));
    let exit = record("t2 1/2", count * 100 + 90, "PERF_RECORD_EXIT(1:2):(1:1)", "");
    let switches = starts().map(|at| harness::switch(2, at, "S", 0, "main;nap"));
    let other_thread = harness::sleep(3, 0..7, "main;other");
    [other_thread].into_iter().chain(records).chain([exit]).chain(switches).collect()
}

#[test]
fn switches_that_are_many_waits_late_still_find_their_own() {
    let outcome = run(&["folded", "--weight", "wait"], all_switches_late(1000));
    assert_eq!(outcome.text(), "t2;main;nap;[blocked] 60000000\nt3;main;other;[blocked] 7000\n");
    assert_eq!(outcome.stderr, "");
}

#[test]
fn a_switch_that_is_too_late_is_joined_to_no_other_wait() {
    let outcome =
        run(&["report", "--json", "--weight", "wait", "--tid", "2"], all_switches_late(5000));
    // The last 4096 start at their `sched_switch`, and the others a microsecond later.
    assert_eq!(outcome.json()["weight"], 4096 * 60_000 + 904 * 59_000);
    outcome.says("out of order in 904 samples");
}

#[test]
fn without_switch_records_late_switches_do_not_overlap_either() {
    let mut input = tick("t2 1/2", 0, "main") + &harness::switch(3, 900, "X", 2, "main");
    input.extend([100, 300, 500].map(|at| harness::switch(2, at, "S", 0, "main")));
    input += &tick("t2 1/2", 1000, "main");
    assert_eq!(report(&["--weight", "wait"], input)["weight"], 800_000);
}

#[test]
fn the_short_form_has_letters_of_its_own() {
    let report = report(&[], fixture("faults/plugin-states"));
    assert_eq!(
        columns(&report["waits"], &["state", "total_ns"]),
        json!([["W", 5_000_000], ["x", 5_000_000], ["S", 2_000_000], ["D|N", 1_000_000]])
    );
}

#[test]
fn a_dead_state_starts_no_wait() {
    for (state, count) in [("X", 0), ("Z", 0), ("x", 0), ("S", 1), ("I", 1)] {
        let input = harness::switch(2, 0, state, 3, "main") + &tick("t3 1/3", 5000, "main");
        assert_eq!(report(&[], input)["waits"].as_array().unwrap().len(), count, "{state}");
    }
    let exit = record("t2 1/2", 0, "PERF_RECORD_EXIT(1:2):(1:1)", "");
    let input = exit + &harness::switch(2, 10, "S", 3, "main") + &tick("t3 1/3", 5000, "main");
    assert_eq!(report(&[], input)["waits"], json!([]));
}

#[test]
fn a_payload_with_the_hosts_ids_finds_the_containers_threads() {
    let outer = |text: String| text.replace("_pid=", "_pid=900");
    let input = outer(harness::switch(2, 0, "S", 3, "a") + &harness::switch(3, 4000, "S", 2, "b"));
    let report = report(&[], input + &tick("t2 1/2", 9000, "main"));
    assert_eq!(
        columns(&report["waits"], &["stack", "total_ns"]),
        json!([[["b"], 5_000_000], [["a"], 4_000_000]])
    );
    assert_eq!(report["waits"][1]["estimated"], 0);
}

#[test]
fn a_wait_that_starts_before_the_time_filter_keeps_its_stack() {
    let input = sleep(2, 0..9000, "main;nap") + &tick("t2 1/2", 9500, "main");
    let report = report(&["--time", "100.004,"], input);
    assert_eq!(
        columns(&report["waits"], &["stack", "total_ns"]),
        json!([[["main", "nap"], 5_000_000]])
    );
}

#[test]
fn a_loss_ends_every_wait() {
    let lost = record("t3 1/3", 2000, "PERF_RECORD_LOST lost 9", "");
    let input = harness::switch(2, 0, "S", 0, "main") + &lost + &switch_in(2, 900_000);
    assert_eq!(
        columns(&report(&[], input)["waits"], &["total_ns", "estimated"]),
        json!([[2_000_000, 1]])
    );
}

#[test]
fn short_waits_add_up_across_threads() {
    let naps: String = (2..2002)
        .map(|tid| sleep(tid, u64::from(tid) * 1000..u64::from(tid) * 1000 + 400, "nap"))
        .collect();
    let profile = convert(&[], tick("t1 1/1", 0, "main") + &naps);
    assert_eq!(profile.paths().iter().filter(|path| *path == "nap;[blocked]").count(), 800);
}

#[test]
fn a_counters_sample_within_a_switch_does_not_end_the_wait() {
    let with_sample_at = |at| {
        let input = harness::switch(2, 0, "S", 0, "main")
            + &tick("t2 1/2", at, "main")
            + &switch_in(2, 7000);
        columns(&report(&[], input)["waits"], &["total_ns", "estimated"])
    };
    assert_eq!(with_sample_at(49), json!([[7_000_000, 0]]));
    assert_eq!(with_sample_at(50), json!([[50_000, 1]]));
}

#[test]
fn wait_samples_lie_within_their_wait() {
    let input = tick("t2 1/2", 0, "main") + &sleep(2, 50_000..53_000, "nap");
    let profile = convert(&[], &input);
    assert_eq!(
        profile.thread("t2").samples().map(|row| row.time).collect::<Vec<_>>(),
        [0.0, 50.0, 51.0, 52.0]
    );
    let slices = report(&["--weight", "wait"], &input)["timeline"].take();
    let first = slices.as_array().unwrap().iter().find(|slice| slice["weight"] != 0).unwrap();
    assert_near(first["start_ns"].as_f64().unwrap(), 50e6, 1e6);
}

#[test]
fn a_wait_that_never_ends_gets_a_warning_unless_the_recording_is_system_wide() {
    for (last, warns) in [("t3 1/3", true), ("swapper 0/0", false)] {
        let outcome = run(
            &["report", "--json"],
            harness::switch(2, 0, "S", 0, "main") + &tick(last, 5000, "main"),
        );
        assert_eq!(outcome.json()["waits"][0]["total_ns"], 5_000_000);
        assert_eq!(outcome.stderr.contains("estimate"), warns);
    }
    assert_eq!(run(&["report"], sleep(2, 0..9, "main")).stderr, "");
    assert_eq!(report(&[], harness::switch(2, 0, "S", 0, "main"))["waits"], json!([]));
}

#[test]
fn an_exit_ends_the_threads_own_wait_and_keeps_its_earlier_ones() {
    // perf prints the record under whichever thread ran.
    let exit = record("t3 1/3", 4000, "PERF_RECORD_EXIT(1:2):(1:1)", "");
    let input = sleep(2, 0..1000, "a")
        + &harness::switch(2, 2000, "S", 0, "b")
        + &exit
        + &tick("t3 1/3", 9000, "main");
    assert_eq!(waits(&convert(&[], input), "t2"), [(0, 1000), (2000, 2000)]);
}

#[test]
fn an_open_wait_and_its_waker_outlast_the_threads_that_are_forgotten() {
    let others: String =
        (10..40_000).map(|tid| tick(&format!("cc {tid}/{tid}"), 2000, "")).collect();
    let out = record("t2 1/2", 0, "PERF_RECORD_SWITCH OUT", "");
    let input = out + &harness::waking(3, 1000, 2, "") + &others + &switch_in(2, 3000);
    assert_eq!(
        columns(&report(&["--tid", "2"], input)["waits"], &["total_ns", "wakers"]),
        json!([[3_000_000, [{"name": "t3", "count": 1}]]])
    );
}

#[test]
fn waits_join_a_weighted_tree_only_if_it_is_of_time() {
    let input = |event| record("t2 1/2", 0, event, "main") + &sleep(2, 0..5000, "nap");
    let names = |event, weight| {
        Processed::of(&["--weight", weight], input(event))
            .weights(0)
            .into_keys()
            .collect::<Vec<_>>()
    };
    assert_eq!(names("1000 cpu-clock: ", "period"), ["main", "nap;[blocked]"]);
    assert_eq!(names("1000 cycles: ", "period"), ["main"]);
}

#[test]
fn a_sample_of_context_switches_gives_the_next_switch_record_its_stack() {
    let who = "t1 1/1 [000]";
    let sample = |micros, stack| record(who, micros, "1 context-switches/period=1/: ", stack);
    let out = |micros| record(who, micros, "PERF_RECORD_SWITCH OUT", "");
    let input = [
        tick(who, 0, "main;work"),
        sample(1000, "main;await_reply") + &out(1002) + &switch_in(1, 601_002),
        // This switch has no sample, and the one after it has its sample late.
        out(602_000) + &switch_in(1, 609_000),
        out(610_002) + &switch_in(1, 760_002) + &sample(610_000, "main;poll_queue"),
    ];
    let waits = |args: &[&str]| {
        run(&[&["folded", "--weight", "wait"], args].concat(), input.concat()).text().to_owned()
    };
    assert_eq!(
        waits(&[]),
        "t1;[blocked] 7000000\nt1;main;await_reply;[blocked] 600000000\n\
         t1;main;poll_queue;[blocked] 150000000\n"
    );
    assert_eq!(waits(&["--time", "100.1,100.2"]), "t1;main;await_reply;[blocked] 100000000\n");
}
