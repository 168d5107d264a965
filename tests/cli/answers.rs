//! `report`, `callers`, `folded` and the filters.

use serde_json::json;

use crate::harness::{command, feed, fixture, record, run, tick};
use crate::profile::list;

fn weighted(samples: &[(&str, u64, &str)]) -> String {
    samples
        .iter()
        .zip(0..)
        .map(|((who, period, stack), at)| {
            record(who, at * 1000, &format!("{period} cycles: "), stack)
        })
        .collect()
}

#[test]
fn report_weighs_by_period_and_counts_recursion_once() {
    let input = weighted(&[
        ("app 1/1", 70, "main;f;f;f"),
        ("io 1/2", 20, "main;f;k_read"),
        ("app 1/1", 10, "main"),
    ]);
    let report = run(&["report", "--json"], &input).json();
    let function = |name, library, own, total| json!({"name": name, "library": library, "self": own, "total": total});
    assert_eq!(
        report["functions"],
        json!([
            function("f", "app", 70, 90),
            function("read", "[kernel.kallsyms]", 20, 20),
            function("main", "app", 10, 100)
        ])
    );
    assert_eq!(
        report["categories"],
        json!([{"name": "User", "weight": 80}, {"name": "Kernel", "weight": 20}])
    );
    assert_eq!(
        report["processes"],
        json!([{"name": "app", "pid": 1, "samples": 3, "weight": 100}])
    );
    assert_eq!(
        report["threads"][1],
        json!({"name": "io", "pid": 1, "tid": 2, "samples": 1, "weight": 20})
    );

    let screen = run(&["report", "--top", "1"], &input);
    for expected in
        ["3 samples of cycles in 2.0 ms", " 70.00%   90.00% █████▋   f  app", "main > f ×3"]
    {
        assert!(screen.text().contains(expected), "{}", screen.text());
    }
    assert!(!screen.text().contains(" read ") && !screen.text().contains('\x1b'));
}

#[test]
fn report_has_waits_and_system_calls() {
    let report = run(&["report", "--json"], fixture("own/waits")).json();
    let (wait, call) = (&report["waits"][0], &report["syscalls"][0]);
    assert!(wait["count"] == 3 && list(&wait["stack"]).contains(&"nap".into()));
    assert!(call["count"] == 3 && call["name"] == "clock_nanosleep");
    assert!([wait, call].iter().all(|row| row["total_ns"].as_u64().unwrap() / 1_000_000 == 90));
    assert!(run(&["report"], fixture("own/waits")).text().contains("main > nap > clock_nanosleep"));
}

#[test]
fn report_fits_any_width() {
    for width in [20, 40, 60, 80, 132] {
        for case in ["recordings/cpp-inlined", "own/waits"] {
            let outcome =
                feed(command(&["report"]).env("COLUMNS", width.to_string()), &fixture(case));
            assert!(
                outcome.text().lines().all(|line| line.chars().count() <= width),
                "{}",
                outcome.text()
            );
        }
    }
}

fn log_traffic() -> String {
    let calls = [
        ("sync", "sys_sync;fs_sync;force"),
        ("none", "sys_sync;fs_sync;force"),
        ("sync", "sys_fsync;file_fsync;force"),
        ("none", "worker"),
    ];
    let probe = |((flags, stack), at): (&(&str, &str), u64)| {
        record("app 1/1", at, &format!("probe:log: (4010) flags={flags}"), &format!("{stack};log"))
    };
    calls.iter().zip(0..).map(probe).collect::<String>() + &tick("app 1/1", 9, "main").repeat(9)
}

#[test]
fn callers_are_direct_by_default_and_split_by_fields() {
    let rows = run(&["callers", "--json"], log_traffic()).json();
    assert_eq!(
        rows,
        json!([{"samples": 3, "weight": 3, "caller": "force", "fields": {}}, {"samples": 1, "weight": 1, "caller": "worker", "fields": {}}])
    );
    let rows = run(&["callers", "--json", "--by", "flags", "--by", "pid"], log_traffic()).json();
    assert_eq!(
        rows[0],
        json!({"samples": 2, "weight": 2, "caller": "force", "fields": {"flags": "sync", "pid": 1}})
    );
    run(&["callers", "--by", "flag"], log_traffic()).fails(1).says("address, flags, comm");
}

