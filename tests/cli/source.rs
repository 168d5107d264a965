//! Files, lines and `--source`.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::harness::{Outcome, columns, fixture, folder_with, report, run, run_in};
use crate::processed::Processed;

/// A sample as `-F +srcline` prints it. Each frame is a name and a place, leaf first; a place may
/// end in ` (inlined)`.
fn sample(frames: &[(&str, &str)]) -> String {
    let frame = |&(name, place): &(&str, &str)| {
        let dso = if place.ends_with("(inlined)") { "" } else { " (/opt/app)" };
        format!("\t          401010 {name}+0x10{dso}\n  {place}\n")
    };
    format!(
        "app 1/1 1.000000: 1000000 cpu-clock: \n{}\n",
        frames.iter().map(frame).collect::<String>()
    )
}

fn hot_lines() -> String {
    sample(&[
        ("mix", "/build/app.c:1 (inlined)"),
        ("work", "/build/app.c:3"),
        ("main", "/build/app.c:6"),
    ])
    .repeat(3)
        + &sample(&[("work", "/build/app.c:4"), ("main", "/build/app.c:6")])
}

/// What is embedded of the files at `paths`.
fn embed(folder: &Path, args: &[&str], paths: &[&str]) -> (BTreeMap<String, String>, Outcome) {
    let input: String = paths
        .iter()
        .zip(0..)
        .map(|(path, number)| {
            sample(&[(&format!("f{number}"), &format!("{path}:1"))]).repeat(paths.len() - number)
        })
        .collect();
    let outcome = run_in(folder, &[&["--source"], args].concat(), input);
    (Processed::parse(outcome.text()).embedded(), outcome)
}

#[test]
fn frames_have_lines_and_a_function_is_one_node() {
    let samples = Processed::of(&["--format", "processed"], hot_lines()).samples(0);
    let places = |at: usize| {
        samples[at]
            .stack
            .iter()
            .map(|frame| (frame.name.as_str(), frame.line.unwrap(), frame.has_inline_badge))
            .collect::<Vec<_>>()
    };
    assert_eq!(places(0), [("main", 6, false), ("work", 3, false), ("mix", 1, true)]);
    assert_eq!(places(3), [("main", 6, false), ("work", 4, false)]);
    assert_eq!(samples[0].stack[1].func, samples[3].stack[1].func);
    assert_eq!(samples[0].stack[2].file.as_deref(), Some("/build/app.c"));
}

#[test]
fn script_functions_are_under_the_script_filter_with_their_files() {
    let profile = Processed::of(&["--format", "processed"], fixture("recordings/node-jit"));
    let frames: Vec<_> = profile.samples(0).into_iter().flat_map(|sample| sample.stack).collect();
    let fib = frames.iter().find(|frame| frame.name == "fib").unwrap();
    assert!(fib.is_script && fib.file.as_ref().unwrap().ends_with(".js"));
    assert!(!frames.iter().find(|frame| frame.name.starts_with("node::")).unwrap().is_script);
}

#[test]
fn the_report_has_hot_lines_and_under_focus_their_source() {
    assert_eq!(
        columns(&report(&[], hot_lines())["lines"], &["file", "line", "function", "self", "total"]),
        json!([
            ["/build/app.c", 1, "mix", 3_000_000, 3_000_000],
            ["/build/app.c", 4, "work", 1_000_000, 1_000_000],
            ["/build/app.c", 6, "main", 0, 4_000_000],
            ["/build/app.c", 3, "work", 0, 3_000_000]
        ])
    );
    let folder = folder_with(&[(
        "app.c",
        "\treturn x * 31; // \x1b[2J\nvoid work() {\n  mix(1);\n  spin();\n}\nint main() { work(); }\n",
    )]);
    let screen = run_in(&folder, &["report", "--focus", "work"], hot_lines());
    assert!(
        ["app.c:1", "return x * 31;", "mix(1);", "spin();"]
            .iter()
            .all(|text| screen.text().contains(text)),
        "{}",
        screen.text()
    );
    assert!(
        !screen.text().contains('\x1b')
            && !run_in(&folder, &["report"], hot_lines()).text().contains("mix(1)")
    );
}

#[test]
fn files_of_one_name_get_the_folder_that_tells_them_apart() {
    let input = sample(&[("f", "/build/src/net/mod.rs:1")])
        + &sample(&[("g", "/build/src/disk/mod.rs:2")])
        + &sample(&[("h", "/build/src/a.rs:3")]);
    let screen = run(&["report"], input);
    assert!(
        [" net/mod.rs:1", " disk/mod.rs:2", " a.rs:3"]
            .iter()
            .all(|place| screen.text().contains(place))
    );
}

#[test]
fn a_path_from_another_machine_is_sought_by_its_ends_at_the_top_of_a_folder() {
    let folder =
        folder_with(&[("net/util.c", "net"), ("disk/util.c", "disk"), ("old/src/io.c", "old")]);
    let (files, outcome) = embed(folder.path(), &[], &["/far/net/util.c", "/far/src/io.c"]);
    assert_eq!(files, [("/far/net/util.c".into(), "net".into())].into());
    outcome.says("(/far/src/io.c): not found in this folder");
    assert_eq!(embed(folder.path(), &["--source-dir", "."], &["/far/io.c"]).0.len(), 1);
    let (files, outcome) = embed(folder.path(), &[], &["util.c"]);
    assert!(files.is_empty());
    outcome.says("ambiguous");
}

