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

/// Three seconds of steady work, with `extra` samples on `stack` beside 96 of the usual work.
fn with_extra(extra: u64, stack: &str) -> String {
    let of_extra = (0..extra).map(|index| (1_024_001 + index * 384_000 / extra, stack));
    let usual = (0..3000).step_by(4).zip(USUAL.into_iter().cycle()).map(|(at, it)| (at * 1000, it));
    let mut all: Vec<_> = usual.chain(of_extra).collect();
    all.sort();
    all.into_iter().map(|(at, stack)| tick("app 1/1", at, stack)).collect()
}

/// A sample every millisecond for three seconds, on the stack that `stack_at` gives for each.
fn busy(stack_at: impl Fn(u64) -> &'static str) -> String {
    (0..3000).map(|at| tick("app 1/1", at * 1000, stack_at(at))).collect()
}

fn count(input: &str) -> usize {
    culprits(input).as_array().unwrap().len()
}

#[test]
fn more_of_the_same_work_is_no_spike() {
    assert_eq!([2, 1].map(|step| count(&around(&samples(1000..1400, step, &USUAL)))), [0, 0]);
}

#[test]
fn the_users_function_must_add_a_half_and_the_systems_three_quarters() {
    assert_eq!([42, 54].map(|extra| count(&with_extra(extra, "main;serve;flush"))), [0, 1]);
    assert_eq!([66, 78].map(|extra| count(&with_extra(extra, "k_kthread;k_reclaim"))), [0, 1]);
}

#[test]
fn a_few_samples_are_no_spike() {
    let with = |extra: u64| {
        let usual = |milliseconds| samples(milliseconds, 30, &USUAL);
        count(
            &(usual(0..1000)
                + &samples(1000..1000 + extra, 1, &["main;flush"])
                + &usual(1020..3000)),
        )
    };
    assert_eq!([3, 5].map(with), [0, 1]);
}

#[test]
fn a_fourth_peak_of_a_like_height_makes_them_all_normal() {
    let with_fourth_of = |percent| {
        count(&busy(|at| match (at / 640, at % 640) {
            (0..3, 512..) => "main;collect",
            (3, 512..) if at * 37 % 100 < percent => "main;collect",
            _ => "main;serve",
        }))
    };
    assert_eq!([60, 72].map(with_fourth_of), [3, 0]);
}

#[test]
fn a_callee_is_blamed_only_if_it_is_all_of_its_caller() {
    let with_callee_of = |percent| {
        let input = busy(|at| match at {
            1024..1408 if at * 37 % 100 < percent => "main;command;list_keys",
            1024..1408 => "main;command",
            _ => "main;serve",
        });
        culprits(&input)[0][0].take()
    };
    assert_eq!([90, 100].map(with_callee_of), ["command", "list_keys"]);
}

#[test]
fn the_users_function_is_blamed_and_not_what_it_calls_in_the_system() {
    let input = with_extra(200, "main;serve;login;k_getrandom;k_chacha");
    assert_eq!(culprits(&input), json!([["login", "serve", "chacha"]]));
}

#[test]
fn the_start_up_the_end_and_a_short_phase_are_no_spikes() {
    let taken_over = |span: Range<u64>| {
        count(&busy(|at| if span.contains(&at) { "main;compile" } else { "main;serve" }))
    };
    assert_eq!([128..448, 256..576].map(taken_over), [0, 1]);
    assert_eq!([2688..3000, 2560..2880].map(taken_over), [0, 1]);
    assert_eq!([1024..1120, 1024..1152].map(taken_over), [0, 1]);
}

#[test]
fn the_load_of_a_server_is_a_spike_only_if_it_is_idle_most_of_the_time() {
    let with_load = |length: u64, idle_step| {
        let idle = |milliseconds| samples(milliseconds, idle_step, &["main;timer"]);
        count(
            &(idle(0..1500)
                + &samples(1500..1500 + length, 1, &USUAL)
                + &idle(1500 + length..6000)),
        )
    };
    assert_eq!([with_load(1700, 64), with_load(2300, 64)], [1, 0]);
    // With more than a tenth of the average, the time around the load is not idle.
    assert_eq!(with_load(2300, 16), 1);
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
