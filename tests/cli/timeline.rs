//! Tracks, lifetimes, CPU time and the facts in `meta`.

use serde_json::json;

use crate::harness::{assert_near, columns, convert, fixture, record, report, run, tick};
use crate::profile::Profile;

#[test]
fn sleep_looks_like_sleep() {
    let input: String = [0, 1000, 50_000, 51_000].map(|at| tick("app 1/1", at, "main")).concat();
    let profile = convert(&[], &input);
    let rows: Vec<_> =
        profile.threads[0].rows.iter().map(|row| (row.time, row.stack.len(), row.cpu_us)).collect();
    let busy = |time| (time, 1, 1000);
    let empty = |time| (time, 0, 0);
    assert_eq!(
        rows,
        [
            empty(0.0),
            busy(0.0),
            busy(1.0),
            empty(2.0),
            empty(49.0),
            busy(50.0),
            busy(51.0),
            empty(52.0)
        ]
    );
    assert_eq!(convert(&["--plain"], &input).threads[0].rows.len(), 4);
}

#[test]
fn the_interval_comes_from_the_period_the_header_or_the_gaps() {
    assert_eq!(convert(&[], fixture("recordings/trailing-fields")).interval(), 2.004008);
    assert_near(convert(&[], fixture("reported/header-block")).interval(), 1000.0 / 99.0, 1e-5);
    let cycles = [0, 250, 500, 9000, 9250].map(|at| record("app 1/1", at, "cycles: ", "main"));
    let profile = convert(&[], cycles.concat());
    assert_eq!((profile.interval(), profile.threads[0].cpu_us()), (0.25, 1250));
}

#[test]
fn the_header_fills_the_info_panel() {
    let meta = convert(
        &["--user-color", "blue", "--kernel-color", "red"],
        fixture("recordings/fork-exec-header"),
    )
    .meta;
    let facts = ["device", "oscpu", "abi", "CPUName", "logicalCPUs"].map(|key| meta[key].clone());
    assert_eq!(json!(facts), json!(["vm", "Linux 7.3.0-fc-v793", "x86_64", "AMD EPYC", 2]));
    assert_eq!(meta["product"], "family");
    // The reference time, plus the 83.547 ms from it to the first record.
    assert_near(meta["startTime"].as_f64().unwrap(), 1_798_175_795_442.799 + 83.547, 0.01);
    assert_eq!([&meta["categories"][1]["color"], &meta["categories"][2]["color"]], ["blue", "red"]);
    assert_eq!(convert(&[], fixture("recordings/basic")).meta["startTime"], 0.0);
}

fn identities(profile: &Profile) -> serde_json::Value {
    let keys = ["name", "processName", "pid", "tid", "registerTime", "unregisterTime"];
    profile.threads.iter().map(|thread| json!(keys.map(|key| &thread.raw[key]))).collect()
}

#[test]
fn records_give_lifetimes_and_the_process_of_a_lone_tid() {
    let input = [
        record("sh 7", 0, "PERF_RECORD_COMM exec: app:7/7", ""),
        record("app 7", 1000, "PERF_RECORD_FORK(7:8):(7:7)", ""),
        tick(":8 8", 2000, "main"),
        record("app 8", 3000, "PERF_RECORD_EXIT(7:8):(1:1)", ""),
    ];
    assert_eq!(identities(&convert(&[], input.concat())), json!([["app", "app", 7, 8, 1.0, 3.0]]));
}

#[test]
fn a_reused_id_is_a_new_track() {
    let life = |name: &str, at: u64| {
        let who = format!("{name} 8/8");
        record("sh 1/1", at, "PERF_RECORD_FORK(8:8):(1:1)", "")
            + &tick(&who, at + 1000, name)
            + &record(&who, at + 2000, "PERF_RECORD_EXIT(8:8):(1:1)", "")
    };
    let input = life("cc", 0) + &life("ld", 5000);
    let expected =
        json!([["GeckoMain", "cc", 8, 8, 0.0, 2.0], ["GeckoMain", "ld", "8.1", 8, 5.0, 7.0]]);
    assert_eq!(identities(&convert(&[], &input)), expected);
    assert_eq!(convert(&["--plain"], &input).threads[1].raw["pid"], 8);
    assert_eq!(
        convert(&[], tick("a 1/5", 0, "main") + &tick("b 2/5", 1000, "main")).names(),
        ["a", "b"]
    );
}

