//! Interprets the records of a perf.data in the order of their times, and gives them in batches.
//!
//! A batch owns all that it holds, so that another thread can name its frames.

use std::io;
use std::ops::Range;

use byteorder::LittleEndian;
use linux_perf_event_reader::constants::{
    PERF_RECORD_MISC_FORK_EXEC, PERF_RECORD_MISC_MMAP_BUILD_ID, PERF_RECORD_MISC_MMAP_DATA,
};
use linux_perf_event_reader::{
    ContextSwitchRecord, CpuMode, EventRecord, Mmap2FileId, RawEventRecord, RecordType,
    SampleRecord, TaskWasPreempted,
};

use super::event::{Event, Events};
use super::framing::Added;
use super::header::add_build_id;
use super::order::{Input, RawRecord, Sorter};
use super::places::{NewPlace, PlacedFrame, Places};
use super::processes::{Mapped, Processes};
use crate::debug_info::{BuildId, Detail, Dsos, FileIdentity};
use crate::record::{PayloadGrammar, PayloadSplitter, SampleId, SideBand};
use crate::scan::span;
use crate::symbols::DsoKind;
use crate::text::lossy;

/// A batch is sent once it has about so many bytes.
pub const BATCH_SIZE: usize = 128 << 10;

#[derive(Default)]
pub struct Batch {
    pub records: Vec<Decoded>,
    pub frames: Vec<PlacedFrame>,
    /// The names of threads and the payloads.
    pub text: Vec<u8>,
    /// The places that no earlier batch has used, in the order of their numbers.
    pub new_places: Vec<NewPlace>,
    /// Set in the last batch.
    pub ending: Option<Ending>,
}

/// How the records ended.
#[derive(Default)]
pub struct Ending {
    /// See [`super::framing`].
    pub error: Option<io::Error>,
    pub record_count: u64,
    /// How many records had a sound size, but contents that make no sense.
    pub damaged_count: u64,
}

/// One record. Its ranges are those of its [`Batch`].
pub struct Decoded {
    pub sample_id: SampleId,
    pub comm: Range<usize>,
    pub what: What,
}

pub enum What {
    Sample {
        /// An index into the header's events.
        event: usize,
        period: Option<u64>,
        payload: Range<usize>,
        /// The payload's fields, which this thread has more time to find than the next.
        split_payload: Range<usize>,
        frames: Range<usize>,
    },
    /// A thread took the name `comm`.
    Comm {
        pid: i32,
        tid: i32,
        is_exec: bool,
    },
    SideBand(SideBand<'static>),
}

pub struct Decoder {
    events: Events,
    sorter: Sorter,
    places: Places,
    /// Whether `perf record` is still writing the input.
    is_live: bool,
    /// The payload at hand, as text.
    payload: Vec<u8>,
    splitter: PayloadSplitter,
    /// One for each event.
    grammars: Vec<PayloadGrammar>,
    batch: Batch,
    ending: Ending,
    /// The lost samples that records have told of, and those that perf counted at the end.
    lost_as_told: u64,
    lost_in_all: u64,
}

impl Decoder {
    pub fn new(
        events: Vec<Event>,
        inputs: Vec<Input>,
        dsos: Dsos,
        detail: Detail,
        is_live: bool,
    ) -> Self {
        let processes = Processes::new(dsos, events.iter().all(Event::has_monotonic_clock));
        Self {
            payload: Vec::new(),
            splitter: PayloadSplitter::default(),
            grammars: events.iter().map(|it| PayloadGrammar::of_event(&it.counted())).collect(),
            events: Events::new(events),
            sorter: Sorter::new(inputs),
            places: Places::new(processes, detail),
            is_live,
            batch: Batch::default(),
            ending: Ending::default(),
            lost_as_told: 0,
            lost_in_all: 0,
        }
    }

    pub fn next_batch(&mut self) -> Batch {
        if self.is_live {
            self.places.expect_new_jit_code();
        }
        while self.batch.size() < BATCH_SIZE {
            if let Some(record) = self.sorter.pop() {
                self.ending.record_count += 1;
                self.ending.damaged_count += u64::from(self.decode(&record).is_none());
            } else if self.is_live && !self.batch.records.is_empty() {
                // Reading would wait, and the progress should show what has come.
                break;
            } else if !self.sorter.read_more(&self.events) {
                self.finish();
                break;
            }
        }
        self.batch.new_places = std::mem::take(&mut self.places.new_places);
        let next = Batch {
            records: Vec::with_capacity(self.batch.records.len()),
            frames: Vec::with_capacity(self.batch.frames.len()),
            text: Vec::with_capacity(self.batch.text.len()),
            ..Batch::default()
        };
        std::mem::replace(&mut self.batch, next)
    }

