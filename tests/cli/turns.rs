//! Turns: the time from one of a thread's rests to the next.

use serde_json::{Value, json};

use crate::harness::{assert_near, columns, record, report, run};
use crate::stalls::{IDLE, Script, convoy};

const DERIVES: &str = "start_thread;serve;login;derive_key;k_aes_encrypt";

/// Thread 2 serves for two seconds, apart from a turn that begins at 1 s and takes `length` ms.
fn around_a_turn(length: u64) -> Script {
    Script::default().serves(2, 0..1000).serves(2, 999 + length..2000 + length)
}

fn computing_for(length: u64) -> String {
    around_a_turn(length).runs(2, 1000..999 + length, DERIVES).text()
}

/// The start and the length of each long turn, in milliseconds.
fn spans(input: &str) -> Vec<(u64, u64)> {
    let milliseconds = |time: &Value| time.as_u64().unwrap() / 1_000_000;
    let span = |turn: &Value| {
        let (start, end) = (milliseconds(&turn["start_ns"]), milliseconds(&turn["end_ns"]));
        (start, end - start)
    };
    report(&[], input)["long_turns"].as_array().unwrap().iter().map(span).collect()
}

/// The lines of the screen that each tell of one event.
fn told(input: &str) -> Vec<String> {
    let screen = run(&["report"], input);
    let tells = |line: &&str| ["Stall", "Long turn", "Spike"].iter().any(|it| line.contains(it));
    screen.text().lines().filter(tells).map(|line| line.trim().into()).collect()
}

#[test]
fn a_long_turn_has_its_states_and_the_stack_that_took_most_of_it() {
    let script = around_a_turn(200)
        .runs(2, 1000..1030, "start_thread;serve;parse")
        .waits(2, 1030..1080, "R", DERIVES)
        .runs(2, 1080..1140, DERIVES)
        .waits(2, 1140..1199, "D", "start_thread;serve;log;fsync;k_io_schedule");
    let input = script.text();
    let keys = ["thread", "start_ns", "end_ns", "running_ns", "runnable_ns", "blocked_ns"];
    let turns = report(&[], &input)["long_turns"].take();
    let expected =
        json!([["t2", 1_000_000_000, 1_200_000_000, 91_000_000, 50_000_000, 59_000_000]]);
    assert_eq!(columns(&turns, &keys), expected);
    assert_eq!(
        turns[0]["stack"],
        json!(["start_thread", "serve", "login", "derive_key", "aes_encrypt"])
    );
}

#[test]
fn filters_select_a_turn_without_changing_it() {
    let input = computing_for(300) + &Script::default().serves(3, 2400..2500).text();
    let turns = |args: &[&str]| report(args, &input)["long_turns"].take();
    let whole = turns(&[]);
    assert_eq!(turns(&["--time", whole[0]["time"].as_str().unwrap()]), whole);
    assert_eq!(turns(&["--focus", "login"]), whole);
    for args in [["--time", "+1.5,+2"], ["--tid", "3"], ["--ignore", "login"]] {
        assert_eq!(turns(&args), json!([]), "{args:?}");
    }
}

#[test]
fn a_long_turn_takes_forty_milliseconds() {
    assert_eq!(spans(&computing_for(39)), []);
    assert_eq!(spans(&computing_for(41)), [(1000, 41)]);
}

#[test]
fn a_long_turn_follows_ten_rests() {
    let after = |rests: u64| {
        let start = rests * 5;
        let script = Script::default().serves(2, 0..start).runs(2, start..start + 99, DERIVES);
        spans(&script.serves(2, start + 99..1000).text())
    };
    assert_eq!(after(9), []);
    assert_eq!(after(10), [(50, 100)]);
}

