//! Inlined frames and lines.

use super::{BARE_STACK, HOT_STACK, RECORD, heaviest_stack, record_inlined};
use crate::harness::run;
use crate::processed::{Frame, Processed, Sample};
use crate::profile::{list, text};
use crate::recorder::Recorder;

/// The file and the line of each frame. GNU's addr2line names wrong files in glibc, so only the
/// program's own are compared.
fn places(sample: &Sample, ours: &Sample) -> Vec<Option<(u64, Option<String>)>> {
    let file = |frame: &Frame| Some(frame.file.as_ref()?.rsplit('/').next()?.to_owned());
    let is_own = |at: usize| ours.stack.get(at).is_some_and(|frame| frame.library == "app");
    let place = |(at, frame): (usize, &Frame)| {
        Some((frame.line?, if is_own(at) { file(frame) } else { None }))
    };
    sample.stack.iter().enumerate().map(place).collect()
}

fn compare_with_perf(source: &str, linkings: [&str; 2]) {
    for recorder in Recorder::with_each_perf() {
        for linking in linkings {
            recorder.build(source, linking).shell(&format!("{RECORD} --call-graph dwarf ./app"));
            let ours =
                Processed::parse(recorder.run("--format=processed perf.data").text()).samples(0);
            let text = recorder.shell("perf script -i perf.data -F +pid,+srcline");
            let perfs = Processed::of(&["--format=processed"], text).samples(0);
            assert_eq!(ours.len(), perfs.len());
            let is_in_main =
                |sample: &Sample| sample.stack.iter().any(|frame| frame.name == "main");
            let pairs: Vec<_> =
                ours.iter().zip(&perfs).filter(|(ours, _)| is_in_main(ours)).collect();
            assert!(
                pairs
                    .iter()
                    .filter(|(ours, _)| ours.stack.iter().any(|frame| frame.has_inline_badge))
                    .count()
                    > 5
            );
            for (ours, perfs) in pairs {
                assert_eq!(
                    places(ours, ours),
                    places(perfs, ours),
                    "{source} {linking}: {}",
                    ours.path()
                );
            }
        }
    }
}

#[test]
#[ignore = "needs perf and compilers; .ci/run runs it"]
fn frames_and_lines_equal_perfs_in_c() {
    compare_with_perf("inlined.c", ["-O2 -fpie -pie", "-O2 -fno-pie -no-pie"]);
}

#[test]
#[ignore = "needs perf and compilers; .ci/run runs it"]
fn frames_and_lines_equal_perfs_in_cpp() {
    compare_with_perf("overloads.cpp", ["-O2 -fpie -pie", "-O2 -fno-pie -no-pie"]);
}

#[test]
#[ignore = "needs perf and compilers; .ci/run runs it"]
fn frames_and_lines_equal_perfs_in_rust() {
    compare_with_perf("iterators.rs", ["-O", "-O -C relocation-model=static"]);
}

#[test]
#[ignore = "needs perf and compilers; .ci/run runs it"]
fn every_kind_of_chain_gets_the_lines_of_its_calls() {
    for recorder in Recorder::with_each_perf() {
        for linking in ["-fpie -pie", "-fno-pie -no-pie"] {
            record_inlined(&recorder, linking, "true");
            assert_eq!(heaviest_stack(&recorder.run("--format=processed perf.data")), HOT_STACK);
            assert_eq!(
                heaviest_stack(&recorder.run("--format=processed --no-inline perf.data")),
                BARE_STACK
            );
            // Text takes nothing from local files.
            let text = recorder.shell("perf script -i perf.data --no-inline -F +pid");
            assert_eq!(heaviest_stack(&run(&["--format=processed"], text)), BARE_STACK);

            for (option, stack) in [
                ("--call-graph dwarf", HOT_STACK),
                ("--buildid-mmap -g", HOT_STACK),
                ("", "hot:23 scramble:17* mix:12*"),
            ] {
                recorder.shell(&format!("{RECORD} {option} ./app"));
                assert_eq!(
                    heaviest_stack(&recorder.run("--format=processed perf.data")),
                    stack,
                    "{option}"
                );
            }
        }
    }
}

#[test]
#[ignore = "needs perf and compilers; .ci/run runs it"]
fn overloads_stay_apart_and_one_pattern_matches_both() {
    let recorder = Recorder::new();
    recorder.build("overloads.cpp", "-O2").shell(&format!("{RECORD} --call-graph dwarf ./app"));
    let rows = recorder.run("callers --json --match mill::grind perf.data").json();
    let callers: Vec<_> = list(&rows).iter().map(|row| text(&row["caller"])).collect();
    assert!(
        ["mill::grind(int)", "mill::grind(double)"]
            .iter()
            .all(|name| callers.contains(&name.to_string())),
        "{callers:?}"
    );
    let report = recorder.run("report --json perf.data").json();
    let inlined = list(&report["functions"])
        .iter()
        .find(|function| text(&function["name"]).contains("std::sort<"));
    assert_eq!(inlined.unwrap()["library"], "app");
}

#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs perf and compilers; .ci/run runs it"]
fn code_that_was_compiled_at_run_time_has_its_lines() {
    for recorder in Recorder::with_each_perf() {
        recorder.build("jit.c", "-w");
        recorder.shell(&format!("{RECORD} -k 1 ./app && perf inject -j -i perf.data -o jit.data"));
        for file in ["perf.data", "jit.data"] {
            assert_eq!(
                heaviest_stack(&recorder.run(&format!("--format=processed {file}"))),
                "spin:2"
            );
        }
    }
}
