//! Against Mozilla's own reader, `profiler-cli`.

use std::collections::BTreeMap;
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::{
    Outcome, assert_near, fixture, folder_with, record, report, run, run_in, testdata, tick,
};
use crate::profile::{list, text};
use crate::recorder::{Recorder, output_of};
use crate::serving::Serving;

struct Viewer(TempDir);

impl Viewer {
    fn of_case(case: &str, args: &[&str]) -> Self {
        Self::of(run(args, fixture(case)))
    }

    fn of(outcome: Outcome) -> Self {
        let file = tempfile::NamedTempFile::new().unwrap();
        assert_eq!(outcome.code, Some(0), "{}", outcome.stderr);
        std::fs::write(&file, outcome.stdout).unwrap();
        Self::load(file.path().to_str().unwrap())
    }

    fn load(place: &str) -> Self {
        let viewer = Self(tempfile::tempdir().unwrap());
        // `load` gives its daemon only half a second, and the daemon outlives that failure.
        let loaded = viewer
            .command(&["load", place])
            .output()
            .expect("this check cannot run: no profiler-cli");
        let is_ready = |_| {
            std::thread::sleep(Duration::from_millis(200));
            viewer.command(&["status"]).output().unwrap().status.success()
        };
        assert!(loaded.status.success() || (0..60).any(is_ready), "{loaded:?}");
        viewer
    }

    fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new("profiler-cli");
        command.args(words).args(["--session", "test"]);
        command
            .env("PROFILER_CLI_SESSION_DIR", self.0.path().join("s"))
            .env("PROFILER_CLI_NO_SYMBOLICATE", "1");
        command
    }

    fn ask(&self, words: &str) -> Value {
        serde_json::from_str(&output_of(
            self.command(&words.split(' ').collect::<Vec<_>>()).arg("--json"),
        ))
        .unwrap()
    }

    fn self_counts(&self, options: &str) -> BTreeMap<String, u64> {
        let mut counts = BTreeMap::new();
        for function in
            list(&self.ask(&format!("thread functions --limit 0 --thread {options}"))["functions"])
        {
            *counts.entry(text(&function["name"])).or_default() +=
                function["selfSamples"].as_u64().unwrap();
        }
        counts.retain(|_, count| *count > 0);
        counts
    }
}

impl Drop for Viewer {
    fn drop(&mut self) {
        _ = self.command(&["stop"]).output();
    }
}

#[test]
#[ignore = "needs profiler-cli; .ci/run runs it"]
fn the_viewer_finds_the_true_threads_and_counts() {
    for case in ["recordings/basic", "recordings/cpp-inlined", "recordings/fork-exec-header"] {
        let mut expected = BTreeMap::<u64, (u64, BTreeMap<String, u64>)>::new();
        for line in
            std::fs::read_to_string(testdata(case).with_extension("truth.jsonl")).unwrap().lines()
        {
            let sample: Value = serde_json::from_str(line).unwrap();
            let (cpu_ns, leaves) = expected.entry(sample["tid"].as_u64().unwrap()).or_default();
            *cpu_ns += sample["period"].as_u64().unwrap();
            sample["stack"][0][0]
                .as_str()
                .inspect(|&leaf| *leaves.entry(leaf.into()).or_default() += 1);
        }
        let viewer = Viewer::of_case(case, &[]);
        let threads = viewer.ask("thread list");
        assert_eq!(list(&threads["threads"]).len(), expected.len());
        for thread in list(&threads["threads"]) {
            let (cpu_ns, leaves) = &expected[&thread["tid"].as_u64().unwrap()];
            let mut counts = viewer.self_counts(&text(&thread["threadHandle"]));
            counts.retain(|name, _| !name.starts_with('['));
            assert_eq!(&counts, leaves, "{case}");
            // The viewer rounds to whole percent, and the recording's first sample has no time before it.
            assert_near(
                thread["cpuMs"].as_f64().unwrap(),
                *cpu_ns as f64 / 1e6,
                1.1 + *cpu_ns as f64 / 2e7,
            );
        }
    }
}

