//! `perf-gecko record`: first against a script that plays perf, and then against perf itself.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use serde_json::Value;
use tempfile::TempDir;

use crate::harness::{
    Outcome, binary, command, feed, folder_with, run, tick, with_default_signals,
};
use crate::profile::list;
use crate::recorder::{Recorder, output_of};

/// Refuses the events that match `$REFUSED`. Otherwise it runs its command, as perf does, and only
/// then writes the recording, which is text. `$FAILURE` is what it says in place of that.
/// The process `$ENDS_EARLY` ends just before perf attaches, and `$FORKS_EARLY` is told to fork then.
const PERF: &str = r#"#!/bin/sh
case "$*" in $REFUSED) echo "Consider adjusting perf_event_paranoid" >&2; exit 255;; esac
case "$*" in *"-- true") exit;; esac
case "$*" in *",${ENDS_EARLY:-none}"[,\ ]*) kill $ENDS_EARLY; sleep 0.2; exit 1;; esac
[ -z "$FORKS_EARLY" ] || [ -e child ] || { kill -s USR1 $FORKS_EARLY; until [ -s child ]; do sleep 0.01; done; }
[ ! -s perf.data ] || mv perf.data perf.data.old
echo "$*" > arguments
[ -z "$FAILURE" ] || { echo "$FAILURE" >&2; exit 255; }
cat
cp samples perf.data
"#;

struct Machine(TempDir);

impl Machine {
    fn new() -> Self {
        let folder = folder_with(&[("samples", &tick("app 1/1", 0, "main;work"))]);
        // A file that this process has open for writing could not be run from its other threads.
        let install = "printf %s \"$0\" > perf; chmod +x perf";
        output_of(Command::new("sh").args(["-c", install, PERF]).current_dir(&folder));
        Self(folder)
    }

    fn record(&self, args: &[&str]) -> Command {
        let mut record = with_default_signals(&binary());
        record.arg("record").args(args);
        let path = format!("{}:/usr/bin:/bin", self.0.path().display());
        record.current_dir(&self.0).env("PATH", path).env("REFUSED", "nothing").process_group(0);
        record
    }

    fn run(&self, args: &[&str]) -> Outcome {
        feed(&mut self.record(args), b"")
    }

    fn has(&self, file: &str) -> bool {
        self.0.path().join(file).exists()
    }
}

/// A shell with one child. Both end when this is dropped.
struct Server(Child);

impl Server {
    /// Gives the child's pid too.
    fn start(child: &str) -> (Self, String) {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("{child} & echo $!; wait")]).stdout(Stdio::piped());
        let mut shell = shell.process_group(0).spawn().unwrap();
        let worker = first_line(shell.stdout.take().unwrap());
        (Self(shell), worker)
    }

    fn pid(&self) -> String {
        self.0.id().to_string()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        kill_process_group(Pid::from_child(&self.0), Signal::KILL).unwrap();
        self.0.wait().unwrap();
    }
}

fn first_line(output: impl std::io::Read) -> String {
    BufReader::new(output).lines().next().unwrap().unwrap()
}

fn wait_until_recording(record: &mut Child) {
    let mut lines = BufReader::new(record.stderr.as_mut().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains("recording until Ctrl-C")));
}

#[test]
fn a_dry_run_prints_the_command_with_the_children_that_exist() {
    let (machine, (server, worker)) = (Machine::new(), Server::start("sleep 100"));
    let args = ["--dry-run", "-p", &server.pid(), "--duration", "2.5", "--perf-arg", "a b"];
    let outcome = machine.run(&args);
    let end = format!("-o perf.data 'a b' -p {},{worker} -- sleep 2.5\n", server.pid());
    assert!(outcome.text().starts_with("perf record ") && outcome.text().ends_with(&end));
    assert!(!machine.has("arguments") && outcome.text().lines().count() == 1);
}

#[test]
fn the_children_of_children_are_recorded_too() {
    let mut shell = Command::new("sh");
    shell.args(["-c", "sh -c 'sleep 100 & echo $!; wait' & wait"]).stdout(Stdio::piped());
    let mut server = Server(shell.process_group(0).spawn().unwrap());
    let grandchild = first_line(server.0.stdout.take().unwrap());
    let outcome = Machine::new().run(&["--dry-run", "-p", &server.pid()]);
    assert!(outcome.text().contains(&format!(",{grandchild}")), "{}", outcome.text());
}

#[test]
fn perf_is_started_again_without_a_child_that_has_ended() {
    let machine = Machine::new();
    let (server, worker) = Server::start("sleep 100 & sleep 100");
    let mut record = machine.record(&["-p", &server.pid(), "--duration", "0.1"]);
    feed(record.env("ENDS_EARLY", &worker), b"").text();
    let arguments = std::fs::read_to_string(machine.0.path().join("arguments")).unwrap();
    let pids: Vec<_> = arguments.rsplit(' ').nth(2).unwrap().split(',').collect();
    assert!(pids.len() == 2 && !pids.contains(&worker.as_str()), "{arguments}");
}

