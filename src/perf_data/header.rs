//! What a perf.data says about itself, before any sample is read.
//!
//! In the *file form*, a header points at the events, at the records and at the *features*, which
//! are sections such as the host's name. `perf record` writes the features last, so a file that is
//! cut lacks them. In the *pipe form* of `perf record -o -`, all that comes first, as records.

use std::fs::File;
use std::io::{self, BufRead, Seek, SeekFrom};
use std::ops::Range;
use std::time::SystemTime;

use foldhash::HashMap;
use gimli::{Endianity, Reader, RunTimeEndian};
use linux_perf_event_reader::{AttrFlags, CpuMode, SampleFormat};

use super::event::Event;
use super::framing::{Added, Cursor, RecordHeader, append, read_record};
use super::tracepoint::read_tracing_data;
use crate::debug_info::{BuildId, Dsos, Provenance, SearchPaths, Unwinder};
use crate::input::is_perf_data;
use crate::record::HeaderField;
use crate::scan::span;
use crate::text::lossy;

/// Either form starts with a magic number and the size of its header. The pipe form's has no more.
pub const PIPE_HEADER_SIZE: usize = 16;

/// The features that we read, by their `HEADER_*` names.
#[derive(Clone, Copy)]
enum Feature {
    TracingData = 1,
    BuildId = 2,
    Hostname = 3,
    OsRelease = 4,
    Arch = 6,
    NrCpus = 7,
    CpuDesc = 8,
    Cmdline = 11,
    EventDesc = 12,
    /// The records hold a hardware trace that has not been decoded.
    Auxtrace = 18,
    SampleTime = 21,
    /// The records are in further files beside this one.
    DirFormat = 24,
    Compressed = 27,
    ClockData = 29,
    /// Android's simpleperf adds features and records of its own.
    SimpleperfMetaInfo = 129,
}

pub struct Header {
    pub order: RunTimeEndian,
    pub events: Vec<Event>,
    /// False if some event has a `perf_event_attr` that could not be read.
    has_all_events: bool,
    /// The bytes of each feature, by its number. They are empty if the file is cut before them.
    features: HashMap<u64, Vec<u8>>,
    /// The words of the `perf record` command, with spaces between them.
    command: Vec<u8>,
    /// When the last of it was written. One that comes through a pipe has no date.
    pub written_at: Option<SystemTime>,
    /// Where the records are, in the file form.
    pub data: Range<u64>,
    /// How the file form shows that it is not whole.
    pub cut: Option<&'static str>,
    /// Whether a second perf.data follows the file form, as after `cat`.
    pub has_another_appended: bool,
}

/// Whether the perf.data that starts with these bytes is in the pipe form.
pub fn is_pipe_form(start: &[u8]) -> bool {
    let size = start.get(8..PIPE_HEADER_SIZE).map(|size| byte_order(start).read_u64(size));
    size == Some(PIPE_HEADER_SIZE as u64)
}

fn byte_order(start: &[u8]) -> RunTimeEndian {
    if start.starts_with(b"2ELIFREP") { RunTimeEndian::Big } else { RunTimeEndian::Little }
}

impl Header {
    fn new(start: &[u8], written_at: Option<SystemTime>) -> Self {
        Self {
            order: byte_order(start),
            events: Vec::new(),
            has_all_events: true,
            features: HashMap::default(),
            command: Vec::new(),
            written_at,
            data: 0..0,
            cut: None,
            has_another_appended: false,
        }
    }

