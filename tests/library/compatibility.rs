//! Every item of version 0.2.0 keeps its signature, its traits and its meaning. This file compiles
//! and passes against that version too.

use std::fmt::{Debug, Display};
use std::io;
use std::panic::{RefUnwindSafe, UnwindSafe};

use perf_gecko::{Builder, Error, Format, Frame, Options, Reader, Record, Sample, Weight, convert};

const TEXT: &[u8] = b"a stray line\n\
                      web 310/312 [002] 7.000001: 1000 cpu-clock:u:\n\
                      \t          401136 mix+0x16 (inlined)\n\
                      \t          401136 [unknown] (/opt/web)\n";

#[test]
fn signatures_stay() {
    type Written = Result<Vec<String>, Error>;
    type Input = &'static [u8];
    type TextReader = Reader<Input>;
    let _: fn(Input, io::Sink, &Options) -> Written = convert;

    let _: fn(Options, &str) -> Options = Options::event;
    let _: [fn(Options, bool) -> Options; 5] = [
        Options::plain,
        Options::demangle,
        Options::full_paths,
        Options::addresses,
        Options::include_args,
    ];
    let _: fn(Options, Format) -> Options = Options::format;
    let _: fn(Options, Weight) -> Options = Options::weight;
    let _: fn(Options, usize) -> Options = Options::max_samples;

    let _: fn(&Options) -> Builder = Builder::new;
    let _: fn(&mut Builder, &Record<'_>) = Builder::push;
    let _: fn(&mut Builder, io::Sink) -> Written = Builder::write;
    let _: fn(&mut Builder) = Builder::reset;

    let _: fn(Input) -> Result<TextReader, Error> = Reader::new;
    let _: fn(&mut TextReader) -> Result<Option<Record<'_>>, Error> = Reader::next_record;
    let _: fn(&TextReader) -> Vec<String> = Reader::warnings;

    let _: [fn(io::Error) -> Error; 2] = [Error::Read, Error::Write];
    let _: [fn(String) -> Error; 3] = [Error::WrongFormat, Error::NoSamples, Error::Options];
    let _: [Format; 2] = [Format::Gecko, Format::Processed];
    let _: [Weight; 5] =
        [Weight::Period, Weight::Count, Weight::Wait, Weight::Wall, Weight::Duration];
    let _: fn(String) -> Weight = Weight::Field;
}

#[test]
fn traits_stay() {
    fn has_all_auto_traits<T: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + Debug>() {}
    fn is_a_value<T: Clone + Eq>() {}
    has_all_auto_traits::<(Options, Builder, Format, Weight)>();
    has_all_auto_traits::<(Record<'_>, Sample<'_>, Frame<'_>)>();
    is_a_value::<(Format, Weight, Frame<'_>)>();

    fn is_copied<T: Copy>() {}
    fn has_a_default<T: Clone + Default>() {}
    fn is_shown<T: Display>() {}
    fn is_an_error<T: std::error::Error + Send + Sync + Unpin + 'static>() {}
    fn moves_between_threads<T: Send + Unpin + UnwindSafe + RefUnwindSafe + Debug>() {}
    is_copied::<(Format, Frame<'_>)>();
    has_a_default::<(Options, Format, Weight)>();
    is_shown::<Weight>();
    is_an_error::<Error>();
    moves_between_threads::<Reader<&[u8]>>();
}

#[test]
fn a_sample_means_what_it_meant() {
    let mut reader = Reader::new(TEXT).unwrap();
    let record = reader.next_record().unwrap().unwrap();
    let sample: &Sample<'_> = record.sample().unwrap();
    assert_eq!(record.line(), 2_u64);
    assert_eq!(
        [sample.comm(), sample.event(), sample.payload()],
        [&b"web"[..], b"cpu-clock:u", b""]
    );
    assert_eq!((sample.pid(), sample.tid(), sample.cpu()), (Some(310_i32), Some(312), Some(2_u32)));
    assert_eq!((sample.time_ns(), sample.period()), (Some(7_000_001_000_u64), Some(1000_u64)));
    let frames = sample
        .frames()
        .rev()
        .map(|Frame { address, symbol, dso, inlined, .. }| (address, symbol, dso, inlined));
    assert_eq!(frames.len(), 2);
    assert_eq!(
        frames.collect::<Vec<_>>(),
        [
            (0x401136_u64, None, Some(&b"/opt/web"[..]), false),
            (0x401136, Some(&b"mix"[..]), None, true)
        ]
    );
}

#[test]
fn results_and_errors_mean_what_they_meant() {
    let run = |text: &[u8], options: Options| convert(text, io::sink(), &options);
    let default = Options::default;
    assert!(run(TEXT, default()).unwrap()[0].starts_with("skipped 1 line"));
    assert!(matches!(run(b"PERFILE2", default()), Err(Error::WrongFormat(_))));
    assert!(matches!(run(b"", default()), Err(Error::NoSamples(_))));
    assert!(matches!(run(TEXT, default().event("cycles")), Err(Error::NoSamples(_))));
    let contradiction = default().format(Format::Gecko).weight(Weight::Wait);
    assert!(matches!(run(TEXT, contradiction), Err(Error::Options(_))));
    assert!(matches!(convert(TEXT, &mut [0; 8][..], &default()), Err(Error::Write(_))));
    assert_eq!((Format::default(), Weight::default()), (Format::Gecko, Weight::Period));
}
