//! The options that select samples: by id, time and stack.

use serde_json::json;

use crate::harness::{columns, convert, record, report, run, tick};
use crate::report::{ticks, weighted};

#[test]
fn filters_select_as_in_perf_script() {
    let input = weighted(&[
        ("a 1/1 [000]", 1, "f"),
        ("b c 1/2 [001]", 2, "f"),
        ("a 3/3 [002]", 4, "f"),
        ("d 4/4 [003]", 8, "f"),
    ]);
    for (filter, weight) in [
        (&["--pid", "1,4"][..], 11),
        (&["--tid", "2-3"], 6),
        (&["--comms", "b c,d"], 10),
        (&["--cpu", "0,2-3"], 13),
        (&["--time", "100.001,100.002"], 6),
        (&["--time", ",100.0005 100.003,"], 9),
        (&["--comms", "a", "--pid", "3"], 4),
    ] {
        assert_eq!(
            run(&[&["report", "--json"], filter].concat(), &input).json()["weight"],
            weight,
            "{filter:?}"
        );
    }
    for command in ["report", "callers", "folded", "--plain"] {
        run(&[command, "--pid", "9", "--time", "1,2"], &input)
            .fails(1)
            .says("pids 1, 3, 4; times 100.000000 to 100.003000");
    }
}

#[test]
fn a_pid_is_not_guessed_from_a_tid() {
    run(&["report", "--pid", "7"], tick("app 7", 0, "main"))
        .fails(1)
        .says("no pids (add `-F +pid`)");
}

#[test]
fn a_pid_that_a_record_gave_selects_the_threads_samples() {
    let input = record("app 8", 0, "PERF_RECORD_COMM: app:7/8", "") + &tick("app 8", 1, "main");
    assert_eq!(run(&["folded", "--pid", "7"], input).text(), "app;main 1000000\n");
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

#[test]
fn time_counts_from_the_first_sample_and_an_end_of_zero_is_none() {
    for (time, samples) in [("+0.002,+0.0045", 3), ("+0.007,", 3), (",+0.001", 2), ("100.008,0", 2)]
    {
        assert_eq!(report(&["--time", time], ticks(&["main"], 10))["samples"], samples, "{time}");
    }
}
