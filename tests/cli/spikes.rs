//! Spikes: what is blamed for them, and what their `--time` selects.

use std::ops::Range;

use serde_json::{Value, json};

use crate::harness::{columns, fixture, folder_with, report, run_in, tick};

/// A sample every `step` milliseconds, on each of `stacks` in turn.
fn samples(milliseconds: Range<u64>, step: usize, stacks: &[&str]) -> String {
    let times = milliseconds.step_by(step).zip(stacks.iter().cycle());
    times.map(|(at, stack)| tick("app 1/1", at * 1000, stack)).collect()
}

const USUAL: [&str; 3] = ["main;serve;parse", "main;serve;lookup;hash", "main;serve;reply"];

/// Three seconds of steady work, with `middle` from 1 to 1.4 s.
fn around(middle: &str) -> String {
    samples(0..1000, 4, &USUAL) + middle + &samples(1400..3000, 4, &USUAL)
}

fn culprits(input: &str) -> Value {
    columns(&report(&[], input)["standouts"], &["function", "caller", "leaf"])
}

#[test]
fn more_of_the_same_work_has_no_culprit() {
    assert_eq!(culprits(&around(&samples(1000..1400, 2, &USUAL))), json!([]));
    assert_eq!(culprits(&around(&samples(1000..1400, 1, &USUAL))), json!([[null, null, null]]));
}

#[test]
fn the_culprit_is_the_innermost_function_that_is_new() {
    let with = |stack| culprits(&around(&samples(1000..1400, 1, &[USUAL[1], stack, stack, stack])));
    assert_eq!(with("main;serve;admin;list_keys"), json!([["list_keys", "admin", "list_keys"]]));
    assert_eq!(with("main;serve;grow_table;hash"), json!([["grow_table", "serve", "hash"]]));
}

#[test]
fn a_function_that_was_absent_only_at_start_up_is_no_culprit() {
    let input = samples(0..600, 4, &["main;load_config"])
        + &samples(600..2000, 4, &USUAL)
        + &samples(2000..2400, 2, &USUAL)
        + &samples(2400..3000, 4, &USUAL);
    assert_eq!(culprits(&input), json!([]));
}

#[test]
fn next_to_nothing_gives_no_ratio() {
    let rare = |milliseconds| samples(milliseconds, 700, &["main;poll"]);
    let input = rare(0..1000) + &samples(1000..1400, 1, &["main;flush"]) + &rare(1500..4000);
    let spikes = report(&[], input)["standouts"].clone();
    assert_eq!(columns(&spikes, &["function", "times_usual"]), json!([["flush", null]]));
}

#[test]
fn the_time_between_two_recordings_is_neither_idle_nor_a_stall() {
    let recording =
        |milliseconds| "# hostname : h\n".to_owned() + &samples(milliseconds, 1, &USUAL);
    let whole = report(&[], recording(0..500) + &recording(4000..4500));
    assert!(whole["duration_ns"].as_u64() > Some(4_000_000_000));
    assert_eq!([&whole["standouts"], &whole["stalls"]], [&json!([]), &json!([])]);
}

#[test]
fn the_suggested_time_selects_a_call_that_starts_before_its_spike() {
    let input = fixture("misleading/long-call");
    let spike = report(&["--weight", "duration"], &input)["standouts"][0].clone();
    let zoomed =
        report(&["--weight", "duration", "--time", spike["time"].as_str().unwrap()], &input);
    assert_eq!(zoomed["functions"][0]["name"], "stall");
}

#[test]
fn the_suggested_time_selects_the_spike_whichever_recording_comes_first() {
    let header = "# hostname : h\n".to_owned();
    let early = header.clone() + &around(&samples(1000..1400, 1, &["main;flush"]));
    let late = header + &samples(3000..6000, 4, &USUAL);
    let folder = folder_with(&[("early.txt", &early), ("late.txt", &late)]);
    let in_one_stream = late + &early;
    for (files, input, time) in [
        (&["late.txt", "early.txt"][..], "", "+1.0"),
        (&["early.txt", "late.txt"][..], "", "+1.0"),
        // A pipe cannot be read twice, so the time is given as perf prints it.
        (&[][..], &in_one_stream[..], "101.0"),
    ] {
        let report = |args: &[&str]| {
            run_in(&folder, &[&["report", "--json"], files, args].concat(), input).json()
        };
        let spike = report(&[])["standouts"][0].clone();
        let suggested = spike["time"].as_str().unwrap();
        assert!(suggested.starts_with(time), "{suggested}");
        let zoomed = report(&["--time", suggested]);
        assert_eq!(zoomed["functions"][0]["name"], "flush");
        assert!(zoomed["weight"].as_u64() >= spike["weight"].as_u64());
    }
}