#[test]
#[ignore = "needs profiler-cli; .ci/run runs it"]
fn the_viewer_reads_markers_their_stacks_and_the_idle_split() {
    let viewer = Viewer::of_case("own/waits", &["-z"]);
    assert_eq!(viewer.self_counts("t-0").values().sum::<u64>(), 21);
    assert_near(viewer.self_counts("t-0 --include-idle")["[blocked]"] as f64, 146.0, 1.0);

    let markers = viewer.ask("thread markers --thread t-0 --list --limit 0");
    let named = |name: &'static str| {
        list(&markers["flatMarkers"]).iter().filter(move |marker| marker["name"] == name)
    };
    assert_eq!(named("clock_nanosleep").count(), 3);
    assert!(text(&named("futex").next().unwrap()["label"]).ends_with("ret=0"));
    let lock = named("Off CPU").next_back().unwrap();
    assert_eq!(
        json!([lock["label"], lock["data"]["waker"]]),
        json!(["sleeping (S), woken by holder", "holder"])
    );
    assert_near(lock["duration"].as_f64().unwrap(), 56.102_512, 1e-5);
    let stack = viewer.ask(&format!("marker stack {}", text(&lock["handle"])));
    assert!(list(&stack["stack"]["frames"]).iter().any(|frame| frame["name"] == "contend"));
}

#[test]
#[ignore = "needs profiler-cli; .ci/run runs it"]
fn the_viewer_opens_a_probe_on_its_callers() {
    let viewer = Viewer::of_case("own/journal", &[]);
    assert_eq!(viewer.ask("status")["selectedThreadHandle"], "t-0");
    assert_eq!(viewer.self_counts("t-0"), [("log_sync".into(), 5)].into());
    assert_eq!(viewer.ask("thread list")["threads"][0]["cpuMs"], 0);
}

#[test]
#[ignore = "needs profiler-cli; .ci/run runs it"]
fn the_viewer_loads_the_served_url() {
    let server = Serving::start(&[], &[]);
    assert_eq!(Viewer::load(&server.url()).self_counts("t-0,t-1").values().sum::<u64>(), 90);
}

#[test]
#[ignore = "needs profiler-cli; .ci/run runs it"]
fn the_viewer_shows_the_reports_weights() {
    for (case, weight, unit, scale) in [
        ("reported/varying-period", "period", "samples", 1.0),
        ("own/waits", "wall", "tracing-ms", 1e6),
        ("own/waits", "duration", "tracing-ms", 1e6),
        ("own/journal", "flags", "samples", 1.0),
    ] {
        let viewer = Viewer::of_case(case, &["--weight", weight, "--tracks", "all"]);
        let shown = viewer.ask("thread functions --limit 0 --include-idle");
        assert_eq!(shown["weightType"], unit);
        let report = report(&["--weight", weight], fixture(case));
        // Each stack's wall time is rounded to a millisecond, and a total adds up several stacks.
        let tolerance = if weight == "wall" { 2e6 } else { 1.0 };
        for function in list(&report["functions"]).iter().filter(|function| function["total"] != 0)
        {
            let found = list(&shown["functions"])
                .iter()
                .find(|found| found["name"] == function["name"])
                .unwrap();
            for (theirs, ours) in [("selfSamples", "self"), ("totalSamples", "total")] {
                assert_near(
                    found[theirs].as_f64().unwrap() * scale,
                    function[ours].as_f64().unwrap(),
                    tolerance,
                );
            }
        }
    }
}