    /// Reads the header of the file form. Its errors are those of [`super::framing`].
    pub fn of_file(mut file: &File, written_at: Option<SystemTime>) -> io::Result<Self> {
        let length = file.metadata()?.len();
        // Sections can overlap only in a damaged file, so together they fit into its length.
        let mut unread = length;
        let mut read = |place: Range<u64>| {
            let (size, mut bytes) = (place.end - place.start, Vec::new());
            if place.end > length {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            unread = unread.checked_sub(size).ok_or(io::ErrorKind::InvalidData)?;
            file.seek(SeekFrom::Start(place.start))?;
            append(&mut file, size, &mut bytes).map(|()| bytes)
        };
        let start = read(0..104)?;
        let mut header = Self::new(&start, written_at);
        let order = header.order;
        // A section is given by its offset and its size.
        let section = |bytes: &[u8]| {
            let offset = order.read_u64(bytes);
            offset..offset.saturating_add(order.read_u64(&bytes[8..]))
        };

        // Each entry is an event, and then the section of its ids.
        let entry_size = (order.read_u64(&start[16..]) as usize).max(16);
        for entry in read(section(&start[24..]))?.chunks_exact(entry_size) {
            let (attr, ids) = entry.split_at(entry_size - 16);
            header.add_event(&mut Cursor::new(attr, order), Some(&read(section(ids))?));
        }

        header.data = section(&start[40..]);
        let is_finished = !header.data.is_empty();
        let has_feature = |bit: &u64| {
            order.read_u64(&start[72 + *bit as usize / 64 * 8..]) >> (bit % 64) & 1 == 1
        };
        let (mut entry, mut end) = (header.data.end, header.data.end);
        for number in (0..256).filter(has_feature) {
            let place = entry..entry.saturating_add(16);
            entry = place.end;
            let bytes = if is_finished { read(place).map(|it| section(&it)) } else { Ok(0..0) };
            let bytes = bytes.and_then(|place| {
                end = end.max(place.end);
                read(place)
            });
            end = end.max(entry);
            header.features.insert(number, bytes.unwrap_or_default());
        }
        if !is_finished {
            header.data.end = length.max(header.data.start);
            header.cut = Some(
                "`perf record` has not finished this perf.data: it is still running, or was killed",
            );
        } else if length < end {
            header.cut = Some(
                "the perf.data is shorter than its header says, so it is cut off. Copy it again",
            );
        } else {
            let mut next = [0; 8];
            let is_read = std::os::unix::fs::FileExt::read_exact_at(file, &mut next, end).is_ok();
            header.has_another_appended = is_read && is_perf_data(&next);
        }
        Ok(header.with_features_applied())
    }

    /// Reads the pipe form up to the first record that is no part of its description. All that was
    /// read is left in `read`, and `data` starts at that record.
    pub fn of_pipe(
        input: &mut impl BufRead,
        written_at: Option<SystemTime>,
        read: &mut Vec<u8>,
    ) -> io::Result<Self> {
        append(input, PIPE_HEADER_SIZE as u64, read)?;
        let mut header = Self::new(read, written_at);
        loop {
            let start = read.len();
            header.data = start as u64..u64::MAX;
            let record = match read_record(input, header.order, read) {
                Ok(Some(record)) => record,
                // Whoever reads the records will meet the same end, and say so.
                Err(error) if header.events.is_empty() => return Err(error),
                _ => break,
            };
            let mut body = Cursor::new(&read[start + RecordHeader::SIZE..], header.order);
            let feature = if record.is(Added::HeaderAttr) {
                header.add_event(&mut body, None);
                None
            } else if record.is(Added::HeaderFeature) {
                body.read_u64().ok().map(|number| (number, body.slice()))
            } else if record.is(Added::HeaderTracingData) {
                Some((Feature::TracingData as u64, &read[start + record.size..]))
            } else if record.is(Added::AuxtraceInfo) {
                Some((Feature::Auxtrace as u64, &b""[..]))
            } else if record.is(Added::Compressed) || record.is(Added::Compressed2) {
                header.features.insert(Feature::Compressed as u64, Vec::new());
                break;
            } else if record.is_from_kernel() || record.is(Added::HeaderBuildId) {
                break;
            } else {
                None
            };
            header.features.extend(feature.map(|(number, bytes)| (number, bytes.into())));
        }
        Ok(header.with_features_applied())
    }

    /// In the pipe form, the `ids` are the rest of `attr`.
    fn add_event(&mut self, attr: &mut Cursor<'_>, ids: Option<&[u8]>) {
        let Some(mut event) = Event::read(attr) else { return self.has_all_events = false };
        let ids = ids.unwrap_or(attr.slice()).chunks_exact(8);
        event.ids = ids.map(|id| self.order.read_u64(id)).collect();
        self.events.push(event);
    }

    fn with_features_applied(mut self) -> Self {
        let names = self.event_names().unwrap_or_default();
        if names.len() == self.events.len() {
            self.events.iter_mut().zip(names).for_each(|(it, name)| it.given_name = Some(name));
        }
        let tracepoints = read_tracing_data(self.feature(Feature::TracingData)).unwrap_or_default();
        let tracepoints: HashMap<_, _> = tracepoints.into_iter().map(|it| (it.id, it)).collect();
        for event in &mut self.events {
            event.tracepoint = event.tracepoint_id().and_then(|id| tracepoints.get(&id).cloned());
        }
        let mut command = self.feature(Feature::Cmdline);
        let count = command.read_u32().unwrap_or(0);
        let words: Vec<_> = (0..count).map_while(|_| read_string(&mut command).ok()).collect();
        self.command = words.join(&b' ');
        self
    }

    fn event_names(&self) -> gimli::Result<Vec<Vec<u8>>> {
        let mut events = self.feature(Feature::EventDesc);
        let (count, attr_size) = (events.read_u32()?, events.read_u32()?);
        let read_name = |_| {
            events.skip(attr_size as usize)?;
            let (id_count, name) = (events.read_u32()?, read_string(&mut events)?);
            events.skip((id_count as usize).saturating_mul(8)).map(|()| name.into())
        };
        (0..count).map(read_name).collect()
    }

    fn has(&self, feature: Feature) -> bool {
        self.features.contains_key(&(feature as u64))
    }

    /// The bytes of a feature. There are none if the recording lacks it.
    fn feature(&self, feature: Feature) -> Cursor<'_> {
        Cursor::new(self.features.get(&(feature as u64)).map_or(&[], Vec::as_slice), self.order)
    }