    fn finish(&mut self) {
        // The kernel tells of a loss with the next record that fits, so not of one at the very end.
        if let count @ 1.. = self.lost_in_all.saturating_sub(self.lost_as_told) {
            let nobody = SampleId { pid: Some(-1), tid: Some(-1), ..SampleId::default() };
            self.push(nobody, -1, What::SideBand(SideBand::Lost { count }));
        }
        let ending = std::mem::take(&mut self.ending);
        self.batch.ending = Some(Ending { error: self.sorter.error.take(), ..ending });
    }

    /// Gives `None` if the record is damaged.
    fn decode(&mut self, record: &RawRecord) -> Option<()> {
        let (header, body) = (record.header, record.body());
        if !header.is_from_kernel() {
            if header.is(Added::HeaderBuildId) {
                add_build_id(&mut self.places.processes.dsos, header.misc, body);
            }
            // The header would have announced these.
            let needs_decoding = [Added::Compressed, Added::Compressed2, Added::Auxtrace];
            return (!needs_decoding.into_iter().any(|kind| header.is(kind))).then_some(());
        }
        let (event, raw) = self.events.parser(header, body)?;
        if raw.record_type == RecordType::SAMPLE {
            let sample = SampleRecord::parse::<LittleEndian>(raw.data, raw.misc, &raw.parse_info);
            self.sample(event, sample.as_ref().ok()?);
            return Some(());
        }
        // The crate panics at a build-id of more than 20 bytes.
        let has_build_id = raw.record_type == RecordType::MMAP2
            && header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID != 0;
        if has_build_id && *body.get(32)? > 20 {
            return None;
        }
        self.side_band(raw.parse().ok()?, &raw, body)
    }

    fn sample(&mut self, index: usize, sample: &SampleRecord<'_>) {
        let (event, batch) = (&self.events.all[index], &mut self.batch);
        let first_frame = batch.frames.len();
        self.places.add_frames(sample, &mut batch.frames);
        let (mut payload, mut split_payload) = (0..0, 0..0);
        if let (Some(tracepoint), Some(raw)) = (&event.tracepoint, &sample.raw)
            && let Some(spelling) = &tracepoint.spelling
        {
            self.payload.clear();
            spelling.write(&raw.as_slice(), &mut self.payload);
            let text = self.payload.trim_ascii();
            payload = batch.text.len()..batch.text.len() + text.len();
            batch.text.extend_from_slice(text);
            self.splitter.split(self.grammars[index], text, &mut batch.text);
            split_payload = payload.end..batch.text.len();
        }
        // perf prints the rate in place of a missing period, and later stages know that.
        let rate = || event.rate().filter(|_| event.tracepoint_id().is_none());
        let what = What::Sample {
            event: index,
            period: sample.period.or_else(rate),
            payload,
            split_payload,
            frames: first_frame..batch.frames.len(),
        };
        let SampleRecord { pid, tid, cpu, timestamp: time, .. } = *sample;
        self.push(SampleId { pid, tid, cpu, time }, tid.unwrap_or(-1), what);
    }