#[test]
#[ignore = "needs perf, cc and profiler-cli; .ci/run runs it"]
fn the_viewer_shows_the_inline_badge_and_annotated_source() {
    let recorder = Recorder::new();
    recorder
        .build("inlined.c", "-O2 -fno-omit-frame-pointer")
        .shell("perf record -o perf.data -e cpu-clock:u -g ./app");
    let viewer = Viewer::of(recorder.run("--source perf.data"));
    let tree = output_of(&mut viewer.command(&["thread", "samples-top-down"]));
    assert!(tree.contains("app!mix (inl) ") && tree.contains("app!hot ["), "{tree}");

    let hottest = viewer.ask("thread functions")["functions"][0].take();
    let annotated = viewer.ask(&format!("function annotate {}", text(&hottest["functionHandle"])));
    let line = list(&annotated["srcAnnotation"]["lines"])
        .iter()
        .find(|line| line["lineNumber"] == 12)
        .unwrap();
    assert!(text(&line["sourceText"]).contains("value * 31"));
    let hot_line = recorder.run("report --json perf.data").json()["lines"][0].take();
    assert_eq!(hot_line["line"], 12);
    assert_near(
        line["selfSamples"].as_f64().unwrap() * 1e6,
        hot_line["self"].as_f64().unwrap(),
        1.0,
    );
}

#[test]
#[ignore = "needs profiler-cli; .ci/run runs it"]
fn the_viewer_opens_a_diff_on_the_difference() {
    let folder = folder_with(&[
        ("old", &tick("a 1/1", 0, "main;f").repeat(5)),
        ("new", &tick("a 1/1", 0, "main;f").repeat(2)),
    ]);
    let viewer = Viewer::of(run_in(&folder, &["diff", "old", "new", "--format=processed"], ""));
    let shown = viewer.ask("thread functions");
    let f = list(&shown["functions"]).iter().find(|function| function["name"] == "f").unwrap();
    assert_eq!(json!([shown["friendlyThreadName"], f["selfSamples"]]), json!(["difference", -3]));
}

impl Viewer {
    /// The total of `function` in percent, on the tracks that `options` start with.
    fn share(&self, function: &str, options: &str) -> f64 {
        let shown = self.ask(&format!("thread functions --limit 0 --thread {options}"));
        let functions = || list(&shown["functions"]).iter();
        let all: f64 = functions().map(|it| it["selfSamples"].as_f64().unwrap()).sum();
        let found = functions().find(|it| it["name"] == function).unwrap();
        found["totalSamples"].as_f64().unwrap() * 100.0 / all
    }
}

#[test]
#[ignore = "needs profiler-cli; .ci/run runs it"]
fn the_viewer_shows_the_true_shares_and_time_of_cycles_on_several_tracks() {
    // `grind` has half of the samples.
    let report = report(&[], fixture("reported/cycles-no-header"));
    let grind = list(&report["functions"]).iter().find(|it| it["name"] == "grind").unwrap();
    let cycles = report["weight"].as_f64().unwrap();
    for format in ["--format=gecko", "--format=processed"] {
        let viewer = Viewer::of_case("reported/cycles-no-header", &[format]);
        let share = grind["total"].as_f64().unwrap() * 100.0 / cycles;
        assert_near(viewer.share("grind", "t-0,t-1"), share, 1.5);
        let threads = viewer.ask("thread list");
        let cpu_ms = list(&threads["threads"]).iter().map(|it| it["cpuMs"].as_f64().unwrap());
        assert_near(cpu_ms.sum(), cycles / 3.2e6, 1.0);
        let is_told = viewer.ask("profile meta").to_string().contains("rows of equal weight");
        assert_eq!(is_told, format == "--format=gecko");
    }
}

#[test]
#[ignore = "needs profiler-cli; .ci/run runs it"]
fn the_viewer_finds_the_counters_and_scripts_of_a_gecko_profile() {
    // The second has no main thread.
    for who in ["app 7/7", "worker 7/8"] {
        let input = tick(who, 0, "main") + &record(who, 2000, "30 page-faults: ", "main");
        let counters = Viewer::of(run(&[], input)).ask("counter list");
        assert_eq!(counters["counters"][0]["name"], "page-faults");
    }
    // Only a function that the viewer takes for a script has its file in place of a library.
    let shown = Viewer::of_case("recordings/node-jit", &[]).ask("thread functions --limit 0");
    let fib = list(&shown["functions"]).iter().find(|it| it["name"] == "fib").unwrap();
    assert_eq!(fib["nameWithLibrary"], "/opt/demo/app.js!fib");
}
