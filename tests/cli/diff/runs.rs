//! Several runs a side, and the three verdicts.

use serde_json::json;

use super::{compare, diff, diff_pair, recording};
use crate::harness::{columns, folder_with, record, run, run_in, sleep, testdata};
use crate::perf_data::writer::{USER, Writer};
use crate::processed::Processed;

/// The speeds of a busy machine and of a quiet one, in five runs.
const NOISY: [f64; 5] = [0.8, 1.15, 1.0, 0.9, 1.15];
const QUIET: [f64; 5] = [1.0, 1.01, 0.99, 1.0, 1.0];

/// One run for each of `slowdowns`, in which every stack takes so many times as long.
fn runs(stacks: &[(&str, usize)], slowdowns: &[f64]) -> Vec<String> {
    let run = |slowdown: &f64| {
        let slowed = |&(stack, count)| (stack, (count as f64 * slowdown).round() as usize);
        recording(&stacks.iter().map(slowed).collect::<Vec<_>>())
    };
    slowdowns.iter().map(run).collect()
}

fn shop(checksum: usize, price: usize, slowdowns: &[f64]) -> Vec<String> {
    runs(&[("main;save;checksum", checksum), ("main;price", price), ("main;log", 400)], slowdowns)
}

#[test]
fn a_regression_shows_through_noise_that_hides_it_in_the_total() {
    let (old, new) = (shop(200, 400, &NOISY), shop(320, 400, &NOISY));
    let outcome = compare(&["--fail-over", "5"], &old, &new);
    assert_eq!(outcome.says("checksum grew by 12.0% of OLD's total").code, Some(3));
    let screen = String::from_utf8(outcome.stdout).unwrap();
    for expected in [
        "OLD old0 and 4 more: 5 runs",
        "Total: 1.0 s ±15% to 1.12 s ±15%, +120.0 ms (+12.0%), within the noise",
        "200.0 ms ±15%  320.0 ms ±15%  +120.0 ms    +12.0%",
    ] {
        assert!(screen.contains(expected), "{expected}: {screen}");
    }
    assert!(!screen.contains("--normalize") && !screen.contains("--vs"));
}

#[test]
fn a_long_path_gives_way_to_the_number_of_runs() {
    let name = format!("{}/old-1.txt", "artifacts".repeat(9));
    let [a, b, c] = [100, 101, 102].map(|count| recording(&[("main", count)]));
    let folder = folder_with(&[(&name, &a), ("b", &b), ("c", &c)]);
    let screen = run_in(&folder, &["diff", &name, "b", "--vs", "c"], "");
    assert!(screen.text().contains("/old-1.txt and 1 more: 2 runs of"), "{}", screen.text());
}

#[test]
fn an_improvement_does_not_fail_the_functions_whose_share_it_raises() {
    let slower_machine = NOISY.map(|slowdown| slowdown * 1.15);
    let outcome =
        compare(&["--fail-over", "5"], &shop(300, 400, &NOISY), &shop(30, 400, &slower_machine));
    assert!(outcome.text().contains("Changed: checksum shrank"));
}

#[test]
fn equal_builds_are_not_changed_only_if_the_runs_are_steady_enough_to_show_it() {
    let verdict = |limit: &str, slowdowns: &[f64]| {
        let side = shop(200, 400, slowdowns);
        compare(&["--json", "--fail-over", limit], &side, &side).json()
    };
    assert_eq!(verdict("5", &QUIET)["verdict"], "not_changed");
    assert_eq!(verdict("5", &[1.0; 5])["verdict"], "not_changed");
    assert_eq!(verdict("5", &[1.0])["verdict"], "cannot_tell");
    assert_eq!(verdict("25", &NOISY)["verdict"], "not_changed");

    // The runs vary by 154 ms, so the margin is t(1%, 8) × 154 ms × √(2/5).
    let unsure = verdict("5", &NOISY);
    assert_eq!(unsure["verdict"], "cannot_tell");
    assert_eq!(unsure["detectable_change"].as_u64().unwrap() / 1_000_000, 282);
    assert_eq!(unsure["runs_needed"], 250);
}

