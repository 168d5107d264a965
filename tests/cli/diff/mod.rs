//! `diff`.

mod blame;
mod names;
mod runs;

use serde_json::{Value, json};

use crate::harness::{Outcome, columns, folder_with, record, run_in, sleep, testdata, tick};
use crate::processed::Processed;
use crate::profile::list;

/// So many milliseconds in each stack.
fn recording(stacks: &[(&str, usize)]) -> String {
    let each = stacks.iter().flat_map(|&(stack, count)| std::iter::repeat_n(stack, count));
    each.zip(0..).map(|(stack, at)| tick("app 1/1", at * 1000, stack)).collect()
}

/// The same `text` as recorded later, with `number` in front of the seconds of each time.
fn later(text: &str, number: usize) -> String {
    let move_line = |line: &str| {
        let is_time =
            |word: &&str| word.strip_suffix(':').is_some_and(|it| it.parse::<f64>().is_ok());
        let time = line.split_whitespace().find(is_time);
        time.map_or(line.into(), |time| line.replacen(time, &format!("{}{time}", number + 1), 1))
    };
    text.split_inclusive('\n').map(move_line).collect()
}

fn diff(args: &[&str], [old, new]: &[String; 2]) -> Outcome {
    run_in(
        folder_with(&[("old", old), ("new", &later(new, 0))]),
        &[&["diff", "old", "new"], args].concat(),
        "",
    )
}

/// Compares runs, whose files are called `old0`, `old1`, `new0` and so on.
fn compare(args: &[&str], old: &[String], new: &[String]) -> Outcome {
    let names =
        |side: &str, count| (0..count).map(|run| format!("{side}{run}")).collect::<Vec<_>>();
    let names = [names("old", old.len()), names("new", new.len())].concat();
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    let texts: Vec<_> = old.iter().chain(new).zip(0..).map(|(text, at)| later(text, at)).collect();
    let files: Vec<_> = names.iter().copied().zip(texts.iter().map(String::as_str)).collect();
    let (old_names, new_names) = names.split_at(old.len());
    run_in(folder_with(&files), &[&["diff"], old_names, &["--vs"], new_names, args].concat(), "")
}

/// Runs the gate on a pair in `testdata/misleading`.
fn diff_pair(name: &str, args: &[&str]) -> Outcome {
    let [old, new] = ["old", "new"].map(|side| format!("{name}-{side}.txt.gz"));
    run_in(testdata("misleading"), &[&["diff", &old, &new, "--fail-over", "5"], args].concat(), "")
}

/// The name and the change in milliseconds of each function whose change is significant.
fn changes(args: &[&str], sides: &[String; 2]) -> Value {
    let json = diff(&[&["--json"], args].concat(), sides).json();
    let significant =
        list(&json["functions"]).iter().filter(|function| function["significant"] == true);
    significant
        .map(|function| json!([function["name"], function["change"].as_i64().unwrap() / 1_000_000]))
        .collect()
}

/// The share of `price` falls, but only `checksum` and two small ones really change.
fn regression() -> [String; 2] {
    [
        recording(&[
            ("main;price", 400),
            ("main;save;checksum", 40),
            ("main;log", 500),
            ("main;cache", 60),
        ]),
        recording(&[
            ("main;price", 410),
            ("main;save;checksum", 240),
            ("main;log", 490),
            ("main;retry", 50),
        ]),
    ]
}

#[test]
fn weights_are_compared_and_noise_is_folded() {
    assert_eq!(
        changes(&[], &regression()),
        json!([["checksum", 200], ["retry", 50], ["cache", -60]])
    );
    assert_eq!(
        diff(&["--json", "--weight", "count"], &regression()).json()["functions"][0],
        json!({"name": "checksum", "library": "app", "old": {"self": 40, "total": 40}, "new": {"self": 240, "total": 240}, "change": 200, "significant": true})
    );
    let screen = diff(&[], &regression());
    for expected in [
        "(+19.0%)",
        "+200.0 ms through save",
        "retry  (new)",
        "cache  (gone)",
        "2 functions within the noise",
    ] {
        assert!(screen.text().contains(expected), "{expected}: {}", screen.text());
    }
    assert!(!screen.text().contains("price") && !screen.text().contains("--normalize"));
}

#[test]
fn fail_over_fails_on_significant_growth_alone() {
    let outcome = diff(&["--fail-over", "19"], &regression());
    assert_eq!(outcome.says("checksum grew by 20.0%").code, Some(3));
    assert!(!outcome.stdout.is_empty());
    diff(&["--fail-over", "21"], &regression()).text();
    diff(&["--fail-over", "0", "--ignore", "checksum", "--ignore", "retry"], &regression()).text();
}

#[test]
fn a_caller_that_grew_through_many_small_callees_shows() {
    let side = |count| {
        let small: Vec<_> = (0..100).map(|number| format!("main;render;widget{number}")).collect();
        recording(
            &small
                .iter()
                .map(|stack| (stack.as_str(), count))
                .chain([("main;load", 1000)])
                .collect::<Vec<_>>(),
        )
    };
    let sides = [side(3), side(6)];
    assert_eq!(changes(&[], &sides), json!([]));
    let screen = diff(&[], &sides);
    assert!(screen.text().split("with their callees").nth(1).unwrap().contains("render"));
    assert_eq!(diff(&["--fail-over", "10"], &sides).says("render grew").code, Some(3));
}

