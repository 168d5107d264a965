//! Seeded property tests.

use std::io::Read;

use perf_gecko::{Builder, Options, Reader};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::harness::{cases, command, feed, fixture, run};
use crate::profile::Profile;

pub fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

#[derive(Clone, Debug, PartialEq)]
struct Sample {
    comm: String,
    pid: Option<i32>,
    tid: i32,
    cpu: Option<u32>,
    micros: u64,
    period: Option<u64>,
    event: String,
    frames: Vec<(u64, String, String)>,
}

fn sample() -> impl Strategy<Value = Sample> {
    let comm = "[!-~]([ -~]{0,13}[!-~])?";
    let symbol = prop_oneof!["[a-f0-9]{1,8}", "[a-zA-Z_<(][ -~]{0,30}[a-z)>]"];
    let frame = (any::<u64>(), symbol, "/[a-z]([a-z ()/.]{0,20}[a-z)])?");
    let event =
        select(vec!["cycles", "cpu-clock:u", "cpu_core/cycles/P", "a:b=c", "mem:0x404060:w"]);
    let numbers =
        (any::<bool>(), 1..4_194_304, any::<Option<u8>>(), 0..1_u64 << 50, any::<Option<u64>>());
    (comm, numbers, event, vec(frame, 0..4)).prop_map(
        |(comm, (has_pid, tid, cpu, micros, period), event, frames)| Sample {
            comm,
            pid: has_pid.then_some(tid / 2),
            tid,
            cpu: cpu.map(u32::from),
            micros,
            period,
            event: event.into(),
            frames,
        },
    )
}

/// As perf prints it; a single frame goes on the sample's own line.
fn print(sample: &Sample) -> String {
    let Sample { comm, tid, micros, event, .. } = sample;
    let ids = sample.pid.map_or(format!("{tid:>5}"), |pid| format!("{pid:>5}/{tid:<5}"));
    let cpu = sample.cpu.map_or(String::new(), |cpu| format!("[{cpu:03}] "));
    let period = sample.period.map_or(String::new(), |period| format!("{period:>10} "));
    let fields = format!(
        "{ids} {cpu}{:>5}.{:06}: {period}{event}: ",
        micros / 1_000_000,
        micros % 1_000_000
    );
    let frames: Vec<_> = sample
        .frames
        .iter()
        .map(|(address, symbol, dso)| format!("{address:>16x} {symbol}+0x1f ({dso})\n"))
        .collect();
    match &frames[..] {
        [only] => format!("{comm:>16} {fields} {only}"),
        _ => format!(
            "{comm} {fields}\n{}\n",
            frames.iter().map(|frame| format!("\t{frame}")).collect::<String>()
        ),
    }
}

fn parse(input: &str) -> Vec<Sample> {
    let text = |bytes: &[u8]| String::from_utf8(bytes.into()).unwrap();
    let (mut reader, mut samples) = (Reader::new(input.as_bytes()).unwrap(), Vec::new());
    while let Some(record) = reader.next_record().unwrap() {
        samples.extend(record.sample().map(|sample| {
            Sample {
                comm: text(sample.comm()),
                pid: sample.pid(),
                tid: sample.tid().unwrap(),
                cpu: sample.cpu(),
                micros: sample.time_ns().unwrap() / 1000,
                period: sample.period(),
                event: text(sample.event()),
                frames: sample
                    .frames()
                    .map(|frame| {
                        (frame.address, text(frame.symbol.unwrap()), text(frame.dso.unwrap()))
                    })
                    .collect(),
            }
        }));
    }
    assert_eq!(reader.warnings(), [""; 0]);
    samples
}

/// Gives its bytes in reads of the given sizes, over and over.
struct Dribble<'a>(&'a [u8], std::iter::Cycle<std::vec::IntoIter<usize>>);

impl Read for Dribble<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let size = self.1.next().unwrap().min(buffer.len());
        self.0.read(&mut buffer[..size])
    }
}

fn convert(input: impl Read, options: &Options) -> Result<(String, Vec<String>), String> {
    let mut json = Vec::new();
    let warnings =
        perf_gecko::convert(input, &mut json, options).map_err(|error| error.to_string())?;
    Ok((String::from_utf8(json).unwrap(), warnings))
}

/// The start of a case, with pieces of it replaced.
fn damaged() -> impl Strategy<Value = Vec<u8>> {
    let pieces = [
        "",
        "\n",
        "\t",
        " ",
        "(",
        ")",
        "\"",
        ":",
        "-1",
        "99999999999",
        "Warning:\n",
        "\r",
        " => ",
        "+0x",
    ];
    let piece = prop_oneof![select(pieces.to_vec()).prop_map(Vec::from), vec(any::<u8>(), 0..4)];
    (select(cases()), vec((any::<Index>(), 0..40_usize, piece), 0..12)).prop_map(|(case, edits)| {
        let mut text = fixture(&case);
        text.truncate(12_000);
        for (at, length, piece) in edits {
            let at = at.index(text.len() + 1);
            text.splice(at..text.len().min(at + length), piece);
        }
        text
    })
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn printed_samples_parse_back_to_themselves(samples in vec(sample(), 1..6)) {
        prop_assert_eq!(parse(&samples.iter().map(print).collect::<String>()), samples);
    }

    #[test]
    fn any_read_size_gives_the_same_bytes(text in damaged(), sizes in vec(1..300_usize, 1..5)) {
        let options = Options::default();
        prop_assert!(convert(Dribble(&text, sizes.into_iter().cycle()), &options) == convert(&text[..], &options));
    }

    #[test]
    fn damaged_input_gives_a_sound_profile_or_an_error(text in damaged(), limit in 1..300_usize, plain: bool) {
        match convert(&text[..], &Options::default().max_samples(limit).plain(plain)) {
            Ok((json, _)) => _ = Profile::parse(&json),
            Err(message) => prop_assert!(message.starts_with("no samples"), "{}", message),
        }
    }
}

proptest! {
    #![proptest_config(config(4))]

    #[test]
    fn any_number_of_jobs_gives_the_same_bytes(parts in vec(damaged(), 300), has_empty_lines: bool, jobs in 2..7_u8) {
        let joined = parts.join(&b'\n');
        let lines = joined.split_inclusive(|&byte| byte == b'\n').filter(|line| has_empty_lines || *line != b"\n");
        let (text, file) = (lines.collect::<Vec<_>>().concat(), tempfile::NamedTempFile::new().unwrap());
        std::fs::write(&file, &text).unwrap();
        let piped = run(&["-j", "1", "--max-samples", "5000"], &text);
        let from_file = feed(command(&["-j", &jobs.to_string(), "--max-samples", "5000"]).stdin(file.reopen().unwrap()), b"");
        prop_assert!(piped.text() == from_file.text() && piped.stderr == from_file.stderr);
    }
}

#[test]
fn a_builder_that_is_reset_starts_afresh_on_any_thread() {
    let build = |mut builder: Builder, case: &str| {
        let (text, mut json) = (fixture(case), Vec::new());
        let mut reader = Reader::new(&text[..]).unwrap();
        while let Some(record) = reader.next_record().unwrap() {
            builder.push(&record);
        }
        builder.write(&mut json).unwrap();
        (builder, json)
    };
    let (mut builder, _) = build(Builder::new(&Options::default().demangle(false)), "own/waits");
    builder.reset();
    let (_, json) =
        std::thread::spawn(move || build(builder, "recordings/node-jit")).join().unwrap();
    assert!(json == run(&["--no-demangle"], fixture("recordings/node-jit")).stdout);
}
