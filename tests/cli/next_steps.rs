//! The commands that `report` suggests on a terminal.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read};

use crate::harness::{Outcome, command, feed, folder_with, record, run, sleep, tick, under_shell};
use crate::report_screen::syscall;
use crate::terminal::terminal;

/// What follows `perf-gecko` in each suggested command.
fn suggestions(args: &[&str], input: &str) -> Vec<String> {
    let (mut screen, program) = terminal();
    let mut shown = Vec::new();
    std::thread::scope(|scope| {
        // Reading ends with an error once the program has closed the terminal.
        scope.spawn(|| screen.read_to_end(&mut shown).ok());
        feed(command(&[&["report"], args].concat()).stdout(program), input.as_bytes()).text();
    });
    let shown = String::from_utf8(shown).unwrap();
    let steps = shown.lines().skip_while(|line| !line.starts_with("Next:"));
    steps.map(|line| line.split_once("perf-gecko ").unwrap().1.into()).collect()
}

#[test]
fn a_field_that_holds_a_size_is_offered_as_the_weight() {
    let input = record("app 1/1", 0, "probe:malloc: (4010) size=8", "main;malloc");
    assert_eq!(suggestions(&[], &input)[0], "report --weight size");
}

#[test]
fn latency_is_offered_for_system_calls() {
    let input = syscall("read", 0..100, "main;load") + &syscall("write", 200..900, "main;save");
    assert_eq!(suggestions(&[], &input)[0], "latency");
}

#[test]
fn the_focus_that_is_offered_is_the_cause_and_not_the_kernels_leaf() {
    let input = tick("app 1/1", 0, "main;save;k_do_syscall_64;k_iowrite16");
    assert_eq!(suggestions(&[], &input)[..2], ["report --hide-system", "report --focus save"]);
    assert_eq!(suggestions(&["--hide-system"], &input)[0], "report --hide-system --focus save");
}

/// Each option of `report` that leaves a screen on the terminal, with a value that fits the inputs
/// below. They are taken from the help, so that a new option cannot be forgotten.
fn every_option(folder: &str) -> Vec<Vec<String>> {
    let help = run(&["report", "--help"], "");
    let mut options = Vec::new();
    for line in help.text().lines().filter(|line| line.trim_start().starts_with('-')) {
        let Some(start) = line.find("--").filter(|&column| column <= 6) else { continue };
        let spelling = line[start..].split("  ").next().unwrap();
        let (flag, placeholder) = spelling.split_once(' ').unwrap_or((spelling, ""));
        let values: &[&str] = match (flag, placeholder) {
            ("--output" | "--input" | "--gzip" | "--json", _) => &[],
            ("--help" | "--version" | "--generate", _) => &[],
            ("--event", _) => &["cpu-clock"],
            ("--weight", _) => &["count", "wall"],
            ("--focus", _) => &["sa*"],
            ("--ignore" | "--hide", _) => &["it's absent"],
            ("--time", _) => &["+0,+9"],
            ("--comms", _) => &["t1"],
            ("--cpu", _) => &["0"],
            ("--tracks", _) => &["name"],
            ("--perf-arg", _) => &["--ns"],
            (_, "") => &[""],
            (_, "N" | "LIST") => &["1"],
            (_, "DIR") => &[folder],
            (_, "FILE") => &["/dev/null"],
            _ => panic!("this test has no value for `{spelling}`"),
        };
        let words = |value| [flag, value].into_iter().filter(|it: &&str| !it.is_empty());
        options.extend(values.iter().map(|&value| words(value).map(String::from).collect()));
    }
    options
}

#[test]
fn every_suggested_command_runs_whatever_option_the_report_was_given() {
    let busy = |at| tick("t1 1/1 [000]", at, "main;save<it's>;k_do_syscall_64;k_write");
    let folder = folder_with(&[
        ("busy one.txt", &(busy(0) + &busy(1000))),
        (
            "asleep.txt",
            &(tick("t1 1/1 [000]", 0, "main;save") + &sleep(1, 1000..9000, "main;save")),
        ),
    ]);
    let path = |name: &str| folder.path().join(name).to_str().unwrap().to_owned();
    let (options, mut commands) = (every_option(&path("")), BTreeSet::new());
    assert!(options.len() > 20 && options.iter().any(|option| option[0] == "--tracks"));
    for input in ["busy one.txt", "asleep.txt"].map(path) {
        for option in &options {
            let args: Vec<_> = option.iter().chain([&input]).map(String::as_str).collect();
            commands.extend(suggestions(&args, ""));
        }
    }
    for name in ["report", "latency", "tree", "view"] {
        assert!(commands.iter().any(|command| command.starts_with(name)), "no {name}");
    }
    for line in commands {
        let mut shell =
            under_shell(&format!("unset BROWSER DISPLAY WAYLAND_DISPLAY; set -- {line}"), &[]);
        let mut child = shell.spawn().unwrap();
        let mut first_line = String::new();
        let mut out = BufReader::new(child.stdout.take().unwrap());
        out.read_line(&mut first_line).unwrap();
        // `view` prints its link, and then serves until it is stopped.
        if line.starts_with("view") {
            child.kill().unwrap();
        }
        std::io::copy(&mut out, &mut std::io::sink()).unwrap();
        let outcome = Outcome::from(child.wait_with_output().unwrap());
        let has_worked = outcome.code == Some(0) || first_line.starts_with("http");
        assert!(has_worked, "{line}: {}", outcome.stderr);
    }
}
