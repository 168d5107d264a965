//! `-o`, gzip, failed writes, and perf.data as FILE.

use std::fs;
use std::io::Read;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use crate::harness::{
    Outcome, command, feed, fixture, folder_with, run, run_in, testdata, tick, under_shell,
};

/// Only the programs in `folder` are found.
fn run_alone_in(folder: &Path, args: &[&str], input: &[u8]) -> Outcome {
    feed(command(args).current_dir(folder).env("PATH", folder), input)
}

pub fn write_script(path: &Path, body: &str) {
    // Through a child, so that no other test's fork holds the file open for writing.
    let mut shell = std::process::Command::new("sh");
    shell
        .args(["-c", r#"printf '#!/bin/sh\n%s\n' "$1" > "$0" && chmod +x "$0""#])
        .arg(path)
        .arg(body);
    assert!(shell.status().unwrap().success());
}

#[test]
fn a_file_is_replaced_only_by_a_whole_profile() {
    let (folder, input) = (tempfile::tempdir().unwrap(), fixture("recordings/basic"));
    let out = folder.path().join("out.json");
    fs::write(&out, "old").unwrap();
    fs::set_permissions(&out, fs::Permissions::from_mode(0o600)).unwrap();
    run_alone_in(folder.path(), &["-o", "out.json"], b"").fails(1);
    assert_eq!(fs::read(&out).unwrap(), b"old");

    assert_eq!(run_alone_in(folder.path(), &["--save-only", "out.json"], &input).text(), "");
    assert!(fs::read(&out).unwrap() == run(&[], &input).stdout);
    assert_eq!(
        (
            out.metadata().unwrap().permissions().mode() & 0o777,
            folder.path().read_dir().unwrap().count()
        ),
        (0o600, 1)
    );
    run_alone_in(folder.path(), &["out.json", "-o", "./out.json"], b"")
        .fails(2)
        .says("is the input");
    run_alone_in(folder.path(), &["-o", "missing/"], b"").fails(1).says("cannot write missing/");
    run_alone_in(folder.path(), &["-o", "no/such.json"], &input).fails(1).says("no/such.json");
}

#[test]
fn no_file_that_is_read_is_the_output() {
    let text = tick("app 1/1", 0, "main");
    let files = [
        ("in.txt", &*text),
        ("rec/data", "PERFILE2"),
        ("rec/data.1", "samples"),
        ("rec/kcore_dir/kallsyms", "symbols"),
        ("rules", "main"),
        ("pids", "1"),
        ("symbols", "ffff T f"),
        ("app", "\x7fELF"),
        ("perf-1.map", "1000 10 f"),
        ("app.c", "int main() {}"),
    ];
    let folder = folder_with(&files);
    symlink("rules", folder.path().join("link")).unwrap();
    for command_line in [
        "rec -o rec/data",
        "rec -o rec/data.1",
        "rec -o rec/kcore_dir/kallsyms",
        "callers in.txt --rules rules -o link",
        "in.txt --pid 2,file://pids -o pids",
        "in.txt --kallsyms symbols --save-only symbols",
        "in.txt -o app",
        "in.txt -o perf-1.map",
        "in.txt --source -o app.c",
        "report in.txt --focus main -o app.c",
    ] {
        let args: Vec<_> = command_line.split(' ').collect();
        run_in(&folder, &args, "").fails(2).says("choose another name");
    }
    let mut appending = under_shell("exec >>in.txt", &["in.txt"]);
    feed(appending.current_dir(&folder), b"").fails(2).says("is the input");
    for (name, content) in files {
        assert_eq!(fs::read_to_string(folder.path().join(name)).unwrap(), content);
    }
    // An earlier result is replaced, whatever it is called.
    for _ in 0..2 {
        run_in(&folder, &["in.txt", "--source", "-o", "profile.js"], "").text();
    }
}

#[test]
fn links_and_devices_are_written_through() {
    let (folder, input) = (tempfile::tempdir().unwrap(), fixture("recordings/basic"));
    let (at, expected) = (|name: &str| folder.path().join(name), run(&[], &input).stdout);
    symlink("target", at("soft")).unwrap();
    run_alone_in(folder.path(), &["-o", "soft"], &input).text();
    assert!(at("soft").is_symlink() && fs::read(at("target")).unwrap() == expected);

    fs::write(at("target"), "old").unwrap();
    fs::hard_link(at("target"), at("hard")).unwrap();
    run_alone_in(folder.path(), &["-o", "hard"], &input).text();
    assert!(fs::read(at("target")).unwrap() == expected);
    assert!(run(&["-o", "/dev/stdout"], &input).stdout == expected);
}

#[test]
fn a_write_that_fails_leaves_a_linked_file_whole() {
    let folder = folder_with(&[("out.json", "old")]);
    fs::hard_link(folder.path().join("out.json"), folder.path().join("link")).unwrap();
    let mut limited = under_shell("ulimit -f 1", &["-o", "out.json"]);
    feed(limited.current_dir(&folder), &fixture("recordings/basic")).fails(1).says("too large");
    assert_eq!(fs::read(folder.path().join("link")).unwrap(), b"old");
    assert_eq!(folder.path().read_dir().unwrap().count(), 2);
}

#[test]
fn a_log_that_is_open_is_appended_to() {
    for (setup, name) in [("exec >>log", "/dev/stdout"), ("exec 3>>log", "/dev/fd/3")] {
        let folder = folder_with(&[("log", "earlier\n")]);
        let mut appending = under_shell(setup, &["folded", "-o", name]);
        feed(appending.current_dir(&folder), tick("app 1/1", 0, "main").as_bytes()).text();
        assert_eq!(
            fs::read_to_string(folder.path().join("log")).unwrap(),
            "earlier\napp;main 1000000\n"
        );
    }
}

#[test]
fn gzip_by_flag_or_by_name() {
    let (folder, input) = (tempfile::tempdir().unwrap(), fixture("recordings/basic"));
    run_alone_in(folder.path(), &["-o", "out.json.gz"], &input).text();
    for packed in
        [fs::read(folder.path().join("out.json.gz")).unwrap(), run(&["-z"], &input).stdout]
    {
        let mut json = Vec::new();
        flate2::read::GzDecoder::new(&packed[..]).read_to_end(&mut json).unwrap();
        assert!(json == run(&[], &input).stdout);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn failed_reads_and_writes_name_their_cause() {
    for args in
        [&["-o", "/dev/full"][..], &["-z", "-o", "/dev/full"], &["folded", "-o", "/dev/full"]]
    {
        run(args, fixture("recordings/basic")).fails(1).says("No space left");
    }
    run(&["/"], "").fails(1).says("Is a directory");
}

#[test]
fn a_closed_output_pipe_ends_it_quietly() {
    let input: String = (1..3000).map(|tid| tick(&format!("app 1/{tid}"), tid, "main")).collect();
    for args in [&["-j", "1"][..], &["-j", "3"], &["folded"], &["--help"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let outcome = feed(command(args).arg("-q").stdout(writer), input.as_bytes());
        assert_eq!((outcome.code, outcome.stderr.as_str()), (Some(0), ""));
    }
}

#[test]
fn perf_is_run_on_a_perf_data_without_a_shell() {
    let (folder, name) = (tempfile::tempdir().unwrap(), "-x; $(y).data");
    fs::write(folder.path().join(name), crate::perf_data::writer::Writer::for_perf().file_form())
        .unwrap();
    let convert = || run_alone_in(folder.path(), &["--", name], b"");
    convert().fails(1).says("perf, which is not installed");

    let perf = folder.path().join("perf");
    write_script(
        &perf,
        &format!(
            "printf '<%s>' \"$@\" >&2; /bin/cat '{}'",
            testdata("recordings/basic.txt").display()
        ),
    );
    let outcome = convert();
    outcome
        .says("<script><--header><--ns><--show-task-events>")
        .says("<--input=-x; $(y).data>")
        .says("<+pid,+ip,+sym");
    assert_eq!(outcome.profile().samples().count(), 90);

    write_script(&perf, "echo 'a 1/1 1.000000: cycles:'; echo 'file is damaged' >&2; exit 3");
    let outcome = convert();
    assert_eq!(outcome.says("exit status: 3").says("file is damaged").code, Some(1));
    assert_eq!(Outcome { code: Some(0), ..outcome }.profile().samples().count(), 1);
}

#[test]
fn the_name_of_a_command_is_never_a_file() {
    let folder = folder_with(&[("tree", &tick("app 1/1", 0, "in_the_file"))]);
    let piped = tick("app 1/1", 0, "in_the_pipe");
    assert!(run_in(&folder, &["tree"], &piped).text().contains("in_the_pipe"));
    assert_eq!(run_in(&folder, &["./tree"], &piped).profile().paths(), ["in_the_file"]);
}
