//! What we read from a perf.data equals what perf prints for it.

use std::io::Write;

use serde_json::{Value, json};

use crate::harness::{Outcome, command, feed, testdata};
use crate::profile::{Profile, path};
use crate::recorder::Recorder;

pub const FIXTURES: [&str; 4] = ["dwarf", "packed", "threads", "pipe"];

pub fn fixture_path(name: &str) -> String {
    testdata("perf-data").join(name).display().to_string()
}

/// Runs perf-gecko where it finds the fixtures' program, and no perf.
pub fn read(args: &[&str], input: &[u8]) -> Outcome {
    let symfs = format!("--symfs={}", fixture_path("root"));
    feed(command(args).arg(symfs).env("PATH", ""), input)
}

/// Each track's name, rows and markers. `spell` gives what is compared of a stack.
fn contents(profile: &Profile, spell: impl Fn(&str) -> String) -> Vec<Value> {
    let mut contents = Vec::new();
    for thread in &profile.threads {
        contents.push(json!([thread.name, thread.raw["pid"], thread.raw["tid"]]));
        let rows = thread.rows.iter();
        contents.extend(rows.map(|row| json!([row.time, row.cpu_us, spell(&path(&row.stack))])));
        for marker in &thread.markers {
            let mut data = marker.data.clone();
            // These are a stack, which is compared by its names, and a name that comes from one.
            data.as_object_mut().map(|data| (data.remove("stack"), data.remove("wakerFunction")));
            contents.push(json!([
                marker.name,
                marker.start,
                marker.length,
                data,
                spell(&marker.stack)
            ]));
        }
    }
    contents
}

#[track_caller]
fn assert_same(ours: &[Value], perfs: &[Value], case: &str) {
    assert!(ours.len() > 5, "{case}");
    ours.iter().zip(perfs).for_each(|(ours, perfs)| assert_eq!(ours, perfs, "{case}"));
    assert_eq!(ours.len(), perfs.len(), "{case}");
}

#[test]
fn each_form_gives_the_profile_of_its_text_but_for_a_caller_that_perf_misnames() {
    for name in FIXTURES {
        let (data, text) =
            (fixture_path(&format!("{name}.data")), fixture_path(&format!("{name}.txt")));
        let ours = read(&["--no-inline", "--strict", &data], b"");
        assert!(ours.profile().paths().iter().any(|it| it.starts_with("_start;run;serve;descend")));
        // The frame after `_start` is `run`. perf takes it for the function that follows.
        let below_run = |stack: &str| stack.split_once("serve").map_or(stack, |it| it.1).to_owned();
        let perfs = contents(&read(&[&text], b"").profile(), below_run);
        assert_same(&contents(&ours.profile(), below_run), &perfs, name);
        assert_eq!(ours.stdout, read(&["--no-inline", "-j1", &data], b"").stdout);
    }
}

#[test]
fn the_first_file_of_a_directory_stands_for_all() {
    let folded = |name| read(&["folded", &fixture_path(name)], b"");
    assert_eq!(folded("threads.data/data").text(), folded("threads.data").text());
}

#[test]
fn either_form_is_read_from_a_pipe_and_gzipped() {
    for name in ["dwarf.data", "packed.data", "pipe.data"] {
        let expected = read(&["folded", &fixture_path(name)], b"");
        assert!(expected.text().contains(";spin "));
        let data = std::fs::read(fixture_path(name)).unwrap();
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        gzip.write_all(&data).unwrap();
        for input in [data, gzip.finish().unwrap()] {
            assert_eq!(read(&["folded"], &input).text(), expected.text(), "{name}");
        }
    }
}

/// A stack without the names in which ours are right and perf's are not:
///
/// - perf shows a symbol's version, and has no name for a stub that leads to an ifunc.
/// - perf has no name for a stripped function.
/// - The loader's `_start` ends in a call, so perf takes it for the function that follows.
fn comparable(stack: &str) -> String {
    let comparable = |name: &str| match name.split_once('@') {
        Some((_, "plt")) => "@plt".to_owned(),
        Some((name, _version)) => name.to_owned(),
        None if name.contains("+0x") || name.starts_with('[') => "unknown".to_owned(),
        None => name.replace("_dl_start_user", "_start"),
    };
    stack.split(';').map(comparable).collect::<Vec<_>>().join(";")
}