#[test]
fn a_child_that_is_forked_while_perf_attaches_is_recorded_and_the_earlier_file_is_kept() {
    let machine = Machine::new();
    let path = |name| machine.0.path().join(name);
    let content = |name| std::fs::read_to_string(path(name)).unwrap();
    std::fs::write(path("perf.data"), "earlier").unwrap();
    let fork = format!("sleep 100 & echo $! > {}; wait", path("child").display());
    let (server, _) = Server::start(&format!("trap '{fork}' USR1; sleep 100"));
    let mut record = machine.record(&["-p", &server.pid(), "--duration", "0.1"]);
    feed(record.env("FORKS_EARLY", server.pid()), b"").text();
    let arguments = content("arguments");
    let pids: Vec<_> = arguments.rsplit(' ').nth(2).unwrap().split(',').collect();
    assert!(pids.len() == 3 && pids.contains(&content("child").trim()), "{arguments}");
    assert_eq!(content("perf.data.old"), "earlier");
}

#[test]
fn it_records_what_the_kernel_allows_and_says_what_is_missing() {
    let machine = Machine::new();
    let dry_run = |refused: &str, args: &[&str]| {
        let args = [&["--dry-run", "--call-graph", "fp"], args, &["true"]].concat();
        feed(machine.record(&args).env("REFUSED", refused), b"")
    };
    for (refused, events, setting) in [
        ("nothing", "/ --switch-events -e sched:sched_switch -e sched:sched_waking -m", ""),
        ("*sched:*", "/ --switch-events -e context-switches/period=1/ -m", "tracefs"),
        ("*:[sk]*", "/u --user-callchains --switch-events -m", "kernel.perf_event_paranoid=1"),
    ] {
        let outcome = dry_run(refused, &[]);
        assert!(outcome.says(setting).text().contains(events), "{}", outcome.text());
        assert_eq!(outcome.stderr.lines().count(), usize::from(!setting.is_empty()));
    }
    let without_waits = dry_run("*sched:*", &["--no-waits"]);
    assert!(without_waits.text().contains("freq=999/ -m") && without_waits.stderr.is_empty());
    dry_run("*", &[]).fails(1).says("the kernel does not let perf record this");
}

#[test]
fn a_command_keeps_its_input_output_and_options() {
    let machine = Machine::new();
    let mut record = machine.record(&["sh", "-c", "cat; echo $NODE_OPTIONS $0", "-p"]);
    let outcome = feed(record.env("NODE_OPTIONS", "--mine"), b"typed\n");
    let options = "--perf-basic-prof --interpreted-frames-native-stack --mine";
    assert_eq!(outcome.text(), format!("typed\n{options} -p\n"));
    outcome.says("perf record --call-graph").says("work").says("Next: perf-gecko");
}

#[test]
fn a_commands_failure_is_reported_after_the_report() {
    let outcome = Machine::new().run(&["--", "sh", "-c", "exit 7"]);
    assert!(outcome.fails(1).says("work").stderr.ends_with("sh failed (exit status: 7)\n"));
}

#[test]
fn ctrl_c_is_the_commands_own_and_does_not_end_its_recording() {
    let machine = Machine::new();
    let script = "trap 'sleep 0.3; [ -e perf.data ] || touch shut-down; exit' INT; echo; \
                  while :; do sleep 0.05; done";
    let mut record = machine.record(&["sh", "-c", script]).spawn().unwrap();
    first_line(record.stdout.take().unwrap());
    kill_process_group(Pid::from_child(&record), Signal::INT).unwrap();
    Outcome::from(record.wait_with_output().unwrap()).says("work").text();
    assert!(machine.has("shut-down"));
}

#[test]
fn the_duration_ends_a_command() {
    Machine::new().run(&["--duration", "0.1", "sleep", "1000"]).says("work").text();
}

#[test]
fn the_logs_that_node_leaves_are_removed_unless_they_are_the_users() {
    let machine = Machine::new();
    let log = |number| format!("isolate-0x1f-{number}-v8.log");
    std::fs::write(machine.0.path().join(log(1)), "").unwrap();
    let script = format!("echo v8 > {}; printf 'v8\\ntick,1' > {}", log(2), log(3));
    machine.run(&["sh", "-c", &script]).text();
    assert_eq!([1, 2, 3].map(|number| machine.has(&log(number))), [true, false, true]);
}

