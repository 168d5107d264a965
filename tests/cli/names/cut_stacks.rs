//! Which stacks count as cut, and what the warning says.

use crate::harness::{cases, fixture, report, run, sleep, tick};
use crate::recorder::Recorder;

const WHOLE: &str = "__libc_start_call_main@libc;main;serve;work";

/// Samples of a millisecond each. A stack is root first. `NAME@libc` is in the C library, `@jit` in
/// a perf map and `@kernel` in the kernel. `?` has no symbol, `stray` is an address in no mapping,
/// and `failed` is what libunwind leaves when it runs out of stack.
fn recording(stacks: &[(usize, &str)]) -> String {
    let frame = |frame: &str| {
        let (name, library) = frame.split_once('@').unwrap_or((frame, "app"));
        let name = if name == "?" { "[unknown]" } else { name };
        match (name, library) {
            ("stray", _) => "\t    7ffe00000010 [unknown] ([unknown])\n".into(),
            ("failed", _) => "\tffffffffffffffff [unknown] ([unknown])\n".into(),
            (_, "kernel") => format!("\tffffffff81000010 {name} ([kernel.kallsyms])\n"),
            (_, "libc") => format!("\t    7f0000001000 {name} (/usr/lib64/libc.so.6)\n"),
            (_, "jit") => format!("\t    7f0000002000 {name} (/tmp/perf-7.map)\n"),
            _ => format!("\t          401010 {name} (/opt/{library})\n"),
        }
    };
    let all = stacks.iter().flat_map(|&(count, stack)| std::iter::repeat_n(stack, count));
    let sample = |(index, stack): (usize, &str)| {
        let chain: String = stack.rsplit(';').map(frame).collect();
        format!("app 7/7 5.{index:03}000: 1000000 cpu-clock: \n{chain}\n")
    };
    all.enumerate().map(sample).collect()
}

fn cut_samples(args: &[&str], text: &str) -> u64 {
    report(args, text)["cut_weight"].as_u64().unwrap() / 1_000_000
}

fn recursion(depth: usize) -> String {
    vec!["descend"; depth].join(";")
}

#[test]
fn each_cause_has_its_remedy() {
    let (limit, own_limit, raised_limit) = (recursion(127), recursion(40), recursion(1024));
    for (cut, cause, remedy) in [
        ("malloc@libc", "missing in libc.so.6.", "`--call-graph dwarf`\n"),
        ("stray;?@libc", "missing in libc.so.6.", "`--call-graph dwarf`\n"),
        ("stray;fopen@libc;open@libc;do_open@kernel", "in libc.so.6.", "--call-graph dwarf`"),
        ("spin", "missing in app.", "-fno-omit-frame-pointer"),
        // Other stacks show that `serve` has a caller.
        ("stray;serve;parse", "missing in app.", "-fno-omit-frame-pointer"),
        ("failed;large;spin", "reach only large.", "--call-graph dwarf,65528"),
        (&limit, "limit of 127 frames", "kernel.perf_event_max_stack"),
        (&own_limit, "limit of 40 frames", "kernel.perf_event_max_stack=1024"),
        (&raised_limit, "limit of 1024 frames", "kernel.perf_event_max_stack=2048"),
        ("stray;int a.B.f(int)@jit", "compiled at run time", "-XX:+PreserveFramePointer"),
        ("?@jit;eval@python3.13;hash@python3.13", "has no symbol", "perf inject -j"),
    ] {
        let text = recording(&[(40, WHOLE), (60, cut)]);
        assert_eq!(cut_samples(&[], &text), 60, "{cut}");
        let outcome = run(&["folded"], &text);
        outcome.says("60% of the stacks are cut").says(cause).says(remedy);
        assert_eq!(outcome.stderr.matches(remedy).count(), 1, "{}", outcome.stderr);
    }
}

#[test]
fn dwarf_is_known_from_the_header_or_from_stacks_that_reach_the_entry_point() {
    let text = recording(&[(40, WHOLE), (60, "large;spin")]);
    assert_eq!(cut_samples(&[], &text), 0);
    let with_header =
        |option| format!("# cmdline : perf record --call-graph {option} ./app\n{text}");
    run(&["folded"], with_header("dwarf")).says("too small").says("dwarf,65528");
    run(&["folded"], with_header("dwarf,65528")).says("record with `-g`");
    run(&["folded"], with_header("lbr")).says("16 or 32 calls");
    assert_eq!(cut_samples(&["--redact"], &with_header("dwarf")), 60);

    let text = recording(&[(40, "_start;main;work"), (60, "large;spin")]);
    run(&["folded"], text).says("60%").says("dwarf,65528").says("frame pointers");
}