#[test]
fn the_users_files_are_not_taken_for_the_systems() {
    let local = ["read.c", "stdlib/random.c", "src/lib.rs", "glibc/stdlib/random.c"];
    let folder = folder_with(&local.map(|path| (path, path)));
    let in_libc = |place| sample(&[("f", place)]).replace("/opt/app", "/usr/lib/libc.so.6");
    let input =
        ["read.c:1", "../sysdeps/unix/read.c:1", "./stdlib/random.c:1"].map(in_libc).concat()
            + &sample(&[("core::mem::swap", "/rustc/1a2b/library/core/src/lib.rs:1")]);
    let embedded =
        |args: &[&str]| Processed::parse(run_in(&folder, args, &input).text()).embedded();
    assert!(embedded(&["--source"]).is_empty());
    let of_glibc = embedded(&["--source-dir", "glibc"]);
    assert_eq!(of_glibc.into_values().collect::<Vec<_>>(), ["glibc/stdlib/random.c"]);
}

#[test]
fn a_file_that_is_newer_than_its_program_is_left_out() {
    let folder = folder_with(&[("app", ""), ("app.c", "edited"), ("built/app.c", "as built")]);
    let at = |name: &str| folder.path().join(name).display().to_string();
    let set_age = |name: &str, seconds| {
        let file = std::fs::File::options().write(true).open(at(name)).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(seconds)).unwrap();
    };
    let input = sample(&[("main", &(at("app.c") + ":1"))]).replace("/opt/app", &at("app"));
    set_age("app", 100);
    for args in [&["--source"][..], &["--source", "--redact"], &["report", "--focus", "main"]] {
        assert!(!run_in(&folder, args, &input).says("changed after").text().contains("edited"));
    }
    let elsewhere = run_in(at("built"), &["--source-dir", "."], &input);
    assert!(elsewhere.text().contains("as built"));
    set_age("app.c", 200);
    assert!(run_in(&folder, &["--source"], &input).text().contains("edited"));
}

#[test]
fn two_recorded_files_never_get_the_same_source() {
    let folder = folder_with(&[("net/util.c", "net"), ("io.c", "io")]);
    let shown = |paths: &[&str]| embed(folder.path(), &[], paths).0.into_keys().collect::<Vec<_>>();
    assert_eq!(shown(&["/far/disk/util.c", "/far/net/util.c"]), ["/far/net/util.c"]);
    assert_eq!(shown(&["/far/disk/util.c", "net/util.c"]), ["net/util.c"]);
    // These are two spellings of one file.
    assert_eq!(shown(&["/far/net/util.c", "util.c"]), ["/far/net/util.c", "util.c"]);
    let (files, outcome) = embed(folder.path(), &[], &["/far/a/io.c", "/far/b/io.c"]);
    assert!(files.is_empty());
    outcome.says("ambiguous");
}

#[test]
fn only_small_regular_files_beneath_an_allowed_folder_are_read() {
    let large = "x".repeat((2 << 20) + 1);
    let folder = folder_with(&[
        ("project/app.c", "app"),
        ("project/large.c", &large),
        ("private/key.c", "key"),
    ]);
    let (project, private) = (folder.path().join("project"), folder.path().join("private"));
    std::os::unix::fs::symlink(private.join("key.c"), project.join("link.c")).unwrap();
    std::os::unix::fs::symlink(&private, project.join("linked")).unwrap();
    rustix::fs::mkfifoat(rustix::fs::CWD, project.join("pipe.c"), rustix::fs::Mode::RWXU).unwrap();
    let key = private.join("key.c").display().to_string();
    let (files, outcome) = embed(
        &project,
        &[],
        &["app.c", "large.c", "link.c", "linked/key.c", "../private/key.c", &key, "pipe.c"],
    );
    assert_eq!(files.keys().collect::<Vec<_>>(), ["app.c"]);
    outcome.says("(large.c): over 2 MiB");
    assert_eq!(embed(&project, &["--source-dir", "../private"], &[&key]).0[&key], "key");
    assert!(embed(&project, &["--format=processed", "--no-source"], &["app.c"]).0.is_empty());
}

