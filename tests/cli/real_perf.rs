//! Against perf itself, and against inferno.

use std::collections::BTreeMap;
use std::process::{Command, Stdio};

use crate::harness::{assert_near, convert, feed, fixture, run};
use crate::profile::list;
use crate::recorder::Recorder;

fn record_waits(recorder: &Recorder, options: &str) {
    recorder
        .build("waits.c", "-O0 -fno-omit-frame-pointer")
        .shell(&format!("perf record -N -o perf.data {options} ./app"));
}

/// The numbers in `columns` of `perf report`, for each function that has a name.
fn perf_report(recorder: &Recorder, options: &str, columns: &str) -> BTreeMap<String, Vec<f64>> {
    let text = recorder.shell(&format!(
        "perf report -i perf.data --stdio -q -g none --no-inline -t '|' {options} -F {columns},sym"
    ));
    let mut functions = BTreeMap::<_, Vec<f64>>::new();
    for (numbers, symbol) in text.lines().filter_map(|line| line.rsplit_once("|[")) {
        let numbers: Vec<f64> =
            numbers.split('|').map(|n| n.trim().trim_end_matches('%').parse().unwrap()).collect();
        let sums =
            functions.entry(symbol[3..].trim().to_owned()).or_insert(vec![0.0; numbers.len()]);
        sums.iter_mut().zip(numbers).for_each(|(sum, number)| *sum += number);
    }
    functions.retain(|name, _| !name.starts_with("0x") && !name.starts_with("0000"));
    assert!(!functions.is_empty(), "{text}");
    functions
}

#[test]
#[ignore = "needs perf and cc; .ci/run runs it"]
fn function_counts_equal_perf_reports() {
    let recorder = Recorder::new();
    record_waits(&recorder, "-e cpu-clock -F 4999 -g");
    let mut ours = BTreeMap::<_, Vec<f64>>::new();
    for row in convert(
        &["--strict", "--no-demangle"],
        recorder.shell("perf script -i perf.data --no-inline -F +pid"),
    )
    .samples()
    {
        ours.entry(row.stack.last().unwrap().name.clone()).or_insert(vec![0.0])[0] += 1.0;
    }
    ours.retain(|name, _| !name.starts_with('['));
    assert!(ours["work"][0] > 50.0);
    assert_eq!(ours, perf_report(&recorder, "--no-children", "sample"));
}

#[test]
#[ignore = "needs perf and cc; .ci/run runs it"]
fn weights_equal_perf_reports_where_periods_vary() {
    for recorder in Recorder::with_each_perf() {
        record_waits(&recorder, "-e page-faults -F 20000 -g");
        // Through perf, the functions have the names that `perf report` gives them.
        let report = recorder
            .run("report --json --no-demangle --no-inline --perf-arg=--ns perf.data")
            .json();
        assert_eq!(recorder.run("report --json perf.data").json()["weight"], report["weight"]);
        assert_ne!(report["weight"], report["samples"]);
        let sum = |name: &str, key: &str| {
            let namesakes =
                list(&report["functions"]).iter().filter(|function| function["name"] == name);
            namesakes.map(|function| function[key].as_f64().unwrap()).sum::<f64>()
        };
        for (name, period) in perf_report(&recorder, "--no-children", "period") {
            assert_eq!(sum(&name, "self"), period[0], "{name}");
        }
        for (name, share) in perf_report(&recorder, "--children", "overhead_children") {
            assert_near(
                sum(&name, "total") * 100.0 / report["weight"].as_f64().unwrap(),
                share[0],
                0.02,
            );
        }
    }
}

#[test]
#[ignore = "needs perf, cc and the right to use tracepoints; .ci/run runs it"]
fn a_perf_data_shows_waits_with_stacks_and_named_system_calls() {
    let recorder = Recorder::new();
    record_waits(
        &recorder,
        "-g --switch-events -e cpu-clock -e sched:sched_switch -e raw_syscalls:*",
    );
    let profile = recorder.run("--strict perf.data").profile();
    let thread = profile.thread("app");
    let is_nap =
        |wait: &&crate::profile::Marker| wait.data["state"] == "S" && wait.stack.contains(";nap;");
    let naps: Vec<_> = thread.marked("Off CPU").into_iter().filter(is_nap).collect();
    assert_eq!((naps.len(), thread.marked("clock_nanosleep").len()), (3, 3));
    assert!(naps.iter().all(|nap| nap.length.unwrap() > 29.0 && nap.data["end"].is_null()));
    assert!(
        profile.thread("holder").raw["unregisterTime"].is_number()
            && profile.meta["startTime"] != 0.0
    );
}

#[test]
#[ignore = "needs inferno; .ci/run runs it"]
fn inferno_agrees_with_folded_and_draws_it() {
    let inferno = |tool: &str, input: &[u8]| {
        let mut command = Command::new(tool);
        feed(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()), input)
    };
    let total = |folded: &str| {
        folded
            .lines()
            .map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap())
            .sum::<u64>()
    };
    for case in [
        "recordings/basic",
        "recordings/node-jit",
        "recordings/rust-legacy",
        "reported/varying-period",
    ] {
        let ours = run(&["folded"], fixture(case));
        assert_eq!(
            total(ours.text()),
            total(inferno("inferno-collapse-perf", &fixture(case)).text()),
            "{case}"
        );
        let drawn = inferno("inferno-flamegraph", &ours.stdout);
        assert!(
            drawn.text().contains(&format!("total_samples=\"{}\"", total(ours.text())))
                && drawn.stderr.is_empty(),
            "{case}"
        );
    }
}