#[test]
fn the_highest_priority_wins_and_among_equals_the_root() {
    let table =
        run(&["callers", "--match", "force", "--match", "f*sync", "--by", "flags"], log_traffic());
    let expected = "Samples  flags  Caller\n      1  none   [no match]\n      1  sync   file_fsync\n      1  sync   fs_sync\n      1  none   fs_sync\n";
    assert_eq!(table.text(), expected);

    let rules = tempfile::NamedTempFile::new().unwrap();
    let with = |text: &str| {
        std::fs::write(&rules, text).unwrap();
        run(&["callers", "--rules", rules.path().to_str().unwrap()], log_traffic())
    };
    let table = with(
        "# operations\r\n1\tsys_*\tA system call\r\n\r\n5 file_fsync  Saving a file # rare\r\nworker\r\n",
    );
    let expected = "Samples  Caller      Description\n      2  sys_sync    A system call\n      1  file_fsync  Saving a file\n      1  worker\n";
    assert_eq!(table.text(), expected);
    with("worker\nhigh force Forcing\n").fails(2).says("line 2");
}

#[test]
fn folded_is_sorted_weighted_and_safe() {
    let input = weighted(&[
        ("b 1/1", 5, "main;f"),
        ("b 1/1", 7, "main;f"),
        ("b 1/1", 1, "main;f2"),
        ("b 1/1", 2, "main;f;g"),
        ("a;x 2/2", 3, "X;stub 12"),
    ]);
    let input = input.replace(" X+", " [u8; 3]+");
    assert_eq!(
        run(&["folded"], input).text(),
        "a:x;[u8: 3];stub_12 3\nb;main;f 12\nb;main;f2 1\nb;main;f;g 2\n"
    );
    assert!(run(&["folded"], fixture("recordings/node-jit")).text().lines().is_sorted());
}

#[test]
fn filters_select_as_in_perf_script() {
    let input = weighted(&[
        ("a 1/1 [000]", 1, "f"),
        ("b c 1/2 [001]", 2, "f"),
        ("a 3/3 [002]", 4, "f"),
        ("d 4/4 [003]", 8, "f"),
    ]);
    for (filter, weight) in [
        (&["--pid", "1,4"][..], 11),
        (&["--tid", "2-3"], 6),
        (&["--comms", "b c,d"], 10),
        (&["--cpu", "0,2-3"], 13),
        (&["--time", "100.001,100.002"], 6),
        (&["--time", ",100.0005 100.003,"], 9),
        (&["--comms", "a", "--pid", "3"], 4),
    ] {
        assert_eq!(
            run(&[&["report", "--json"], filter].concat(), &input).json()["weight"],
            weight,
            "{filter:?}"
        );
    }
    for command in ["report", "callers", "folded", "--plain"] {
        run(&[command, "--pid", "9", "--time", "1,2"], &input)
            .fails(1)
            .says("pids 1, 3, 4; times 100.000000 to 100.003000");
    }
}

#[test]
fn a_pid_is_not_guessed_from_a_tid() {
    run(&["report", "--pid", "7"], tick("app 7", 0, "main"))
        .fails(1)
        .says("no pids (add `-F +pid`)");
}

#[test]
fn pooled_threads_get_no_made_up_ids() {
    let input: String =
        (1..=100_010).map(|tid| record(&format!("cc {tid}/{tid}"), 0, "a:b: n=1", "")).collect();
    let rows = run(&["callers", "--json", "--by", "tid"], input).json();
    let tids: Vec<_> = list(&rows).iter().map(|row| &row["fields"]["tid"]).collect();
    assert!(
        tids.len() > 100_000
            && tids.iter().all(|tid| tid.as_u64().is_none_or(|tid| (1..=100_010).contains(&tid)))
    );
    assert_eq!(
        list(&rows).iter().map(|row| row["samples"].as_u64().unwrap()).sum::<u64>(),
        100_010
    );
}

#[test]
fn a_pid_that_a_record_gave_selects_the_threads_samples() {
    let input = record("app 8", 0, "PERF_RECORD_COMM: app:7/8", "") + &tick("app 8", 1, "main");
    assert_eq!(run(&["folded", "--pid", "7"], input).text(), "app;main 1000000\n");
}
