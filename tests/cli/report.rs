//! What `report` works out: its totals, its timeline and its waits.

use serde_json::json;

use crate::harness::{
    assert_near, columns, command, feed, fixture, record, report, run, sleep, switch, switch_in,
    tick, waking,
};
use crate::profile::list;

pub fn weighted(samples: &[(&str, u64, &str)]) -> String {
    samples
        .iter()
        .zip(0..)
        .map(|((who, period, stack), at)| {
            record(who, at * 1000, &format!("{period} cycles: "), stack)
        })
        .collect()
}

#[test]
fn report_weighs_by_period_and_counts_recursion_once() {
    let input = weighted(&[
        ("app 1/1", 70, "main;f;f;f"),
        ("io 1/2", 20, "main;f;k_read"),
        ("app 1/1", 10, "main"),
    ]);
    let report = run(&["report", "--json"], &input).json();
    let function = |name, library, own, total| json!({"name": name, "library": library, "self": own, "total": total});
    assert_eq!(
        report["functions"],
        json!([
            function("f", "app", 70, 90),
            function("read", "[kernel.kallsyms]", 20, 20),
            function("main", "app", 10, 100)
        ])
    );
    assert_eq!(
        report["categories"],
        json!([{"name": "User", "weight": 80}, {"name": "Kernel", "weight": 20}])
    );
    assert_eq!(
        report["processes"],
        json!([{"name": "app", "pid": 1, "samples": 3, "weight": 100}])
    );
    assert_eq!(
        report["threads"][1],
        json!({"name": "io", "pid": 1, "tid": 2, "samples": 1, "weight": 20})
    );

    let screen = run(&["report", "--top", "1"], &input);
    for expected in
        ["3 samples of cycles in 2.0 ms", " 70.00%   90.00% █████▋   f  app", "main > f ×3"]
    {
        assert!(screen.text().contains(expected), "{}", screen.text());
    }
    assert!(!screen.text().contains(" read ") && !screen.text().contains('\x1b'));
}

#[test]
fn report_has_waits_and_system_calls() {
    let report = run(&["report", "--json"], fixture("own/waits")).json();
    let (wait, call) = (&report["waits"][0], &report["syscalls"][0]);
    assert!(wait["count"] == 3 && list(&wait["stack"]).contains(&"nap".into()));
    assert!(call["count"] == 3 && call["name"] == "clock_nanosleep");
    assert!([wait, call].iter().all(|row| row["total_ns"].as_u64().unwrap() / 1_000_000 == 90));
    assert!(run(&["report"], fixture("own/waits")).text().contains("main > nap > clock_nanosleep"));
}

#[test]
fn report_fits_any_width() {
    for width in [20, 40, 60, 80, 132] {
        for case in ["recordings/cpp-inlined", "own/waits"] {
            let outcome =
                feed(command(&["report"]).env("COLUMNS", width.to_string()), &fixture(case));
            assert!(
                outcome.text().lines().all(|line| line.chars().count() <= width),
                "{}",
                outcome.text()
            );
        }
    }
}

/// One sample in each millisecond, with these stacks in turn.
pub fn ticks(stacks: &[&str], count: u64) -> String {
    stacks
        .iter()
        .cycle()
        .zip(0..count)
        .map(|(stack, at)| tick("app 1/1", at * 1000, stack))
        .collect()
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
