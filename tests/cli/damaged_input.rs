//! Gives every command recordings in which random pieces were replaced.

#[path = "../fuzz/command_lines.rs"]
mod command_lines;

use command_lines::{COMMAND_LINES, Prints, check_output};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::harness::{cases, fixture, folder_with, run_in};
use crate::processed::Processed;
use crate::profile::Profile;
use crate::properties::config;

/// Text that means something to the grammar, and numbers at their limits.
#[rustfmt::skip]
const PIECES: [&str; 17] = [
    "", "\n", "\t", " ", "(", ")", "\"", ":", "\r", " => ", "+0x", "Warning:\n", "\x1b[2J",
    "0", "-1", "99999999999", "18446744073709551615",
];

/// The start of one of these `cases`, with pieces of it replaced.
pub fn damaged(cases: Vec<String>) -> impl Strategy<Value = Vec<u8>> {
    let piece = prop_oneof![select(&PIECES[..]).prop_map(Vec::from), vec(any::<u8>(), 0..4)];
    let edits = vec((any::<Index>(), prop_oneof![0..3_usize, 0..40_usize], piece), 0..12);
    (select(cases), edits).prop_map(|(case, edits)| {
        let mut text = fixture(&case);
        text.truncate(12_000);
        for (at, length, piece) in edits {
            let at = at.index(text.len() + 1);
            text.splice(at..text.len().min(at + length), piece);
        }
        text
    })
}

/// Runs one command line on `text`, and gives whether it made a result.
fn check_command(command_line: &str, prints: Prints, text: &[u8]) -> bool {
    let folder = folder_with(&[]);
    std::fs::write(folder.path().join("FILE"), text).unwrap();
    std::fs::write(folder.path().join("HALF"), &text[..text.len() / 2]).unwrap();
    std::fs::write(folder.path().join("MOST"), &text[..text.len() * 3 / 4]).unwrap();
    let outcome = run_in(&folder, &command_line.split(' ').collect::<Vec<_>>(), "");
    assert!(!outcome.stderr.contains("internal error"), "{command_line}: {}", outcome.stderr);
    check_output(outcome.stderr.as_bytes(), Prints::Text);
    if outcome.code != Some(0) {
        // A text whose samples are all in its first half is the same run as that half.
        outcome
            .fails(if outcome.stderr.contains("the same run") { 2 } else { 1 })
            .says("perf-gecko: ");
        return false;
    }
    check_output(&outcome.stdout, prints);
    match prints {
        Prints::Gecko => _ = Profile::parse(outcome.text()),
        Prints::Processed => _ = Processed::parse(outcome.text()),
        Prints::Json | Prints::Text => {}
    }
    true
}

/// What most users have: `cycles` whose periods vary, and no header.
const CYCLES: &str = "reported/cycles-no-header";

/// Few cases have waits or calls, and many command lines need them.
fn cases_with_waits_or_calls() -> Vec<String> {
    let names =
        ["own/waits", "recordings/sched-stacks-switches", "recordings/sched-syscalls", CYCLES];
    names.map(String::from).into()
}

/// Otherwise the property below could hold only because a command line always fails.
#[test]
fn each_command_line_makes_a_result_of_some_sound_input() {
    for &(command_line, prints) in COMMAND_LINES {
        let succeeds = |case: &String| check_command(command_line, prints, &fixture(case));
        assert!(cases_with_waits_or_calls().iter().any(succeeds), "{command_line}");
    }
}

#[test]
fn each_command_line_makes_a_result_of_cycles() {
    let needs_more = ["--tracks cpu", "--weight duration", "--weight prev_prio", "--focus *e*"];
    for &(command_line, prints) in COMMAND_LINES {
        let succeeds = check_command(command_line, prints, &fixture(CYCLES));
        assert!(
            succeeds || needs_more.iter().any(|it| command_line.contains(it)),
            "{command_line}"
        );
    }
}

proptest! {
    #![proptest_config(config(500))]

    #[test]
    fn every_command_gives_a_sound_result_or_an_error(
        text in prop_oneof![damaged(cases()), damaged(cases_with_waits_or_calls())],
        (command_line, prints) in select(COMMAND_LINES),
    ) {
        check_command(command_line, prints, &text);
    }
}
