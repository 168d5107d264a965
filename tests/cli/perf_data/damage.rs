//! A perf.data, a jitdump or a program that is cut or damaged.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::oracle::{fixture_path, read};
use super::records::with_jitdump;
use super::writer::{USER, Writer, jitdump};
use crate::harness::{Outcome, binary, feed, folder_with, under_shell};
use crate::properties::config;

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(fixture_path(name)).unwrap()
}

fn sample_count(outcome: &Outcome) -> u64 {
    let json: serde_json::Value = serde_json::from_slice(&outcome.stdout).unwrap();
    json["samples"].as_u64().unwrap()
}

#[test]
fn a_file_that_is_cut_gives_the_samples_before_the_cut_and_says_so() {
    let mut writer = Writer::new();
    (0..5).for_each(|_| _ = writer.sample(&[USER, 1]));
    // A sample takes 64 bytes, and the header of the file form 248.
    let (file, pipe) = (writer.file_form(), writer.pipe_form());
    let mut unfinished = file[..248 + writer.records.len()].to_vec();
    unfinished[48..56].fill(0);
    for (data, samples, words) in [
        (&file[..248 + writer.records.len() - 100], 3, "cut off"),
        (&file[..248 + writer.records.len() - 64], 4, "cut off"),
        (&file[..file.len() - 1], 5, "cut off"),
        (&unfinished[..], 5, "has not finished"),
        (&pipe[..pipe.len() - 1], 4, "middle of a record"),
    ] {
        let outcome = read(&["report", "--json"], data);
        assert_eq!((sample_count(outcome.says(words)), outcome.code), (samples, Some(0)));
        read(&["report", "--strict"], data).fails(1).says(words);
    }
}

#[test]
fn a_cut_record_that_ends_like_a_round_is_no_round() {
    let mut writer = Writer::new();
    let end_of_round = 8 << 48 | 68;
    let pipe = writer.sample(&[USER, 1]).sample(&[USER, end_of_round, 1]).pipe_form();
    let outcome = read(&["report", "--json"], &pipe[..pipe.len() - 8]);
    assert_eq!(sample_count(outcome.says("middle of a record")), 1);
}

#[test]
fn a_recording_that_has_lost_its_description_is_still_unpacked_and_unwound() {
    for name in ["dwarf.data", "packed.data"] {
        let data = fixture(name);
        let word = |at: usize| u64::from_le_bytes(*data[at..].first_chunk().unwrap()) as usize;
        let without_features = &data[..word(40) + word(48)];
        let cut = read(&["folded"], without_features);
        assert_eq!(cut.says("cut off").text(), read(&["folded"], &data).text());
    }
}

#[test]
fn damage_is_an_error_that_keeps_the_samples_before_it() {
    let mut writer = Writer::new();
    writer.sample(&[USER, 1]).sample(&[USER, 1]);
    let whole = writer.records.len();
    writer.sample(&[USER, 1]).sample(&[USER, 1]);
    // The first byte is in the third sample's type, and the other in the length of its chain.
    for (at, samples) in [(whole + 1, 2), (whole + 43, 3)] {
        let mut damaged = writer.clone();
        damaged.records[at] = 0x7f;
        let outcome = read(&["report", "--json"], &damaged.pipe_form());
        assert_eq!((sample_count(outcome.says("is damaged")), outcome.code), (samples, Some(1)));
    }
    for data in [writer.file_form(), writer.pipe_form()] {
        let outcome = read(&["report", "--json"], &data.repeat(2));
        assert_eq!((sample_count(outcome.says("second perf.data")), outcome.code), (4, Some(1)));
    }
}

/// `bytes` with a few of them replaced, often by a size that is far too large.
fn damaged(bytes: Vec<u8>) -> impl Strategy<Value = Vec<u8>> {
    let sizes = [&[0xff; 8][..], &[0; 8], &[0xff, 0xff, 0xff, 0x7f], &[0, 0, 0, 0, 1]];
    let piece = prop_oneof![select(sizes.to_vec()).prop_map(Vec::from), vec(any::<u8>(), 1..3)];
    vec((any::<Index>(), any::<bool>(), piece), 1..12).prop_map(move |edits| {
        let mut bytes = bytes.clone();
        for (at, is_aligned, piece) in edits {
            let at = at.index(bytes.len()) & if is_aligned { !7 } else { !0 };
            bytes[at..].iter_mut().zip(piece).for_each(|(old, new)| *old = new);
        }
        bytes
    })
}

/// Runs `report` in `folder`, with little memory and time.
fn check_report(folder: &std::path::Path, symfs: &str, data: &[u8]) -> Option<i32> {
    let limits = "ulimit -v 1000000; ulimit -t 60; PATH=/no/such";
    let mut command = under_shell(limits, &["report", "--symfs", symfs]);
    let outcome = feed(command.current_dir(folder), data);
    assert!(!outcome.stderr.contains("internal error"), "{}: {}", binary(), outcome.stderr);
    assert!(matches!(outcome.code, Some(0 | 1)), "{}", outcome.stderr);
    outcome.code
}

proptest! {
    #![proptest_config(config(150))]

    #[test]
    fn a_damaged_perf_data_gives_a_result_or_an_error(
        data in select(&["dwarf.data", "packed.data", "pipe.data"][..]).prop_flat_map(|it| damaged(fixture(it))),
    ) {
        check_report(folder_with(&[]).path(), &fixture_path("root"), &data);
    }

    #[test]
    fn a_damaged_program_costs_at_most_its_names(program in damaged(fixture("root/opt/demo/walk"))) {
        let folder = folder_with(&[("opt/demo/walk", "")]);
        std::fs::write(folder.path().join("opt/demo/walk"), program).unwrap();
        prop_assert_eq!(check_report(folder.path(), ".", &fixture("dwarf.data")), Some(0));
    }

    #[test]
    fn a_damaged_jitdump_or_map_costs_at_most_its_names(
        dump in damaged(jitdump()),
        map in damaged(b"70000200 10 a\nffffffffffffff00 ffff b\n70000000 1000 c\n".into()),
    ) {
        let (folder, writer) = with_jitdump(&dump);
        std::fs::write(folder.path().join(format!("tmp/perf-{}.map", super::writer::PID)), map).unwrap();
        prop_assert_eq!(check_report(folder.path(), ".", &writer.file_form()), Some(0));
    }
}
