//! The output against the ground truth of every case.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::harness::{assert_near, cases, convert, fixture, run, testdata};
use crate::profile::{Frame, list, text};

fn truth(case: &str) -> Vec<Value> {
    let lines = std::fs::read_to_string(testdata(case).with_extension("truth.jsonl")).unwrap();
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn is_same(frame: &Frame, expected: &Value) -> bool {
    let name = expected[0].as_str().map_or(frame.name.starts_with('['), |name| name == frame.name);
    let library = match expected[1].as_str().and_then(|dso| dso.rsplit('/').next()) {
        Some("inlined") => frame.subcategory == "Inlined",
        Some(file) if file.ends_with(".map") => ["[jit]", ""].contains(&frame.library.as_str()),
        Some(file) => frame.library == file.replace('(', "[").replace(')', "]"),
        None => frame.library == "[unknown]",
    };
    name && library
}

#[test]
fn every_sample_has_its_thread_time_and_stack() {
    for case in cases() {
        let (input, truth) = (fixture(&case), truth(&case));
        convert(&["--strict"], &input);
        for event in truth.iter().map(|sample| text(&sample["event"])).collect::<BTreeSet<_>>() {
            let profile = convert(&["--plain", "--no-demangle", "--event", &event], &input);
            let mut threads = BTreeMap::<u64, Vec<&Value>>::new();
            for sample in truth.iter().filter(|sample| sample["event"] == *event) {
                threads.entry(sample["tid"].as_u64().unwrap()).or_default().push(sample);
            }
            assert_eq!(
                profile.samples().count(),
                threads.values().map(Vec::len).sum::<usize>(),
                "{case} {event}"
            );

            let mut origin = None;
            for (tid, mut expected) in threads {
                expected.sort_by_key(|sample| sample["time_ns"].as_u64());
                let thread =
                    profile.threads.iter().find(|thread| thread.raw["tid"] == tid).unwrap();
                assert_eq!(thread.samples().count(), expected.len(), "{case} {tid}");
                for (row, sample) in thread.samples().zip(expected) {
                    let frames = list(&sample["stack"]);
                    if frames.is_empty() {
                        assert_eq!(crate::profile::path(&row.stack), "[no stack]");
                    } else {
                        let same = row
                            .stack
                            .iter()
                            .rev()
                            .zip(frames)
                            .all(|(got, want)| is_same(got, want));
                        assert!(
                            same && row.stack.len() == frames.len(),
                            "{case}: {:?} is not {frames:?}",
                            row.stack
                        );
                    }
                    if let Some(time) = sample["time_ns"].as_f64() {
                        let offset = time / 1e6 - row.time;
                        assert_near(offset, *origin.get_or_insert(offset), 0.0011);
                    }
                }
            }
        }
    }
}

#[test]
fn threads_have_their_last_names() {
    for case in [
        "recordings/thread-names",
        "recordings/thread-names-one-line",
        "reported/comm-ends-in-number",
    ] {
        let last: BTreeMap<_, _> =
            truth(case).into_iter().map(|sample| (sample["tid"].as_u64(), sample)).collect();
        for thread in convert(&["--plain"], fixture(case)).threads {
            let sample = &last[&thread.raw["tid"].as_u64()];
            assert_eq!(
                (thread.name.as_str(), &thread.raw["pid"]),
                (text(&sample["comm"]).trim(), &sample["pid"])
            );
        }
    }
}

#[test]
fn probe_fields_equal_the_recorded_ones() {
    let profile = convert(&[], fixture("recordings/uprobes"));
    let (markers, truth) = (&profile.thread("orders").markers, truth("recordings/uprobes"));
    assert_eq!(markers.len(), truth.len());
    for (marker, sample) in markers.iter().zip(&truth) {
        assert_eq!(marker.name, sample["event"]);
        // perf's Python interface gives the bits of an `s32` unsigned.
        assert_eq!(
            marker.data["ret"].as_i64(),
            sample["fields"]["ret"].as_i64().map(|bits| i64::from(bits as i32))
        );
        for key in ["id", "item", "delta"] {
            assert_eq!(marker.data[key], sample["fields"][key], "{key}");
        }
    }
}

#[test]
fn names_are_tidied_and_categorised() {
    let frames = |case| {
        convert(&[], fixture(case)).samples().flat_map(|row| row.stack.clone()).collect::<Vec<_>>()
    };
    let rust = frames("recordings/rust-v0-mangled");
    assert!(rust.iter().any(|frame| frame.name == "words::main"));
    assert!(
        !rust.iter().any(|frame| frame.name.starts_with("_R") || frame.name.starts_with("_ZN"))
    );

    let node = frames("recordings/node-jit");
    let fib = node.iter().find(|frame| frame.name == "fib (/opt/demo/app.js:6:13)").unwrap();
    assert_eq!([&fib.category, &fib.subcategory, &fib.library], ["JavaScript", "Baseline", ""]);
}

#[test]
fn the_tiers_of_a_function_merge() {
    let sample = |tier| {
        format!(
            "node 1/1 1.000000: cycles:\n\t               1 JS:{tier}f /a.js:1:2 (/tmp/perf-1.map)\n"
        )
    };
    let input = sample('~') + &sample('*');
    assert_eq!(run(&["folded"], &input).text(), "node;f (/a.js:1:2) 2\n");
    let profile = convert(&[], &input);
    let tiers: Vec<_> = profile.samples().map(|row| row.stack[0].subcategory.as_str()).collect();
    assert_eq!(
        (tiers, list(&profile.threads[0].raw["stringTable"]).len()),
        (vec!["Interpreted", "Optimized"], 1)
    );
}