#[test]
fn after_an_exit_a_new_name_or_a_long_silence_is_a_new_thread() {
    let tracks_with = |later_sample: String| {
        let exit = record("old 1/8", 1000, "PERF_RECORD_EXIT(1:8):(1:1)", "");
        convert(&[], tick("old 1/8", 0, "main") + &exit + &later_sample).names().join(" ")
    };
    // A thread still runs in the kernel just after its EXIT record.
    assert_eq!(tracks_with(tick("old 1/8", 2000, "k_do_exit")), "old");
    assert_eq!(tracks_with(tick(":8 1/8", 2000, "k_do_exit")), "old");
    assert_eq!(tracks_with(tick("new 1/8", 2000, "main")), "old new");
    assert_eq!(tracks_with(tick("old 1/8", 2_000_000, "main")), "old old");
}

#[test]
fn each_cpu_has_an_idle_track_whose_interrupts_are_work() {
    let input = [
        tick("swapper 0/0 [000]", 0, "k_start_secondary;k_do_idle;k_some_driver_halt"),
        tick(
            "swapper 0/0 [001]",
            0,
            "k_do_idle;k_default_idle;k_asm_sysvec_apic_timer_interrupt;k_tick",
        ),
        tick("vm 5/5 [001]", 1000, "k_kvm_wait;k_native_safe_halt"),
    ];
    let profile = convert(&[], input.concat());
    assert_eq!(profile.names(), ["swapper/0", "swapper/1", "vm"]);
    let leaves: Vec<_> = profile
        .samples()
        .map(|row| (row.stack.last().unwrap().category.as_str(), row.cpu_us))
        .collect();
    assert_eq!(leaves, [("Idle", 0), ("Kernel", 1000), ("Kernel", 1000)]);
}

#[test]
fn tracks_can_be_grouped() {
    let who =
        ["app 1/1 [000]", "pool-1 1/2 [001]", "pool-12 1/3 [000]", "cc 4/4 [001]", "cc 5/5 [001]"];
    let input: String = who.iter().zip(0..).map(|(who, at)| tick(who, at * 1000, "main")).collect();
    let tracks = |by| {
        let profile = convert(&["--tracks", by], &input);
        profile
            .threads
            .iter()
            .map(|thread| format!("{} {}", thread.name, thread.cpu_us() / 1000))
            .collect::<Vec<_>>()
    };
    assert_eq!(tracks("name"), ["app 1", "pool-* 2", "cc 2"]);
    assert_eq!(tracks("process"), ["app 3", "cc 1", "cc 1"]);
    assert_eq!(tracks("cpu"), ["CPU 0 2", "CPU 1 3"]);
    assert_eq!(convert(&["--tracks", "cpu"], &input).paths()[..2], ["app;main", "pool-12;main"]);
    run(&["--tracks", "cpu"], tick("app 1/1", 0, "main")).fails(1).says("--sample-cpu");

    let many: String =
        (1..200).map(|tid| tick(&format!("pool-{tid} 1/{tid}"), tid, "main")).collect();
    run(&[], many).says("--tracks name");
}

#[test]
fn cpu_time_under_a_microsecond_is_carried() {
    let input: String =
        (0..1000).map(|at| record("app 1/1", at, "400 cpu-clock: ", "main")).collect();
    assert_eq!(convert(&[], input).threads[0].cpu_us(), 400);
}

#[test]
fn a_track_names_the_program_that_did_the_work_before_an_exec() {
    let names = |args, before: u64| {
        let who = |at| if at < before { "bash 7/7" } else { "app 7/7" };
        let input: String = (0..10).map(|at| tick(who(at), at * 1000, "main")).collect();
        convert(args, input).names().join(", ")
    };
    assert_eq!(
        [names(&[], 6), names(&[], 5), names(&["--plain"], 6)],
        ["bash → app", "app", "app"]
    );
}

#[test]
fn a_report_counts_each_program_of_a_process_under_its_own_name() {
    let input = |before: usize| {
        tick("bash 7/7", 0, "main").repeat(before)
            + &tick("app 7/7", 1000, "main").repeat(200 - before)
    };
    let rows =
        |key: &str, before| columns(&report(&[], input(before))[key], &["name", "pid", "samples"]);
    for key in ["processes", "threads"] {
        assert_eq!(rows(key, 176), json!([["bash", 7, 176], ["app", 7, 24]]));
        assert_eq!(rows(key, 2), json!([["app", 7, 198], ["bash", 7, 2]]));
        assert_eq!(rows(key, 1), json!([["app", 7, 200]]));
    }
    let outcome = run(&["report"], input(176));
    assert!(outcome.text().contains("in process 7") && outcome.text().contains("bash 7 88.00%"));
}
