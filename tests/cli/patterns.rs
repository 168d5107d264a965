//! What the patterns of `--focus`, `--ignore` and `--hide` stand for.

use crate::harness::{run, tick};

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
fn the_star_of_an_operator_or_a_pointer_is_no_wildcard() {
    let [times, plus] = ["M::operator*(M const&) const", "M::operator+(M const&) const"];
    let [one_times, one_plus] = [times, plus].map(|name| format!("{name} 1"));
    assert_in_any_order(&["--focus=M::operator*"], &[times, plus], &[&one_times]);
    assert_in_any_order(&["--ignore=M::operator*"], &[times, plus], &[&one_plus]);
    assert_in_any_order(&["--focus=M::oper*"], &["main", plus], &[&one_plus]);
    let go = ["main.(*Cart).Add", "main.(*BigCart).Add"];
    assert_in_any_order(&["--focus", go[0]], &go, &["main.(*Cart).Add 1"]);

    let callers = run(&["callers", "--json", "--match=M::operator*"], ticks(&[plus, times])).json();
    assert_eq!([&callers[0]["caller"], &callers[1]["caller"]], [times, "[no match]"]);
}

#[test]
fn a_name_fits_in_every_scope() {
    let scoped = ["main;svc::dedup(int)", "main;svc::rededup", "main"];
    assert_in_any_order(&["--focus=dedup"], &scoped, &["main;svc::dedup(int) 1"]);
    let both = ["main;svc::dedup", "main", "main;dedup"];
    assert_in_any_order(&["--focus=dedup"], &both, &["main;dedup 1", "main;svc::dedup 1"]);
    assert_in_any_order(&["--ignore=dedup"], &both, &["main 1"]);

    let two = ["a::f", "a::g", "h", "g"];
    assert_in_any_order(&["--focus=f", "--focus=g"], &two, &["a::f 1", "a::g 1", "g 1"]);
}

#[test]
fn many_absent_names_share_one_warning() {
    let patterns: Vec<_> = (0..1000).map(|number| format!("--ignore=f{number}")).collect();
    let args: Vec<_> = ["folded"].into_iter().chain(patterns.iter().map(String::as_str)).collect();
    let outcome = run(&args, ticks(&["main;f0", "main;f500", "main;f1000"]));
    assert_eq!(outcome.text(), "app;main;f1000 1000000\n");
    outcome.says("--ignore `f1` matches no function").says("`f5`, `f6`, … either");
    assert_eq!(outcome.stderr.matches("--ignore").count(), 1);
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
