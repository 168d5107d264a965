//! The viewer counts rows in a Gecko profile, and whenever several tracks are selected.

use std::collections::{BTreeMap, BTreeSet};

use proptest::collection::vec;
use proptest::prelude::*;

use crate::harness::{assert_near, convert, record, run, sleep, tick};
use crate::processed::Processed;
use crate::properties::config;

/// Each function's total in percent, from stacks such as `main;work` and their weights.
fn shares(stacks: impl IntoIterator<Item = (String, f64)>) -> BTreeMap<String, f64> {
    let (mut totals, mut all) = (BTreeMap::<_, f64>::new(), 0.0);
    for (path, weight) in stacks {
        all += weight;
        for name in path.split(';').collect::<BTreeSet<_>>() {
            *totals.entry(name.to_owned()).or_default() += weight;
        }
    }
    totals.into_iter().map(|(name, total)| (name, total * 100.0 / all)).collect()
}

fn counted(paths: impl IntoIterator<Item = String>) -> BTreeMap<String, f64> {
    shares(paths.into_iter().map(|path| (path, 1.0)))
}

#[track_caller]
fn assert_alike(got: &BTreeMap<String, f64>, expected: &BTreeMap<String, f64>, points: f64) {
    for (name, &share) in expected {
        let got = got.get(name).copied().unwrap_or(0.0);
        assert!((got - share).abs() <= points, "{name} has {got}%, and not {share}%");
    }
}

/// 300 page faults, of which every third has the period `heavy`. All have the same leaf.
fn faults(light: u64, heavy: u64) -> String {
    let fault = |at: u64| {
        let (period, caller) =
            if at.is_multiple_of(3) { (heavy, "load") } else { (light, "serve") };
        let who = format!("t{0} 1/{0}", 1 + at / 200);
        record(&who, at * 1000, &format!("{period} page-faults: "), &format!("main;{caller};touch"))
    };
    (0..300).map(fault).collect()
}

#[test]
fn samples_whose_count_misleads_are_resampled_and_both_readers_are_told() {
    let outcome = run(&[], faults(10, 480));
    let profile = outcome.says("off by up to 62.7 points").profile();
    assert_eq!(outcome.stderr.matches("rows of equal weight").count(), 1);
    assert!(profile.meta["configuration"]["features"].to_string().contains("rows of equal weight"));
    assert_near(counted(profile.paths())["load"], 96.0, 0.5);
    assert_near(profile.samples().count() as f64, 300.0, 1.0);
    assert!(outcome.stdout == run(&["-j", "1"], faults(10, 480)).stdout);
}

#[test]
fn rows_stay_samples_if_that_is_true_to_a_point_or_is_asked_for() {
    // The heavy third has 34.2% of the weight, and then 34.4%.
    for (args, input, is_resampled) in [
        (&[][..], faults(100, 100), false),
        (&[], faults(100, 104), false),
        (&[], faults(100, 105), true),
        (&["--weight=count"], faults(10, 480), false),
        (&["--plain"], faults(10, 480), false),
    ] {
        let outcome = run(args, input);
        assert_eq!(outcome.stderr.contains("resampled"), is_resampled, "{args:?}");
        let loads = outcome.profile().paths().iter().filter(|path| path.contains("load")).count();
        assert_eq!(loads != 100, is_resampled, "{args:?}");
    }
    run(&["--plain"], faults(10, 480)).says("off by up to 62.7 points");
}

#[test]
fn the_track_of_another_event_is_resampled_too() {
    let profile = convert(&[], tick("t1 1/1", 0, "main") + &faults(10, 480));
    let track = profile.thread("page-faults [t1]");
    assert_near(
        track.count_ending("load;touch") as f64 / track.samples().count() as f64,
        0.96,
        0.01,
    );
    assert_eq!(profile.thread("t1").marked("page-faults").len(), 200);
}