#[test]
fn more_than_three_long_turns_among_few_are_usual() {
    let with = |count: u64| {
        let serve_and_compute = |script: Script, at: u64| {
            script.serves(2, at..at + 100).runs(2, at + 100..at + 200, DERIVES)
        };
        let script = (0..count).map(|it| it * 200).fold(Script::default(), serve_and_compute);
        spans(&script.serves(2, count * 200..1500).text()).len()
    };
    assert_eq!([with(3), with(4)], [3, 0]);
}

#[test]
fn a_thread_does_not_rest_at_a_lock_however_often_it_waits_there() {
    let mut script = Script::default();
    for at in (0..200).map(|turn| turn * 10 + if turn > 100 { 300 } else { 0 }) {
        for start in [at + 1, at + 3] {
            script = script.waits(2, start..start + 1, "S", "start_thread;serve;__lll_lock_wait");
        }
        script = script.waits(2, at + 5..if at == 1000 { 1310 } else { at + 10 }, "S", IDLE);
    }
    assert_eq!(spans(&script.text()), []);
}

#[test]
fn a_thread_in_an_endless_loop_has_a_turn_unless_it_is_shutting_down() {
    let task_record = |at, what| record("t2 1/2", at, what, "");
    let input = task_record(0, "PERF_RECORD_COMM: t2:1/2")
        + &Script::default().serves(2, 0..1000).runs(2, 1000..6001, DERIVES).text();
    assert_eq!(spans(&input), [(1000, 5000)]);
    assert_eq!(report(&[], &input)["long_turns"][0]["cause"]["function"], "derive_key");
    assert_eq!(spans(&(input + &task_record(6_001_000, "PERF_RECORD_EXIT(1:2):(1:1)"))), []);
}

#[test]
fn a_turn_whose_rests_may_have_been_lost_is_not_long() {
    let lost = record("t2 1/2", 1_299_500, "PERF_RECORD_LOST lost 500", "");
    assert_eq!(spans(&around_a_turn(300).with(1_299_500, lost).text()), []);
}

#[test]
fn one_event_is_told_once() {
    let whole = report(&[], computing_for(300));
    assert_eq!(whole["standouts"][0]["function"], "derive_key");
    let turn = "Long turn from 1.00 to 1.30 s: t2 2 took 300.0 ms  --time +1,+1.3";
    assert_eq!(told(&computing_for(300)), [turn]);
    assert!(run(&["report"], computing_for(300)).text().contains("100% running, in serve > login"));

    assert_eq!(spans(&convoy().text()).len(), 2);
    assert!(matches!(&told(&convoy().text())[..], [line] if line.starts_with("Stall")));
}

#[test]
fn a_background_compiler_has_neither_a_long_turn_nor_a_spike() {
    let input = computing_for(300).replace("login", "CompileBroker::invoke_compiler_on_method");
    assert_eq!(told(&input), [""; 0]);
}

#[test]
fn a_client_that_waits_for_a_long_turn_has_no_stall() {
    let script = around_a_turn(300).runs(2, 1000..1299, DERIVES);
    let script = script.serves(3, 0..1000).waits(3, 1001..1299, "S", IDLE).serves(3, 1299..2300);
    let input =
        script.wakes(2, 1299, 3, "start_thread;serve;reply").text().replace("t3 1/3", "client 1/3");
    assert!(
        matches!(&told(&input)[..], [line] if line.starts_with("Long turn")),
        "{:?}",
        told(&input)
    );
}

#[test]
fn latency_has_the_percentiles_of_turns_and_the_longest() {
    let all = run(&["latency", "--json"], computing_for(300)).json();
    let turns = all["groups"].as_array().unwrap().iter().find(|it| it["kind"] == "turn").unwrap();
    assert_eq!([&turns["count"], &turns["max_ns"]], [400, 300_000_000]);
    assert_near(turns["p99_ns"].as_f64().unwrap(), 1e6, 1e4);
    assert_eq!(turns["stack"][2], "recv");
    let longest = columns(&all["longest"], &["kind", "duration_ns", "routine"]);
    assert_eq!(longest[0], json!(["turn", 300_000_000, false]));
}
