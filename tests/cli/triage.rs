//! From the report's first screen to the cause: focus, the timeline and waits.

use serde_json::json;

use crate::harness::{
    assert_near, columns, convert, record, report, run, sleep, switch, switch_in, tick, waking,
};
use crate::profile::list;

/// One sample in each millisecond, with these stacks in turn.
fn ticks(stacks: &[&str], count: u64) -> String {
    stacks
        .iter()
        .cycle()
        .zip(0..count)
        .map(|(stack, at)| tick("app 1/1", at * 1000, stack))
        .collect()
}

fn parser() -> String {
    ticks(
        &[
            "main;load;parse;lex",
            "main;load;parse;parse;lex",
            "main;load;parse;list;parse",
            "main;check;parse",
            "main;draw",
        ],
        5,
    )
}

#[test]
fn focus_has_callers_and_callees_and_counts_recursion_once() {
    let report = report(&["--focus", "parse", "--weight", "count"], parser());
    let focus = &report["focus"];
    assert_eq!(
        [&focus["self"], &focus["total"], &report["weight"], &report["whole_weight"]],
        [2, 4, 4, 5]
    );
    assert_eq!(
        focus["callers"],
        json!([{"name": "load", "library": "app", "weight": 3}, {"name": "check", "library": "app", "weight": 1}])
    );
    assert_eq!(columns(&focus["callees"], &["name", "weight"]), json!([["lex", 2], ["list", 1]]));
    assert!(run(&["report", "--focus", "parse"], parser()).text().contains("80.00% of the whole"));
}

#[test]
fn focus_and_ignore_work_in_every_command() {
    let args = ["--focus", "l*d", "--focus", "draw", "--ignore", "lex"];
    let with =
        |command: &'static str| run(&[&[command, "--weight=count"], &args[..]].concat(), parser());
    assert_eq!(with("folded").text(), "app;main;draw 1\napp;main;load;parse;list;parse 1\n");
    assert_eq!(with("callers").text(), "Samples  Caller\n      1  list\n      1  main\n");
    assert_eq!(convert(&args, parser()).paths(), ["main;load;parse;list;parse", "main;draw"]);
}

#[test]
fn a_pattern_that_matches_nothing_gets_the_nearest_names() {
    for command in ["report", "folded", "callers", "--plain"] {
        run(&[command, "--focus", "prase"], parser()).fails(1).says("The nearest names are: parse");
    }
}

/// Two seconds at one sample in 4 ms, with as many again from 0.8 to 1.2 s.
fn spike() -> String {
    let sample = |at: u64| match at % 4 {
        0 => tick(
            "app 1/1",
            at * 1000,
            ["main;serve;lookup;hash_key", "main;serve;reply"][at as usize / 4 % 2],
        ),
        2 if (800..1200).contains(&at) => tick("app 1/1", at * 1000, "main;serve;hash_key"),
        _ => String::new(),
    };
    (0..2000).map(sample).collect()
}

#[test]
fn a_spike_stands_out_with_its_cause_and_its_time() {
    let whole = report(&[], spike());
    let [standout] = list(&whole["standouts"]) else { panic!("{}", whole["standouts"]) };
    assert_eq!([&standout["function"], &standout["caller"]], ["hash_key", "serve"]);
    assert_near(standout["start_ns"].as_f64().unwrap(), 0.8e9, 0.05e9);
    assert_near(standout["end_ns"].as_f64().unwrap(), 1.2e9, 0.05e9);

    let time = standout["time"].as_str().unwrap();
    assert!(run(&["report"], spike()).text().contains(&format!("--time {time}")));
    assert_near(
        report(&["--time", time], spike())["weight"].as_f64().unwrap(),
        standout["weight"].as_f64().unwrap(),
        1e6,
    );
}

#[test]
fn a_function_that_takes_over_a_busy_cpu_stands_out() {
    let stack = |at| if (1000..1300).contains(&at) { "main;collect_garbage" } else { "main;serve" };
    let input: String = (0..3000).map(|at| tick("app 1/1", at * 1000, stack(at))).collect();
    assert_eq!(
        columns(&report(&[], input)["standouts"], &["function"]),
        json!([["collect_garbage"]])
    );
}

#[test]
fn a_long_call_fills_its_stretch_of_the_timeline() {
    let call = |name: &str, start: u64, length: u64| {
        record(
            "app 1/1",
            start,
            &format!("syscalls:sys_enter_{name}: fd: 0x3"),
            &format!("main;{name}"),
        ) + &record("app 1/1", start + length, &format!("syscalls:sys_exit_{name}: 0x0"), "")
    };
    let input: String = (0..800)
        .map(|at| match at {
            400 => call("fsync", at * 10_000, 990_000),
            401..500 => String::new(),
            _ => call("read", at * 10_000, 1000),
        })
        .collect();
    let report = report(&["--weight", "duration"], &input);
    assert!(
        list(&report["timeline"]).iter().all(|slice| slice["weight"].as_u64() <= Some(128_000_000))
    );
    run(&["report", "--weight", "duration", "--time", "+0.0005,+0.002"], &input)
        .fails(1)
        .says("selected by its start");
}

