//! perf fails, hangs, or is given a damaged file. A shell script stands in for it.

use std::io::Write;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use rustix::process::Signal;
use tempfile::TempDir;

use crate::files::write_script;
use crate::harness::{Outcome, command, feed, folder_with, run, tick};
use crate::perf_data::writer::{USER, Writer, words};
use crate::signals::send;

/// A folder with `perf.data`, and a `perf` that runs `body`.
struct FakePerf(TempDir);

impl FakePerf {
    fn new(data: &[u8], body: &str) -> Self {
        let folder = folder_with(&[]);
        std::fs::write(folder.path().join("perf.data"), data).unwrap();
        let script = format!("PATH=/usr/bin:/bin; {body}");
        write_script(&folder.path().join("perf"), &script);
        Self(folder)
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = command(args);
        command.current_dir(&self.0).env("PATH", self.0.path());
        command
    }

    fn run(&self, args: &[&str]) -> Outcome {
        feed(&mut self.command(args), b"")
    }

    /// Waits until `count` processes have added their ids to the file `pids`.
    fn pids(&self, count: usize) -> Vec<String> {
        let read = || std::fs::read_to_string(self.0.path().join("pids")).unwrap_or_default();
        wait_until("perf starts", || read().lines().count() >= count);
        read().lines().map(String::from).collect()
    }
}

