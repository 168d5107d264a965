//! What changes when a stream is a terminal.

use std::fs::File;
use std::io::{Read, Write};

use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{Winsize, tcsetwinsize};

use crate::harness::{command, feed, fixture, tick};

/// The screen's side of a terminal of 50 columns, and the program's.
pub fn terminal() -> (File, File) {
    let screen = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    grantpt(&screen).and_then(|()| unlockpt(&screen)).unwrap();
    let flags = rustix::fs::OFlags::RDWR | rustix::fs::OFlags::NOCTTY | rustix::fs::OFlags::CLOEXEC;
    let program =
        rustix::fs::open(ptsname(&screen, Vec::new()).unwrap(), flags, rustix::fs::Mode::empty())
            .unwrap();
    tcsetwinsize(&program, Winsize { ws_row: 24, ws_col: 50, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
    (screen.into(), program.into())
}

/// What appears on the screen until `end` does, or the program has left.
fn watch(screen: &mut File, end: &str) -> String {
    let (mut shown, mut byte) = (Vec::new(), [0]);
    while !shown.ends_with(end.as_bytes()) && screen.read(&mut byte).is_ok_and(|count| count > 0) {
        shown.push(byte[0]);
    }
    String::from_utf8(shown).unwrap()
}

#[test]
fn a_terminal_as_input_gets_the_usage() {
    let (_screen, program) = terminal();
    feed(command(&[]).stdin(program), b"").fails(2).says("Usage:");
}

#[test]
fn json_is_not_dumped_on_a_terminal_unless_forced() {
    let (mut screen, program) = terminal();
    let input = tick("app 1/1", 0, "main");
    feed(command(&[]).stdout(program.try_clone().unwrap()), input.as_bytes())
        .fails(2)
        .says("--open")
        .says("report");
    feed(command(&["-o", "-"]).stdout(program), input.as_bytes()).text();
    assert!(watch(&mut screen, "]}\r\n").starts_with("{\"meta\""));
}

#[test]
fn the_report_has_the_terminals_width_and_honours_no_color() {
    for (no_color, has_color) in [("", true), ("1", false)] {
        let (mut screen, program) = terminal();
        feed(
            command(&["report", "--top", "2"]).env("NO_COLOR", no_color).stdout(program),
            &fixture("recordings/cpp-inlined"),
        )
        .text();
        let shown = watch(&mut screen, "Hottest path");
        assert_eq!(shown.contains('\x1b'), has_color);
        assert!(
            has_color || shown.lines().map(|line| line.chars().count()).max() == Some(50),
            "{shown}"
        );
    }
}

#[test]
fn progress_appears_and_erases_itself() {
    let (mut screen, program) = terminal();
    let mut child = command(&[]).stderr(program).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    stdin.write_all(tick("app 1/1", 0, "main").as_bytes()).unwrap();
    assert!(watch(&mut screen, "B/s").contains(" samples, "));
    drop(stdin);
    assert!(
        watch(&mut screen, "of JSON")
            .contains("\r\x1b[Kperf-gecko: 1 sample over 1.0 ms on 1 track")
    );
    assert!(child.wait_with_output().unwrap().status.success());
}
