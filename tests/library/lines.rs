//! `parse_line`.

use std::hint::black_box;

use perf_gecko::{
    BranchKind, Frame, HeaderField, Line, Reader, RecordKind, SideBand, Value, parse_line,
};

use crate::fixtures;

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|&byte| byte == b'\n')
}

#[test]
fn each_kind_of_line_is_told_with_its_parts() {
    let text =
        b"Web Content 310/312 [003] 7.000001:   9 faults:u:      55af407d528e f+0x29 (/a)\r\n";
    let Line::Sample(sample) = parse_line(text) else { panic!() };
    assert_eq!((sample.comm, sample.event), (&b"Web Content"[..], &b"faults:u"[..]));
    assert_eq!((sample.pid, sample.tid, sample.cpu), (Some(310), Some(312), Some(3)));
    assert_eq!((sample.time_ns, sample.period), (Some(7_000_001_000), Some(9)));
    let frame = sample.frame.unwrap();
    assert_eq!((frame.address, frame.offset), (0x55af407d528e, Some(0x29)));
    // The names are slices of the line, not copies.
    assert!(text.as_ptr_range().contains(&frame.symbol.unwrap().as_ptr()));

    let text = b"a 1/1 7.000000001: 1 branches:u:   call   401136 f (/a) =>   401200 g (/a)";
    let Line::Sample(sample) = parse_line(text) else { panic!() };
    let (branch, target) = sample.branch.unwrap();
    assert_eq!((branch.kind, target.symbol), (BranchKind::Call, Some(&b"g"[..])));

    assert!(matches!(
        parse_line(b"\t           1d44f8 [unknown] ([unknown])"),
        Line::Frame(Frame { address: 0x1d44f8, symbol: None, dso: None, offset: None, .. })
    ));
    assert!(matches!(
        parse_line(b"  bits.h:14 (inlined)"),
        Line::Source { file: Some(b"bits.h"), line: Some(14), inlined: true, .. }
    ));
    assert!(matches!(parse_line(b"  ??:0"), Line::Source { file: None, line: None, .. }));
    assert!(matches!(
        parse_line(b"sh 310/310 7.000001: PERF_RECORD_FORK(311:311):(310:310)"),
        Line::SideBand { comm: b"sh", what: SideBand::Fork { pid: 311, parent_tid: 310, .. }, .. }
    ));
    assert!(matches!(
        parse_line(b"# hostname : db1\n"),
        Line::Header { text: b"hostname : db1", field: Some(HeaderField::Host(b"db1")), .. }
    ));
    assert!(matches!(parse_line(b"# perf version : 6.1"), Line::Header { field: None, .. }));
    for (text, expected) in [
        (" ABI:2    AX:0x34143cc24", Line::ExtraFields),
        ("Processed 4404 events and lost 7 chunks!", Line::PerfMessage),
        ("", Line::Blank),
        (" \r\n", Line::Blank),
        ("add more memory", Line::Unknown),
        ("sh 310/310 7.000001: PERF_RECORD_FORK(311:3", Line::Unknown),
    ] {
        assert_eq!(parse_line(text.as_bytes()), expected, "{text}");
    }
}

#[test]
fn a_payload_has_typed_fields() {
    let text = br#"a 1/1 7.000001: demo:order: (1a4) id=3 item="two words" load=0.25 mask=0x10"#;
    let Line::Sample(sample) = parse_line(text) else { panic!() };
    let expected = [
        ("address", Value::Hex(0x1a4)),
        ("id", Value::Integer(3)),
        ("item", Value::Text(b"two words")),
        ("load", Value::Decimal(0.25)),
        ("mask", Value::Hex(0x10)),
    ];
    assert_eq!(sample.fields(), expected.map(|(key, value)| (key.to_owned(), value)));
    assert_eq!((sample.field("id"), sample.field("size")), (Some(Value::Integer(3)), None));
}

#[test]
fn nothing_is_allocated_for_any_line_of_the_test_data() {
    let texts = ["recordings", "reported", "branch-traces", "faults", "own"].map(fixtures).concat();
    let allocations = allocation_counter::measure(|| {
        for line in texts.iter().flat_map(|(_, text)| lines(text)) {
            // Half a line takes the paths that damaged text takes.
            black_box(parse_line(&line[..line.len() / 2]));
            if let Line::Sample(sample) = black_box(parse_line(line)) {
                black_box(sample.field("pid"));
            }
        }
    });
    assert_eq!(allocations.count_total, 0);
    assert_eq!(allocation_counter::measure(|| drop(black_box(vec![0]))).count_total, 1);
}

#[test]
fn the_reader_finds_in_real_recordings_what_parse_line_finds() {
    let mut compared_frames = 0;
    for (name, text) in fixtures("recordings") {
        let lines: Vec<_> = lines(&text).map(parse_line).collect();
        let mut reader = Reader::new(&text[..]).unwrap();
        while let Some(record) = reader.next_record().unwrap() {
            let (first, below) = lines[record.line() as usize - 1..].split_first().unwrap();
            let place = format!("{name}:{}", record.line());
            match (record.kind(), first) {
                (RecordKind::Sample(sample), Line::Sample(line)) => {
                    assert_eq!(
                        (sample.comm(), sample.pid(), sample.tid(), sample.cpu(), sample.time_ns()),
                        (line.comm, line.pid, line.tid, line.cpu, line.time_ns),
                        "{place}"
                    );
                    assert_eq!((sample.period(), sample.event()), (line.period, line.event));
                    assert!(sample.payload().starts_with(line.payload), "{place}");
                    let chain = below.iter().map_while(|line| match line {
                        Line::Frame(frame) => Some(*frame),
                        _ => None,
                    });
                    for (alone, read) in chain.zip(sample.frames()) {
                        assert_eq!(
                            (alone.address, alone.symbol, alone.offset, alone.dso),
                            (read.address, read.symbol, read.offset, read.dso),
                            "{place}"
                        );
                        compared_frames += 1;
                    }
                }
                (RecordKind::SideBand { what, .. }, Line::SideBand { what: alone, .. }) => {
                    assert_eq!(what, alone, "{place}");
                }
                // That is the line's second fact.
                (RecordKind::Header(HeaderField::Unwinder { .. }), Line::Header { .. }) => {}
                (RecordKind::Header(field), Line::Header { field: alone, .. }) => {
                    assert_eq!(Some(*field), *alone, "{place}");
                }
                (read, alone) => panic!("{place}: {read:?} is not {alone:?}"),
            }
        }
    }
    assert!(compared_frames > 5000);
}