/// `None` stands for ssh without a terminal, which only closes our pipes.
#[test]
fn perf_finishes_its_file_however_we_are_ended() {
    let (server, _) = Server::start("sleep 100");
    for signal in [Some(Signal::INT), Some(Signal::TERM), Some(Signal::HUP), None] {
        let machine = Machine::new();
        let mut record = machine.record(&["-p", &server.pid()]).spawn().unwrap();
        wait_until_recording(&mut record);
        match signal {
            Some(signal) => kill_process_group(Pid::from_child(&record), signal).unwrap(),
            None => record.stderr = None,
        }
        let outcome = Outcome::from(record.wait_with_output().unwrap());
        let is_watched = matches!(signal, Some(Signal::INT | Signal::TERM));
        assert_eq!(outcome.text().contains("work"), is_watched, "{signal:?}");
        assert!(machine.has("perf.data"), "{signal:?}");
    }
}

#[test]
fn each_failure_has_its_message() {
    let machine = Machine::new();
    machine.run(&["-p", "4194305"]).fails(1).says("there is no process 4194305");
    machine.run(&["no-such-program"]).fails(1).says("there is no such program");
    feed(machine.record(&["/bin/sh"]).env("PATH", "/nonexistent"), b"").fails(1).says("linux-perf");
    for (failure, message) in [
        ("failed to write perf data, error: No space left on device", "the disk is full"),
        ("unknown option `x'\n Usage: perf record", "unknown option `x'\n"),
    ] {
        let outcome = feed(machine.record(&["touch", "ran"]).env("FAILURE", failure), b"");
        assert!(!outcome.fails(1).says(message).stderr.contains("Usage") && !machine.has("ran"));
    }
    for (args, message) in [
        (&[][..], "needs `-p PID`"),
        (&["-a", "-p", "1"], "one of -a and -p"),
        (&["-a", "-o", "-"], "needs a file"),
        (&["-p", "1-9"], "expected pids"),
        (&["-a", "--duration", "0"], "expected seconds"),
        (&["-a", "--call-graph", "dwarf,70000"], "at most 65528"),
        (&["-a", "--focus", "f"], "--focus is only for"),
    ] {
        run(&[&["record"], args].concat(), "").fails(2).says(message);
    }
}

/// The share of the weight that is under `function`.
fn share(report: &Value, function: &str) -> f64 {
    let found = list(&report["functions"]).iter().find(|it| it["name"] == function);
    found.map_or(0.0, |it| it["total"].as_f64().unwrap()) / report["weight"].as_f64().unwrap()
}

#[test]
#[ignore = "needs perf, cc and the right to use tracepoints; .ci/run runs it"]
fn a_program_without_frame_pointers_gets_whole_stacks_waits_and_wakers() {
    for recorder in Recorder::with_each_perf() {
        recorder.build("waits.c", "-O1 -fomit-frame-pointer -fno-inline");
        std::fs::write(recorder.path("perf.data"), "earlier").unwrap();
        recorder.run("record ./app").says("--call-graph dwarf").says("waits.c:").text();
        assert_eq!(std::fs::read(recorder.path("perf.data.old")).unwrap(), b"earlier");

        let waits = recorder.run("folded --weight wait perf.data");
        assert!(waits.text().contains(";main;nap;sleep_ms;"), "{}", waits.text());
        let latency = recorder.run("latency --focus contend perf.data");
        assert!(latency.text().contains("holder"), "{}", latency.text());
    }
}

#[test]
#[ignore = "needs perf and cc; .ci/run runs it"]
fn a_running_child_is_recorded_even_if_we_are_killed() {
    let recorder = Recorder::new();
    recorder.build("cut.c", "-O1 -fomit-frame-pointer -fno-inline");
    let again_and_again = format!("while :; do {}; done", recorder.path("app").display());
    let (server, _) = Server::start(&again_and_again);
    let mut record = command(&["record", "-p", &server.pid()]);
    let mut record = recorder.prepare(&mut record).spawn().unwrap();
    wait_until_recording(&mut record);
    std::thread::sleep(std::time::Duration::from_secs(1));
    kill_process(Pid::from_child(&record), Signal::KILL).unwrap();
    record.wait().unwrap();

    // perf writes the header last.
    recorder
        .shell("timeout 60 sh -c 'until perf report --header-only -i perf.data; do sleep 1; done'");
    let report = recorder.run("report --json --strict perf.data").json();
    assert!(share(&report, "main") > 0.8, "{report}");
}

#[test]
#[ignore = "needs perf, Node and root; .ci/run runs it"]
fn node_gets_names_without_privileges_and_leaves_no_litter() {
    let recorder = Recorder::new();
    let script =
        "function spin() { for (const end = Date.now() + 500; Date.now() < end; ); } spin()";
    std::fs::write(recorder.path("app.js"), script).unwrap();
    let without_capabilities = "setpriv --bounding-set -all --inh-caps -all";
    let said =
        recorder.shell(&format!("{without_capabilities} {} record node app.js 2>&1", binary()));
    assert!(said.contains("spin") && !said.contains("are cut"), "{said}");
    assert!(!recorder.shell("ls").contains("isolate"));
}
