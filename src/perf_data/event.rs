//! The events of a recording, as their `perf_event_attr` describe them.

use byteorder::{BigEndian, LittleEndian};
use foldhash::{HashMap, HashSet};
use gimli::{Endianity, Reader};
use linux_perf_event_reader::{
    AttrFlags, BranchSampleFormat, ClockId, Endianness, PerfClock, PerfEventAttr, PerfEventType,
    RawEventRecord, RecordParseInfo, RecordType, SampleFormat, SamplingPolicy,
};

use super::framing::{Cursor, RecordHeader};
use super::tracepoint::Tracepoint;
use crate::debug_info::Unwinder;

/// What a sample may hold for us to read it. The others, such as branch stacks and the counters of
/// a group, need perf.
const KNOWN_FIELDS: SampleFormat = SampleFormat::IDENTIFIER
    .union(SampleFormat::IP)
    .union(SampleFormat::TID)
    .union(SampleFormat::TIME)
    .union(SampleFormat::ADDR)
    .union(SampleFormat::ID)
    .union(SampleFormat::STREAM_ID)
    .union(SampleFormat::CPU)
    .union(SampleFormat::PERIOD)
    .union(SampleFormat::CALLCHAIN)
    .union(SampleFormat::RAW)
    .union(SampleFormat::REGS_USER)
    .union(SampleFormat::STACK_USER)
    .union(SampleFormat::DATA_SRC)
    .union(SampleFormat::CGROUP);

/// The registers that `--call-graph dwarf` records on x86-64.
const X86_64_REGISTERS: u64 = 0xff_0fff;

/// perf's names for the generic events, by their `config`.
const HARDWARE_NAMES: [&str; 10] = [
    "cycles",
    "instructions",
    "cache-references",
    "cache-misses",
    "branches",
    "branch-misses",
    "bus-cycles",
    "stalled-cycles-frontend",
    "stalled-cycles-backend",
    "ref-cycles",
];
const SOFTWARE_NAMES: [&str; 10] = [
    "cpu-clock",
    "task-clock",
    "page-faults",
    "context-switches",
    "cpu-migrations",
    "minor-faults",
    "major-faults",
    "alignment-faults",
    "emulation-faults",
    "dummy",
];

#[derive(Clone)]
pub struct Event {
    pub attr: PerfEventAttr,
    /// The numbers by which records refer to it.
    pub ids: Vec<u64>,
    /// The name that the user gave it. A file that is cut has lost this.
    pub given_name: Option<Vec<u8>>,
    pub tracepoint: Option<Tracepoint>,
    pub parse_info: RecordParseInfo,
    /// Its `type` and its `config`, which say what is counted.
    type_and_config: (u32, u64),
    /// Whether it has a field or a flag that we do not know.
    has_unknown_parts: bool,
}

impl Event {
    /// Reads a `perf_event_attr` from the start of `bytes`.
    pub fn read(bytes: &mut Cursor<'_>) -> Option<Self> {
        let (attr, size) = if bytes.endian().is_big_endian() {
            PerfEventAttr::parse::<_, BigEndian>(bytes.slice()).ok()?
        } else {
            PerfEventAttr::parse::<_, LittleEndian>(bytes.slice()).ok()?
        };
        // The crate drops what it does not know, such as the flag of deferred call chains, and
        // their samples would then be misread. So the words are read once more.
        let raw = bytes.split(size as usize).ok()?;
        let word = |offset: usize| raw.endian().read_u64(&raw[offset..]);
        let later_fields = raw.get(128..).unwrap_or_default();
        Some(Self {
            ids: Vec::new(),
            given_name: None,
            tracepoint: None,
            parse_info: RecordParseInfo::new(&attr, Endianness::LittleEndian),
            type_and_config: (raw.endian().read_u32(&raw), word(8)),
            has_unknown_parts: word(24) & !KNOWN_FIELDS.bits() != 0
                || word(40) != attr.flags.bits()
                || later_fields.iter().any(|&byte| byte != 0),
            attr,
        })
    }

    pub fn has(&self, field: SampleFormat) -> bool {
        self.attr.sample_format.contains(field)
    }

    /// The number of its tracepoint, if it records one.
    pub fn tracepoint_id(&self) -> Option<u64> {
        if let PerfEventType::Tracepoint(id) = self.attr.type_ { Some(id) } else { None }
    }

    /// What perf calls the thing that is counted, whatever name the user gave it.
    fn generic_name(&self) -> Option<&[u8]> {
        // On a hybrid CPU, the upper half of a hardware event's `config` is the kind of core.
        let index = self.type_and_config.1 as u32 as usize;
        match self.attr.type_ {
            PerfEventType::Hardware(..) => HARDWARE_NAMES.get(index).map(|name| name.as_bytes()),
            PerfEventType::Software(_) => SOFTWARE_NAMES.get(index).map(|name| name.as_bytes()),
            _ => self.tracepoint.as_ref().map(|tracepoint| &tracepoint.name[..]),
        }
    }

    /// The name that perf prints for it.
    pub fn name(&self) -> Vec<u8> {
        self.given_name.clone().unwrap_or_else(|| self.counted())
    }