    fn side_band(
        &mut self,
        record: EventRecord<'_>,
        raw: &RawEventRecord<'_>,
        body: &[u8],
    ) -> Option<()> {
        let common = raw.common_data().ok()?;
        let mut id =
            SampleId { pid: common.pid, tid: common.tid, cpu: common.cpu, time: common.timestamp };
        let (processes, mut named_thread) = (&mut self.places.processes, id.tid.unwrap_or(-1));
        let word = |offset: usize| Some(u64::from_le_bytes(*body.get(offset..)?.first_chunk()?));
        let what = match record {
            EventRecord::Comm(it) => {
                processes.rename(it.tid, &it.name.as_slice());
                self.push(
                    id,
                    it.tid,
                    What::Comm { pid: it.pid, tid: it.tid, is_exec: it.is_execve },
                );
                return Some(());
            }
            EventRecord::Fork(it) => {
                let inherits = raw.misc & PERF_RECORD_MISC_FORK_EXEC == 0;
                processes.fork((it.ppid, it.ptid), (it.pid, it.tid), inherits);
                // The record is the parent's. One that perf has made up does not say so.
                (id.pid, id.tid, named_thread) = (Some(it.ppid), Some(it.ptid), it.ptid);
                SideBand::Fork { pid: it.pid, tid: it.tid, parent_tid: it.ptid }
            }
            EventRecord::Exit(it) => SideBand::Exit { pid: it.pid, tid: it.tid },
            EventRecord::ContextSwitch(ContextSwitchRecord::In { .. }) => SideBand::SwitchIn,
            EventRecord::ContextSwitch(ContextSwitchRecord::Out { preempted, .. }) => {
                SideBand::SwitchOut { preempted: preempted == TaskWasPreempted::Yes }
            }
            EventRecord::Lost(it) => {
                self.lost_as_told = self.lost_as_told.saturating_add(it.count);
                SideBand::Lost { count: it.count }
            }
            EventRecord::Mmap(it) => {
                let addresses = it.address..it.address.saturating_add(it.length);
                let (pid, file_offset, path) = (it.pid, it.page_offset, &it.path.as_slice());
                let mapped = Mapped { pid, addresses, file_offset, path, identity: None };
                map(processes, mapped, it.cpu_mode, it.is_executable)
            }
            EventRecord::Mmap2(it) => {
                let identity = match &it.file_id {
                    Mmap2FileId::BuildId(id) => BuildId::recorded(id).map(FileIdentity::BuildId),
                    // The mappings that `perf inject` makes up have the inode 0.
                    Mmap2FileId::InodeAndVersion(it) => {
                        (it.inode != 0).then_some(FileIdentity::Inode(it.inode))
                    }
                };
                let addresses = it.address..it.address.saturating_add(it.length);
                let (pid, file_offset, path) = (it.pid, it.page_offset, &it.path.as_slice());
                let mapped = Mapped { pid, addresses, file_offset, path, identity };
                map(processes, mapped, it.cpu_mode, raw.misc & PERF_RECORD_MISC_MMAP_DATA == 0)
            }
            // A BPF program: its address, its length, a type, flags, and its name.
            _ if raw.record_type == RecordType::KSYMBOL => {
                let (start, length) = (word(0)?, word(8)? as u32);
                let path = span(body.get(16..)?, |byte| byte != 0).0;
                let addresses = start..start.saturating_add(length.into());
                if DsoKind::of(&lossy(path)) == DsoKind::Bpf {
                    processes.map_in_kernel(Mapped {
                        pid: -1,
                        addresses,
                        file_offset: 0,
                        path,
                        identity: None,
                    });
                }
                return Some(());
            }
            // With a time, these are samples that the hardware dropped. Without, they are the total
            // that perf appends, unless its top flag says that a filter dropped them on purpose.
            _ if raw.record_type == RecordType::LOST_SAMPLES && raw.misc >> 15 == 0 => {
                if matches!(id.time, None | Some(0)) {
                    self.lost_in_all = self.lost_in_all.saturating_add(word(0)?);
                    return Some(());
                }
                SideBand::Lost { count: word(0)? }
            }
            _ => return Some(()),
        };
        self.push(id, named_thread, What::SideBand(what));
        Some(())
    }

    /// Adds a record, with the name that the thread `tid` has now.
    fn push(&mut self, sample_id: SampleId, tid: i32, what: What) {
        let start = self.batch.text.len();
        self.places.processes.write_comm(tid, &mut self.batch.text);
        self.batch.records.push(Decoded { sample_id, comm: start..self.batch.text.len(), what });
    }
}

/// Takes a new mapping. Later stages need only the time of its record.
fn map(
    processes: &mut Processes,
    mapped: Mapped<'_>,
    mode: CpuMode,
    is_code: bool,
) -> SideBand<'static> {
    match mode {
        CpuMode::Kernel => processes.map_in_kernel(mapped),
        CpuMode::GuestKernel => {}
        _ if is_code => processes.map(mapped),
        _ => {}
    }
    SideBand::Other
}

impl Batch {
    fn size(&self) -> usize {
        size_of_val(&self.records[..]) + size_of_val(&self.frames[..]) + self.text.len()
    }
}
