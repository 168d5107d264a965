//! A perf.data on standard input, and one that is cut.

use std::os::unix::process::CommandExt;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};

use super::{HOT_STACK, RECORD, heaviest_stack};
use crate::harness::{Outcome, binary, command, feed, with_default_signals};
use crate::recorder::Recorder;

fn count_samples(recorder: &Recorder, file: &str) -> usize {
    recorder.shell(&format!("perf script -i - <{file}")).matches("cpu-clock").count()
}

#[test]
#[ignore = "needs perf and compilers; .ci/run runs it"]
fn both_forms_are_read_from_a_pipe_a_redirection_or_a_file() {
    for recorder in Recorder::with_each_perf() {
        recorder.build("inlined.c", "-O2 -fno-omit-frame-pointer");
        recorder.shell(&format!(
            "mkdir spool && {RECORD} -g -o file.data ./app && {RECORD} -g -o - ./app >pipe.data"
        ));
        for name in ["file.data", "pipe.data"] {
            let convert = || {
                let mut command = command(&["--format=processed"]);
                recorder.prepare(&mut command).env("TMPDIR", recorder.path("spool"));
                command
            };
            let outcomes = [
                feed(&mut convert(), &std::fs::read(recorder.path(name)).unwrap()),
                feed(convert().stdin(std::fs::File::open(recorder.path(name)).unwrap()), b""),
                feed(convert().arg(name), b""),
            ];
            for outcome in outcomes {
                assert_eq!(
                    (heaviest_stack(&outcome).as_str(), outcome.stderr.as_str()),
                    (HOT_STACK, ""),
                    "{name}"
                );
            }
        }
        assert_eq!(recorder.path("spool").read_dir().unwrap().count(), 0);
    }
}

#[test]
#[ignore = "needs perf and compilers; .ci/run runs it"]
fn ctrl_c_loses_no_sample() {
    for recorder in Recorder::with_each_perf() {
        recorder.build("overloads.cpp", "-O2");
        let pipeline = format!(
            "trap : INT; {RECORD} -m 8 -g -o - ./app 1000 | tee -i copy.data | '{}' report --json",
            binary()
        );
        let mut shell = with_default_signals("sh");
        recorder.prepare(shell.args(["-c", &pipeline]));
        let shell = shell.process_group(0).spawn().unwrap();
        while recorder.path("copy.data").metadata().map_or(0, |file| file.len()) < 60_000 {
            std::thread::sleep(Duration::from_millis(20));
        }
        kill_process_group(Pid::from_child(&shell), Signal::INT).unwrap();
        let report =
            Outcome::from(shell.wait_with_output().unwrap()).says("waiting for perf").json();
        assert!(report["samples"].as_u64() > Some(100));
        assert_eq!(report["samples"], count_samples(&recorder, "copy.data"));
    }
}

#[test]
#[ignore = "needs perf and compilers; .ci/run runs it"]
fn a_cut_pipe_gives_what_it_holds() {
    for recorder in Recorder::with_each_perf() {
        recorder.build("inlined.c", "-O2");
        recorder.shell(&format!(
            "{RECORD} -g -o - ./app >whole.data && head -c -3 whole.data >cut.data"
        ));
        let outcome = feed(
            recorder.prepare(&mut command(&["report", "--json"])),
            &std::fs::read(recorder.path("cut.data")).unwrap(),
        );
        assert_eq!(
            outcome.says("middle of a record").json()["samples"],
            count_samples(&recorder, "whole.data")
        );
    }
}

#[test]
#[ignore = "needs perf and compilers; .ci/run runs it"]
fn a_pipe_without_build_ids_gets_no_names_from_a_later_build_or_for_another_host() {
    let recorder = Recorder::new();
    recorder
        .build("inlined.c", "-O2 -fno-omit-frame-pointer")
        .shell(&format!("{RECORD} -g -o - ./app >pipe.data"));
    let convert = |data: &[u8]| feed(recorder.prepare(&mut command(&["--format=processed"])), data);
    let data = std::fs::read(recorder.path("pipe.data")).unwrap();

    let (mut foreign, host) = (data.clone(), recorder.shell("uname -n").replace('\n', "\0"));
    let at = data.windows(host.len()).position(|bytes| bytes == host.as_bytes()).unwrap();
    foreign[at] = b'%';
    assert_eq!(
        heaviest_stack(convert(&foreign).says("--buildid-mmap")).rsplit(' ').next(),
        Some("[app]")
    );

    recorder.shell("touch -d '+1 hour' app");
    assert_eq!(
        heaviest_stack(convert(&data).says("--buildid-mmap")).rsplit(' ').next(),
        Some("[app]")
    );
}

#[test]
#[ignore = "needs perf and compilers; .ci/run runs it"]
fn a_recording_that_is_empty_or_only_lists_a_hardware_trace_is_understood() {
    for recorder in Recorder::with_each_perf() {
        recorder.shell("perf record -q -g -e cpu-clock -F 1 -o perf.data true");
        recorder.run("report perf.data").fails(1).says("record for longer");

        // After `perf inject --itrace`, the trace's event is listed and its data is gone.
        recorder.build("inlined.c", "-O2");
        for output in ["-o plain.data ./app", "-o - ./app >plain.data"] {
            recorder.shell(&format!(
                "{RECORD} -e dummy/name=AAAAAAAAAAAAAAAA/ {output} && \
                 sed 's|AAAAAAAAAAAAAAAA|cs_etm/autofdo/u|g' plain.data >injected.data"
            ));
            let samples =
                |file| recorder.run(&format!("report --json {file}")).json()["samples"].clone();
            assert_eq!(samples("injected.data"), samples("plain.data"));
        }
    }
}
