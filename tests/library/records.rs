//! What a `Reader` shows of each record.

use perf_gecko::{HeaderField, Reader, RecordKind, SideBand, Value, WarningKind};

#[test]
fn header_facts_and_side_band_records_are_shown() {
    let text = "# hostname : db1\n\
                # nrcpus online : 8\n\
                sh 310/310 [001] 7.000001: PERF_RECORD_FORK(311:311):(310:310)\n\
                sh 311/311 [001] 7.000002: PERF_RECORD_COMM exec: cat:311/311\n\
                cat 311/311 [001] 7.000003: PERF_RECORD_SWITCH OUT preempt\n\
                cat 311/311 [001] 7.000004: PERF_RECORD_LOST lost 80\n\
                cat 311/311 [001] 7.000005: PERF_RECORD_EXIT(311:311):(310:310)\n";
    let (mut reader, mut found) = (Reader::new(text.as_bytes()).unwrap(), Vec::new());
    while let Some(record) = reader.next_record().unwrap() {
        found.push(match record.kind() {
            RecordKind::Header(HeaderField::Host(host)) => format!("on {}", host.escape_ascii()),
            RecordKind::Header(HeaderField::CpuCount(count)) => format!("{count} CPUs"),
            RecordKind::SideBand { what, sample_id, .. } => match what {
                SideBand::Fork { tid, parent_tid, .. } => format!("{parent_tid} forks {tid}"),
                SideBand::Comm { tid, name, .. } => format!("{tid} is {}", name.escape_ascii()),
                SideBand::SwitchOut { preempted: true, .. } => {
                    format!("preempted at {}", sample_id.time.unwrap())
                }
                SideBand::Lost { count, .. } => format!("{count} lost"),
                SideBand::Exit { tid, .. } => format!("{tid} exits"),
                other => panic!("{other:?}"),
            },
            other => panic!("{other:?}"),
        });
    }
    assert_eq!(
        found.join(", "),
        "on db1, 8 CPUs, 310 forks 311, 311 is cat, preempted at 7000003000, 80 lost, 311 exits"
    );
}

#[test]
fn a_sample_shows_its_fields_and_the_source_of_its_frames() {
    let text = "a 1/1 7.000001: sched:sched_switch: a:1 [120] D ==> b c:2 [120]\n\
                \t            1010 mix+0x10\n  bits.h:14 (inlined)\n\
                \t            2020 _start+0xffff018fd5dce000 (/app)\n  ??:0\n\n\
                a 1/1 7.000002: cycles:              1011 work+0x11 (/app)\n\
                \t            10";
    let mut reader = Reader::new(text.as_bytes()).unwrap();
    let record = reader.next_record().unwrap().unwrap();
    let sample = record.sample().unwrap();
    assert_eq!(sample.field("next_comm"), Some(Value::Text(b"b c")));
    assert_eq!(sample.fields()[3], ("prev_state".into(), Value::Text(b"D")));
    let places: Vec<_> =
        sample.frames().map(|at| (at.offset, at.file, at.line, at.inlined)).collect();
    assert_eq!(
        places,
        [(Some(0x10), Some(&b"bits.h"[..]), Some(14), true), (None, None, None, false)]
    );
    assert!(sample.has_call_chain());

    assert!(!reader.next_record().unwrap().unwrap().sample().unwrap().has_call_chain());
    let kinds: Vec<_> = reader.diagnostics().iter().map(|warning| warning.kind()).collect();
    assert_eq!(kinds, [WarningKind::CutOff]);
}