#[test]
fn only_source_files_that_are_not_hidden_are_read() {
    let private = [".env", ".pgpass", "secrets.yml", "id_rsa", ".keys.py", ".git/hook.py"];
    let folder = folder_with(&private.map(|name| (name, "SECRET")));
    std::fs::write(folder.path().join("app.c"), "app").unwrap();
    std::fs::create_dir(folder.path().join("src")).unwrap();
    for (target, link) in [(".env", "env.c"), ("secrets.yml", "yml.c"), (".git", "visible")] {
        std::os::unix::fs::symlink(target, folder.path().join(link)).unwrap();
    }
    let absolute = folder.path().join(".git/hook.py").display().to_string();
    let indirect = ["env.c", "/far/yml.c", "visible/hook.py", "src/../.git/hook.py", &absolute];
    for path in private.iter().chain(&indirect).chain(&["./.env", "/other/host/secrets.yml"]) {
        let (files, outcome) = embed(folder.path(), &[], &[path, "app.c"]);
        outcome.says("embedded 1 source file.");
        assert_eq!(files.keys().collect::<Vec<_>>(), ["app.c"], "{path}");
        let input = sample(&[("f", &format!("{path}:1"))]);
        let screen = run_in(&folder, &["report", "--focus", "f"], input);
        assert!(!screen.text().contains("SECRET"), "{path}");
    }
    let from_perf_map = "app 1/1 1.000000: 1 cpu-clock: \n\t3000 py::f:.pgpass (/tmp/perf-1.map)\n";
    let outcome = run_in(&folder, &["--source"], from_perf_map);
    assert!(!outcome.says("(.pgpass): hidden, or without").text().contains("SECRET"));
}

#[test]
fn a_hidden_folder_is_read_if_the_user_names_it() {
    let folder = folder_with(&[(".cargo/registry/src/x-1.0/src/lib.rs", "x")]);
    let path = folder.path().join(".cargo/registry/src/x-1.0/src/lib.rs").display().to_string();
    let (files, outcome) = embed(folder.path(), &[], &[&path]);
    assert!(files.is_empty());
    outcome.says("in a hidden folder");
    assert_eq!(embed(folder.path(), &["--source-dir", ".cargo"], &[&path]).0[&path], "x");
}

#[test]
fn each_of_many_files_of_one_name_is_told_apart() {
    let local: Vec<_> = (0..300).map(|n| format!("node_modules/pkg{n}/lib/index.js")).collect();
    let folder = folder_with(&local.iter().map(|path| (&**path, &**path)).collect::<Vec<_>>());
    let recorded: Vec<_> = local[..30].iter().map(|path| format!("/app/{path}")).collect();
    let recorded: Vec<_> = recorded.iter().map(String::as_str).collect();
    let (files, _) = embed(folder.path(), &[], &recorded);
    assert_eq!(files.len(), 30);
    assert!(files.iter().all(|(path, text)| *path == format!("/app/{text}")));
}

#[test]
#[ignore = "needs the system's C headers"]
fn system_headers_that_hold_samples_are_pointed_out() {
    let folder = folder_with(&[("app.c", "app")]);
    for header in ["/usr/include/ctype.h", "malloc.h"] {
        let (files, outcome) = embed(folder.path(), &[], &["app.c", header, "other.h"]);
        assert_eq!(files.len(), 1);
        outcome
            .says(&format!("1 file ({header}): among the system's headers. `--source-dir /usr/"));
        let (files, _) = embed(folder.path(), &["--source-dir", "/usr/include"], &[header]);
        assert_eq!(files.len(), 1);
    }
}

#[test]
fn redacting_searches_by_the_whole_path_and_shows_only_the_name() {
    let folder = folder_with(&[
        ("net/util.c", "of net"),
        ("disk/util.c", "of disk"),
        ("a/index.js", "of a"),
        ("b/index.js", "of b"),
    ]);
    let input = sample(&[("f", "/SECRET/net/util.c:1"), ("g", "/SECRET/disk/util.c:1")])
        + "node 1/1 1.001000: 1000000 cpu-clock: \n\t10 JS:*h /SECRET/b/index.js:1:1 (/tmp/perf-1.map)\n\n";
    let outcome = run_in(&folder, &["--source", "--redact"], &input);
    let profile = Processed::parse(outcome.text());
    let sources = &profile.0["shared"]["sources"];
    assert_eq!(sources["content"], json!(["of disk", "of net", "of b"]));
    assert_eq!(
        [0, 1, 2].map(|row| profile.string(&sources["filename"][row])),
        ["util.c", "util.c", "index.js"]
    );
    let screen = run_in(&folder, &["report", "--redact", "--focus", "f"], &input);
    assert!(screen.text().contains("of net"), "{}", screen.text());
    assert!(!outcome.text().contains("SECRET") && !screen.text().contains("SECRET"));
}

#[test]
fn the_hottest_files_get_the_room() {
    let (names, text): (Vec<_>, _) =
        ((0..9).rev().map(|number| format!("{number}.c")).collect(), "x".repeat(2 << 20));
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    let folder = folder_with(&names.iter().map(|&name| (name, text.as_str())).collect::<Vec<_>>());
    let (files, outcome) = embed(folder.path(), &[], &names);
    assert_eq!(files.len(), 8);
    outcome.says("(0.c): hotter files");
}

#[test]
fn a_file_that_is_too_short_is_another_version() {
    let outcome = run_in(folder_with(&[("app.c", "one line\n")]), &["--source"], hot_lines());
    assert!(
        Processed::parse(outcome.says("shorter than the recorded lines").text())
            .embedded()
            .is_empty()
    );
    run(&["--source"], fixture("recordings/basic")).says("+srcline");
}
