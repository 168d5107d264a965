//! What a result gives away: the title, `--include-args` and `--redact`.

use serde_json::json;

use crate::harness::{columns, fixture, folder_with, record, report, run, run_in, tick};

/// Everything private in it has the word `secret`.
fn recording() -> String {
    let header = "# a secret comment\n# secret : secret\n# hostname : secret-host\n# cmdline : /usr/bin/perf record -g -o /secret/perf.data -- /secret/bin/srv --password secret\n";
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

/// A recording with a secret in every place where text can stand, other than the names of threads,
/// events, functions and files. A secret is the word `secret` or the number 47114711.
fn full_of_secrets() -> String {
    let header = "# a secret comment\n# secret : secret\n# hostname : secret-host\n\
        # cmdline : /secret/perf record -g -o /secret/perf.data --symfs=/secret/root -- \
        /opt/secret Corp/big secret secret=1/srv https://secret.org/a.json?secret=1\n";
    let frames = [
        "JS:*fib /secret dir/app.js:1:2 (/secret/perf-1.map)",
        "JS:*fib secret dir/app.js:2:2 (/tmp/perf-1.map)",
        r"JS:*fib C:\secret dir\app.js:3:2 (/tmp/perf-1.map)",
        r"JS:*fib \\secret\secret\app.js:4:2 (/tmp/perf-1.map)",
        "JS:*fib https://secret:secret@secret.org/secret/app.js?secret=a/secret#secret:5:2 (/tmp/perf-1.map)",
        "JS:*fib https://secret.org:6:2 (/tmp/perf-1.map)",
        "JS:*fib app.js?token=secret:7:2 (/tmp/perf-1.map)",
        "JS:*fib /src/app.js?token=a/secret:8:2 (/tmp/perf-1.map)",
        "JS:*fib webpack:///.%2Fsecret%2Fapp.js:9:2 (/tmp/perf-1.map)",
        "JS:*fib data:text/javascript;base64,secret/secret:10:2 (/tmp/perf-1.map)",
        "JS:~./secret/module.js /secret/bundle.js:11:2 (/tmp/perf-1.map)",
        "JS:*fib /secret/app.js:12:2 (/secret/maps.txt)",
        "RegExp:^secret$ (/tmp/perf-1.map)",
        "py::run:/secret dir/app.py (/tmp/perf-1.map)",
        r"py::run:C:\secret\app.py (/tmp/perf-1.map)",
        "[JIT] each@/secret dir/app.rb:3 (/tmp/perf-1.map)",
        "TRACE_1::secret dir/app.lua:3 (/secret/jitted-1-2.so)",
        r"sort<(lambda at C:\secret\a.cc:1:2), (unnamed struct at secret dir/a.cc:3:4)> (/opt/srv)",
        "poll<{async block@secret/a.rs:1:2}> (/opt/srv)",
        "[unknown] (/secret dir/libx.so (deleted))",
        r"[unknown] (Z:\secret\x.dll)",
        "[unknown] ([anon:dalvik-classes.dex from /secret/base.apk])",
        "[unknown] (/memfd:/secret/code (deleted))",
        "[unknown] (/secret/)",
        "helper (/opt/srv)\n  C:\\secret\\helper.c:3",
        "inner (inlined)\n  /secret dir/inner.h:3",
    ];
    let payloads = [
        r#"probe:open: (4010) name="/secret/file" flags=66"#,
        r#"probe:log: (4010) text="say "hi" secret=47114711 then="more" pin=47114711 and "bye""#,
        r#"probe:pin: (4010) pin="47114711""#,
        r#"probe:sql: (4010) sql="UPDATE "t" secret=47114711 size=47114711 ok" n=1"#,
        r#"probe:two: (4010) a="" count=47114711 b="x" fd=1"#,
        "app:order: note=hello order=47114711 pid=47114711",
        "app:log: a secret line",
        "app:note: secret: n=47114711",
        "app:login: name=47114711 message=secret secret=47114711 pin=47114711 size=5",
        "printk:console: secret=47114711 pin=47114711",
        "sched:sched_process_exec: filename=/secret Corp/my secret=47114711/srv pid=1 old_pid=1",
        "syscalls:sys_enter_write: [FAILED TO PARSE] fd=1 count=9 __buf_val=47114711 secret=47114711 len=47114711",
        "syscalls:sys_enter_sendto: [FAILED TO PARSE] fd=1 __buff_val=47114711",
        r#"syscalls:sys_enter_openat: dfd: 0x9c, filename: 0x7f "/secret, secret: 47114711", mode: 0x0"#,
        "sched:sched_switch: prev_comm=srv prev_pid=1 prev_prio=120 prev_state=S ==> next_comm=secret next_pid=9 next_prio=120",
        "sched:sched_waking: comm=secret pid=9 prio=120 target_cpu=000",
        "page-faults: 7ffc4f241889 secret (/secret/data)",
    ];
    let side_band = [
        "PERF_RECORD_SWITCH IN",
        "PERF_RECORD_MMAP2 1/1: [0x400000(0x1000) @ 0 08:01 1 0]: r-xp /secret/srv",
        "PERF_RECORD_CGROUP cgroup: 5 /secret.slice",
    ];
    let many_keys: String = (0..300).map(|key| format!("k{key}=1 ")).collect();
    let mut text = String::from(header);
    // Some advice is given only for a recording of some size.
    for (index, frame) in frames.iter().cycle().take(frames.len() * 8).enumerate() {
        let chain = format!("\t401010 {frame}\n\t401040 main (/secret/srv)\n  /secret/srv.c:3\n\n");
        text += &(record("srv 1/1", index as u64 * 1000, "1000000 cpu-clock: ", "") + &chain);
    }
    text.extend(payloads.map(|payload| record("srv 1/1", 300_000, payload, "main;call")));
    text += &record("srv 1/1", 300_000, &format!("app:wide: {many_keys}last=secret"), "main");
    text.extend(side_band.map(|what| record("srv 1/1", 400_000, what, "")));
    text += &record(
        "srv 1/1",
        400_000,
        "raw_syscalls:sys_enter: NR 0 (0, 0, 0, 0, 0, 0)",
        "main;f<(lambda at /secret/a.cc:1:2)>",
    );
    text += &record("srv 1/1", 400_900, "raw_syscalls:sys_exit: NR 0 = 1", "main");
    text += "a secret line of the program's own output\n";
    text += "Failed to open /secret/libx.so, continuing without symbols\n";
    text + " instruction trace error type 1 time 100.5 cpu 0 pid 1 tid 1 ip 0x1 code 5: secret\n"
}

#[test]
fn no_secret_is_in_any_redacted_result() {
    let unaligned = record("srv 1/1", 0, "a:b: n=1", "main");
    let folder = folder_with(&[
        ("secret/a.txt", &full_of_secrets()),
        ("secret/b.txt", &full_of_secrets().replace("main", "start")),
        ("secret/other.txt", &unaligned),
    ]);
    for command in [
        "--format=gecko",
        "--format=gecko --include-args",
        "--format=processed --include-args",
        "--format=processed --full-paths",
        "--format=processed --no-demangle",
        "--format=processed --addresses",
        "--plain",
        "--format=processed secret/other.txt",
        "--format=gecko secret/b.txt",
        "report --top=99",
        "report --json",
        "report --json secret/b.txt",
        "folded",
        "tree",
        "tree --json",
        "latency",
        "latency --json",
        "callers --event=probe:open --by=name",
        "callers --json --event=app:login --by=message",
        "diff secret/b.txt",
        "diff --json secret/b.txt",
        "diff --folded secret/b.txt",
        "diff --format=processed secret/b.txt",
    ] {
        let with = |more: &[&str]| {
            let args: Vec<_> = command.split(' ').chain(more.iter().copied()).collect();
            run_in(&folder, &args, "").text().to_owned()
        };
        assert!(with(&["secret/a.txt"]).contains("secret"), "{command}");
        let redacted = with(&["secret/a.txt", "--redact"]);
        for secret in ["secret", "47114711"] {
            let found = redacted.find(secret).map(|at| &redacted[at..]);
            assert_eq!(
                found.map(|rest| rest.chars().take(80).collect::<String>()),
                None,
                "{command}"
            );
        }
    }
}

#[test]
fn redacting_changes_no_weight() {
    let input =
        record("a 1/1", 0, "a:b: lat=1.50 text=some words cost=7 n=\"12\" big=0x10", "main")
            + &record(
                "a 1/1",
                5,
                "a:b: lat=2.5 text=more cost=-1 n=\"x\" big=9223372036854775808",
                "main",
            );
    for (field, sum) in [("lat", 5_u64), ("cost", 7), ("n", 12), ("big", (1 << 63) + 16)] {
        for redact in [&[][..], &["--redact"]] {
            let outcome = run(&[&["folded", "--weight", field], redact].concat(), &input);
            assert_eq!(outcome.text(), format!("a;main {sum}\n"), "{field} {redact:?}");
        }
    }
    for case in
        ["recordings/sched-stacks-switches", "recordings/sched-syscalls", "faults/plugin-states"]
    {
        let waits = |args: &[&str]| {
            columns(&report(args, fixture(case))["waits"], &["total_ns", "state", "wakers"])
        };
        assert_eq!(waits(&["--redact"]), waits(&[]), "{case}");
    }
}

#[test]
fn a_folder_with_a_space_is_not_taken_for_the_program() {
    let input = "# cmdline : perf record /opt/Acme Corp/bin/srv -v\n".to_owned()
        + &tick("srv 1/1", 0, "main");
    assert_eq!(run(&[], &input).json()["meta"]["product"], "srv");
    let meta = run(&["--redact", "--include-args"], &input).json()["meta"].take();
    assert_eq!(meta["arguments"], "perf record … srv -v");
}

#[test]
fn redacting_keeps_the_names_of_files_and_the_numbers_that_are_certain() {
    for (event, payload, expected) in [
        ("a:b", "n=1 s=x b=2 size=3", json!([1, "[redacted]", null, null])),
        ("a:b", r#"n=1 s="x" b=2 size=3"#, json!([1, "[redacted]", null, 3])),
        ("a:b", r#"n=1 s="x" size=3 b="y""#, json!([1, "[redacted]", null, null])),
        ("kmem:b", "n=1 s=GFP_KERNEL b=2 size=3", json!([1, "[redacted]", null, 3])),
        ("a:b", "n=1 comm=x b=2 size=3", json!([1, null, 2, 3])),
    ] {
        let input = record("srv 1/1", 0, &format!("{event}: {payload}"), "main");
        let data = run(&["--redact"], input).profile().threads[0].marked(event)[0].data.clone();
        assert_eq!(json!(["n", "s", "b", "size"].map(|key| &data[key])), expected, "{payload}");
    }
    let profile = run(&["--redact"], recording()).profile();
    assert_eq!(profile.paths()[0], "main;[libx.so];run (app.py);fib (app.js:1:2)");
    assert_eq!(profile.threads[0].marked("probe:open")[0].data["flags"], 66);
}

#[test]
fn the_contents_of_buffers_need_asking_for() {
    let write = "syscalls:sys_enter_write";
    let copied = "[FAILED TO PARSE] fd=3 buf=0x5570 count=35 __buf_val=";
    for (event, payload, secret) in [
        (write, format!("{copied}Bearer secret=1 x"), "secret"),
        (write, format!("{copied}47114711"), "47114711"),
        (write, format!("{copied}POST /\r\nError: secret\r\n\r\n# secret\nsecret"), "secret"),
        (write, format!("{copied}ARRAY[53, 45, 43]"), "53, 45"),
        (write, "fd: 0x3, buf: 0x5570 ({0x53,0x45}), count: 0x23".into(), "0x53"),
        (write, r#"fd: 0x3, buf: 0x5570 (73:65) "a, secret: 1", count: 0x23"#.into(), "secret"),
        ("probe:send", r#"(4010) buf_string="a" secret=1 b" count=35"#.into(), "secret"),
        ("probe:sign", "(4010) key={0x53,0x45} count=35".into(), "0x53"),
    ] {
        for stack in ["main", ""] {
            let input = record("app 1/1", 0, &format!("{event}: {payload}"), stack).repeat(2);
            let outcome = run(&["-j2"], &input);
            assert!(
                !outcome.text().contains(secret) && !outcome.stderr.contains(secret),
                "{input}"
            );
            let profile = outcome.says("`--include-args` keeps them").profile();
            assert_eq!(profile.threads[0].marked(event)[1].data["count"], 35, "{input}");
            assert!(!run(&["--format=processed"], &input).text().contains(secret));
            assert!(run(&["--include-args"], &input).text().contains(secret), "{input}");
        }
    }
    // Neither the address of a buffer nor the name of a file is left out.
    let input = record("app 1/1", 0, r#"a:b: buf=0x5570 data=00000000a1b2c3d4 path="/etc/a""#, "f");
    let outcome = run(&[], input);
    assert!(outcome.text().contains("/etc/a") && !outcome.stderr.contains("buffers"));
}