#[test]
fn work_that_only_moved_to_another_caller_is_no_change() {
    let sides = ["main;work", "main;helper;work"]
        .map(|stack| recording(&[(stack, 1000), ("main;other", 500)]));
    assert!(diff(&["--fail-over", "5"], &sides).text().contains("No function changed"));
}

#[test]
fn the_caller_is_sought_above_wrappers_and_the_scheduler() {
    let sides = [100, 400].map(|count| {
        recording(&[("main;parse;xmalloc;malloc", count), ("main;draw;xmalloc;malloc", 300)])
    });
    assert!(diff(&[], &sides).text().contains("+300.0 ms through parse"));

    let naps = |length: u64, caller: &str| {
        (0..200)
            .map(|at| {
                sleep(
                    2,
                    at * 20_000..at * 20_000 + length,
                    &format!("main;{caller};recv;k_schedule"),
                )
            })
            .collect::<String>()
    };
    let sides = [1000, 10_000].map(|length| {
        naps(length, "query")
            + &naps(3000, "fetch").replace("t2 1/2", "t3 1/3").replace("pid=2", "pid=3")
    });
    assert!(diff(&["--weight", "wait"], &sides).text().contains("+1.8 s through query"));
}

#[test]
fn runs_of_unlike_length_are_told_to_normalize() {
    let sides = [1, 3].map(|times| recording(&[("main;a", 300 * times), ("main;b", 200 * times)]));
    assert!(diff(&[], &sides).text().contains("--normalize"));
    assert_eq!(changes(&["--normalize"], &sides), json!([]));
}

#[test]
fn a_lower_rate_is_no_change() {
    let slow = |stack, count| record("app 1/1", 0, "10000000 cpu-clock: ", stack).repeat(count);
    let sides =
        [recording(&[("a", 1000), ("b", 1000), ("c", 40)]), slow("a", 110) + &slow("b", 200)];
    assert_eq!(changes(&[], &sides), json!([["b", 1000]]));
}

#[test]
fn names_match_across_builds_and_runs() {
    let side = |frames: [&str; 6]| {
        frames
            .map(|frame| {
                format!("app 1/1 1.000000: 1000000 cpu-clock: \n\t401010 {frame}\n\n").repeat(100)
            })
            .concat()
    };
    let sides = [
        side([
            "Main$$Lambda$2/0x0000000800c01000.run() (/tmp/perf-1.map)",
            "parse.isra.0 (/opt/app-v1)",
            "scan.llvm.1234567 (/opt/app-v1)",
            "_ZN3app4work17h0123456789abcdefE (/opt/libwork-0123456789abcdef.so)",
            "JS:*fib /opt/app.js:10:3 (/tmp/perf-1.map)",
            "deflate (/lib/libz.so.1.2.13)",
        ]),
        side([
            "Main$$Lambda$2/0x0000000800c02440.run() (/tmp/perf-2.map)",
            "parse.isra.3 (/opt/server)",
            "scan (/opt/server)",
            "_ZN3app4work17hfedcba9876543210E (/opt/libwork-fedcba9876543210.so)",
            "JS:~fib /opt/app.js:14:3 (/tmp/perf-2.map)",
            "deflate (/lib/libz.so.1.3.1)",
        ]),
    ];
    assert_eq!(
        columns(&diff(&["--json"], &sides).json()["functions"], &["change"]),
        json!(vec![[0]; 6])
    );
}

#[test]
fn unlike_events_are_an_error_that_names_both() {
    let sides = [tick("app 1/1", 0, "main"), record("app 1/1", 0, "5 page-faults: ", "main")];
    diff(&[], &sides).fails(1).says("old has cpu-clock").says("new has page-faults");
    diff(&[], &[sides[0].clone(), String::new()]).fails(1).says("new: no samples");
}

#[test]
fn the_weight_and_the_filters_apply_to_both() {
    let sides = [1000, 3000]
        .map(|micros| sleep(2, 0..micros, "main;lock") + &sleep(3, 0..9000, "main;idle"));
    assert_eq!(
        diff(&["--folded", "--weight", "wait", "--tid", "2"], &sides).text(),
        "t2;main;lock;[blocked] 1000000 3000000\n"
    );
    assert_eq!(changes(&["--focus", "retry"], &regression()), json!([["retry", 50]]));
}

#[test]
fn folded_and_the_profile_have_both_sides() {
    assert_eq!(
        diff(&["--folded", "--weight", "count"], &regression()).text(),
        "app;main;cache 60 0\napp;main;log 500 490\napp;main;price 400 410\napp;main;retry 0 50\napp;main;save;checksum 40 240\n"
    );
    let profile = Processed::parse(diff(&["--format", "processed"], &regression()).text());
    assert_eq!(profile.names(), ["before", "after", "difference"]);
    assert_eq!([0, 1, 2].map(|track| profile.weights(track)["main;log"]), [500.0, 490.0, -10.0]);
}

#[test]
fn growth_from_nothing_has_no_percentage() {
    let outcome = diff(&["--focus", "retry", "--fail-over", "5"], &regression());
    assert_eq!(outcome.says("retry grew from nothing").code, Some(3));
}
