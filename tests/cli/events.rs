//! One event supplies the samples.

use crate::harness::{convert, fixture, record, run, sleep, tick};

fn events(names: &[&str]) -> String {
    names
        .iter()
        .zip(0..)
        .map(|(name, at)| record("app 1/1", at * 1000, &format!("10 {name}: "), "main"))
        .collect()
}

fn sample_count(args: &[&str], names: &[&str]) -> usize {
    convert(args, events(names)).thread("app").samples().count()
}

#[test]
fn cpu_time_wins_and_else_the_most_frequent() {
    assert_eq!(sample_count(&[], &["faults", "faults", "faults", "cycles:u"]), 1);
    assert_eq!(sample_count(&[], &["instructions", "faults", "faults"]), 2);
    run(&[], events(&["faults", "faults", "cycles"])).says("faults (2)");
}

#[test]
fn spellings_merge_only_where_they_count_different_work() {
    assert_eq!(
        sample_count(&[], &["cpu_atom/cycles/P", "cpu_core/cycles/P", "cpu_core/cycles/P"]),
        3
    );
    assert_eq!(sample_count(&[], &["cycles:u", "cycles:k"]), 2);
    assert_eq!(sample_count(&[], &["cycles:u", "cycles", "cycles"]), 2);
    assert_eq!(sample_count(&[], &["cpu-clock/freq=99/", "cpu-clock/freq=999/"]), 1);
}

#[test]
fn an_event_is_asked_for_as_printed_or_by_its_bare_name() {
    let names = ["cpu_atom/cycles/P", "cpu_core/cycles/P", "cpu_core/cycles/P", "faults:u"];
    assert_eq!(sample_count(&["--event", "cpu_atom/cycles/P"], &names), 1);
    assert_eq!(sample_count(&["--event", "cycles"], &names), 3);
    assert_eq!(sample_count(&["--event", "faults"], &names), 1);
    run(&["--event", "nope"], events(&names)).fails(1).says("cpu_core/cycles/P (2), faults:u (1)");
}

#[test]
fn another_event_gets_markers_and_a_call_tree_without_cpu_time() {
    let profile = convert(&[], fixture("recordings/two-events-mixed"));
    let event = "page-faults/period=3,call-graph=no/";
    let markers: Vec<_> = profile.threads.iter().flat_map(|thread| thread.marked(event)).collect();
    assert_eq!(markers.len(), 45);
    assert_eq!(
        (&markers[0].data["period"], &markers[0].data["addr"]),
        (&3.into(), &"0x7ffc4f241889".into())
    );
    assert_eq!(markers[0].stack, "_copy_to_user");

    let trees = profile.threads.iter().filter(|thread| thread.name == format!("{event} [spin]"));
    assert_eq!(
        trees.fold((0, 0), |(n, cpu), tree| (n + tree.samples().count(), cpu + tree.cpu_us())),
        (45, 0)
    );
}

#[test]
fn a_probe_alone_opens_on_its_callers_and_claims_no_cpu_time() {
    let profile = convert(&[], fixture("own/journal"));
    let thread = &profile.threads[0];
    assert_eq!((thread.name.as_str(), thread.cpu_us()), ("journal", 0));
    assert_eq!(thread.count_ending("log_sync"), 5);
}

#[test]
fn without_cpu_time_the_thread_with_the_most_samples_comes_first() {
    let input =
        ["a 1/1", "b 2/2", "b 2/2"].map(|who| record(who, 0, "1 page-faults: ", "main")).concat();
    assert_eq!(convert(&[], input).names(), ["b", "a"]);
}

#[test]
fn a_thread_with_only_markers_or_only_waits_has_a_track() {
    let switches = ["OUT", "IN"]
        .map(|way| record("c 3/3", 5, &format!("PERF_RECORD_SWITCH {way}"), ""))
        .concat();
    let input =
        crate::harness::tick("a 1/1", 0, "main") + &record("b 2/2", 0, "x:y: n=1", "") + &switches;
    assert_eq!(convert(&[], input).names(), ["a", "b", "c"]);
}

#[test]
fn the_events_that_make_the_waits_are_no_cause_for_a_warning() {
    let healthy = tick("t1 1/1", 0, "main;work") + &sleep(1, 1000..2000, "main;nap");
    let with_faults = healthy.clone() + &record("t1 1/1", 3000, "1 page-faults: ", "main");
    for command in [&["folded"][..], &["tree"], &[]] {
        assert_eq!(run(command, &healthy).stderr, "", "{command:?}");
        run(command, &with_faults).says("page-faults (1). `--event NAME` chooses another");
    }
}
