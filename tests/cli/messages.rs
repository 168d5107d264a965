//! Messages that teach, and exit codes.

use crate::harness::{convert, fixture, run, tick};

#[test]
fn no_samples_is_an_error_that_quotes_perf() {
    run(&[], "").fails(1).says("no samples");
    run(&["-q"], "failed to open perf.data: No such file\n")
        .fails(1)
        .says("no samples")
        .says("failed to open perf.data");
    run(&["report"], "bash: perf: command not found\n").fails(1).says("command not found");
}

#[test]
fn other_formats_are_named() {
    run(&[], b"PERFILE2\x68\0\0\0").fails(1).says("perf.data is cut off");
    run(&[], b"\x28\xb5\x2f\xfd...").fails(1).says("zstd -dc");
    run(&[], b"\xfd7zXZ\0...").fails(1).says("xz -dc");
    run(&[], b"BZh91AY&SY...").fails(1).says("bzip2 -dc");
    for flags in [&[][..], &["-z"]] {
        run(&[], run(flags, fixture("recordings/basic")).stdout).fails(1).says("already a profile");
    }
}

#[test]
fn what_a_recording_lacks_is_said_with_its_remedy() {
    for (case, words) in [
        ("recordings/one-line-ns", "perf record -g"),
        ("recordings/default-fields", "-F +pid"),
        ("recordings/attach-unnamed", "perf-gecko record"),
        ("recordings/lost-tty", "perf lost 323 samples, first at line 1"),
        ("recordings/sched-syscalls", "-F +pid,+ip,+sym,+dso"),
        ("reported/varying-period", "were resampled"),
        ("reported/no-timestamp", "no times"),
    ] {
        let outcome = run(&[], fixture(case));
        assert_eq!(outcome.stderr.matches(words).count(), 1, "{case}: {}", outcome.stderr);
        assert_eq!(run(&["-q"], fixture(case)).stderr, "");
    }
    assert_eq!(run(&[], fixture("recordings/basic")).stderr, "");
}

#[test]
fn skipped_lines_are_counted_shown_safely_and_fatal_under_strict() {
    let input = tick("app 1/1", 0, "main") + "\x1b[2Jwhat\nmore\n" + &tick("app 1/1", 1000, "main");
    assert_eq!(
        run(&[], &input)
            .says("skipped 2 lines")
            .says("line 4: `\\x1b[2Jwhat`")
            .profile()
            .samples()
            .count(),
        2
    );
    run(&["--strict", "-q"], &input).fails(1).says("line 4");
}

#[test]
fn control_bytes_reach_no_output() {
    let input = tick("a\x1b[2J\u{9b} 1/1", 0, "main\u{200f};f\u{202e}\x1b]0\x07");
    for args in [&["report"][..], &["report", "--json"], &["callers", "--by", "comm"], &["folded"]]
    {
        assert!(
            !run(args, &input)
                .text()
                .contains(|c: char| c.is_control() && c != '\n' || "\u{200f}\u{202e}".contains(c)),
            "{args:?}"
        );
    }
    assert_eq!(convert(&[], &input).names(), ["a\x1b[2J\u{9b}"]);
}

#[test]
fn wrong_usage_exits_with_2() {
    for (args, words) in [
        (&["--nope"][..], "--nope"),
        (&["--event"], "missing argument"),
        (&["--jobs", "0"], "above 0"),
        (&["--tracks", "x"], "thread, name, process, cpu"),
        (&["--cpu", "3-1"], "ranges"),
        (&["--time", "10%/2"], "START,END"),
        (&["--time", "1,3 2,4"], "overlap"),
        (&["--json"], "only for report, tree, "),
        (&["--port", "1"], "need --open"),
        (&["--open", "--viewer", "https://a\r\nb"], "expected a URL"),
        (&["diff", "a"], "two FILEs"),
        (&["reprot"], "Did you mean `report`?"),
        (&["report", "--focsu", "f"], "Did you mean --focus?"),
        (&["--format", "gecko", "--weight", "wait"], "processed"),
        (&["--plain", "--source"], "processed"),
    ] {
        run(args, "").fails(2).says(words);
    }
    run(&["/nonexistent/perf.txt"], "").fails(1).says("/nonexistent/perf.txt");
}

#[test]
fn help_fits_a_screen_and_every_flag_is_generated() {
    let (short, long) = (run(&["-h"], ""), run(&["--help"], ""));
    assert!(short.text().lines().count() <= 24 && long.text().contains("Examples:"));
    assert!(
        short.text().lines().chain(long.text().lines()).all(|line| line.len() <= 80),
        "{}",
        long.text()
    );
    assert!(run(&["--version"], "").text().starts_with("perf-gecko 0."));

    let flags: Vec<_> = long
        .text()
        .lines()
        .filter_map(|line| line.get(6..)?.strip_prefix("--")?.split(' ').next())
        .collect();
    assert!(flags.len() > 25);
    for what in ["man", "bash", "zsh", "fish"] {
        let text = run(&["--generate", what], "").text().replace("\\-", "-");
        assert!(flags.iter().all(|flag| text.contains(flag)), "{what}");
    }
}

#[test]
fn each_commands_help_starts_with_one_screen_and_has_the_rare_options_after_it() {
    let overview = run(&["-h"], "").text().to_owned();
    let usages = overview.lines().filter_map(|line| line.strip_prefix("  perf-gecko "));
    let names: Vec<_> =
        usages.filter_map(|usage| Some(usage.split_once(" [OPTIONS]")?.0)).collect();
    assert!(names.contains(&"report") && names.contains(&"diff"));
    let purposes = overview.lines().filter(|line| line.contains("[OPTIONS]"));
    assert!(purposes.map(|line| line.rfind("  ")).all(|column| column == Some(42)), "{overview}");
    for name in names {
        let (short, long) = (run(&[name, "-h"], ""), run(&[name, "--help"], ""));
        let screen = short.text().split_once("`--help` goes on").unwrap().0;
        let rest = long.text().strip_prefix(screen).unwrap();
        let options = screen.split_once("Common options:\n").unwrap().1;
        assert!((3..=6).contains(&options.trim_end().lines().count()), "{screen}");
        assert!(screen.lines().count() <= 26 && screen.contains("Examples:"), "{screen}");
        assert!(!screen.contains("--jobs") && rest.contains("--jobs"), "{name}");
        assert!(long.text().lines().all(|line| line.len() <= 80), "{}", long.text());
    }
}

#[test]
fn a_commands_help_has_its_own_options_and_examples() {
    let help = run(&["report", "--help"], "");
    assert!(
        help.text().contains("--focus PATTERN")
            && help.text().contains("perf-gecko report perf.data")
    );
    assert!(!help.text().contains("--normalize") && !help.text().contains("perf-gecko diff"));
}

#[test]
fn the_help_of_diff_describes_its_own_operands() {
    let help = run(&["diff", "--help"], "");
    assert!(help.text().contains("OLD and NEW") && !help.text().contains("Several FILEs"));
}
