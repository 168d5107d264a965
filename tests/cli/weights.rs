//! `--weight`, and the processed format, which shows it.

use std::collections::BTreeMap;

use perf_gecko::{Format, Options, Weight};
use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::json;

use crate::harness::{
    assert_near, columns, fixture, record, report, run, sleep, switch, switch_in, tick, waking,
};
use crate::processed::Processed;
use crate::profile::{list, text};
use crate::properties::config;

fn malloc(micros: u64, fields: &str, caller: &str) -> String {
    record(
        "t2 1/2",
        micros,
        &format!("probe_libc:malloc: (4010) {fields}"),
        &format!("main;{caller};malloc"),
    )
}

/// 2 ms of CPU time, a read of 12 ms that waits for 10, and three allocations.
fn mixed() -> String {
    [
        tick("t2 1/2", 0, "main;work"),
        record("t2 1/2", 500, "syscalls:sys_enter_read: fd: 0x3, count: 0x1000", "main;read"),
        switch(2, 1000, "S", 0, "main;read"),
        waking(3, 8000, 2, "main;write"),
        switch_in(2, 11_000),
        record("t2 1/2", 12_500, "syscalls:sys_exit_read: 0x10", "main;read"),
        malloc(12_600, "size=0x5000000", "huge"),
        malloc(12_700, "size=16", "small"),
        malloc(12_800, "size=16", "small"),
        tick("t2 1/2", 13_000, "main;work"),
    ]
    .concat()
}

#[test]
fn each_weight_gives_its_own_answer() {
    for (weight, expected) in [
        ("period", "t2;main;work 2000000\n"),
        ("count", "t2;main;work 2\n"),
        ("wait", "t2;main;read;[blocked] 7000000\nt2;main;read;[runnable] 3000000\n"),
        (
            "wall",
            "t2;main;read;[blocked] 7000000\nt2;main;read;[runnable] 3000000\nt2;main;work 2000000\n",
        ),
        ("duration", "t2;main;read 12000000\n"),
        ("size", "t2;main;huge;malloc 83886080\nt2;main;small;malloc 32\n"),
        ("payload.count", "t2;main;read 4096\n"),
    ] {
        assert_eq!(run(&["folded", "--weight", weight], mixed()).text(), expected);
        assert_eq!(report(&["--weight", weight], mixed())["weight_by"], weight);
    }
}

#[test]
fn tables_show_the_unit() {
    assert!(run(&["report", "--weight", "size"], mixed()).text().contains("80.0 MiB"));
    assert!(
        run(&["report", "--weight", "wait"], sleep(2, 0..1_200_000, "nap"))
            .text()
            .contains("1.2 s")
    );
    assert!(
        run(&["report"], record("app 1/1", 0, "96012 page-faults: ", "main"))
            .text()
            .contains("96,012")
    );
}

#[test]
fn callers_sort_by_weight_and_show_it_where_it_differs() {
    let rows = run(&["callers", "--json", "--weight", "size"], mixed()).json();
    assert_eq!(
        columns(&rows, &["caller", "samples", "weight"]),
        json!([["huge", 1, 83_886_080], ["small", 2, 32]])
    );
    assert!(run(&["callers", "--weight", "size"], mixed()).text().starts_with("  Weight  Samples"));
    assert!(run(&["callers"], mixed()).text().starts_with("Samples"));
}

#[test]
fn patterns_may_name_the_parts_of_a_wait() {
    let folded = |filter| run(&["folded", "--weight", "wall", filter], mixed()).text().to_owned();
    assert_eq!(
        folded("--ignore=[blocked]"),
        "t2;main;read;[runnable] 3000000\nt2;main;work 2000000\n"
    );
    assert_eq!(folded("--focus=[blocked]"), "t2;main;read;[blocked] 7000000\n");
    let profile = Processed::of(&["--weight", "wait", "--ignore", "[runnable]"], mixed());
    assert_eq!(profile.weights(0), [("main;read;[blocked]".into(), 7.0)].into());
}

#[test]
fn the_caller_of_a_wait_is_the_programs_last_function() {
    let rows = run(
        &["callers", "--json", "--weight", "wait"],
        sleep(2, 0..5, "main;fsync;k_io_schedule;k_schedule"),
    )
    .json();
    assert_eq!(columns(&rows, &["caller", "weight"]), json!([["fsync", 5000]]));
}

#[test]
fn other_events_keep_their_own_weight() {
    let input =
        tick("app 1/1", 0, "main") + &record("app 1/1", 5, "96 page-faults: ", "main;touch");
    for (weight, expected) in [("period", 96.0), ("wall", 1.0)] {
        let profile = Processed::of(&["--weight", weight], &input);
        assert_eq!(
            (profile.names()[1].as_str(), profile.weights(1)["main;touch"]),
            ("page-faults [app]", expected)
        );
    }
}

