//! What a result gives away: the title, `--include-args` and `--redact`.

use crate::harness::{folder_with, record, run, run_in};

/// Everything private in it has the word `secret`.
fn recording() -> String {
    let header = "# hostname : secret-host\n# cmdline : /usr/bin/perf record -g -o /secret/perf.data -- /secret/bin/srv --password secret\n";
    let sample = "srv 1/1 100.000000: 1000 cpu-clock: \n\
        \t 401010 JS:*fib /secret/app.js:1:2+0x10 (/tmp/perf-1.map)\n\
        \t 401020 py::run:/secret/app.py+0x10 (/tmp/perf-1.map)\n\
        \t 401030 [unknown] (/secret/lib/libx.so)\n\
        \t 401040 main+0x10 (/secret/bin/srv)\n  /secret/src/srv.c:3\n\n";
    [
        header,
        sample,
        &record("srv 1/1", 5, "probe:open: (4010) name=\"/secret/file\" flags=66", "main;open"),
        &record("srv 1/1", 6, "app:log: a secret line", ""),
    ]
    .concat()
}

#[test]
fn the_title_is_the_program_and_arguments_need_asking_for() {
    for format in ["--format=gecko", "--format=processed"] {
        let outcome = run(&[format], recording());
        assert_eq!(outcome.json()["meta"]["product"], "srv");
        assert!(!outcome.text().contains("--password"));
        let meta = run(&[format, "--include-args"], recording()).json()["meta"].take();
        assert!(meta["arguments"].as_str().unwrap().ends_with("--password secret"));
    }
}

#[test]
fn redacting_leaves_no_host_no_folder_and_no_string() {
    let folder = folder_with(&[("secret/a.txt", &recording()), ("secret/b.txt", &recording())]);
    for command in [
        "--format=gecko",
        "--format=processed",
        "--full-paths",
        "--no-demangle",
        "--addresses",
        "report",
        "report --json",
        "folded",
        "callers --by name",
        "secret/b.txt",
        "report --json secret/b.txt",
        "diff secret/b.txt",
        "diff --json secret/b.txt",
        "diff --folded secret/b.txt",
        "diff --format=processed secret/b.txt",
    ] {
        let with = |more: &[&str]| {
            run_in(&folder, &[&command.split(' ').collect::<Vec<_>>(), more].concat(), "")
                .text()
                .to_owned()
        };
        assert!(with(&["secret/a.txt"]).contains("secret"), "{command}");
        let redacted = with(&["secret/a.txt", "--redact"]);
        assert!(!redacted.contains("secret"), "{command}: {redacted}");
    }
    let profile = run(&["--redact"], recording()).profile();
    assert_eq!(profile.paths()[0], "main;[libx.so];run (app.py);fib (app.js:1:2)");
    assert_eq!(profile.threads[0].marked("probe:open")[0].data["flags"], 66);
}
