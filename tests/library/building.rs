//! `Builder`, `Options`, and the kinds of warnings and errors.

use std::io::{self, Read};
use std::time::Duration;

use perf_gecko::{Builder, ErrorKind, Format, Options, WarningKind, Weight, convert};

use crate::fixture;

const TEXT: &[u8] =
    b"web 310/312 7.000001: 1000 cpu-clock:\n\t          401136 f+0x16 (/opt/web)\n";

/// Fails with an error of this kind.
struct Failing(io::ErrorKind);

impl Read for Failing {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(self.0.into())
    }
}

#[test]
fn errors_have_kinds() {
    let default = Options::default;
    let second = Duration::from_secs(1);
    for (text, options, expected) in [
        (&b"PERFILE2"[..], default(), ErrorKind::PerfData),
        (br#"{"meta":{}}"#, default(), ErrorKind::FinishedProfile),
        (b"\x28\xb5\x2f\xfd", default(), ErrorKind::UnsupportedCompression),
        (b"", default(), ErrorKind::EmptyInput),
        (b"failed to open perf.data: No such file\n", default(), ErrorKind::EmptyInput),
        (TEXT, default().event("cycles"), ErrorKind::UnknownEvent),
        (TEXT, default().pid([1]), ErrorKind::NothingSelected),
        (TEXT, default().focus("g"), ErrorKind::NothingSelected),
        (TEXT, default().ignore("f"), ErrorKind::NothingSelected),
        (TEXT, default().weight(Weight::Wait), ErrorKind::NothingSelected),
        (TEXT, default().source(true).format(Format::Gecko), ErrorKind::Options),
        (TEXT, default().pid([]), ErrorKind::Options),
        (TEXT, default().tid([-1]), ErrorKind::Options),
        (TEXT, default().comms([""; 0]), ErrorKind::Options),
        (TEXT, default().time(second * 2..second), ErrorKind::Options),
        (TEXT, default().user_color("mauve"), ErrorKind::Options),
    ] {
        for jobs in [1, 2] {
            let error = convert(text, io::sink(), &options.clone().jobs(jobs)).unwrap_err();
            assert_eq!(error.kind(), expected, "{error}");
        }
    }
}

#[test]
fn a_span_of_time_has_the_ends_that_its_range_has() {
    let sample_time = Duration::from_micros(7_000_001);
    let selects = |options: Options| convert(TEXT, io::sink(), &options).is_ok();
    assert!(selects(Options::default().time(..=sample_time)));
    assert!(selects(Options::default().time(sample_time..)));
    assert!(!selects(Options::default().time(..sample_time)));
}

#[test]
fn any_number_of_jobs_gives_the_same_profile_warnings_and_errors() {
    let text = fixture("recordings/lost-tty").repeat(12);
    assert!(text.len() > 600_000);
    let run = |jobs: usize| {
        let (options, mut json) = (Options::default().jobs(jobs), Vec::new());
        let failing = text.chain(Failing(io::ErrorKind::ConnectionReset));
        assert_eq!(convert(failing, io::sink(), &options).unwrap_err().kind(), ErrorKind::Read);
        // Endless noise ends the reading, not the program.
        assert!(convert(text.chain(io::repeat(b'x')), io::sink(), &options).is_ok());
        (convert(&text[..], &mut json, &options).unwrap(), json)
    };
    assert!(run(1) == run(3));
}

#[test]
fn a_second_recording_keeps_its_processes_apart() {
    let tracks = |is_second_recording: bool| {
        let (mut builder, mut json) = (Builder::new(&Options::default()), Vec::new());
        builder.read(TEXT).unwrap();
        if is_second_recording {
            builder.start_recording("second");
        }
        builder.read(TEXT).unwrap();
        builder.write(&mut json).unwrap();
        String::from_utf8(json).unwrap().matches("stringTable").count()
    };
    assert_eq!((tracks(false), tracks(true)), (1, 2));
}

#[test]
fn warnings_have_kinds() {
    let mut builder = Builder::new(&Options::default());
    builder.read(&fixture("recordings/lost-tty")[..]).unwrap();
    let texts = builder.write(io::sink()).unwrap();
    let warnings = builder.diagnostics();
    assert_eq!(warnings[0].kind(), WarningKind::PerfMessages);
    assert!(warnings.iter().any(|warning| warning.kind() == WarningKind::LostSamples));
    assert_eq!(warnings.iter().map(ToString::to_string).collect::<Vec<_>>(), texts);
    assert_eq!(builder.write(io::sink()).unwrap(), texts);
}