/// If each function were tested at the 1% level by itself, several would differ by chance.
#[test]
fn equal_builds_with_hundreds_of_noisy_functions_show_no_change() {
    let names: Vec<_> = (0..400).map(|number| format!("f{number}")).collect();
    let mut state = 1_u64;
    let mut count = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        // About 20, give or take 6.
        (state >> 24).count_ones().saturating_sub(10) as usize * 2
    };
    let mut run = |_| recording(&names.iter().map(|it| (&**it, count())).collect::<Vec<_>>());
    let runs: Vec<_> = (0..10).map(&mut run).collect();
    let json = compare(&["--json"], &runs[..5], &runs[5..]).json();
    assert_eq!(columns(&json["functions"], &["significant"]), json!(vec![[false]; 400]));
    assert_eq!(json["verdict"], "not_changed");
}

#[test]
fn the_suggested_number_of_runs_settles_the_question() {
    let side =
        |count| runs(&[("main", 100)], &NOISY.into_iter().cycle().take(count).collect::<Vec<_>>());
    let screen = compare(&["--fail-over", "15"], &side(5), &side(5));
    let words = screen.text().split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(words.contains("could have shown a change of 28% or more"), "{words}");
    assert!(words.contains("about 30 runs a side would settle it"), "{words}");
    assert!(compare(&["--fail-over", "15"], &side(30), &side(30)).text().contains("Not changed"));
}

#[test]
fn the_total_counts_even_if_no_function_stands_out() {
    assert_eq!(diff_pair("flat-doubling", &[]).says("the total grew by 100.0%").code, Some(3));

    let names: Vec<_> = (0..100).map(|number| format!("f{number}")).collect();
    let flat = |count, runs_a_side: usize| {
        let stacks: Vec<_> = names.iter().map(|name| (name.as_str(), count)).collect();
        vec![recording(&stacks); runs_a_side]
    };
    let status = |old, new| compare(&["--fail-over", "5"], &flat(10, old), &flat(11, new)).code;
    // A tenth is within the usual noise, but these runs show that they have none.
    assert_eq!([status(1, 1), status(5, 5), status(6, 1), status(2, 4)], [0, 3, 3, 3].map(Some));
}

#[test]
fn what_perf_lost_may_have_been_anything() {
    let side = |work, lost: u64| {
        let loss = record("app 1/1", 0, &format!("PERF_RECORD_LOST lost {lost}"), "");
        vec![loss + &recording(&[("main;work", work), ("main;log", 100)]); 3]
    };
    let verdict = |old: &[String], new: &[String], args: &[&str]| {
        let outcome = compare(&[&["--json", "--fail-over", "5"], args].concat(), old, new);
        serde_json::from_slice::<serde_json::Value>(&outcome.stdout).unwrap()["verdict"].clone()
    };
    // The loss hides a growth by half, and then makes equal builds differ.
    assert_eq!(verdict(&side(500, 0), &side(500, 300), &[]), "cannot_tell");
    assert_eq!(verdict(&side(300, 200), &side(500, 0), &[]), "cannot_tell");
    assert_eq!(verdict(&side(500, 0), &side(200, 300), &["--normalize"]), "cannot_tell");
    // A small loss hides little, and none can explain a growth of its own side.
    assert_eq!(verdict(&side(500, 3), &side(500, 3), &[]), "not_changed");
    assert_eq!(verdict(&side(300, 200), &side(800, 0), &[]), "changed");
    assert_eq!(verdict(&side(500, 0), &side(700, 300), &[]), "changed");

    let screen = compare(&[], &side(500, 0), &side(500, 300));
    let words = screen.text().split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(words.contains("perf lost samples worth about 300.0 ms in a run of NEW"), "{words}");
}

#[test]
fn a_run_that_is_cut_short_proves_only_that_its_side_is_slower() {
    let whole = |work| vec![recording(&[("main;work", work)]); 3];
    let cut = |work| {
        let mut runs = whole(work);
        let length = runs[2].len();
        runs[2].truncate(length - 8);
        runs
    };
    for (old, new) in [(whole(500), cut(500)), (whole(500), cut(250)), (cut(250), whole(500))] {
        let words =
            compare(&[], &old, &new).text().split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(words.contains("cannot tell") && words.contains("2 is cut short"), "{words}");
        compare(&["--fail-over", "5"], &old, &new).fails(1).says("no verdict");
    }
    assert!(compare(&[], &whole(250), &cut(500)).text().contains("Changed: work grew"));
}