/// Reads the recorder's perf.data with and without perf. All must be the same but a few stacks:
/// perf drops a chain that has a false address, and misnames any other caller that does not return.
#[track_caller]
fn assert_reads_as_through_perf(recorder: &Recorder, case: &str) -> Outcome {
    // Without perf at hand, this fails unless we read the file ourselves.
    let ours =
        feed(recorder.prepare(&mut command(&["--no-inline", "perf.data"])).env("PATH", ""), b"");
    let profiles =
        [ours.profile(), recorder.run("--no-inline --perf-arg=--ns perf.data").profile()];
    let [our_rows, perfs_rows] = profiles.each_ref().map(|it| contents(it, |_| String::new()));
    assert_same(&our_rows, &perfs_rows, case);

    let [our_rows, perfs_rows] = profiles.each_ref().map(|it| contents(it, comparable));
    let unlike: Vec<_> =
        our_rows.iter().zip(&perfs_rows).filter(|(ours, perfs)| ours != perfs).collect();
    assert!(unlike.len() <= 2 + our_rows.len() / 20, "{case}: {unlike:?}");
    ours
}

#[test]
#[ignore = "needs perf, cc and the right to use tracepoints; .ci/run runs it"]
fn fresh_recordings_of_each_recipe_read_as_through_perf() {
    let clock = "-e cpu-clock/freq=999/";
    let waits = format!("{clock} --switch-events -e sched:sched_switch -e sched:sched_waking");
    let calls =
        "-e raw_syscalls:* -e syscalls:sys_*_openat -e syscalls:sys_*_write -e syscalls:sys_*_mmap";
    for recorder in Recorder::with_each_perf() {
        recorder.build("waits.c", "-O1 -fno-omit-frame-pointer");
        for options in [
            format!("{clock} -e page-faults -d -o perf.data"),
            format!("{waits} -g -o perf.data"),
            format!("{waits} -g -z --buildid-mmap -o perf.data"),
            format!("{waits} -g -k 1 -o - >perf.data"),
            format!("{waits} -g --threads -o perf.data"),
            format!("{calls} -e exceptions:page_fault_user -o perf.data"),
            "-e sched:sched_stat_runtime -e sched:sched_process_* -o perf.data".into(),
        ] {
            recorder.shell(&format!("set -f; rm -rf perf.data; perf record -q {options} ./app"));
            assert_reads_as_through_perf(&recorder, &options);
        }
    }
}

#[test]
#[ignore = "needs perf, cc and the right to add probes; .ci/run runs it"]
fn a_probe_has_the_fields_that_perf_prints() {
    for recorder in Recorder::with_each_perf() {
        let source = r#"__attribute__((noipa)) long weigh(int n, const char *s) { return -n; }
                        int main() { for (int n = -3; n < 3; n++) weigh(n, "a b=c"); }"#;
        std::fs::write(recorder.path("app.c"), source).unwrap();
        let group = format!("oracle{}", std::process::id());
        recorder.shell(&format!(
            "cc -g -O1 app.c -o app && trap \"perf probe -q -d '{group}:*'\" EXIT &&
             perf probe -q -x app '{group}:weigh=weigh n=%di:s32 bits=%di:x8 s=+0(%si):string' &&
             perf probe -q -x app '{group}:weigh=weigh%return ret=$retval:s64' &&
             perf record -q -o perf.data -e '{group}:*' ./app"
        ));
        assert!(assert_reads_as_through_perf(&recorder, "probes").text().contains("a b=c"));
    }
}

#[test]
fn an_enter_finds_its_exit_whatever_the_user_has_called_it() {
    let data = std::fs::read(fixture_path("pipe.data")).unwrap();
    let expected = read(&["latency"], &data);
    assert!(expected.text().contains("nanosleep") && expected.text().contains("close"));
    // The names come before the tracing data, which says what each event counts.
    let names_end = memchr::memmem::find(&data, b"tracing").unwrap();
    for (old, new) in [
        ("raw_syscalls:sys_enter", "entered"),
        ("syscalls:sys_enter_close", "shut"),
        // Two events now have one name.
        ("raw_syscalls:sys_enter", "raw_syscalls:sys_exit"),
    ] {
        let mut renamed = data.clone();
        for at in memchr::memmem::find_iter(&data[..names_end], &format!("\0{old}")) {
            let name = format!("\0{new:\0<width$}", width = old.len());
            renamed[at..at + name.len()].copy_from_slice(name.as_bytes());
        }
        assert_ne!(renamed, data);
        assert_eq!(read(&["latency"], &renamed).text(), expected.text(), "{old} as {new}");
    }
}
