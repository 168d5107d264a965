//! Seeded property tests.

use std::io::Read;
use std::time::Duration;

use perf_gecko::{Builder, Format, Options, Reader, Tracks};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::damaged_input::damaged;
use crate::harness::{cases, command, feed, fixture, run, run_in, testdata};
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

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn printed_samples_parse_back_to_themselves(samples in vec(sample(), 1..6)) {
        prop_assert_eq!(parse(&samples.iter().map(print).collect::<String>()), samples);
    }

    #[test]
    fn any_read_size_gives_the_same_bytes(text in damaged(cases()), sizes in vec(1..300_usize, 1..5)) {
        let options = Options::default();
        prop_assert!(convert(Dribble(&text, sizes.into_iter().cycle()), &options) == convert(&text[..], &options));
    }

    #[test]
    fn damaged_input_gives_a_sound_profile_or_an_error(text in damaged(cases()), limit in 1..300_usize, plain: bool) {
        match convert(&text[..], &Options::default().max_samples(limit).plain(plain)) {
            Ok((json, _)) => _ = Profile::parse(&json),
            Err(message) => prop_assert!(message.starts_with("no samples"), "{}", message),
        }
    }
}

proptest! {
    #![proptest_config(config(4))]

    #[test]
    fn any_number_of_jobs_gives_the_same_bytes(parts in vec(damaged(cases()), 300), has_empty_lines: bool, jobs in 2..7_u8) {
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

#[test]
fn each_option_of_the_library_does_what_its_flag_does() {
    let text = "# hostname : db1\n\
                # cmdline : /usr/bin/perf record -g /opt/web --port 80\n\
                web 1/1 [000] 7.000000: 1000 cpu-clock:\n\t10 _ZN1A1fEi+0x1 (/opt/web)\n\n\
                pool-1 1/2 [001] 8.000000: 1000 cpu-clock:\n\t20 walk+0x1 (/opt/web)\n\
                \t30 walk+0x9 (/opt/web)\n\t40 qsort+0x1 (/usr/lib/libc.so.6)\n\n\
                db 3/3 [002] 9.000000: 1000 cpu-clock:\n\t50 [unknown] (/opt/db)\n";
    let (default, seconds) = (Options::default, Duration::from_secs);
    let without_options = convert(text.as_bytes(), &default()).unwrap().0;
    for (flags, options) in [
        ("--pid 2-3", default().pid(2..=3)),
        ("--tid 1,3", default().tid([1]).tid([3])),
        ("--cpu 0,2", default().cpu([0, 2])),
        ("--comms web,db", default().comms(["web", "db"])),
        ("--time 8,9", default().time(seconds(8)..=seconds(9))),
        ("--time ,+1", default().time_from_start(..=seconds(1))),
        ("--focus wal*", default().focus("wal*")),
        ("--ignore walk", default().ignore("walk")),
        ("--tracks process", default().tracks(Tracks::Process)),
        ("--tracks cpu", default().tracks(Tracks::Cpu)),
        ("--redact", default().redact(true)),
        ("--no-demangle", default().demangle(false)),
        ("--full-paths", default().full_paths(true)),
        ("--addresses", default().addresses(true)),
        ("--include-args", default().include_args(true)),
        ("--plain", default().plain(true)),
        ("--max-samples 1", default().max_samples(1)),
        ("--format processed", default().format(Format::Processed)),
        ("--user-color red --kernel-color blue", default().user_color("red").kernel_color("blue")),
    ] {
        let json = convert(text.as_bytes(), &options).unwrap().0;
        assert_eq!(json, run(&flags.split(' ').collect::<Vec<_>>(), text).text(), "{flags}");
        assert_ne!(json, without_options, "{flags}");
    }
}

#[test]
fn the_library_embeds_source_as_the_command_does() {
    let text = "shop 1/1 7.000000: 1000 cpu-clock:\n\t10 main+0x1 (/opt/shop)\n  shop.c:3\n";
    let folder = testdata("programs");
    let json = convert(text.as_bytes(), &Options::default().source_dir(&folder)).unwrap().0;
    assert!(json.contains("#include"));
    assert_eq!(json, run(&["--source-dir", folder.to_str().unwrap()], text).text());
}

#[test]
fn a_builder_joins_recordings_as_the_command_does() {
    let names = ["basic.txt", "fork-exec-header.txt"];
    let (mut builder, mut json) = (Builder::new(&Options::default()), Vec::new());
    for name in names {
        builder.start_recording(name);
        builder.read(&fixture(&format!("recordings/{name}"))[..]).unwrap();
    }
    builder.write(&mut json).unwrap();
    assert!(json == run_in(testdata("recordings"), &names, "").stdout);
}
