//! Nothing is lost to a signal.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ChildStderr, ChildStdin, Command};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::harness::{
    Outcome, binary, command, folder_with, tick, under_shell, with_default_signals,
};

struct Live {
    child: Child,
    stdin: ChildStdin,
    stderr: BufReader<ChildStderr>,
}

pub fn send(child: &Child, signal: Signal) {
    kill_process(Pid::from_child(child), signal).unwrap();
}

impl Live {
    /// Has read three samples, and waits for more.
    fn start(args: &[&str]) -> Self {
        Self::of(command(args))
    }

    fn of(mut command: Command) -> Self {
        let mut child = command.spawn().unwrap();
        let (mut stdin, stderr) =
            (child.stdin.take().unwrap(), BufReader::new(child.stderr.take().unwrap()));
        stdin
            .write_all([0, 1000, 2000].map(|at| tick("app 1/1", at, "main")).concat().as_bytes())
            .unwrap();
        while rustix::io::ioctl_fionread(&stdin).unwrap() > 0 {
            std::thread::sleep(Duration::from_millis(5));
        }
        Self { child, stdin, stderr }
    }

    /// Gives what the program says to it.
    fn signal(&mut self, signal: Signal) -> String {
        send(&self.child, signal);
        let mut line = String::new();
        self.stderr.read_line(&mut line).unwrap();
        line
    }
}

fn sample_count(child: Child) -> usize {
    Outcome::from(child.wait_with_output().unwrap()).profile().samples().count()
}

#[test]
fn the_first_ctrl_c_lets_perf_drain() {
    for jobs in ["1", "2"] {
        let mut live = Live::start(&["-j", jobs]);
        assert!(live.signal(Signal::INT).contains("waiting for perf"));
        live.stdin.write_all(tick("app 1/1", 3000, "main").as_bytes()).unwrap();
        drop(live.stdin);
        assert_eq!(sample_count(live.child), 4);
    }
}

#[test]
fn a_second_one_or_another_signal_writes_at_once() {
    for jobs in ["1", "2"] {
        for signals in [&[Signal::INT, Signal::INT][..], &[Signal::TERM]] {
            let mut live = Live::start(&["-j", jobs]);
            let said: Vec<_> = signals.iter().map(|&signal| live.signal(signal)).collect();
            assert!(said.last().unwrap().contains("what has been read so far"));
            assert_eq!(sample_count(live.child), 3);
        }
    }
}

#[test]
fn a_hang_up_writes_at_once_except_under_nohup() {
    let mut live = Live::of(under_shell("trap '' HUP", &[]));
    send(&live.child, Signal::HUP);
    // The answer to a later signal shows that the first was passed over.
    assert!(live.signal(Signal::INT).contains("waiting for perf"));
    live.stdin.write_all(tick("app 1/1", 3000, "main").as_bytes()).unwrap();
    drop(live.stdin);
    assert_eq!(sample_count(live.child), 4);

    let mut live = Live::of(with_default_signals(&binary()));
    assert!(live.signal(Signal::HUP).contains("cut short"));
    assert_eq!(sample_count(live.child), 3);
}

#[test]
fn a_signal_while_a_file_is_read_leaves_the_output_untouched() {
    // A perf that never ends stands in for a long file.
    let folder = folder_with(&[("out.json", "old")]);
    let data = crate::perf_data::writer::Writer::for_perf().file_form();
    std::fs::write(folder.path().join("perf.data"), data).unwrap();
    let script =
        r#"echo 'a 1/1 1.000000: cycles:'; : > started; while echo; do /bin/sleep 0.1; done"#;
    crate::files::write_script(&folder.path().join("perf"), script);
    let child = command(&["perf.data", "-o", "out.json"])
        .current_dir(&folder)
        .env("PATH", folder.path())
        .spawn()
        .unwrap();
    while !folder.path().join("started").exists() {
        std::thread::sleep(Duration::from_millis(5));
    }
    send(&child, Signal::TERM);
    assert_eq!(child.wait_with_output().unwrap().status.signal(), Some(Signal::TERM.as_raw()));
    assert_eq!(std::fs::read(folder.path().join("out.json")).unwrap(), b"old");
    assert_eq!(folder.path().read_dir().unwrap().count(), 4);
}

#[test]
fn one_signal_ends_it_when_the_reader_is_stuck() {
    let mut live = Live::start(&[]);
    let more: String = (1..3000).map(|tid| tick(&format!("app 1/{tid}"), tid, "main")).collect();
    live.stdin.write_all(more.as_bytes()).unwrap();
    drop(live.stdin);
    while rustix::io::ioctl_fionread(live.child.stdout.as_ref().unwrap()).unwrap() == 0 {
        std::thread::sleep(Duration::from_millis(5));
    }
    send(&live.child, Signal::TERM);
    assert_eq!(live.child.wait().unwrap().signal(), Some(Signal::TERM.as_raw()));
}

#[test]
fn told_to_leave_it_saves_the_profile_instead_of_serving_it() {
    let mut live = Live::start(&["--open", "-q"]);
    let said = live.signal(Signal::TERM);
    let path = said.trim_end().split_once("the profile is in ").unwrap().1;
    assert!(live.child.wait().unwrap().success());
    assert_eq!(
        crate::profile::Profile::parse(&std::fs::read_to_string(path).unwrap()).samples().count(),
        3
    );
    std::fs::remove_file(path).unwrap();
}

#[test]
fn inputs_that_a_signal_leaves_unread_are_an_error() {
    let folder = folder_with(&[("file.txt", &tick("app 1/1", 0, "main"))]);
    let file = folder.path().join("file.txt").display().to_string();
    for (args, words) in
        [(["folded", "-", &file], "not read"), (["diff", &file, "-"], "nothing to compare")]
    {
        let mut live = Live::start(&args);
        live.signal(Signal::TERM);
        assert!(std::io::read_to_string(&mut live.stderr).unwrap().contains(words));
        assert_eq!(live.child.wait().unwrap().code(), Some(1));
    }
}

#[test]
fn a_fifo_is_waited_for_until_its_writer_or_a_signal_comes() {
    let folder = folder_with(&[]);
    let fifo = folder.path().join("fifo");
    rustix::fs::mkfifoat(rustix::fs::CWD, &fifo, rustix::fs::Mode::RWXU).unwrap();
    for has_writer in [true, false] {
        let live = Live::start(&["-", fifo.to_str().unwrap()]);
        drop(live.stdin);
        std::thread::sleep(Duration::from_millis(100));
        match has_writer {
            true => std::fs::write(&fifo, tick("app 1/1", 0, "main")).unwrap(),
            false => send(&live.child, Signal::TERM),
        }
        assert_eq!(sample_count(live.child), 3 + usize::from(has_writer));
    }
}
