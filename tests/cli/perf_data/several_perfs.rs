//! Several perfs on one file give the very bytes that one gives, and so does `--time` in perf's hands.

use crate::files::write_script;
use crate::harness::{Outcome, command, feed};
use crate::recorder::Recorder;

const CLOCK: &str = "-e cpu-clock -F 4000";
const SCHEDULER: &str = "-e sched:sched_switch -e sched:sched_waking --switch-events";

/// A run with spans of three samples, and the `--time` of each perf that printed for it.
struct Run {
    outcome: Outcome,
    time_options: Vec<Option<String>>,
}

impl Run {
    fn new(recorder: &Recorder, words: &str) -> Self {
        let (log, folder) = (recorder.path("perfs.log"), recorder.path("logging"));
        if !folder.exists() {
            std::fs::create_dir(&folder).unwrap();
            let perf = recorder.shell("command -v perf");
            // One file for each perf, since long lines of several would mix.
            let script = format!(r#"echo "$*" >perfs.log/$$; exec {} "$@""#, perf.trim());
            write_script(&folder.join("perf"), &script);
        }
        recorder.shell("rm -rf perfs.log && mkdir perfs.log");
        let mut command = command(&words.split(' ').chain(["perf.data"]).collect::<Vec<_>>());
        recorder.prepare(&mut command).env("PERF_GECKO_SPAN_SAMPLES", "3");
        command.env("PATH", format!("{}:/usr/bin:/bin", folder.display()));
        let outcome = feed(&mut command, b"");

        let read = |entry: std::fs::DirEntry| std::fs::read_to_string(entry.path()).unwrap();
        let calls = log.read_dir().unwrap().flatten().map(read);
        let printing = calls.filter(|call| call.contains("--no-inline"));
        let time_options =
            printing.map(|call| Some(call.split_once("--time=")?.1.into())).collect();
        Self { outcome, time_options }
    }

    #[track_caller]
    fn assert_same(&self, other: &Self, what: &str) {
        assert_eq!(self.outcome.stderr, other.outcome.stderr, "{what}");
        assert!(self.outcome.text() == other.outcome.text(), "{what}");
    }
}

/// Records a program with two threads that work, sleep and wait for a lock.
fn record(recorder: &Recorder, options: &str) {
    if !recorder.path("app").exists() {
        recorder.build("waits.c", "-O1 -fno-omit-frame-pointer -fno-inline");
    }
    recorder.shell(&format!("rm -rf perf.data; perf record -q -o perf.data {options} ./app"));
}

#[track_caller]
fn assert_several_give_what_one_gives(recorder: &Recorder, what: &str) {
    for (words, jobs) in [("--format=processed", 2), ("report --json", 3)] {
        let one = Run::new(recorder, &format!("{words} -j1"));
        assert_eq!(one.time_options, [None], "{what}");
        let several = Run::new(recorder, &format!("{words} -j{jobs}"));
        assert_eq!(several.time_options.iter().flatten().count(), jobs, "{what}");
        several.assert_same(&one, what);
    }
}

#[test]
#[ignore = "needs perf, cc and the right to use tracepoints; .ci/run runs it"]
fn many_short_spans_change_nothing_in_any_kind_of_recording() {
    for recorder in Recorder::with_each_perf() {
        for options in [
            &format!("{CLOCK} -g"),
            &format!("{CLOCK} --call-graph dwarf"),
            &format!("-e cpu-clock/freq=4000/ -g {SCHEDULER} -e raw_syscalls:*"),
            "-e raw_syscalls:* -e page-faults -c 1",
            &format!("{CLOCK} -e task-clock -e page-faults -g"),
            "-e '{cpu-clock,page-faults,context-switches}:S' -F 4000 -g",
            &format!("{CLOCK} -g -z"),
            &format!("{CLOCK} -g --threads"),
            &format!("{CLOCK} -g --buildid-mmap -k realtime"),
        ] {
            record(&recorder, options);
            assert_several_give_what_one_gives(&recorder, options);
        }
    }
}

#[test]
#[ignore = "needs perf and compilers; .ci/run runs it"]
fn samples_that_perf_prints_late_keep_their_place_and_their_warning() {
    for recorder in Recorder::with_each_perf() {
        // A small buffer makes for many rounds, and perf sorts only within two.
        record(&recorder, &format!("{CLOCK} -g -m 1"));
        let mut data = std::fs::read(recorder.path("perf.data")).unwrap();
        let number = |data: &[u8], at: usize, size: usize| {
            data[at..at + size].iter().rfold(0, |number, &byte| number << 8 | usize::from(byte))
        };
        let (mut at, mut times) = (number(&data, 40, 8), Vec::new());
        let end = at + number(&data, 48, 8);
        while at < end {
            // A sample has the type 9, and its time follows the header, the address and the ids.
            if number(&data, at, 4) == 9 {
                times.push(at + 24);
            }
            at += number(&data, at + 6, 2);
        }
        let (early, late) = (times[times.len() / 4], times[times.len() * 3 / 4]);
        data.copy_within(early..early + 8, late);
        std::fs::write(recorder.path("perf.data"), data).unwrap();

        Run::new(&recorder, "folded -j1").outcome.says("out of order");
        assert_several_give_what_one_gives(&recorder, "a late sample");
    }
}

#[test]
#[ignore = "needs perf, cc and the right to use tracepoints; .ci/run runs it"]
fn perf_applies_time_only_where_that_changes_nothing() {
    for recorder in Recorder::with_each_perf() {
        for (options, is_passed) in [
            (format!("{CLOCK} -g -e page-faults"), true),
            (format!("{CLOCK} --call-graph dwarf -d"), true),
            (format!("{CLOCK} -g --switch-events"), false),
            (format!("-e cpu-clock/freq=4000/ -g {SCHEDULER}"), false),
        ] {
            record(&recorder, &options);
            // The program sleeps much, so only spans like these are sure to have samples.
            let times = recorder.shell("perf script -i perf.data -F time,event | grep cpu-clock");
            let times: Vec<_> = times.lines().filter_map(|line| line.split(':').next()).collect();
            let (start, end) = (times[times.len() / 3].trim(), times[times.len() * 2 / 3].trim());
            for words in [
                format!("--format=processed -j2 --time={start},{end}"),
                "report --json -j1 --time=+0.1,".into(),
            ] {
                let narrowed = Run::new(&recorder, &words);
                // With any `--perf-arg`, one perf prints everything.
                let whole = Run::new(&recorder, &format!("{words} --perf-arg=--ns"));
                assert!(narrowed.outcome.text() == whole.outcome.text(), "{options}: {words}");
            }
            let narrowed = Run::new(&recorder, &format!("folded -j1 --time={start},{end}"));
            assert_eq!(narrowed.time_options[0].is_some(), is_passed, "{options}");
            let none = Run::new(&recorder, "report --time=+100,");
            let whole = Run::new(&recorder, "report --time=+100, --perf-arg=--ns");
            assert_eq!(none.outcome.fails(1).stderr, whole.outcome.stderr);
        }
    }
}

#[test]
#[ignore = "needs perf and compilers; .ci/run runs it"]
fn one_perf_reads_a_recording_without_timestamps() {
    for recorder in Recorder::with_each_perf() {
        record(&recorder, &format!("{CLOCK} -g --no-timestamp --per-thread"));
        let run = Run::new(&recorder, "report --json -j3");
        assert_eq!(run.time_options, [None]);
        assert!(run.outcome.json()["samples"].as_u64() > Some(20));
    }
}
