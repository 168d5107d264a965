//! Several recordings in one result.

use serde_json::json;

use crate::harness::{
    Outcome, columns, folder_with, record, report, run, run_in, switch, switch_in, tick,
};
use crate::profile::Profile;

/// A header. `unix` is the Unix time at second 100 of perf's clock, as `-k monotonic` records it.
fn header(host: &str, unix: Option<&str>) -> String {
    let reference = unix.map_or(String::new(), |unix| {
        format!("# reference time: 2026-01-01 00:00:00.000000 = {unix} (TOD) = 100.000000000 (monotonic)\n")
    });
    format!(
        "# ========\n# captured on    : Thu Jan  1 00:00:00 2026\n# hostname : {host}\n{reference}# ========\n"
    )
}

fn both(args: &[&str], [a, b]: &[String; 2]) -> Outcome {
    run_in(folder_with(&[("a.txt", a), ("b.txt", b)]), &[args, &["a.txt", "b.txt"]].concat(), "")
}

/// Each track's name, and the millisecond of its first sample.
fn starts(profile: &Profile) -> Vec<(&str, f64)> {
    let mut starts: Vec<_> = profile
        .threads
        .iter()
        .map(|thread| (thread.name.as_str(), thread.samples().next().unwrap().time))
        .collect();
    starts.sort_by_key(|start| start.0);
    starts
}

#[test]
fn hosts_keep_their_processes_and_share_the_wall_clock() {
    let hosts = [
        header("web-a", Some("1767225600.000000")) + &tick("srv 4/4", 0, "main"),
        header("web-b", Some("1767139200.000000")) + &tick("srv 4/4", 86_400_055_000, "main"),
    ];
    for outcome in
        [both(&[], &hosts), run(&[], hosts.concat()), run(&[], hosts[1].clone() + &hosts[0])]
    {
        assert_eq!(starts(&outcome.profile()), [("web-a: srv", 0.0), ("web-b: srv", 55.0)]);
        assert_eq!(outcome.stderr, "");
    }
    assert_eq!(
        columns(&report(&[], hosts.concat())["processes"], &["name", "pid"]),
        json!([["web-a: srv", 4], ["web-b: srv", 4]])
    );
}

#[test]
fn one_host_has_one_timeline_only_if_the_same_clock_timed_both() {
    let first = header("web", None) + "# os release : 6.1\n" + &tick("a 4/4", 0, "main");
    let duration_with = |header: String, micros: u64| {
        let outcome =
            both(&["report", "--json"], &[first.clone(), header + &tick("b 5/5", micros, "main")]);
        (outcome.json()["duration_ns"].as_u64().unwrap(), outcome.stderr.contains("share no clock"))
    };
    let plain = header("web", None) + "# os release : 6.1\n";
    assert_eq!(duration_with(plain.clone(), 5000), (5_000_000, false));
    // `-k monotonic`, then `-k realtime` from a perf that prints no reference time, then a new boot.
    let monotonic = header("web", Some("1767225600.000000")) + "# os release : 6.1\n";
    assert_eq!(duration_with(monotonic, 5000), (0, true));
    assert_eq!(duration_with(plain, 1_767_225_600_000_000), (0, true));
    assert_eq!(duration_with(header("web", None) + "# os release : 6.8\n", 5000), (0, true));
}

#[test]
fn relative_times_count_from_the_first_recording_and_say_if_that_is_not_the_earliest() {
    let hosts = [("a", 0), ("b", 5000), ("c", 9000)]
        .map(|(host, at)| header(host, Some("1767225600.000000")) + &tick("srv 4/4", at, host));
    let outcome = run(&["folded", "--time", "+0.004,+0.006"], hosts.concat());
    assert_eq!((outcome.text(), outcome.stderr.as_str()), ("srv;b 1000000\n", ""));
    run(&["folded", "--time", "+0,"], hosts[1].clone() + &hosts[0]).says("a starts earlier");
}