    /// The names of `events`. If the user gave one name to unlike events, each of those is named
    /// after what it counts, so that they are not added together. For example, the events of
    /// `-e cpu-clock/name=a/ -e page-faults/name=a/` are `cpu-clock` and `page-faults`.
    pub fn names(events: &[Self]) -> Vec<Vec<u8>> {
        let mut counted_by_name = HashMap::<_, HashSet<_>>::default();
        for event in events {
            counted_by_name.entry(&event.given_name).or_default().insert(event.counted());
        }
        let name = |event: &Self| {
            if counted_by_name[&event.given_name].len() == 1 {
                event.name()
            } else {
                event.counted()
            }
        };
        events.iter().map(name).collect()
    }

    /// A name that says what it counts, and whether it leaves out the kernel or user code.
    pub fn counted(&self) -> Vec<u8> {
        let excludes = |what| self.attr.flags.contains(what);
        let modifier =
            match (excludes(AttrFlags::EXCLUDE_KERNEL), excludes(AttrFlags::EXCLUDE_USER)) {
                _ if self.tracepoint_id().is_some() => &b""[..],
                (true, false) => b":u",
                (false, true) => b":k",
                _ => b"",
            };
        match (self.generic_name(), &self.given_name, self.type_and_config) {
            (Some(generic), ..) => [generic, modifier].concat(),
            // Only the name says what an event of one particular CPU is.
            (None, Some(given), _) => given.clone(),
            (None, None, (_, id)) if self.tracepoint_id().is_some() => {
                format!("tracepoint:{id}").into()
            }
            (None, None, (pmu, config)) => format!("pmu{pmu}/config={config:#x}/").into(),
        }
    }

    /// How its call chains were found, if it has any.
    pub fn unwinder(&self) -> Option<Unwinder> {
        self.has(SampleFormat::CALLCHAIN).then(|| {
            if self.attr.branch_sample_format.contains(BranchSampleFormat::CALL_STACK) {
                Unwinder::Lbr
            } else if self.has(SampleFormat::STACK_USER) {
                Unwinder::Dwarf
            } else {
                Unwinder::FramePointers
            }
        })
    }

    /// The frequency or the period that was asked for.
    pub fn rate(&self) -> Option<u64> {
        match self.attr.sampling_policy {
            SamplingPolicy::NoSampling => None,
            SamplingPolicy::Period(period) => Some(period.get()),
            SamplingPolicy::Frequency(hertz) => Some(hertz),
        }
    }

    /// Whether its times are those of `CLOCK_MONOTONIC`, as a jitdump's are.
    pub fn has_monotonic_clock(&self) -> bool {
        matches!(self.attr.clock, PerfClock::ClockId(ClockId::Monotonic))
    }

    /// Why its samples need perf, if they do. `architecture` is the recorded machine's.
    pub fn unreadable_part(&self, architecture: Option<&[u8]>) -> Option<&'static str> {
        // A file that is cut no longer names its architecture, but its set of registers tells.
        let is_x86_64 = architecture.is_none_or(|name| name == b"x86_64")
            && self.attr.sample_regs_user & 0xffff_ffff == X86_64_REGISTERS;
        let is_software = matches!(self.attr.type_, PerfEventType::Software(_));
        let can_be_spelled = self.tracepoint.as_ref().is_none_or(|it| it.spelling.is_some());
        if self.has(SampleFormat::BRANCH_STACK) {
            Some("branch stacks")
        } else if self.has_unknown_parts {
            Some("a field or a flag that is not known here")
        } else if is_software && self.generic_name().is_none() {
            Some("a software event such as `offcpu-time`")
        } else if !can_be_spelled {
            Some("a tracepoint with a format that is not known here")
        } else if self.has(SampleFormat::REGS_USER) && self.unwinder().is_some() && !is_x86_64 {
            // On arm64, perf needs DWARF even under `-g`, to find the caller of a leaf.
            Some("registers of another architecture than x86-64, or only some of them")
        } else {
            None
        }
    }
}

/// All events of a recording, of which there is at least one.
pub struct Events {
    pub all: Vec<Event>,
    by_id: HashMap<u64, usize>,
}

impl Events {
    pub fn new(all: Vec<Event>) -> Self {
        let ids =
            all.iter().zip(0..).flat_map(|(it, index)| it.ids.iter().map(move |&id| (id, index)));
        Self { by_id: ids.collect(), all }
    }

    /// The index of the event that wrote a record of the kernel's, and the record in its layout.
    #[inline]
    pub fn parser<'a>(
        &self,
        header: RecordHeader,
        body: &'a [u8],
    ) -> Option<(usize, RawEventRecord<'a>)> {
        let kind = RecordType(header.kind);
        let mut record =
            RawEventRecord::new(kind, header.misc, body.into(), self.all[0].parse_info);
        if self.all.len() == 1 {
            return Some((0, record));
        }
        let index = match record.id().and_then(|id| self.by_id.get(&id)) {
            Some(&index) => index,
            None if kind == RecordType::SAMPLE => return None,
            // The records that perf makes up have the id 0, and the layout of the first event.
            None => 0,
        };
        record.parse_info = self.all[index].parse_info;
        Some((index, record))
    }

    #[inline]
    pub fn time_of(&self, header: RecordHeader, body: &[u8]) -> Option<u64> {
        self.parser(header, body)?.1.timestamp()
    }
}
