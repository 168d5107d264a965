//! `callers`.

use serde_json::json;

use crate::harness::{record, run, tick};
use crate::profile::list;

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
