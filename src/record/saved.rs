//! Copies of records, for a stage that has to look ahead. A [`Record`] itself borrows the reader's
//! buffers, and is gone when the next one is read.

use super::frames::{RawFrame, SymbolTable};
use super::{Branch, HeaderField, Record, RecordKind, Sample, SampleId, SideBand};

/// Records in the order in which they were saved.
#[derive(Default)]
pub struct SavedRecords {
    records: Vec<SavedRecord>,
    /// The text of all records, and their frames, one after another.
    text: Vec<u8>,
    text_lengths: Vec<usize>,
    frames: Vec<RawFrame>,
    symbols: SymbolTable,
}

/// A record whose text and frames have been moved out.
struct SavedRecord {
    line: u64,
    kind: SavedKind,
}

enum SavedKind {
    Sample {
        sample_id: SampleId,
        period: Option<u64>,
        frame_count: usize,
        has_chain: bool,
        has_empty_chain: bool,
        branch: Option<(Branch, RawFrame)>,
    },
    SideBand(SampleId, SideBand<'static>),
    Header(HeaderField<'static>),
}

impl SavedRecords {
    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    /// Roughly the memory in use.
    pub fn size(&self) -> usize {
        size_of_val(&self.records[..])
            + self.text.len()
            + size_of_val(&self.text_lengths[..])
            + size_of_val(&self.frames[..])
            + self.symbols.size()
    }

    pub fn push(&mut self, record: &Record<'_>) {
        let mut save_text = |text: &[u8]| -> &'static [u8] {
            self.text.extend_from_slice(text);
            self.text_lengths.push(text.len());
            &[]
        };
        let kind = match record.kind {
            RecordKind::Sample(ref sample) => {
                let Sample { sample_id, period, has_chain, has_empty_chain, .. } = *sample;
                for text in [sample.comm, sample.event, sample.payload] {
                    save_text(text);
                }
                let mut copy = |raw| self.symbols.copy_from(sample.symbols, raw);
                self.frames.extend(sample.callchain.iter().copied().map(&mut copy));
                SavedKind::Sample {
                    sample_id,
                    period,
                    frame_count: sample.callchain.len(),
                    has_chain,
                    has_empty_chain,
                    branch: sample.branch.map(|(branch, target)| (branch, copy(target))),
                }
            }
            RecordKind::SideBand { comm, sample_id, what } => {
                save_text(comm);
                SavedKind::SideBand(sample_id, map_side_band(what, save_text))
            }
            RecordKind::Header(field) => SavedKind::Header(map_header(field, save_text)),
        };
        self.records.push(SavedRecord { line: record.line, kind });
    }

    pub fn for_each(&self, mut visit: impl FnMut(&Record<'_>)) {
        let (mut text, mut frames) = (&self.text[..], &self.frames[..]);
        let mut lengths = self.text_lengths.iter().copied();
        let mut next_text = || text.split_off(..lengths.next().unwrap_or(0)).unwrap_or_default();
        for &SavedRecord { line, ref kind } in &self.records {
            let kind = match *kind {
                SavedKind::Sample {
                    sample_id,
                    period,
                    frame_count,
                    has_chain,
                    has_empty_chain,
                    branch,
                } => RecordKind::Sample(Sample {
                    comm: next_text(),
                    event: next_text(),
                    payload: next_text(),
                    split_payload: &[],
                    callchain: frames.split_off(..frame_count).unwrap_or_default(),
                    symbols: &self.symbols,
                    sample_id,
                    period,
                    has_chain,
                    has_empty_chain,
                    branch,
                }),
                SavedKind::SideBand(sample_id, what) => RecordKind::SideBand {
                    comm: next_text(),
                    sample_id,
                    what: map_side_band(what, |_| next_text()),
                },
                SavedKind::Header(field) => RecordKind::Header(map_header(field, |_| next_text())),
            };
            visit(&Record { line, kind });
        }
    }
}

/// `what` with each piece of its text replaced by what `map` gives for it.
fn map_side_band<'b>(what: SideBand<'_>, mut map: impl FnMut(&[u8]) -> &'b [u8]) -> SideBand<'b> {
    use SideBand::*;
    match what {
        Comm { pid, tid, name, is_exec } => Comm { pid, tid, name: map(name), is_exec },
        TraceError { message } => TraceError { message: map(message) },
        Mmap { path, build_id, map: memory } => {
            Mmap { path: map(path), build_id: map(build_id), map: memory }
        }
        Fork { pid, tid, parent_tid } => Fork { pid, tid, parent_tid },
        Exit { pid, tid } => Exit { pid, tid },
        SwitchIn => SwitchIn,
        SwitchOut { preempted } => SwitchOut { preempted },
        Lost { count } => Lost { count },
        Other => Other,
    }
}

/// The same as [`map_side_band`], for a line of the header.
fn map_header<'b>(
    field: HeaderField<'_>,
    mut map: impl FnMut(&[u8]) -> &'b [u8],
) -> HeaderField<'b> {
    use HeaderField::*;
    match field {
        Command(text) => Command(map(text)),
        Host(text) => Host(map(text)),
        Kernel(text) => Kernel(map(text)),
        Architecture(text) => Architecture(map(text)),
        CpuName(text) => CpuName(map(text)),
        Frequency { event, hertz, has_periods } => {
            Frequency { event: map(event), hertz, has_periods }
        }
        Period { event, period, has_periods } => Period { event: map(event), period, has_periods },
        CpuCount(count) => CpuCount(count),
        CapturedOn(time) => CapturedOn(time),
        Reference { unix, clock } => Reference { unix, clock },
        TraceOffCpu => TraceOffCpu,
    }
}
