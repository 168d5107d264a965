//! `--max-samples`.

use crate::harness::{assert_near, convert, record, run, tick};
use crate::profile::{list, path};

#[test]
fn proportions_cpu_time_and_the_interval_stay_true() {
    // A period of 4 would alias with any power-of-two stride.
    let stack = |at: u64| if at.is_multiple_of(4) { "main;rare" } else { "main;common" };
    let input: String = (0..40_000).map(|at| tick("app 1/1", at * 1000, stack(at))).collect();
    let outcome = run(&["--max-samples", "3000"], input);
    let profile = outcome.says("1 in 16 of cpu-clock (40000)").profile();
    let thread = profile.thread("app");
    assert_eq!(
        (thread.samples().count(), profile.interval(), thread.cpu_us()),
        (2500, 16.0, 40_000_000)
    );
    assert_near(thread.counts()["main;rare"] as f64, 625.0, 65.0);
    assert_eq!(thread.samples().filter(|row| row.time < 4000.0).count(), 250);
}

#[test]
fn brief_threads_keep_their_cpu_time() {
    let input: String =
        (0..3000).map(|at| tick(&format!("cc {0}/{0}", at / 3 + 1), at * 1000, "main")).collect();
    let profile = convert(&["--max-samples", "100"], input);
    assert!((30..=100).contains(&profile.samples().count()));
    assert_eq!(profile.threads.iter().map(|thread| thread.cpu_us()).sum::<u64>(), 3_000_000);
}

#[test]
fn only_stacks_in_use_are_kept_and_they_stay_right() {
    let input: String = (0..50_000)
        .map(|at| tick("app 1/1", at * 1000, &format!("main;a{at};b{at};c{at}")))
        .collect();
    let profile = convert(&["--max-samples", "100"], input);
    for row in profile.samples() {
        assert_eq!(path(&row.stack), format!("main;a{0};b{0};c{0}", row.time));
    }
    assert_eq!(
        list(&profile.threads[0].raw["stackTable"]["data"]).len(),
        1 + 3 * profile.samples().count()
    );
}

#[test]
fn intervals_are_thinned_whole_and_rare_markers_not_at_all() {
    let call = |at: u64| {
        record("app 1/1", at * 10, &format!("syscalls:sys_enter_read: fd: {at:#x}"), "")
            + &record("app 1/1", at * 10 + 5, &format!("syscalls:sys_exit_read: {at:#x}"), "")
    };
    let input = record("app 1/1", 0, "a:rare: n=1", "") + &(0..4096).map(call).collect::<String>();
    let profile = convert(&["--max-samples", "100"], input);
    let (thread, calls) = (&profile.threads[0], profile.threads[0].marked("read"));
    assert_eq!((calls.len(), thread.marked("a:rare").len(), thread.markers.len()), (64, 1, 65));
    assert!(calls.iter().all(|call| call.data["fd"] == call.data["ret"]));
}

#[test]
fn thinned_waits_still_add_up() {
    let wait = |start: u64, length: u64| {
        record("app 1/1", start, "PERF_RECORD_SWITCH OUT", "")
            + &record("app 1/1", start + length, "PERF_RECORD_SWITCH IN", "")
    };
    let short: String = (0..10_000).map(|at| wait(at * 100, 50)).collect();
    let profile = convert(
        &["--max-samples", "1000"],
        tick("app 1/1", 0, "main") + &short + &wait(1_000_000, 400_000),
    );
    let waits = profile.threads[0].marked("Off CPU");
    assert!(waits.len() <= 1000 && waits.last().unwrap().length == Some(400.0));
    assert_near(profile.threads[0].count_ending("[blocked]") as f64, 900.0, 2.0);
}

#[test]
fn endless_new_processes_are_pooled() {
    let input: String =
        (1..=20_000).map(|pid| tick(&format!("cc{pid} {pid}/{pid}"), pid * 1000, "main")).collect();
    let profile = run(&["--max-samples", "1000"], &input).says("pooled by name").profile();
    assert_eq!(
        (profile.threads.len(), profile.thread("cc*").cpu_us()),
        (4097, (20_000 - 4096) * 1000)
    );

    assert!(
        profile.thread("cc*").raw["tid"].as_u64().unwrap() > 1 << 22,
        "a tid that Linux gives out"
    );

    let plain = convert(&["--max-samples", "1000", "--plain"], &input);
    assert!(plain.threads.iter().all(|thread| !thread.rows.is_empty()));
    assert_near(plain.threads.iter().map(|thread| thread.cpu_us() as f64).sum(), 20e6, 1e6);
}

#[test]
fn a_limit_of_one_keeps_one() {
    for (threads, count) in [(1, 2), (1, 1000), (7, 50), (50, 50), (2, 3)] {
        let input: String = (0..count)
            .map(|at| tick(&format!("app 1/{}", 1 + at % threads), at * 1000, "main"))
            .collect();
        let profile = convert(&["--max-samples", "1"], input);
        assert_eq!(profile.samples().count(), 1, "{threads} threads, {count} samples");
    }
}
