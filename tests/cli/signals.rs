//! Nothing is lost to a signal.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStderr, ChildStdin};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::harness::{Outcome, command, tick};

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
        let mut child = command(args).spawn().unwrap();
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
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status
        .lines()
        .find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    let mut live = Live::start(&[]);
    send(&live.child, Signal::HUP);
    if ignored.is_some_and(|mask| mask & 1 == 1) {
        live.stdin.write_all(tick("app 1/1", 3000, "main").as_bytes()).unwrap();
        drop(live.stdin);
        assert_eq!(sample_count(live.child), 4);
    } else {
        assert_eq!(sample_count(live.child), 3);
    }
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