#[test]
fn the_timeline_adds_up_and_a_steady_one_points_at_nothing() {
    for count in [1, 2, 37, 1000, 30_000] {
        let report = report(&[], ticks(&["main;a", "main;b", "main;c"], count));
        let slices = list(&report["timeline"]);
        assert!((10..=100).contains(&slices.len()) && slices[0]["start_ns"] == 0, "{count}");
        assert!(slices.windows(2).all(|pair| pair[0]["end_ns"] == pair[1]["start_ns"]));
        assert_eq!(
            report["weight"],
            slices.iter().map(|slice| slice["weight"].as_u64().unwrap()).sum::<u64>()
        );
        assert_eq!(report["standouts"], json!([]));
    }
}

#[test]
fn time_counts_from_the_first_sample_and_an_end_of_zero_is_none() {
    for (time, samples) in [("+0.002,+0.0045", 3), ("+0.007,", 3), (",+0.001", 2), ("100.008,0", 2)]
    {
        assert_eq!(report(&["--time", time], ticks(&["main"], 10))["samples"], samples, "{time}");
    }
}

#[test]
fn waits_that_end_alike_show_where_they_differ() {
    let stack = |caller| {
        format!("main;{caller};acquire;sleep_on;wait_event;epoll_wait;k_ep_poll;k_schedule")
    };
    let woken = |at: u64, waker| {
        switch(2, at, "D", 0, &stack("update_row"))
            + &waking(waker, at + 900, 2, "")
            + &switch_in(2, at + 1000)
    };
    let input =
        woken(0, 3) + &woken(2000, 4) + &woken(4000, 4) + &sleep(2, 6000..8000, &stack("commit"));
    assert_eq!(
        columns(&report(&[], &input)["waits"], &["state", "wakers"]),
        json!([["D", [{"name": "t4", "count": 2}, {"name": "t3", "count": 1}]], ["S", []]])
    );
    let screen = run(&["report"], &input);
    assert!(
        ["update_row > ", "commit > ", "(D)", "woken by t4 ×2, t3 ×1"]
            .iter()
            .all(|text| screen.text().contains(text)),
        "{}",
        screen.text()
    );
}

#[test]
fn libraries_are_by_self_and_threads_can_be_grouped() {
    let input = tick("pool-1 1/2", 0, "main;k_read")
        + &tick("pool-12 1/3", 0, "main;k_read")
        + &tick("app 1/1", 0, "main");
    let report = report(&["--tracks", "name", "--weight", "count"], input);
    assert_eq!(
        report["libraries"],
        json!([{"name": "[kernel.kallsyms]", "weight": 2}, {"name": "app", "weight": 1}])
    );
    assert_eq!(
        columns(&report["threads"], &["name", "weight"]),
        json!([["pool-*", 2], ["app", 1]])
    );
}

#[test]
fn the_first_screen_leaves_out_what_says_nothing() {
    let input = ticks(
        &[
            "_start;main;load;wrapper;parse",
            "_start;main;load;wrapper;lex",
            "_start;main;draw;fill",
            "_start;main;draw;line",
        ],
        40,
    );
    let screen = run(&["report"], input);
    let by_total =
        screen.text().split("Functions by total").nth(1).unwrap().split("Hottest").next().unwrap();
    assert!(
        by_total.contains("wrapper")
            && by_total.contains("draw")
            && !by_total.contains("main")
            && !by_total.contains("load")
            && !screen.text().contains("_start"),
        "{}",
        screen.text()
    );
    assert!(
        ["Processes", "Threads", "Libraries", "Next"]
            .iter()
            .all(|title| !screen.text().contains(title))
    );
}

#[test]
fn direction_marks_reach_no_terminal() {
    let input =
        record("a\u{200f}b 1/1", 0, "probe:p: (4010) s=\"x\u{202e}y\"", "ma\u{2066}in;f\u{61c}g");
    for args in [&["report"][..], &["folded"], &["callers", "--by", "s"]] {
        let outcome = run(args, &input);
        assert!(
            outcome.text().contains("ma")
                && !outcome.text().contains(['\u{200f}', '\u{202e}', '\u{2066}', '\u{61c}']),
            "{}",
            outcome.text()
        );
    }
}
