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
fn the_warning_says_how_far_the_stacks_reach() {
    for (cut, reach) in [
        ("malloc@libc", "reach only libc.so.6."),
        ("stray;?@libc", "reach only libc.so.6."),
        ("stray;fopen@libc;open@libc;do_open@kernel", "reach only libc.so.6."),
        ("spin", "reach only spin."),
        // Other stacks show that `serve` has a caller.
        ("stray;serve;parse", "reach only serve."),
        ("failed;large;spin", "reach only large."),
        ("stray;int a.B.f(int)@jit", "reach only a.B.f."),
        (&recursion(127), "limit of 127 frames. Set `sysctl kernel.perf_event_max_stack=1024`"),
    ] {
        let text = recording(&[(40, WHOLE), (60, cut)]);
        assert_eq!(cut_samples(&[], &text), 60, "{cut}");
        let outcome = run(&["folded"], &text);
        outcome.says("60% of the stacks are cut").says(reach).says("`perf-gecko record`");
        assert!(!outcome.stderr.contains("--call-graph"), "{}", outcome.stderr);
    }
}

#[test]
fn the_remedy_is_record_and_one_option_that_the_recording_is_known_to_lack() {
    const JAVA: &str = "int a.B.f(int)@jit";
    const IN_JAVA: &str = "start_thread@libc;int a.B.f(int)@jit";
    const GO: &str = "runtime.goexit;main.main";
    const PYTHON: &str = "main;eval@python3.11";
    const ONLY_RECORD: &str = ". Use `perf-gecko record`";
    for (options, whole, cut, remedy) in [
        ("fp ./app", WHOLE, "malloc@libc", "record`, or record with `--call-graph dwarf`"),
        ("lbr ./app", WHOLE, "large;spin", "record`, or record with `--call-graph dwarf`"),
        ("dwarf ./app", WHOLE, "large;spin", "or record with `--call-graph dwarf,65528`"),
        ("dwarf,65528 ./app", WHOLE, "large;spin", "and record with `--call-graph fp`"),
        ("dwarf ./app", GO, "sort.Ints", "or record with `--call-graph fp`"),
        (
            "fp python3",
            PYTHON,
            "eval@python3.11",
            "3.13 or later under `perf-gecko record -- COMMAND`",
        ),
        ("fp java", IN_JAVA, JAVA, "or start Java with `-XX:+PreserveFramePointer`"),
        // Neither of these two is sent to record as the other was.
        ("fp java", IN_JAVA, "futex_wait@libc", ONLY_RECORD),
        ("dwarf java", IN_JAVA, JAVA, ONLY_RECORD),
        // This one is by `perf-gecko record`.
        (
            "dwarf -p 7 -- cat",
            WHOLE,
            "large;spin",
            ". Next time, record with `--call-graph dwarf,65528`",
        ),
    ] {
        let text = recording(&[(40, whole), (60, cut)]);
        let text = format!("# cmdline : perf record --call-graph {options}\n{text}");
        let said = run(&["folded"], text).stderr;
        assert!(said.trim_end().ends_with(remedy), "{options}: {said}");
    }
}

#[test]
fn dwarf_is_known_from_the_header_or_from_stacks_that_reach_the_entry_point() {
    let text = recording(&[(40, WHOLE), (60, "large;spin")]);
    assert_eq!(cut_samples(&[], &text), 0);
    let with_header = format!("# cmdline : perf record --call-graph dwarf ./app\n{text}");
    assert_eq!(cut_samples(&["--redact"], &with_header), 60);
    assert_eq!(cut_samples(&[], &recording(&[(40, "_start;main;work"), (60, "large;spin")])), 60);
}

#[test]
fn the_attributes_say_what_a_plain_g_meant() {
    for (sample_type, remedy) in [
        ("IP|CALLCHAIN", "`--call-graph dwarf`\n"),
        ("IP|CALLCHAIN|STACK_USER, sample_stack_user = 8192", "`--call-graph dwarf,65528`\n"),
        ("IP|CALLCHAIN|STACK_USER, sample_stack_user = 65528, clockid = 1", "`--call-graph fp`\n"),
    ] {
        let header = format!(
            "# cmdline : perf record -g ./app\n# event : name = cpu-clock, , {{ sample_period, \
             sample_freq }} = 1000, sample_type = {sample_type}, freq = 1\n"
        );
        run(&["folded"], header + &recording(&[(40, WHOLE), (60, "malloc@libc")])).says(remedy);
    }
}

#[test]
fn empty_chains_get_a_warning_past_a_fifth() {
    let with_empty = |count: usize| {
        let empty = "app 7/7 6.000000: 1000000 cpu-clock: \n\n";
        run(&["folded"], recording(&[(100 - count, WHOLE)]) + &empty.repeat(count))
    };
    assert_eq!(with_empty(20).stderr, "");
    with_empty(21).says("21% of the call chains of cpu-clock").says("Read the perf.data itself");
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
        "$erts_beamasm:normal_exit/0@jit;$app:main/0@jit",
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
        warnings("-g ./app").says("or record with `--call-graph dwarf`");
    }
}
