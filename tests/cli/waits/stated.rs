//! Samples whose period is the length of a wait.

use serde_json::json;

use super::waits;
use crate::harness::{columns, convert, fixture, record, report, sleep, tick};
use crate::processed::Processed;

#[test]
fn off_cpu_totals_are_waits_and_do_not_stretch_the_timeline() {
    let total = "app 1/1 18446744069.414584:   40000000 offcpu-time: \n\t          401010 read+0x10 (/opt/app)\n\n";
    let profile =
        convert(&[], tick("app 1/1", 0, "main") + &tick("app 1/1", 50_000, "main") + total);
    assert_eq!(profile.meta["profilingEndTime"], 51.0);
    assert_eq!(
        (profile.names(), profile.thread("app").count_ending("read;[blocked]")),
        (vec!["app"], 40)
    );
    assert_eq!(waits(&profile, "app"), [(0, 40_000)]);

    let timed = record("app 1/1", 900_000, "600000000 offcpu-time: ", "read");
    assert_eq!(
        waits(&convert(&[], tick("app 1/1", 0, "main") + &timed), "app"),
        [(300_000, 600_000)]
    );
}

#[test]
fn the_samples_of_off_cpu_totals_fill_the_gaps_between_those_of_cpu_time() {
    let total =
        "app 1/1 18446744069.414584: 4000000 offcpu-time: \n\t401010 read+0x10 (/opt/app)\n\n";
    let work = [0, 1000, 4000, 9000].map(|at| tick("app 1/1", at, "main")).concat();
    let profile = convert(&[], work + total);
    let is_wait = |row: &&crate::profile::Row| row.stack.len() == 2;
    let times: Vec<_> = profile.samples().filter(is_wait).map(|row| row.time).collect();
    assert_eq!(times, [2.0, 3.0, 5.0, 6.0]);
}

#[test]
fn stated_lengths_replace_the_schedulers_waits() {
    let stated = record("t2 1/2", 9000, "7000000 offcpu-time: ", "main;read");
    let input = tick("t2 1/2", 0, "main") + &sleep(2, 1000..9000, "main;k_schedule") + &stated;
    assert_eq!(columns(&report(&[], &input)["waits"], &["total_ns"]), json!([[7_000_000]]));
    assert_eq!(report(&["--weight", "wait"], &input)["weight"], 7_000_000);
    assert_eq!(waits(&convert(&[], &input), "t2"), [(2000, 7000)]);
}

#[test]
fn the_time_filter_cuts_a_stated_wait() {
    let cut = |args: &[&str]| {
        report(&[args, &["--time", "100.5,101"]].concat(), fixture("faults/offcpu-time-not-cut"))
    };
    assert_eq!(cut(&["--weight", "wait"])["waits"][0]["total_ns"], 400_000_000);
    assert_eq!(cut(&["--event", "offcpu-time"])["weight"], 400_000_000);
}

#[test]
fn after_perf_inject_a_switch_weighs_the_sleep_that_ends_there() {
    let input = fixture("faults/inject-sched-stat");
    assert_eq!(
        columns(&report(&[], input)["waits"], &["total_ns", "estimated"]),
        json!([[1_000_000_000, 0], [300_000_000, 0], [2_000_000, 0]])
    );
}

#[test]
fn simpleperfs_samples_in_the_scheduler_are_sleep() {
    let report = report(&[], fixture("faults/simpleperf-offcpu"));
    assert_eq!(columns(&report["waits"], &["count", "total_ns"]), json!([[2, 160_000_000]]));
    assert_eq!(report["weight"], 2_250_000);
}

#[test]
fn totals_without_a_time_are_laid_end_to_end_and_counted_once() {
    let total = |stack| {
        format!(
            "app 1/1 18446744069.414584: 40000000 offcpu-time: \n\t401010 {stack}+0x10 (/opt/app)\n\n"
        )
    };
    let profile = convert(&[], total("read") + &total("poll"));
    assert_eq!(waits(&profile, "app"), [(0, 40_000), (40_000, 40_000)]);
    assert!(profile.meta["profilingEndTime"].as_f64() >= Some(80.0));
    assert!(profile.paths().iter().all(|path| path.ends_with("[blocked]")));
    let profile = Processed::of(&["--format=processed"], total("read") + &total("poll"));
    assert_eq!(profile.weights(0).values().sum::<f64>(), 80.0);
}
