//! Input that no perf prints.

use std::io::Write;

use crate::harness::{Outcome, command, convert, record, run, tick};
use crate::profile::list;

/// Writes `start`, and then `filler` until the program stops reading.
fn endless(start: &str, filler: &[u8]) -> Outcome {
    let mut child = command(&[]).spawn().unwrap();
    let (mut stdin, start, filler) =
        (child.stdin.take().unwrap(), start.to_owned(), filler.repeat(65_536 / filler.len()));
    std::thread::spawn(move || {
        _ = stdin.write_all(start.as_bytes());
        while stdin.write_all(&filler).is_ok() {}
    });
    child.wait_with_output().unwrap().into()
}

#[test]
fn endless_noise_ends_the_reading_and_keeps_what_came_before() {
    let prose = "lorem ipsum ".repeat(100) + "\n";
    let payload = record("app 1/1", 0, "a:b: text=\"never closed", "");
    for (start, filler) in [
        (tick("app 1/1", 0, "main"), &b"\0"[..]),
        (tick("app 1/1", 0, "main"), prose.as_bytes()),
        (payload, prose.as_bytes()),
    ] {
        let outcome = endless(&start, filler);
        assert_eq!(outcome.says("16 MiB").code, Some(1));
        assert_eq!(Outcome { code: Some(0), ..outcome }.profile().samples().count(), 1);
    }
    endless("", b"\0").fails(1).says("no samples");
}

#[test]
fn the_excess_of_a_huge_line_is_skipped() {
    let huge = record("app 1/1", 0, &format!("a:b: text={}", "x".repeat(6 << 20)), "main");
    let outcome = run(&[], huge + &tick("app 1/1", 1000, "main"));
    let profile = outcome.says("longer than 4 MiB, first at line 1").profile();
    assert_eq!(
        (profile.threads[0].markers[0].stack.as_str(), profile.threads[0].samples().count()),
        ("main", 1)
    );
}

#[test]
fn the_excess_of_a_deep_stack_is_skipped() {
    let input = tick("app 1/1", 0, &"f;".repeat(70_000));
    assert_eq!(
        list(
            &run(&[], &input).says("deeper than 65536").json()["threads"][0]["stackTable"]["data"]
        )
        .len(),
        65_536
    );
    assert_eq!(run(&["report", "--json"], &input).json()["functions"][0]["total"], 1_000_000);
    assert_eq!(run(&["folded"], &input).text().matches(';').count(), 65_536);
}

#[test]
fn extreme_numbers_and_backward_time() {
    let input = "a 2147483647/2147483647 18446744068.000000: 18446744073709551615 cpu-clock:\n\
                 a 2147483647/2147483647 0.000000: 18446744073709551615 cpu-clock:\n\
                 a 2147483647/2147483647 1.000000: 18446744073709551615 offcpu-time:\n\
                 a 99999999999/1 1.000000: 1 cpu-clock:\n:-1 -1/-1 2.000000: 0 cpu-clock:\n";
    for args in [&[][..], &["--max-samples", "1"], &["--plain"]] {
        run(args, input).says("skipped 1 line").profile();
    }
    assert_eq!(run(&["report", "--json"], input).json()["weight"], u64::MAX);

    let backwards: String = (0..1000).rev().map(|at| tick("app 1/1", at * 1000, "main")).collect();
    assert_eq!(convert(&[], backwards).threads[0].cpu_us(), 1_000_000);
}

#[test]
fn ever_new_keys_end_in_whole_payloads() {
    let input: String =
        (0..300).map(|at| record("app 1/1", at, &format!("a:b: key{at}=1"), "")).collect();
    let profile = convert(&[], input);
    assert_eq!(
        (
            &profile.threads[0].markers[9].data["key9"],
            &profile.threads[0].markers[299].data["payload"]
        ),
        (&1.into(), &"key299=1".into())
    );
}

#[test]
fn names_stay_right_when_the_caches_overflow() {
    let name = |at: u64| format!("f{at}{}", "x".repeat(4000));
    let input: String =
        (0..8000).map(|at| tick("app 1/1", at * 1000, &format!("main;{}", name(at)))).collect();
    for jobs in ["1", "3"] {
        let profile = convert(&["-j", jobs, "--max-samples", "500"], &input);
        assert_eq!(profile.samples().count(), 500);
        assert!(
            profile.samples().all(
                |row| row.stack[0].name == "main" && row.stack[1].name == name(row.time as u64)
            )
        );
    }
}
