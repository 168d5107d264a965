//! Runs the binary, and makes input for it.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::profile::Profile;

pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

/// `PERF_GECKO` names another build to test, such as the static one.
pub fn binary() -> String {
    std::env::var("PERF_GECKO").unwrap_or(env!("CARGO_BIN_EXE_perf-gecko").into())
}

pub fn command(args: &[&str]) -> Command {
    let mut command = Command::new(binary());
    command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    for name in [
        "BROWSER",
        "COLUMNS",
        "NO_COLOR",
        "TERM",
        "DISPLAY",
        "WAYLAND_DISPLAY",
        "SSH_CONNECTION",
        "SSH_CLIENT",
        "SSH_TTY",
    ] {
        command.env_remove(name);
    }
    command
}

/// A program that reacts to Ctrl-C and a hang-up. It would otherwise inherit that they are ignored,
/// when the tests run under `nohup` or in the background of a script.
pub fn with_default_signals(program: &str) -> Command {
    let mut env = Command::new("/usr/bin/env");
    env.args(["--default-signal=HUP,INT", program]);
    env.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    env
}

/// The program, started by a shell that has first run `setup`.
pub fn under_shell(setup: &str, args: &[&str]) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!(r#"{setup}; exec "$0" "$@""#), &binary()]).args(args);
    shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    shell
}

pub fn run(args: &[&str], input: impl AsRef<[u8]>) -> Outcome {
    feed(&mut command(args), input.as_ref())
}

pub fn feed(command: &mut Command, input: &[u8]) -> Outcome {
    let mut child = command.spawn().unwrap();
    let stdin = child.stdin.take();
    std::thread::scope(|scope| {
        // The program may stop reading early.
        scope.spawn(move || stdin.map(|mut stdin| stdin.write_all(input)));
        child.wait_with_output().unwrap().into()
    })
}

/// The profile of a run that succeeds, with its structure checked.
pub fn convert(args: &[&str], input: impl AsRef<[u8]>) -> Profile {
    run(args, input).profile()
}

impl From<std::process::Output> for Outcome {
    fn from(output: std::process::Output) -> Self {
        Self {
            code: output.status.code(),
            stdout: output.stdout,
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl Outcome {
    #[track_caller]
    pub fn text(&self) -> &str {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        str::from_utf8(&self.stdout).unwrap()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(self.text()).unwrap()
    }

    #[track_caller]
    pub fn profile(&self) -> Profile {
        Profile::parse(self.text())
    }

    #[track_caller]
    pub fn says(&self, words: &str) -> &Self {
        assert!(self.stderr.contains(words), "no `{words}` in: {}", self.stderr);
        self
    }

    /// Errors leave standard output empty.
    #[track_caller]
    pub fn fails(&self, code: i32) -> &Self {
        assert_eq!((self.code, self.stdout.len()), (Some(code), 0), "{}", self.stderr);
        self
    }
}

pub fn testdata(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata").join(name)
}

pub fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(testdata(name).with_extension("txt")).unwrap()
}

/// Every case that has ground truth.
pub fn cases() -> Vec<String> {
    let mut cases = Vec::new();
    for folder in ["recordings", "reported", "branch-traces", "faults"] {
        for entry in testdata(folder).read_dir().unwrap() {
            let name = entry.unwrap().file_name().into_string().unwrap();
            cases.extend(name.strip_suffix(".truth.jsonl").map(|name| format!("{folder}/{name}")));
        }
    }
    cases.sort();
    assert!(cases.len() >= 45);
    cases
}

/// One record: `who` is `comm pid/tid`, `micros` counts from second 100, and `stack` is root
/// first, as in `main;work`. Names that start with `k_` are the kernel's.
pub fn record(who: &str, micros: u64, what: &str, stack: &str) -> String {
    let mut text =
        format!("{who} {}.{:06}: {what}\n", 100 + micros / 1_000_000, micros % 1_000_000);
    for name in stack.rsplit(';').filter(|name| !name.is_empty()) {
        text += &match name.strip_prefix("k_") {
            Some(name) => format!("\tffffffff81000010 {name}+0x10 ([kernel.kallsyms])\n"),
            None => format!("\t          401010 {name}+0x10 (/opt/app)\n"),
        };
    }
    if stack.is_empty() { text } else { text + "\n" }
}

/// A millisecond of CPU time.
pub fn tick(who: &str, micros: u64, stack: &str) -> String {
    record(who, micros, "1000000 cpu-clock: ", stack)
}

/// Thread `tid` of process 1 leaves the CPU in `state`, and `next` takes it.
pub fn switch(tid: u32, micros: u64, state: &str, next: u32, stack: &str) -> String {
    let payload = format!(
        "sched:sched_switch: prev_comm=t{tid} prev_pid={tid} prev_prio=120 prev_state={state} ==> \
         next_comm=t{next} next_pid={next} next_prio=120"
    );
    record(&format!("t{tid} 1/{tid} [000]"), micros, &payload, stack)
}

/// Thread `tid` of process 1 gets a CPU.
pub fn switch_in(tid: u32, micros: u64) -> String {
    record(&format!("t{tid} 1/{tid} [000]"), micros, "PERF_RECORD_SWITCH IN", "")
}

/// A whole wait of thread `tid` of process 1.
pub fn sleep(tid: u32, micros: std::ops::Range<u64>, stack: &str) -> String {
    switch(tid, micros.start, "S", 0, stack) + &switch_in(tid, micros.end)
}

/// Thread `waker` of process 1 wakes thread `sleeper`.
pub fn waking(waker: u32, micros: u64, sleeper: u32, stack: &str) -> String {
    let payload =
        format!("sched:sched_waking: comm=t{sleeper} pid={sleeper} prio=120 target_cpu=000");
    record(&format!("t{waker} 1/{waker} [001]"), micros, &payload, stack)
}

/// The JSON of `report`.
pub fn report(args: &[&str], input: impl AsRef<[u8]>) -> Value {
    run(&[&["report", "--json"], args].concat(), input).json()
}

/// Each row of a list in JSON as the list of its values for `keys`.
pub fn columns(rows: &Value, keys: &[&str]) -> Value {
    let cells = |row: &Value| keys.iter().map(|&key| row[key].clone()).collect::<Value>();
    rows.as_array().unwrap().iter().map(cells).collect()
}

/// A new folder with these files in it.
pub fn folder_with(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }
    folder
}

pub fn run_in(folder: impl AsRef<Path>, args: &[&str], input: impl AsRef<[u8]>) -> Outcome {
    feed(command(args).current_dir(&folder), input.as_ref())
}

#[track_caller]
pub fn assert_near(got: f64, expected: f64, tolerance: f64) {
    assert!((got - expected).abs() <= tolerance, "{got} is not {expected} ± {tolerance}");
}
