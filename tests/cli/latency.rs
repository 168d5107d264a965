//! `latency`: single waits and calls.

use serde_json::{Value, json};

use crate::harness::{assert_near, columns, fixture, folder_with, record, run, run_in, tick};
use crate::stalls::convoy;

fn latency(args: &[&str], input: impl AsRef<[u8]>) -> Value {
    run(&[&["latency", "--json"], args].concat(), input).json()
}

/// A `read` that starts at `start` µs and takes `length` µs, as both families of events report it.
fn read(start: u64, length: u64, result: i64) -> String {
    let event = |at, what: &str| record("app 1/1", at, what, "main;load;read");
    let end = start + length;
    event(start, "raw_syscalls:sys_enter: NR 0 (3, 0, 0, 0, 0, 0)")
        + &event(start, "syscalls:sys_enter_read: fd: 0x3")
        + &event(end, &format!("raw_syscalls:sys_exit: NR 0 = {result}"))
        + &event(end, &format!("syscalls:sys_exit_read: {result:#x}"))
}

/// A thousand reads that take from 1 to 1000 µs. Every tenth fails.
fn reads() -> String {
    let calls = (1..=1000).map(|n| read(n * 2000, n, if n % 10 == 0 { -11 } else { 8 }));
    "# arch : x86_64\n".to_owned() + &calls.collect::<String>()
}

#[test]
fn system_calls_have_percentiles_and_errors() {
    let all = latency(&[], reads());
    let keys = ["kind", "name", "stack", "count", "errors", "total_ns", "max_ns"];
    let expected = json!([["syscall", "read", null, 1000, 100, 500_500_000, 1_000_000]]);
    assert_eq!(columns(&all["groups"], &keys), expected);
    assert_near(all["groups"][0]["p50_ns"].as_f64().unwrap(), 500e3, 5e3);
    assert_near(all["groups"][0]["p99_ns"].as_f64().unwrap(), 990e3, 9.9e3);
    assert_eq!(
        [&all["longest"][0]["duration_ns"], &all["longest"][1]["duration_ns"]],
        [1_000_000, 999_000]
    );
}

#[test]
fn a_percentile_is_the_nearest_rank() {
    let group_of = |count: u64| {
        let calls = (1..=count).map(|n| read(n * 20_000, n * 1000, 8));
        latency(&[], calls.collect::<String>())["groups"][0].take()
    };
    assert_eq!(group_of(10)["p99_ns"], 10_000_000);
    assert_near(group_of(3)["p50_ns"].as_f64().unwrap(), 2e6, 2e4);
}

#[test]
fn the_longest_of_two_files_is_the_greater_in_either_order() {
    let folder = folder_with(&[("slow", &read(0, 900, 8)), ("fast", &read(0, 100, 8))]);
    for [first, second] in [["slow", "fast"], ["fast", "slow"]] {
        let groups = run_in(&folder, &["latency", "--json", first, second], "").json();
        assert_eq!(columns(&groups["groups"], &["count", "max_ns"]), json!([[2, 900_000]]));
    }
}

#[test]
fn a_wait_that_is_long_for_its_thread_comes_before_routine_sleeps() {
    let input = convoy().text();
    let all = latency(&[], &input);
    let first = &all["longest"][0];
    let keys = ["kind", "name", "start_ns", "duration_ns", "pid", "tid", "thread"];
    assert_eq!(
        columns(&json!([first]), &keys),
        json!([["wait", "transfer", 1_001_000_000, 304_000_000, 1, 2, "t2"]])
    );
    assert_eq!(first["waker"]["tid"], 3);
    let sleep = all["longest"].as_array().unwrap().iter().find(|it| it["tid"] == 7).unwrap();
    assert_eq!([&sleep["duration_ns"], &sleep["routine"]], [&json!(999_000_000), &json!(true)]);

    let zoomed = latency(&["--time", first["time"].as_str().unwrap()], &input);
    assert_eq!(columns(&zoomed["longest"], &keys)[0], columns(&all["longest"], &keys)[0]);
}

#[test]
fn threads_that_only_sleep_come_last() {
    let input = convoy().waits(8, 1..60_000, "S", "main;accept").text();
    let groups = latency(&[], &input)["groups"].take();
    assert_eq!([&groups[0]["name"], &groups[0]["asleep"]], [&json!("recv"), &json!(false)]);
    let accept = groups.as_array().unwrap().iter().find(|it| it["name"] == "accept").unwrap();
    assert_eq!(accept["asleep"], true);
    assert!(run(&["latency"], &input).text().lines().nth(1).unwrap().contains("serve > recv"));
}

#[test]
fn waits_are_grouped_by_stack_and_their_runnable_time_is_a_group_too() {
    let groups = latency(&["--focus", "transfer"], convoy().text())["groups"].clone();
    assert_eq!(groups[0]["total_ns"], 603_000_000);
    let expected = json!([["wait", 2, 304_000_000], ["runnable", 2, 4_100_000]]);
    assert_eq!(columns(&groups, &["kind", "count", "max_ns"]), expected);
}

#[test]
fn a_probed_function_is_timed_from_entry_to_return() {
    let groups =
        latency(&["--event", "probe_journal:log_sync"], fixture("own/journal"))["groups"].clone();
    let expected = json!([["probe", "probe_journal:log_sync", 5, null]]);
    assert_eq!(columns(&groups, &["kind", "name", "count", "errors"]), expected);
}

#[test]
fn a_histogram_is_shown_under_focus() {
    assert!(!run(&["latency"], reads()).text().contains("Histogram"));
    let screen = run(&["latency", "--focus", "load"], reads());
    assert!(screen.text().contains(" 476  524.3 µs to 1.0 ms   █"), "{}", screen.text());
}

#[test]
fn without_waits_or_calls_it_says_how_to_record_them() {
    let outcome = run(&["latency"], tick("app 1/1", 0, "main"));
    outcome.fails(1).says("perf record -g --switch-events").says("raw_syscalls:sys_exit");
}
