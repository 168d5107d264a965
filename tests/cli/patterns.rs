//! What the patterns of `--focus`, `--ignore` and `--hide` stand for.

use crate::harness::{record, report, run, sleep, tick};

/// One sample for each of the `stacks`.
pub fn ticks(stacks: &[&str]) -> String {
    stacks.iter().zip(0..).map(|(stack, index)| tick("app 1/1", index * 1000, stack)).collect()
}

/// The lines of `folded`, with counts for weights and without the thread's name.
#[track_caller]
pub fn folded(args: &[&str], input: &str) -> Vec<String> {
    let outcome = run(&[&["folded", "--weight", "count"], args].concat(), input);
    outcome.text().lines().map(|line| line.split_once(';').unwrap().1.into()).collect()
}

/// Checks the result for the `stacks` in this order, and in the reverse.
#[track_caller]
fn assert_in_any_order(args: &[&str], stacks: &[&str], expected: &[&str]) {
    let reversed: Vec<_> = stacks.iter().rev().copied().collect();
    assert_eq!(folded(args, &ticks(stacks)), expected);
    assert_eq!(folded(args, &ticks(&reversed)), expected);
}

#[test]
fn an_exact_name_wins_over_its_reading_as_a_glob() {
    let [times, plus] = ["M::operator*(M const&) const", "M::operator+(M const&) const"];
    let [one_times, one_plus] = [times, plus].map(|name| format!("{name} 1"));
    assert_in_any_order(&["--focus=M::operator*"], &[times, plus], &[&one_times]);
    assert_in_any_order(&["--ignore=M::operator*"], &[times, plus], &[&one_plus]);
    assert_in_any_order(&["--focus=M::operator*"], &["main", plus], &[&one_plus]);
    let go = ["main.(*Cart).Add", "main.(*BigCart).Add"];
    assert_in_any_order(&["--focus", go[0]], &go, &["main.(*Cart).Add 1"]);

    let callers = run(&["callers", "--json", "--match=M::operator*"], ticks(&[plus, times])).json();
    assert_eq!([&callers[0]["caller"], &callers[1]["caller"]], [times, "[no match]"]);
}

#[test]
fn a_name_needs_its_scope_only_if_another_function_is_called_just_that() {
    let scoped = ["main;svc::dedup(int)", "main;svc::rededup", "main"];
    assert_in_any_order(&["--focus=dedup"], &scoped, &["main;svc::dedup(int) 1"]);
    let both = ["main;svc::dedup", "main", "main;dedup"];
    assert_in_any_order(&["--focus=dedup"], &both, &["main;dedup 1"]);
    assert_in_any_order(&["--ignore=dedup"], &both, &["main 1", "main;svc::dedup 1"]);

    let two = ["a::f", "a::g", "h", "g"];
    assert_in_any_order(&["--focus=f", "--focus=g"], &two, &["a::f 1", "g 1"]);
}

#[test]
fn records_that_wait_for_a_patterns_meaning_lose_nothing() {
    let input = format!(
        "{}{}{}# hostname : second\n{}",
        tick("t1 1/1", 0, "main;svc::dedup"),
        sleep(1, 100..400, "main;svc::dedup;k_schedule"),
        record("t1 1/1", 500, "PERF_RECORD_COMM: renamed:1/1", ""),
        tick("t2 2/2", 600, "svc::dedup"),
    );
    let [short, whole] = ["--focus=dedup", "--focus=svc::dedup"].map(|it| report(&[it], &input));
    assert_eq!(short["waits"][0]["total_ns"], 300_000);
    assert_eq!(short, whole);
}

#[test]
fn a_closer_match_that_comes_too_late_is_reported() {
    let payload = format!("probe:p: text={}", "x".repeat(30_000));
    let early: String = (0..1200).map(|at| record("app 1/1", at, &payload, "svc::dedup")).collect();
    let input = early + &record("app 1/1", 2000, &payload, "dedup");
    let outcome = run(&["folded", "--focus=dedup"], input);
    assert_eq!(outcome.text(), "app;dedup 1\napp;svc::dedup 1200\n");
    outcome.says("--focus `dedup` also stands for looser matches");
}

#[test]
fn only_focus_fails_on_an_absent_name() {
    let input = ticks(&["main;work"]);
    run(&["folded", "--focus=wrok"], &input).fails(1).says("nearest names are: work");
    for command in [&[][..], &["folded"], &["report"]] {
        for option in ["--ignore", "--hide"] {
            let outcome = run(&[command, &[option, "wrok"]].concat(), &input);
            assert!(outcome.text().contains("work"));
            outcome.says(&format!("{option} `wrok` matches no function"));
        }
    }
}

#[test]
fn samples_without_a_stack_can_be_selected() {
    assert_in_any_order(&["--focus=[no stack]"], &["main", ""], &["[no stack] 1"]);
    assert_in_any_order(&["--ignore=[no stack]"], &["main", ""], &["main 1"]);
    assert_in_any_order(&["--focus=*"], &["main", ""], &["main 1"]);
    run(&["folded", "--focus=[no stack]"], ticks(&["main"])).fails(1).says("matches no function");
}

#[test]
fn a_pattern_can_name_a_library_or_a_source_file() {
    let input = "app 1/1 1.0: 1 cpu-clock:\n\
                 \t10 __libc_read (/usr/lib/libc.so.6)\n  /glibc/io/read.c:1\n\
                 \t20 load (/opt/server)\n  /src/io/load.c:2\n\n\
                 app 1/1 2.0: 1 cpu-clock:\n\
                 \t30 qsort (/usr/lib/libc.so.6)\n\
                 \t40 serve (/opt/server)\n  /src/serve.c:3\n\n\
                 app 1/1 3.0: 1 cpu-clock:\n\
                 \t50 py::run:/opt/py/job.py (/tmp/perf-1.map)\n\n";
    let [load, serve, job] = ["load;__libc_read 1", "serve;qsort 1", "run (/opt/py/job.py) 1"];
    for (pattern, expected) in [
        ("libc.so.6", &[load, serve][..]),
        ("libc", &[load, serve]),
        ("*libc*", &[load, serve]),
        ("/usr/lib/*", &[load, serve]),
        ("server", &[load, serve]),
        ("serve*", &[serve]),
        ("load.c", &[load]),
        ("src/io/*", &[load]),
        ("*.py", &[job]),
    ] {
        assert_eq!(folded(&["--focus", pattern], input), expected, "{pattern}");
    }
}