#[test]
fn thinning_keeps_the_shares_of_the_periods() {
    let input = faults(10, 480).repeat(20);
    let profile = convert(&["--max-samples", "500"], input);
    assert!((200..=500).contains(&profile.samples().count()));
    assert_near(counted(profile.paths())["load"], 96.0, 3.0);
}

#[test]
fn a_thread_that_gets_no_rows_keeps_its_cpu_time() {
    let sample = |who, at, period| record(who, at, &format!("{period} cycles: "), who);
    let heavy = (1..100).map(|at| sample("a 1/1", at * 1000, 3_000_000));
    let light = (1..30).map(|at| sample("b 1/2", at * 3000, 3000));
    let profile = convert(&[], heavy.chain(light).collect::<String>());
    assert_eq!([profile.thread("a").cpu_us(), profile.thread("b").cpu_us()], [99_000, 29]);
    assert_eq!(profile.thread("b").samples().count(), 0);
}

/// The shares that the viewer shows when all main tracks of `profile` are selected, and the true ones.
fn shares_together(profile: &Processed) -> [BTreeMap<String, f64>; 2] {
    let main = || (0..profile.names().len()).filter(|&track| !profile.names()[track].contains('['));
    let samples = || main().flat_map(|track| profile.samples(track));
    [counted(samples().map(|it| it.path())), shares(samples().map(|it| (it.path(), it.weight)))]
}

#[test]
fn selecting_several_tracks_keeps_the_shares() {
    let work: String = (0..500).map(|at| tick("t1 1/1", at * 1000, "main;compute")).collect();
    let naps: String = (0..1000).map(|at| sleep(3, at * 400..at * 400 + 300, "nap")).collect();
    let waits = work + &sleep(2, 0..2_000_000, "query") + &naps;
    for (weight, input) in [("wall", &waits), ("wait", &waits), ("period", &faults(10, 480))] {
        let profile = Processed::of(&["--weight", weight], input);
        let [by_rows, by_weight] = shares_together(&profile);
        assert_alike(&by_rows, &by_weight, 1.1);
        assert!(!profile.names().contains(&"All threads".into()), "{weight}");
    }
}

#[test]
fn where_even_rows_would_be_too_many_there_is_a_track_for_the_total() {
    let work: String = (0..500).map(|at| tick("t1 1/1", at * 1000, "main;compute")).collect();
    let profile = Processed::of(&["--weight=wall"], work + &sleep(2, 0..3_600_000_000, "query"));
    assert_eq!(profile.names()[..3], ["All threads", "t2", "t1"]);
    let total = [("main;compute".into(), 500.0), ("query;[blocked]".into(), 3.6e6)];
    assert_eq!(profile.weights(0), total.into());
    assert_eq!(profile.0["meta"]["initialVisibleThreads"][0], 0);
    assert_eq!(profile.0["threads"][0]["markers"]["length"], 0);
}

proptest! {
    #![proptest_config(config(30))]

    /// The samples repeat a short pattern, which is where rounding falls into step with a program.
    #[test]
    fn no_total_is_off_by_more_than_three_points(
        pattern in vec((0..16_u32, 100..200_u64, vec(0..12_u8, 1..5)), 2..60),
        threads in 1..300_u64,
    ) {
        let (mut input, mut weights) = (String::new(), Vec::new());
        for (at, (shift, period, functions)) in (0..300_u64).zip(pattern.iter().cycle()) {
            let names: Vec<_> = functions.iter().map(|number| format!("f{number}")).collect();
            let (path, period) = (format!("start;main;run;{}", names.join(";")), period << shift);
            let who = format!("app 1/{}", 1 + at % threads);
            input += &record(&who, at * 1000, &format!("{period} cycles: "), &path);
            weights.push((path, period as f64));
        }
        let paths = convert(&[], input).paths();
        assert_near(paths.len() as f64, 300.0, 3.0);
        assert_alike(&counted(paths), &shares(weights), 3.0);
    }
}