#[track_caller]
fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let began = Instant::now();
    while !is_so() {
        assert!(began.elapsed() < Duration::from_secs(60), "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn assert_all_end(mut child: Child, pids: &[String]) -> Outcome {
    wait_until("perf-gecko ends", || child.try_wait().unwrap().is_some());
    for pid in pids {
        let state = || std::fs::read_to_string(format!("/proc/{pid}/stat"));
        wait_until("perf ends", || state().ok().is_none_or(|state| state.contains(") Z ")));
    }
    child.wait_with_output().unwrap().into()
}

/// Hangs, with a child of its own.
const HANG: &str = "sleep 100 & echo $! >>pids; echo $$ >>pids; wait";

#[test]
fn no_perf_outlives_any_signal() {
    for signal in [Signal::TERM, Signal::INT, Signal::KILL] {
        let perf = FakePerf::new(&Writer::for_perf().file_form(), HANG);
        let child = perf.command(&["folded", "perf.data"]).spawn().unwrap();
        let pids = perf.pids(2);
        send(&child, signal);
        let outcome = assert_all_end(child, &pids);
        assert_eq!((outcome.code, outcome.stdout.len()), (None, 0));
    }
}

#[test]
fn sigterm_does_not_wait_for_a_stuck_perf_on_a_pipe() {
    let sample = "echo 'a 1/1 1.000000: 5 cycles:'";
    let perf = FakePerf::new(b"", &format!("{sample}; {HANG}"));
    let mut child = perf.command(&["report", "--json"]).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    input.write_all(&Writer::for_perf().pipe_form()).unwrap();
    let pids = perf.pids(2);
    send(&child, Signal::TERM);
    assert_eq!(assert_all_end(child, &pids).says("cut short").json()["samples"], 1);
}

#[test]
fn a_perf_that_ends_before_the_last_sample_has_failed() {
    let mut writer = Writer::for_perf();
    // This feature has the times of the first and of the last sample.
    writer.feature(21, words(&[1_000_000_000, 3_000_000_000]));
    let run = |samples: u32, option: &str| {
        let body = format!("seq -f 'a 1/1 %g.000000000: 1 cycles:' {samples}");
        FakePerf::new(&writer.file_form(), &body).run(&["report", "--json", option, "perf.data"])
    };
    assert_eq!(run(3, "--strict").json()["samples"], 3);
    assert_eq!(run(2, "--perf-arg=--time=1,2").json()["samples"], 2);
    run(2, "--strict").fails(1);
    let outcome = run(2, "--perf-arg=--ns");
    assert_eq!(outcome.says("ended before the last sample").code, Some(1));
    assert_eq!(Outcome { code: Some(0), ..outcome }.json()["samples"], 2);
}

#[test]
fn perf_is_run_for_all_that_is_not_known_and_for_nothing_else() {
    let changed = |change: fn(&mut Writer)| {
        let mut writer = Writer::new();
        change(writer.sample(&[USER, 1]));
        writer
    };
    let cases = [
        (changed(|_| {}), "--no-inline", None),
        (changed(|_| {}), "--perf-arg=--ns", Some("--perf-arg")),
        (Writer::for_perf(), "--no-inline", Some("branch stacks")),
        // These are the counters of a group, and then the flag of deferred call chains.
        (changed(|it| it.attr[3] |= 0x10), "--no-inline", Some("a field or a flag")),
        (changed(|it| it.attr[5] |= 1 << 38), "--no-inline", Some("a field or a flag")),
        (changed(|it| _ = it.feature(18, Vec::new())), "--no-inline", Some("a hardware trace")),
        // These are the registers and the stack that DWARF needs on arm64.
        (
            changed(|it| (it.attr[3], it.attr[10]) = (it.attr[3] | 0x3000, (1 << 33) - 1)),
            "--no-inline",
            Some("another architecture"),
        ),
    ];
    for (writer, option, reason) in cases {
        for data in [writer.file_form(), writer.pipe_form()] {
            let perf = FakePerf::new(&data, "cat >/dev/null; echo 'perf 1/1 1.000000: 1 cycles:'");
            let outcome = perf.run(&["folded", option, "perf.data"]);
            assert_eq!(outcome.text().starts_with("perf"), reason.is_some(), "{reason:?}");
            std::fs::remove_file(perf.0.path().join("perf")).unwrap();
            if let Some(reason) = reason {
                perf.run(&["folded", option, "perf.data"]).fails(1).says(reason).says("takes perf");
            }
        }
    }
}

#[test]
fn a_refused_file_is_cut_short_or_needs_a_newer_perf() {
    let (whole, refuse) =
        (Writer::for_perf().file_form(), "echo incompatible file format >&2; exit 255");
    FakePerf::new(&whole, refuse).run(&["perf.data"]).fails(1).says("a newer perf may read it");

    let cut = FakePerf::new(&whole[..300], refuse).run(&["perf.data"]);
    assert!(!cut.fails(1).says("shorter than its header says").stderr.contains("newer"));
}

#[test]
fn a_cut_recording_passes_neither_strict_nor_a_gate() {
    let whole = Writer::for_perf().pipe_form();
    let body = "cat >/dev/null; printf 'a 1/1 1.000000: 5 cycles:\\n\\t10 main (/a)\\n\\n'";
    let slower = crate::harness::testdata("reported/cycles-no-header.txt");
    for (data, is_cut) in [(&whole[..], false), (&whole[..whole.len() - 3], true)] {
        let perf = FakePerf::new(data, body);
        assert_eq!(perf.run(&["folded", "perf.data"]).text(), "a;main 5\n");
        for outcome in [
            perf.run(&["folded", "--strict", "perf.data"]),
            feed(&mut perf.command(&["folded", "--strict"]), data),
            perf.run(&["diff", "--fail-over=5", slower.to_str().unwrap(), "perf.data"]),
        ] {
            assert_eq!(outcome.code, Some(is_cut.into()), "{}", outcome.stderr);
            assert_eq!(outcome.stderr.contains("middle of a record"), is_cut);
        }
    }

    let text = tick("app 1/1", 0, "main").repeat(2);
    let folder = folder_with(&[("old.txt", &text)]);
    let old = folder.path().join("old.txt").display().to_string();
    run(&["diff", "--fail-over=5", &old, "-"], &text[..text.len() - 8]).fails(1).says("no verdict");
}

#[test]
fn a_recording_without_samples_is_not_blamed_on_its_format() {
    let text = "true 7/7 1.000000: PERF_RECORD_COMM exec: true:7/7\n";
    for args in [&[][..], &["report"]] {
        run(args, text).fails(1).says("record for longer");
        run(args, "").fails(1).says("Expected the output of");
    }
}