#[test]
fn one_hosts_recordings_share_its_clock_and_are_named_by_file_or_number() {
    let runs = [0, 8_000_000].map(|at| header("web", None) + &tick("srv 4/4", at, "main"));
    assert_eq!(starts(&both(&[], &runs).profile()), [("a.txt: srv", 0.0), ("b.txt: srv", 8000.0)]);
    assert_eq!(starts(&run(&[], runs.concat()).profile()), [("#1: srv", 0.0), ("#2: srv", 8000.0)]);
}

#[test]
fn without_a_common_clock_each_starts_at_zero() {
    let outcome = both(&[], &[0, 8_000_000].map(|at| tick("srv 4/4", at, "main")));
    assert_eq!(
        starts(&outcome.says("-k monotonic").profile()),
        [("a.txt: srv", 0.0), ("b.txt: srv", 0.0)]
    );
}

#[test]
fn no_wait_and_no_call_runs_into_the_next_recording() {
    let call = |at, what| record("t3 1/3", at, what, "main");
    let runs = [
        header("web", None)
            + &switch(2, 0, "S", 0, "main")
            + &call(1000, "syscalls:sys_enter_read: fd: 0x3"),
        header("web", None)
            + &switch_in(2, 8_000_000)
            + &call(8_001_000, "syscalls:sys_exit_read: 0x1"),
    ];
    for report in [report(&[], runs.concat()), both(&["report", "--json"], &runs).json()] {
        assert_eq!(
            [&report["waits"][0]["total_ns"], &report["syscalls"][0]["total_ns"]],
            [1_000_000, 0]
        );
    }
}

#[test]
fn unlike_rates_add_up_truly() {
    let runs =
        [tick("srv 4/4", 0, "f").repeat(10), record("srv 4/4", 0, "10000000 cpu-clock:ppp: ", "f")];
    assert_eq!(both(&["folded"], &runs).text(), "srv;f 20000000\n");
    both(&["folded", "--weight", "count"], &runs).says("unlike rates");
}

#[test]
fn a_recording_without_periods_is_not_outweighed() {
    let samples = |what, stack| {
        (0..10).map(|at| record("srv 4/4", at * 1000, what, stack)).collect::<String>()
    };
    let runs = [samples("cpu-clock: ", "f"), samples("1000000 cpu-clock: ", "g")];
    assert_eq!(both(&["folded"], &runs).text(), "srv;f 10000000\nsrv;g 10000000\n");
    let runs = [samples("cycles: ", "f"), samples("3000000 cycles: ", "g")];
    both(&["folded"], &runs).says("each sample of a.txt weighs just 1");
}

#[test]
fn a_recording_that_a_filter_leaves_empty_lacks_no_event() {
    let runs = [4, 5].map(|pid| header("web", None) + &tick(&format!("srv {pid}/{pid}"), 0, "f"));
    assert_eq!(both(&["folded", "--pid", "4"], &runs).stderr, "");
}

#[test]
fn a_late_description_of_an_event_starts_no_recording() {
    let event = "# event : name = cpu-clock, , { sample_period, sample_freq } = 999, freq = 1\n";
    let input =
        header("web", None) + &tick("srv 4/4", 0, "f") + event + &tick("srv 4/4", 1000, "f");
    assert_eq!(run(&[], input).profile().names(), ["srv"]);
}

#[test]
fn a_recording_without_the_chosen_event_is_named() {
    let runs = [tick("srv 4/4", 0, "f"), record("srv 4/4", 0, "7 page-faults: ", "g")];
    assert_eq!(both(&["folded"], &runs).says("has nothing from b.txt").text(), "srv;f 1000000\n");
}

#[test]
fn an_unreadable_file_is_named_and_nothing_is_written() {
    let folder = folder_with(&[
        ("a.txt", &tick("srv 4/4", 0, "f")),
        ("notes.txt", "Remember the milk.\n"),
        ("b.xz", "\u{0}"),
        ("sub/file", ""),
    ]);
    std::fs::write(folder.path().join("b.xz"), b"\xfd7zXZ\0\0").unwrap();
    for bad in ["missing.txt", "notes.txt", "b.xz", "sub"] {
        run_in(&folder, &["a.txt", bad, "-o", "out.json"], "").fails(1).says(bad);
        assert!(!folder.path().join("out.json").exists());
    }
}
