//! Threads that were asleep when the recording began.

use serde_json::json;

use crate::harness::{columns, record, report, run, switch_in, tick, waking};

/// Thread 1 works from 0 to 10 ms, and `middle` comes in between.
fn around(middle: &str) -> String {
    let leaves = record("t1 1/1", 10_000, "PERF_RECORD_SWITCH OUT", "");
    switch_in(1, 0) + &tick("t1 1/1", 1000, "main") + middle + &leaves
}

/// What perf makes up for a thread that is there when it attaches.
fn listed(name: &str, tid: u32) -> String {
    format!("{name} 0/0 0.000000: PERF_RECORD_COMM: {name}:1/{tid}\n")
}

fn waits(input: &str) -> serde_json::Value {
    columns(&report(&[], input)["waits"], &["count", "total_ns", "stack"])
}

#[test]
fn the_time_before_a_first_switch_in_is_a_wait_without_a_stack() {
    let input = around(&switch_in(2, 7000));
    assert_eq!(waits(&input), json!([[1, 7_000_000, ["[no stack]"]]]));
    run(&["report", "--weight", "wall"], &input).says("--show-task-events");

    let woken = around(&(waking(1, 6000, 2, "main;notify") + &switch_in(2, 7000)));
    assert_eq!(report(&[], woken)["waits"][0]["wakers"], json!([{"name": "t1", "count": 1}]));
}

#[test]
fn a_new_thread_was_not_asleep() {
    let forked = record("t1 1/1", 6000, "PERF_RECORD_FORK(1:2):(1:1)", "") + &switch_in(2, 7000);
    assert_eq!(waits(&around(&forked)), json!([]));
    // Without task records, only its creator's name tells.
    assert_eq!(waits(&around(&record("t1 1/2", 7000, "PERF_RECORD_SWITCH IN", ""))), json!([]));
}

#[test]
fn a_listed_thread_that_never_ran_waited_throughout() {
    let input = listed("t1", 1) + &listed("stuck", 3) + &around("");
    assert_eq!(waits(&input), json!([[1, 10_000_000, ["[no stack]"]]]));
    assert_eq!(columns(&report(&[], &input)["never_ran"], &["name", "tid"]), json!([["stuck", 3]]));
    let screen = run(&["report", "--weight", "wall"], &input);
    assert!(!screen.text().contains("stuck") && !screen.stderr.contains("never ran"));
    assert!(
        run(&["report", "--weight", "wall", "--top=3"], &input).text().contains("ran: stuck 3")
    );

    let of_one_thread = "# cmdline : perf record -t 1 --switch-events\n".to_owned() + &input;
    assert_eq!(waits(&of_one_thread), json!([]));
}

#[test]
fn a_process_that_never_runs_is_said_to_be_blocked() {
    let header = "# cmdline : perf record --switch-events -p 7 -- cat\n";
    run(&["report"], header).fails(1).says("No thread ran at all");
}