    fn text(&self, feature: Feature) -> Option<&[u8]> {
        read_string(&mut self.feature(feature)).ok()
    }

    pub fn is_in_directory(&self) -> bool {
        self.has(Feature::DirFormat)
    }

    pub fn is_compressed(&self) -> bool {
        self.has(Feature::Compressed)
    }

    /// `perf inject --itrace` replaces a hardware trace by samples, but still lists its event.
    pub fn has_hardware_trace(&self) -> bool {
        self.has(Feature::Auxtrace)
    }

    /// The times of the first and the last sample. `perf record` writes zeros if it did not look.
    pub fn sample_times(&self) -> Option<Range<u64>> {
        let mut times = self.feature(Feature::SampleTime);
        Some(times.read_u64().ok()?..times.read_u64().ok()?).filter(|times| !times.is_empty())
    }

    /// What the recording has that only perf can read, if it has any such thing.
    pub fn unreadable_part(&self) -> Option<&'static str> {
        let id_place = |event: &Event| event.parse_info.id_parse_info;
        if self.has_hardware_trace() {
            Some("a hardware trace")
        } else if self.order.is_big_endian() {
            Some("big-endian numbers")
        } else if self.has(Feature::SimpleperfMetaInfo) {
            Some("simpleperf's records")
        } else if self.events.is_empty()
            || !self.has_all_events
            || self.events.iter().any(|event| id_place(event) != id_place(&self.events[0]))
        {
            Some("events of a kind that is not known here")
        } else {
            self.events.iter().find_map(|event| event.unreadable_part(self.text(Feature::Arch)))
        }
    }

    /// The facts that `perf script --header` would print. `names` are those of the events.
    pub fn fields<'a>(&'a self, names: &'a [Vec<u8>]) -> Vec<HeaderField<'a>> {
        let since_1970 =
            self.written_at.and_then(|at| at.duration_since(SystemTime::UNIX_EPOCH).ok());
        let cpu_count = || {
            let mut available_and_online = self.feature(Feature::NrCpus);
            available_and_online.skip(4).and_then(|()| available_and_online.read_u32())
        };
        let reference = || {
            let mut data = self.feature(Feature::ClockData);
            // These are a version, and the number of the clock.
            data.skip(8)?;
            gimli::Result::Ok(HeaderField::Reference {
                unix: data.read_u64()?,
                clock: data.read_u64()?,
            })
        };
        let facts = [
            since_1970.map(|date| HeaderField::CapturedOn(date.as_secs())),
            self.text(Feature::Hostname).map(HeaderField::Host),
            self.text(Feature::OsRelease).map(HeaderField::Kernel),
            self.text(Feature::Arch).map(HeaderField::Architecture),
            cpu_count().ok().map(HeaderField::CpuCount),
            self.text(Feature::CpuDesc).map(HeaderField::CpuName),
            Some(&self.command[..]).filter(|it| !it.is_empty()).map(HeaderField::Command),
            reference().ok(),
        ];
        let rates = self.events.iter().zip(names).map(|(it, event)| {
            let (rate, has_periods) = (it.rate()?, it.has(SampleFormat::PERIOD));
            Some(if it.attr.flags.contains(AttrFlags::FREQ) {
                HeaderField::Frequency { event, hertz: rate, has_periods }
            } else {
                HeaderField::Period { event, period: rate, has_periods }
            })
        });
        let unwinders = self.events.iter().map(|event| {
            let unwinder = event.unwinder()?;
            Some(HeaderField::Unwinder {
                stack_copy: (unwinder == Unwinder::Dwarf).then_some(event.attr.sample_stack_user),
                uses_branches: unwinder == Unwinder::Lbr,
            })
        });
        facts.into_iter().chain(rates).chain(unwinders).flatten().collect()
    }

    /// The programs and libraries, as far as the header knows them.
    pub fn dsos(&self, paths: SearchPaths) -> Dsos {
        let kernel_release = self.text(Feature::OsRelease).map(|release| lossy(release).into());
        let mut provenance =
            Provenance { written_at: self.written_at, kernel_release, ..Provenance::default() };
        if let Some(host) = self.text(Feature::Hostname) {
            provenance.set_host(host);
        }
        let mut dsos = Dsos::new(paths, provenance);
        let mut list = self.feature(Feature::BuildId);
        // The entries have the form of records, but no type.
        while let (Ok(_), Ok(misc), Ok(size)) = (list.read_u32(), list.read_u16(), list.read_u16())
            && let Ok(entry) = list.split(usize::from(size).wrapping_sub(RecordHeader::SIZE))
        {
            add_build_id(&mut dsos, misc, &entry);
        }
        dsos
    }
}

/// Takes an entry of the list of build-ids: a pid, 20 bytes for the id, its size, and the path.
pub fn add_build_id(dsos: &mut Dsos, misc: u16, entry: &[u8]) {
    let Some((start, path)) = entry.split_at_checked(28) else { return };
    // Old versions of perf give no size, and pad the id with zeros.
    let size = if misc >> 15 == 1 { start[24].min(20) } else { 20 };
    if let Some(id) = BuildId::recorded(&start[4..][..size.into()]) {
        let path = span(path, |byte| byte != 0).0;
        let is_users = CpuMode::from_misc(misc) == CpuMode::User;
        let dso = if is_users { dsos.id_of_user_file(path) } else { dsos.id(path) };
        dsos.add_build_id(dso, id);
    }
}

/// A length, and then a text that is padded to it with zeros.
fn read_string<'a>(bytes: &mut Cursor<'a>) -> gimli::Result<&'a [u8]> {
    let length = bytes.read_u32()?;
    Ok(span(bytes.split(length as usize)?.slice(), |byte| byte != 0).0)
}