#[test]
fn the_busiest_thread_is_the_one_that_has_most_of_the_weight() {
    let input = tick("t2 1/2", 0, "main") + &sleep(3, 0..9000, "nap");
    for (weight, first) in [("period", "t2"), ("wall", "t3"), ("wait", "t3")] {
        assert_eq!(Processed::of(&["--weight", weight], &input).names()[0], first);
    }
}

#[test]
fn a_value_that_is_no_amount_weighs_nothing_and_sums_do_not_wrap() {
    let input =
        ["size=7", "size=-5", "size=big", "other=1"].map(|fields| malloc(0, fields, "f")).concat();
    let outcome = run(&["folded", "--weight", "size"], input);
    assert_eq!(
        outcome.says("no number in 3 samples, first at line 6").text(),
        "t2;main;f;malloc 7\n"
    );

    let input = malloc(0, "size=9223372036854775807", "f").repeat(3);
    let outcome = run(&["report", "--json", "--weight", "size"], &input);
    assert_eq!(outcome.says("sums stop there").json()["weight"], u64::MAX);
    assert_eq!(Processed::of(&["--weight", "size"], &input).samples(0).len(), 3);
}

#[test]
fn a_weight_that_the_recording_lacks_is_an_error_with_its_remedy() {
    for command in ["report", "folded", "callers", "--format=processed"] {
        run(&[command, "--weight", "sise"], mixed())
            .fails(1)
            .says("sise")
            .says("size")
            .says("payload.count");
        run(&[command, "--weight", "wait"], tick("app 1/1", 0, "main"))
            .fails(1)
            .says("sched:sched_switch");
        run(&[command, "--weight", "duration"], tick("app 1/1", 0, "main"))
            .fails(1)
            .says("sys_enter");
    }
}

#[test]
fn a_weight_implies_the_processed_format() {
    for option in ["--weight=period", "--weight=wait", "--source"] {
        Processed::of(&[option], mixed());
        run(&[option, "--plain"], mixed()).fails(2).says("processed");
        run(&[option, "--format", "gecko"], mixed()).fails(2).says("processed");
    }
    assert_eq!(run(&["--weight", "count"], mixed()).profile().thread("t2").count_ending("work"), 2);
}

#[test]
fn the_library_has_the_format_and_the_weight() {
    let convert = |options: Options| {
        let mut json = Vec::new();
        perf_gecko::convert(mixed().as_bytes(), &mut json, &options).map(|_| json)
    };
    let by_size = Options::default().weight(Weight::Field("size".into()));
    assert!(convert(by_size.clone()).unwrap() == run(&["--weight", "size"], mixed()).stdout);
    assert!(convert(by_size.format(Format::Gecko)).unwrap_err().to_string().contains("processed"));
}

#[test]
fn the_profile_has_the_unit_that_fits() {
    for (weight, unit, stack, amount) in [
        ("period", "tracing-ms", "main;work", 2.0),
        ("wait", "tracing-ms", "main;read;[blocked]", 7.0),
        ("duration", "tracing-ms", "main;read", 12.0),
        ("size", "bytes", "main;small;malloc", 32.0),
    ] {
        let profile = Processed::of(&["--weight", weight], mixed());
        assert_eq!((profile.weight_type(0).as_str(), profile.weights(0)[stack]), (unit, amount));
    }
    let faults =
        Processed::of(&["--format", "processed"], record("app 1/1", 0, "96 page-faults: ", "main"));
    assert_eq!((faults.weight_type(0).as_str(), faults.weights(0)["main"]), ("samples", 96.0));
}

#[test]
fn a_long_wait_weighs_its_length_in_a_bounded_number_of_pieces() {
    let input = tick("t2 1/2", 0, "main") + &sleep(2, 0..3_600_000_000, "nap");
    let profile = Processed::of(&["--weight", "wait"], input);
    assert_eq!(profile.weights(0), [("nap;[blocked]".into(), 3_600_000.0)].into());
    let pieces = profile.samples(0);
    let second_half =
        pieces.iter().filter(|piece| piece.time >= 1_799_999.0).map(|piece| piece.weight);
    assert_near(second_half.sum(), 1_800_000.0, 1.0);
    assert_eq!(pieces.len(), 256);
}

#[test]
fn the_busiest_thread_comes_first_under_its_real_name() {
    let input: String =
        (1..=20).map(|tid| tick(&format!("w{tid} 1/{tid}"), 0, "main").repeat(tid)).collect();
    let profile = Processed::of(&["--format", "processed"], &input);
    assert_eq!(profile.names(), (1..=20).rev().map(|tid| format!("w{tid}")).collect::<Vec<_>>());
    let meta = &profile.0["meta"];
    assert_eq!(
        [&meta["initialSelectedThreads"], &meta["initialVisibleThreads"]],
        [&json!([0]), &(0..15).collect()]
    );
    assert!(meta["extra"].to_string().contains("cpu-clock (210)"));

    let all = Processed::of(&["--format", "processed", "--tracks", "all"], &input);
    assert_eq!((all.names().len(), all.weights(0)["main"]), (1, 210.0));
}

