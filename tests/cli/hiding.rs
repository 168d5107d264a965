//! `--hide`, `--hide-system` and `--collapse-recursion`.

use serde_json::json;

use crate::harness::{columns, convert, record, report, run, sleep, tick};
use crate::patterns::{folded, ticks};

/// A sample of `frames`, root first. Each is `name (dso)`, perhaps followed by `@file:line`.
fn sample(second: u32, frames: &[&str]) -> String {
    let line = |frame: &&str| format!("\t1000 {}\n", frame.replace('@', "\n  "));
    let chain: String = frames.iter().rev().map(line).collect();
    format!("app 1/1 {second}.000000: 1000000 cpu-clock:\n{chain}\n")
}

#[test]
fn what_a_hidden_frame_costs_goes_to_its_caller() {
    let input = ticks(&["main;a;log", "main;log;b", "main;a", "log"]);
    let expected = ["[all frames hidden] 1", "main;a 2", "main;b 1"];
    assert_eq!(folded(&["--hide=log"], &input), expected);
}

#[test]
fn hiding_by_source_file_gives_the_same_in_every_command() {
    let main = "main (/opt/app)@/src/main.c:7";
    let input = sample(1, &[main, "push (/opt/app)@/src/vec.h:3"])
        + &sample(2, &[main, "push (/opt/app)@/src/queue.c:9"]);
    assert_eq!(folded(&["--hide=vec.h"], &input), ["main 1", "main;push 1"]);
    assert_eq!(convert(&["--hide=vec.h"], &input).paths(), ["main", "main;push"]);
    let processed = run(&["--hide=vec.h", "--format=processed"], &input);
    assert!(processed.text().contains("queue.c") && !processed.text().contains("/src/vec.h"));
    let lines = &report(&["--hide=vec.h", "--weight=count"], &input)["lines"];
    let expected = json!([["/src/main.c", 7, 1], ["/src/queue.c", 9, 1]]);
    assert_eq!(columns(lines, &["file", "line", "self"]), expected);
}

#[test]
fn the_system_is_hidden_but_not_a_packaged_server() {
    let frames = [
        "__libc_start_call_main (/usr/lib/x86_64-linux-gnu/libc.so.6)",
        "main (/usr/sbin/server)",
        "std::sort<int*> (/usr/sbin/server)",
        "less (/usr/sbin/server)",
        "accumulate<int*>@stl_numeric.h:9 (inlined)",
        "asm_exc_page_fault ([kernel.kallsyms])",
    ];
    let input = sample(1, &frames) + &sample(2, &frames[..1]);
    let expected = ["[all frames hidden] 1", "main;less 1"];
    assert_eq!(folded(&["--hide-system"], &input), expected);
    assert_eq!(folded(&["--hide-system", "--redact"], &input), expected);
}

#[test]
fn a_line_in_a_system_header_hides_only_what_the_header_defines() {
    let header = "/usr/include/c++/12/bits/stl_numeric.h:168";
    let [nameless, template, plain] =
        ["price", "boost::sum<int>", "main"].map(|name| format!("{name} (/opt/app)@{header}"));
    // perf repeats `price` for an inlined function whose name it does not know.
    let input = sample(1, &["price (/opt/app)@app.cpp:22", &nameless])
        + &sample(2, &[&template])
        + &sample(3, &[&plain]);
    assert_eq!(folded(&["--hide-system"], &input), ["[all frames hidden] 1", "main 1", "price 1"]);
}

#[test]
fn the_interpreter_is_hidden_where_a_script_runs() {
    let [start, work] = ["Py_RunMain (/opt/bin/python3)", "list_contains (/opt/bin/python3)"];
    let input =
        sample(1, &[start, "py::add:/a.py (/tmp/perf-1.map)", work]) + &sample(2, &[start, work]);
    assert_eq!(folded(&["--hide-system"], &input), ["Py_RunMain;list_contains 1", "add (/a.py) 1"]);
}

#[test]
fn recursion_becomes_one_frame() {
    let input = ticks(&["main;f;f;f", "main;f;g;f", "main;f;f;g", "main;f"]);
    let expected = ["main;f 2", "main;f;g 1", "main;f;g;f 1"];
    assert_eq!(folded(&["--collapse-recursion"], &input), expected);
    assert_eq!(folded(&["--collapse-recursion", "--hide=g"], &input), ["main;f 4"]);

    let input = sample(1, &["f (/opt/app)@f.c:9", "f (/opt/app)@f.c:2"]);
    assert_eq!(
        columns(&report(&["--collapse-recursion"], input)["lines"], &["line"]),
        json!([[2]])
    );
}

#[test]
fn focus_and_ignore_see_the_hidden_frames() {
    let input = ticks(&["main;a;k_read", "main;b;k_write"]);
    assert_eq!(folded(&["--hide-system", "--focus=read"], &input), ["main;a 1"]);
    assert_eq!(folded(&["--hide-system", "--ignore=read"], &input), ["main;b 1"]);
    assert_eq!(report(&["--hide-system", "--focus=read"], &input)["focus"]["total"], 1_000_000);
}

#[test]
fn waits_and_calls_keep_their_time() {
    let input = tick("t1 1/1", 0, "main")
        + &record("t1 1/1", 50, "syscalls:sys_enter_read: fd: 0x3", "main;load;k_do_syscall_64")
        + &sleep(1, 100..400, "main;load;k_pipe_read;k_schedule")
        + &record("t1 1/1", 450, "syscalls:sys_exit_read: 0x1", "");
    let weigh = |weight| run(&["folded", "--hide-system", "--weight", weight], &input);
    assert_eq!(weigh("wait").text(), "t1;main;load;[blocked] 300000\n");
    assert_eq!(weigh("duration").text(), "t1;main;load 400000\n");
    let profile = run(&["--hide-system"], &input);
    assert!(!profile.text().contains("pipe_read") && !profile.text().contains("do_syscall_64"));
}

#[test]
fn thinning_does_not_disturb_hiding() {
    let stack = |index| format!("main;f{index};log;g{}", index % 7);
    let input: String = (0..20_000).map(|index| tick("app 1/1", index, &stack(index))).collect();
    let profile = convert(&["--hide=log", "--max-samples=50"], input);
    for shown in profile.paths() {
        let index = shown.split(';').nth(1).unwrap()[1..].parse().unwrap();
        assert_eq!(shown, stack(index).replace("log;", ""));
    }
}

#[test]
fn the_library_hides_as_the_command_does() {
    let input = ticks(&["main;f;log;f;k_read", "main;g"]);
    let options =
        perf_gecko::Options::default().hide("log").hide_system(true).collapse_recursion(true);
    let mut json = Vec::new();
    perf_gecko::convert(input.as_bytes(), &mut json, &options).unwrap();
    let command = run(&["--hide=log", "--hide-system", "--collapse-recursion"], &input);
    assert_eq!(command.profile().paths(), ["main;f", "main;g"]);
    assert_eq!(json, command.stdout);
}