#[test]
fn two_runs_a_side_show_what_one_does() {
    let (old, new) = (shop(200, 400, &[0.92, 1.08]), shop(200, 400, &[1.9, 2.1]));
    assert_eq!(compare(&["--fail-over", "5"], &old, &new).code, Some(3));
}

#[test]
fn waits_and_sizes_are_measured_and_not_sampled() {
    assert_eq!(diff_pair("waits-double", &["--weight", "wait"]).says("fsync grew").code, Some(3));
    assert_eq!(diff_pair("sizes-double", &["--weight", "size"]).code, Some(3));

    let status = |event: &str| {
        let sides = [12, 30].map(|count| record("app 1/1", 0, event, "main").repeat(count));
        diff(&["--fail-over", "5"], &sides).code
    };
    assert_eq!(status("probe:open: (4010)"), Some(3));
    assert_eq!(status("1000000 cpu-clock: "), Some(0));
}

#[test]
fn the_more_waits_differ_among_themselves_the_less_their_sum_proves() {
    let status = |length: fn(u64) -> u64| {
        let side = |factor: u64| {
            let wait =
                |at: u64| sleep(2, at * 100_000..at * 100_000 + length(at) * factor, "main;f");
            (1..=30).map(wait).collect::<String>()
        };
        diff(&["--weight", "wait", "--fail-over", "5"], &[side(1), side(2)]).code
    };
    assert_eq!(status(|at| at * 1000), Some(3));
    assert_eq!(status(|at| if at % 3 == 0 { 10_000 } else { 100 }), Some(0));
}

#[test]
fn one_long_wait_is_evidence_only_if_several_runs_repeat_it() {
    let status = |count| {
        let side = |micros| vec![sleep(2, 0..micros, "main;connect"); count];
        compare(&["--weight", "wait", "--fail-over", "5"], &side(10_000), &side(30_000)).code
    };
    assert_eq!([status(1), status(3)], [Some(0), Some(3)]);
}

#[test]
fn normalize_is_suggested_only_for_very_unlike_totals() {
    let screen = |slowdown: f64| {
        let new = shop(200, 400, &QUIET.map(|own| own * slowdown));
        compare(&[], &shop(200, 400, &QUIET), &new).text().replace("\n ", "")
    };
    assert!(screen(1.16).contains("Changed") && !screen(1.16).contains("--normalize"));
    assert!(screen(3.0).contains("--normalize") && screen(3.0).contains("slowdown of everything"));

    let (old, new) = (shop(200, 400, &[0.5, 1.0, 2.0]), shop(200, 400, &[1.0, 3.0]));
    assert_eq!(
        compare(&["--normalize", "--json", "--fail-over", "10"], &old, &new).json()["verdict"],
        "not_changed"
    );
    let new = shop(500, 400, &[1.0, 3.0]);
    assert_eq!(
        compare(&["--normalize", "--fail-over", "5"], &old, &new).says("checksum").code,
        Some(3)
    );
}

#[test]
fn every_output_has_the_means() {
    let old = [10, 20, 30].map(|count| recording(&[("main;a", count), ("main;b", 5)]));
    let new = [recording(&[("main;a", 40)]), recording(&[("main;a", 40), ("main;b", 8)])];
    let json = compare(&["--json", "--weight", "count"], &old, &new).json();
    assert_eq!(
        columns(&json["old"]["runs"], &["file", "weight"]),
        json!([["old0", 15], ["old1", 25], ["old2", 35]])
    );
    assert_eq!(
        columns(&json!([json["old"]]), &["samples", "weight", "spread"]),
        json!([[25, 25, 10.0]])
    );
    assert_eq!(
        json["functions"][0]["old"],
        json!({"self": 20, "total": 20, "self_spread": 10.0, "total_spread": 10.0})
    );
    assert_eq!(
        compare(&["--folded", "--weight", "count"], &old, &new).text(),
        "app;main;a 20 40\napp;main;b 5 4\n"
    );
    let profile = Processed::parse(compare(&["--format", "processed"], &old, &new).text());
    assert_eq!([0, 1, 2].map(|track| profile.weights(track)["main;b"]), [5.0, 4.0, -1.0]);
}