#[test]
fn the_processed_profile_has_the_gecko_profiles_markers() {
    for case in ["own/waits", "own/journal"] {
        let gecko = run(&[], fixture(case)).profile();
        let mut expected: Vec<_> = gecko
            .threads
            .iter()
            .flat_map(|thread| &thread.markers)
            .map(|marker| (marker.name.clone(), marker.stack.clone()))
            .collect();
        let (profile, mut found) =
            (Processed::of(&["--format", "processed"], fixture(case)), Vec::new());
        for markers in list(&profile.0["threads"]).iter().map(|thread| &thread["markers"]) {
            for (name, data) in list(&markers["name"]).iter().zip(list(&markers["data"])) {
                let stack = data["cause"]["stack"]
                    .as_u64()
                    .map_or(Vec::new(), |row| profile.stack(row as usize));
                found.push((
                    profile.string(name),
                    stack.into_iter().map(|frame| frame.name).collect::<Vec<_>>().join(";"),
                ));
            }
        }
        expected.sort();
        found.sort();
        assert!(found.len() > 5);
        assert_eq!(found, expected);
    }
}

#[test]
fn thinning_keeps_the_weight_of_a_rare_heavy_stack() {
    let size = |at| if at % 1000 == 7 { ("size=1000000", "huge") } else { ("size=1", "small") };
    let input: String = (0..20_000).map(|at| malloc(at, size(at).0, size(at).1)).collect();
    let weights = Processed::of(&["--weight", "size", "--max-samples", "200"], input).weights(0);
    assert_eq!(weights.values().sum::<f64>(), 20_019_980.0);
    assert_near(weights["main;huge;malloc"], 20e6, 1e5);
}

/// What happens next, on which thread, in which function, and how much of it.
fn print(steps: &[(u8, u32, u8, u64)]) -> String {
    let line = |(&(kind, tid, function, amount), index): (&(u8, u32, u8, u64), u64)| {
        let (at, who, stack) =
            (20_000 + index * 10_000, format!("t{tid} 1/{tid}"), format!("main;f{function}"));
        match kind {
            0 => record(&who, at, &format!("{amount} cpu-clock: "), &stack),
            1 => sleep(tid, at..at + amount, &stack),
            2 => record(&who, at, &format!("probe_libc:malloc: (4010) size={amount}"), &stack),
            _ => {
                record(&who, at, "syscalls:sys_enter_read: fd: 0x3", &stack)
                    + &record(&who, at + amount, "syscalls:sys_exit_read: 0x1", "")
            }
        }
    };
    mixed() + &steps.iter().zip(0..).map(line).collect::<String>()
}

proptest! {
    #![proptest_config(config(20))]

    #[test]
    fn the_profiles_totals_equal_the_reports(steps in vec((0..4_u8, 2..6_u32, 0..4_u8, 1..9000_u64), 0..200), limit in 1..30_usize) {
        let input = print(&steps);
        for weight in ["period", "count", "wait", "wall", "duration", "size"] {
            let report = report(&["--weight", weight], &input);
            let self_weights = |thinning: &[&str]| {
                let profile = Processed::of(&[&["--format=processed", "--tracks=all", "--weight", weight], thinning].concat(), &input);
                let (scale, mut sums) = (if profile.weight_type(0) == "tracing-ms" { 1e6 } else { 1.0 }, BTreeMap::<_, u64>::new());
                for (path, amount) in profile.weights(0) {
                    *sums.entry(path.rsplit(';').next().unwrap().to_owned()).or_default() += (amount * scale).round() as u64;
                }
                // Under `period`, the viewer shows waits only with its idle samples.
                sums.retain(|leaf, sum| *sum > 0 && (weight != "period" || !leaf.starts_with('[')));
                sums
            };
            let functions = list(&report["functions"]).iter().filter(|function| function["self"] != 0);
            let expected = functions.map(|function| (text(&function["name"]), function["self"].as_u64().unwrap()));
            let (expected, got) = (expected.collect::<BTreeMap<_, _>>(), self_weights(&[]));
            // Waits and CPU time are rounded to at most a millisecond.
            let tolerance = if weight.starts_with("wa") { 999_999 } else { 0 };
            for name in expected.keys().chain(got.keys()) {
                let [expected, got] = [&expected, &got].map(|sums| sums.get(name).copied().unwrap_or(0));
                prop_assert!(expected.abs_diff(got) <= tolerance, "{weight}: {name} is {got}, not {expected}");
            }
            let thinned: u64 = self_weights(&["--max-samples", &limit.to_string()]).values().sum();
            prop_assert!(report["weight"].as_u64().unwrap().abs_diff(thinned) <= tolerance, "{}", weight);
        }
    }
}
