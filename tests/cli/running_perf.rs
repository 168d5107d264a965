//! perf fails, hangs, or is given a damaged file. A shell script stands in for it.

use std::io::Write;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use rustix::process::Signal;
use tempfile::TempDir;

use crate::files::write_script;
use crate::harness::{Outcome, command, feed, folder_with, run, tick};
use crate::signals::send;

const PIPE_HEADER: &[u8] = b"PERFILE2\x10\0\0\0\0\0\0\0";

/// A record of 16 bytes, of the type of a sample.
const RECORD: &[u8] = b"\x09\0\0\0\0\0\x10\0--------";

/// A perf.data in the usual form, with one record and no features.
fn usual_form() -> Vec<u8> {
    let words = [104, 0, 0, 0, 104, RECORD.len() as u64, 0, 0, 0, 0, 0, 0];
    [b"PERFILE2", &words.map(u64::to_le_bytes).concat()[..], RECORD].concat()
}

/// A folder with `perf.data`, and a `perf` whose `script` runs `body`.
struct FakePerf(TempDir);

impl FakePerf {
    fn new(data: &[u8], body: &str) -> Self {
        let folder = folder_with(&[]);
        std::fs::write(folder.path().join("perf.data"), data).unwrap();
        let script = format!("PATH=/usr/bin:/bin; [ $1 = script ] || exit 0; {body}");
        write_script(&folder.path().join("perf"), &script);
        Self(folder)
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = command(args);
        command.current_dir(&self.0).env("PATH", self.0.path());
        command.env("PERF_GECKO_SPAN_SAMPLES", "1");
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

/// Answers the survey with samples at the seconds 1 to 12, which is enough for three perfs.
const SURVEY: &str = r#"case $* in *--fields=*) seq -f ' 1 %g.000000000: cycles: ' 12; exit; esac"#;

/// Hangs, with a child of its own.
const HANG: &str = "sleep 100 & echo $! >>pids; echo $$ >>pids; wait";

#[test]
fn no_perf_outlives_any_signal() {
    for signal in [Signal::TERM, Signal::INT, Signal::KILL] {
        for (body, processes) in [(HANG.into(), 2), (format!("{SURVEY}; {HANG}"), 6)] {
            let perf = FakePerf::new(&usual_form(), &body);
            let child = perf.command(&["folded", "-j3", "perf.data"]).spawn().unwrap();
            let pids = perf.pids(processes);
            send(&child, signal);
            let outcome = assert_all_end(child, &pids);
            assert_eq!((outcome.code, outcome.stdout.len()), (None, 0));
        }
    }
}

#[test]
fn sigterm_does_not_wait_for_a_stuck_perf_on_a_pipe() {
    let sample = "case $* in *--ns*) echo 'a 1/1 1.000000: 5 cycles:';; *) exit; esac";
    let perf = FakePerf::new(b"", &format!("{sample}; {HANG}"));
    let mut child = perf.command(&["report", "--json"]).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    input.write_all(&[PIPE_HEADER, RECORD].concat()).unwrap();
    let pids = perf.pids(2);
    send(&child, Signal::TERM);
    assert_eq!(assert_all_end(child, &pids).says("cut short").json()["samples"], 1);
}

#[test]
fn a_hole_is_an_error_and_ends_the_other_perfs() {
    // The first perf prints all it should. The second ends too soon, and the third hangs.
    for (status, words) in [(9, "exit status: 9"), (0, "before it had printed all")] {
        let print = "seq -f 'a 1/1 %g.000000000: 1 cycles:'";
        let body = format!(
            "{SURVEY}; case $* in *--time=0.*) {print} 12;; \
             *--time=2.*) until [ -s pids ]; do sleep 0.1; done; {print} 2; exit {status};; \
             *) {HANG}; esac"
        );
        let perf = FakePerf::new(&usual_form(), &body);
        let child = perf.command(&["report", "-j3", "--json", "perf.data"]).spawn().unwrap();
        let outcome = assert_all_end(child, &perf.pids(1));
        assert_eq!(outcome.says(words).code, Some(1));
        assert_eq!(Outcome { code: Some(0), ..outcome }.json()["samples"], 2);
    }
}

#[test]
fn a_perf_that_takes_only_one_span_reads_alone() {
    let body = "case $* in *--time=*) echo Invalid time string >&2; exit 1; esac; \
                seq -f 'a 1/1 %g.000000000: 1 cycles:' 12";
    let outcome = FakePerf::new(&usual_form(), body).run(&["report", "-j3", "--json", "perf.data"]);
    assert_eq!(outcome.json()["samples"], 12);
    assert!(!outcome.stderr.contains("Invalid"));
}

#[test]
fn a_refused_file_is_cut_short_or_needs_a_newer_perf() {
    let (whole, refuse) = (usual_form(), "echo incompatible file format >&2; exit 255");
    FakePerf::new(&whole, refuse).run(&["perf.data"]).fails(1).says("a newer perf may read it");

    let cut = FakePerf::new(&whole[..110], refuse).run(&["perf.data"]);
    assert!(!cut.fails(1).says("shorter than its header says").stderr.contains("newer"));
}

#[test]
fn a_cut_recording_passes_neither_strict_nor_a_gate() {
    let whole = [PIPE_HEADER, RECORD, RECORD].concat();
    let body = "cat >/dev/null; printf 'a 1/1 1.000000: 5 cycles:\\n\\t10 main (/a)\\n\\n'";
    for (data, is_cut) in [(&whole[..], false), (&whole[..whole.len() - 3], true)] {
        let perf = FakePerf::new(data, body);
        assert_eq!(perf.run(&["folded", "perf.data"]).text(), "a;main 5\n");
        for outcome in [
            perf.run(&["folded", "--strict", "perf.data"]),
            feed(&mut perf.command(&["folded", "--strict"]), data),
            perf.run(&["diff", "--fail-over=5", "perf.data", "perf.data"]),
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