#[test]
fn rare_stacks_keep_their_sum_in_folded_means() {
    let run = |first: usize| {
        let names: Vec<_> = (first..first + 10).map(|number| format!("main;f{number}")).collect();
        recording(&names.iter().map(|name| (name.as_str(), 1)).collect::<Vec<_>>())
    };
    let side = [0, 10, 20, 30, 40].map(run);
    let outcome = compare(&["--folded", "--weight", "count"], &side, &side);
    let last_numbers = outcome.text().lines().map(|line| line.rsplit(' ').next().unwrap());
    assert_eq!(last_numbers.map(|number| number.parse::<u64>().unwrap()).sum::<u64>(), 10);
}

#[test]
fn advice_comes_once_and_every_run_is_checked() {
    let without_pids =
        vec![record("app 1", 0, "1000000 cpu-clock: ", "main") + "what is this\n"; 3];
    let outcome = compare(&[], &without_pids, &without_pids);
    assert_eq!(
        outcome.says("old0, and likewise 5 other files").stderr.matches("what is this").count(),
        1
    );

    let (side, faults) = (shop(2, 4, &[1.0, 1.0]), record("app 1/1", 0, "5 page-faults: ", "main"));
    compare(&[], &side, &[side[0].clone(), faults]).fails(1).says("new1 has page-faults");
    let with_retry = [side[0].clone(), recording(&[("main;retry", 1)])];
    assert_eq!(compare(&["--focus", "retry"], &side, &with_retry).code, Some(0));
}

#[test]
fn one_run_given_twice_is_wrong_usage_under_any_name() {
    let [a, b] = [100, 101].map(|count| recording(&[("main", count)]));
    let timeless = "app 1/1 cpu-clock: \n\t401010 main+0x10 (/opt/app)\n\n";
    let folder =
        folder_with(&[("a", &a), ("copy", &a), ("b", &b), ("t", timeless), ("u", timeless)]);
    std::os::unix::fs::symlink("t", folder.path().join("link")).unwrap();
    for (line, names) in [
        ("a a --vs b", "a and a"),
        ("a --vs b ./a", "a and ./a"),
        ("a copy --vs b", "a and copy"),
        ("b a --vs -", "a and standard input"),
        ("t link", "t and link"),
    ] {
        let args: Vec<_> = ["diff"].into_iter().chain(line.split(' ')).collect();
        run_in(&folder, &args, &a).fails(2).says(&format!("{names} are the same run"));
    }
    // Without times, two runs can be equal.
    run_in(&folder, &["diff", "t", "u"], "").text();
}

#[test]
fn a_perf_data_and_its_text_are_one_run() {
    let folder =
        folder_with(&[("text", "app 1/1 1.001001: 1 cycles:\n\t1234 main (/opt/app)\n\n")]);
    let data = Writer::new().sample(&[USER, 0x1234]).file_form();
    run_in(&folder, &["diff", "text", "-"], data).fails(2).says("are the same run");
}

#[test]
fn each_side_needs_a_file() {
    run(&["diff", "a", "b", "c"], "").fails(2).says("--vs");
    run(&["diff", "a", "b", "--vs"], "").fails(2).says("NEW's after it");
    run(&["diff", "--vs", "a", "b"], "").fails(2).says("OLD's files before it");
    run(&["diff", "a", "--vs", "b", "--vs", "c"], "")
        .fails(2)
        .says("--vs: there are only two sides");
}

/// This is the example of `docs/diff.md`. In the new runs, `./shop 4` checks each receipt four times.
#[test]
fn real_runs_show_their_regression_and_nothing_else() {
    let diff = |old: &str, new: &str| {
        let names = |side: &str| {
            let (name, numbers) = side.split_once(' ').unwrap();
            numbers.chars().map(|number| format!("{name}-{number}.txt.gz ")).collect::<String>()
        };
        let line = format!("diff {} --vs {} --fail-over 5", names(old), names(new));
        run_in(testdata("own/runs"), &line.split_whitespace().collect::<Vec<_>>(), "")
    };
    let outcome = diff("old 12345", "new 12345");
    assert_eq!(
        (outcome.says("checksum grew by 14.6%").code, outcome.stderr.lines().count()),
        (Some(3), 1)
    );
    assert!(diff("new 12345", "old 12345").text().contains("checksum shrank"));
    assert!(diff("old 12", "old 345").text().contains("No function changed"));
}