#[test]
fn a_stack_is_not_cut_without_evidence() {
    for stack in [
        "stray;__libc_start_call_main@libc;main;work",
        "clone3@libc;start_thread@libc;work",
        &format!("start_thread@libc;{}", recursion(126)),
        // Stripped programs
        "stray;?@libc;?;?",
        "failed;?;?",
        "?",
        // Kernel threads, and chains that have only the kernel's part
        "ret_from_fork@kernel;kthread@kernel;worker_thread@kernel",
        "do_syscall_64@kernel;vfs_read@kernel",
        "?@kernel;?@kernel",
        // Coroutines
        "__start_context@libc;task;step",
        "?@libc;task;step",
        "stray;task;step",
        "failed;make_fcontext;task",
        "runtime.mcall;runtime.schedule",
        "runtime.systemstack.abi0;runtime.gcDrain",
    ] {
        let text = recording(&[(10, WHOLE), (90, stack)]);
        assert_eq!(cut_samples(&[], &text), 0, "{stack}");
        assert!(!run(&["folded"], &text).stderr.contains("are cut"), "{stack}");
    }
    let without_chains = "app 7/7 5.000000: 1000000 cpu-clock:  401010 spin+0x10 (/opt/app)\n";
    assert_eq!(cut_samples(&[], &without_chains.repeat(50)), 0);
}

#[test]
fn every_command_warns_once_past_a_fifth() {
    let with_cut = |cut| recording(&[(100 - cut, WHOLE), (cut, "malloc@libc")]);
    for command in [&["report"][..], &["folded"], &["callers"], &[], &["--format", "processed"]] {
        assert_eq!(run(command, with_cut(20)).stderr, "");
        assert_eq!(run(command, with_cut(21)).stderr.matches("21% of the stacks").count(), 1);
    }
    assert_eq!(run(&["folded"], recording(&[(19, "malloc@libc")])).stderr, "");
}

#[test]
fn the_warning_outlasts_a_focus_that_drops_the_cut_stacks() {
    let text = recording(&[(30, WHOLE), (70, "failed;large;spin")]);
    assert_eq!(cut_samples(&["--focus", "serve"], &text), 0);
    assert_eq!(cut_samples(&["--focus", "spin"], &text), 70);
    run(&["report", "--focus", "serve"], &text).says("70% of the stacks");
}

#[test]
fn the_share_is_that_of_the_weight() {
    let mut text: String = (0..30).map(|n| tick("t1 1/1", n * 1000, "main;work")).collect();
    text += &sleep(1, 40_000..50_000, "main;nap;k_schedule");
    text += &sleep(1, 60_000..90_000, "nap;k_schedule");
    assert_eq!(cut_samples(&[], &text), 0);
    assert_eq!(cut_samples(&["--weight", "wait"], &text), 30);
    run(&["folded", "--weight", "wait"], &text).says("75% of the stacks");
    run(&["folded", "--weight", "wall"], &text).says("43% of the stacks");
}

#[test]
fn the_healthy_recordings_get_no_such_warning() {
    for case in cases().iter().filter(|case| case.starts_with("recordings/")) {
        let said = run(&["folded"], fixture(case)).stderr;
        assert!(!said.contains("are cut"), "{case}: {said}");
    }
}

#[test]
#[ignore = "needs perf and cc; .ci/run runs it"]
fn the_advice_mends_real_recordings() {
    for recorder in Recorder::with_each_perf() {
        let warnings = |options: &str| {
            recorder.shell(&format!("perf record -N -e cpu-clock:u -F 999 -o perf.data {options}"));
            recorder.run("report perf.data")
        };
        recorder.build("cut.c", "-O0");
        warnings("-g ./app deep").says("limit of 127 frames");
        warnings("--call-graph dwarf ./app").says("large_frame").says("dwarf,65528");
        assert_eq!(warnings("--call-graph dwarf,65528 -F 199 -m 8M ./app").stderr, "");
        assert_eq!(warnings("-g ./app").stderr, "");

        recorder.build("cut.c", "-O2 -fomit-frame-pointer");
        warnings("-g ./app").says("Frame pointers are likely missing in app");
    }
}
