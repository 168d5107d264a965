//! Gives the records of a perf.data one by one, with names on their frames.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::sync_channel;

use linux_perf_event_reader::SampleFormat;

use super::decoder::{BATCH_SIZE, Batch, Decoder, Ending, What};
use super::event::Event;
use super::framing::{ANOTHER_APPENDED, Unpacked};
use super::header::Header;
use super::order::Input;
use super::places::{NewPlace, PlacedCode, PlacedFrame};
use crate::debug_info::{
    AddressKind, ChainWalk, CodeKind, Detail, DsoId, Expansion, Place, Provenance, SearchPaths,
    Symbolizer, Unwinder,
};
use crate::diagnostics::{Position, Warning, WarningKind};
use crate::error::Error;
use crate::record::{
    EventKind, EventName, Location, Outcome, Record, RecordKind, Sample, SideBand, Source,
    SourceLine,
};
use crate::symbols::{DsoKind, is_kernel_address};
use crate::text::{grouped, plural};

/// How many bytes of batches the decoder may be ahead. It then goes on while symbols are loaded.
const LOOK_AHEAD: usize = 8 << 20;

/// Gives places their names, each when it is first needed.
struct Names {
    symbolizer: Symbolizer,
    may_use_threads: bool,
    /// By the places' numbers, as are the next two. These are read for every frame, so they are kept
    /// small and apart.
    codes: Vec<CodeKind>,
    /// For an instruction at the place, and for a return address.
    expansions: Vec<[Option<Expansion>; 2]>,
    places: Vec<PlaceInDso>,
}

/// What is needed to look a place up. One in no dso comes with its expansions, and has no use for this.
#[derive(Default)]
struct PlaceInDso {
    id: DsoId,
    offset: u64,
    address: u64,
    is_function_start: Option<bool>,
}

pub struct PerfDataReader {
    header: Header,
    event_names: Vec<Vec<u8>>,
    /// What each event counts.
    counted: Vec<Vec<u8>>,
    /// Known from each event's first sample on.
    event_kinds: Vec<Option<EventKind>>,
    /// How many of the header's fields have been given; `None` once all have.
    given_fields: Option<usize>,
    next_batch: Box<dyn FnMut() -> Batch>,
    batch: Batch,
    /// How many records of `batch` have been given.
    given_records: usize,
    latest_time: u64,
    names: Names,
    /// These two are kept for the warnings.
    provenance: Provenance,
    paths: SearchPaths,
}

impl PerfDataReader {
    /// `inputs` have the records of the recording that `header` describes, which must have no
    /// [`Header::unreadable_part`]. With more than one job, another thread decodes them.
    pub fn new(
        header: Header,
        mut inputs: Vec<Input>,
        paths: SearchPaths,
        detail: Detail,
        is_live: bool,
        jobs: usize,
    ) -> io::Result<Self> {
        if header.is_compressed() {
            inputs = inputs.into_iter().map(|it| Box::new(Unpacked::new(it)) as Input).collect();
        }
        let (events, dsos) = (header.events.clone(), header.dsos(paths.clone()));
        let provenance = dsos.provenance.clone();
        let decoder = move || Decoder::new(events, inputs, dsos, detail, is_live);
        let next_batch: Box<dyn FnMut() -> Batch> = if jobs == 1 {
            let mut decoder = decoder();
            Box::new(move || decoder.next_batch())
        } else {
            let (sender, receiver) = sync_channel(LOOK_AHEAD / BATCH_SIZE);
            std::thread::Builder::new().name("decoder".into()).spawn(move || {
                let mut decoder = decoder();
                loop {
                    let batch = decoder.next_batch();
                    let is_last = batch.ending.is_some();
                    // Sending fails once the reader has been dropped.
                    if sender.send(batch).is_err() || is_last {
                        break;
                    }
                }
            })?;
            Box::new(move || receiver.recv().expect("the decoder's last batch has an ending"))
        };
        Ok(Self {
            event_names: Event::names(&header.events),
            counted: header.events.iter().map(Event::counted).collect(),
            event_kinds: vec![None; header.events.len()],
            header,
            given_fields: Some(0),
            next_batch,
            batch: Batch::default(),
            given_records: 0,
            latest_time: 0,
            names: Names {
                symbolizer: Symbolizer::new(detail),
                may_use_threads: jobs > 1,
                codes: Vec::new(),
                expansions: Vec::new(),
                places: Vec::new(),
            },
            provenance,
            paths,
        })
    }
}

impl Names {
    fn add_places(&mut self, places: Vec<NewPlace>) {
        // All files start to load before the first place waits for one.
        for place in &places {
            if let PlacedCode::InDso { id, ref files, .. } = place.code {
                self.symbolizer.add_dso(id, || Arc::clone(files));
                if self.may_use_threads {
                    self.symbolizer.load_ahead(id);
                }
            }
        }
        places.into_iter().for_each(|place| self.add_place(place));
    }

    fn add_place(&mut self, NewPlace { address, code }: NewPlace) {
        let mut kind = if is_kernel_address(address) { CodeKind::Kernel } else { CodeKind::User };
        let mut place =
            PlaceInDso { address, is_function_start: Some(false), ..Default::default() };
        let named = |symbol, dso| Location { address, symbol, offset: None, dso, inlined: false };
        let expansion = match &code {
            PlacedCode::Named { name, dso, line } => {
                let source =
                    line.as_ref().map(|(file, line)| SourceLine { file, line: Some(*line) });
                Some(self.symbolizer.plain(named(name, dso), source))
            }
            // A BPF program is one function, and its dso is named after that.
            PlacedCode::InDso { files, .. } if files.kind == DsoKind::Bpf => {
                Some(self.symbolizer.plain(named(&files.path, &files.path), None))
            }
            &PlacedCode::InDso { id, ref files, offset } => {
                if files.kind.is_in_kernel() {
                    let (symbol, _) = self.symbolizer.symbol_at(id, offset).unwrap_or_default();
                    kind = CodeKind::of_kernel_function(symbol);
                }
                place = PlaceInDso { id, offset, address, is_function_start: None };
                None
            }
        };
        self.codes.push(kind);
        self.expansions.push([expansion.clone(), expansion]);
        self.places.push(place);
    }

    /// Leaves the functions at `frames` in [`Symbolizer::callchain`].
    fn name_frames(&mut self, frames: &[PlacedFrame], mut walk: ChainWalk) {
        let Self { symbolizer, codes, expansions, places, .. } = self;
        symbolizer.start_sample();
        for frame in frames {
            let kind = walk.next(codes[frame.place()], || {
                let PlaceInDso { id, offset, is_function_start, .. } = &mut places[frame.place()];
                let find_out = || matches!(symbolizer.symbol_at(*id, *offset), Some((_, 0)));
                *is_function_start.get_or_insert_with(find_out)
            });
            let is_return = kind == AddressKind::ReturnAddress && !frame.is_exact();
            let expansion =
                expansions[frame.place()][usize::from(is_return)].get_or_insert_with(|| {
                    let PlaceInDso { id, offset, address, .. } = places[frame.place()];
                    let files = Arc::clone(symbolizer.files(id));
                    let at = Location {
                        address,
                        symbol: b"",
                        offset: None,
                        dso: &files.path,
                        inlined: false,
                    };
                    symbolizer.look_up(id, at, Place::Offset(offset), is_return)
                });
            symbolizer.push(expansion);
        }
    }
}

pub const CUT_PIPE: &str = "the perf.data ends in the middle of a record, so its last samples may be \
    missing. Let `perf record` finish before the pipe is closed";

const DAMAGED: &str = "the perf.data is damaged. Copy it again, and not through a terminal such as \
    that of `ssh -t`, which changes bytes";

/// What to tell the user of an error of [`super::framing`].
pub fn describe_error(error: io::Error) -> String {
    match error.kind() {
        io::ErrorKind::InvalidData => DAMAGED.into(),
        io::ErrorKind::UnexpectedEof => {
            "the perf.data is cut off before its first sample. Copy it again".into()
        }
        _ => Error::Read(error).to_string(),
    }
}

impl Source for PerfDataReader {
    fn next_record(&mut self) -> Result<Option<Record<'_>>, Error> {
        if let Some(given) = self.given_fields.take()
            && given < self.header.fields(&self.event_names).len()
        {
            self.given_fields = Some(given + 1);
            let kind = RecordKind::Header(self.header.fields(&self.event_names)[given]);
            return Ok(Some(Record { position: Position::Time(0), kind }));
        }
        while self.given_records == self.batch.records.len() {
            if self.batch.ending.is_some() {
                return Ok(None);
            }
            (self.batch, self.given_records) = ((self.next_batch)(), 0);
            self.names.add_places(std::mem::take(&mut self.batch.new_places));
        }

        let (batch, record) = (&self.batch, &self.batch.records[self.given_records]);
        self.given_records += 1;
        let (comm, sample_id) = (&batch.text[record.comm.clone()], record.sample_id);
        let kind = match record.what {
            What::SideBand(what) => RecordKind::SideBand { comm, sample_id, what },
            What::Comm { pid, tid, is_exec } => {
                let what = SideBand::Comm { pid, tid, name: comm, is_exec };
                RecordKind::SideBand { comm, sample_id, what }
            }
            What::Sample { event: index, period, ref payload, ref split_payload, ref frames } => {
                let (event, payload) = (&self.header.events[index], &batch.text[payload.clone()]);
                let counted = &self.counted[index];
                let kind = *self.event_kinds[index]
                    .get_or_insert_with(|| EventKind::of(EventName::parse(counted), payload));
                // Unlike perf, our unwinder gives return addresses, just as frame pointers do.
                let walk = ChainWalk::new(kind, Unwinder::FramePointers);
                self.names.name_frames(&batch.frames[frames.clone()], walk);
                RecordKind::Sample(Sample {
                    comm,
                    sample_id,
                    period,
                    event: &self.event_names[index],
                    counted,
                    payload,
                    split_payload: &batch.text[split_payload.clone()],
                    callchain: &self.names.symbolizer.callchain,
                    has_chain: event.has(SampleFormat::CALLCHAIN),
                    has_empty_chain: false,
                    branch: None,
                    symbols: &self.names.symbolizer.symbols,
                })
            }
        };
        self.latest_time = sample_id.time.unwrap_or(self.latest_time);
        Ok(Some(Record { position: Position::Time(self.latest_time), kind }))
    }

    fn finish(self: Box<Self>) -> Outcome {
        let Ending { error, record_count, damaged_count } = self.batch.ending.unwrap_or_default();
        let (mut cut, mut failure) = (self.header.cut, None);
        match error {
            Some(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                cut = cut.or(Some(CUT_PIPE));
            }
            Some(error) => {
                let records = grouped(record_count);
                failure = Some(format!("after {records} records: {}", describe_error(error)));
            }
            None if self.header.has_another_appended => failure = Some(ANOTHER_APPENDED.into()),
            None => {}
        }
        if damaged_count > 0 {
            let records = plural(damaged_count, "record");
            failure.get_or_insert(format!("skipped {records}: {DAMAGED}"));
        }
        let mut warnings = Vec::from_iter(cut.map(|cut| Warning::new(WarningKind::CutOff, cut)));
        warnings.extend(self.names.symbolizer.warnings(&self.provenance, &self.paths));
        Outcome { warnings, has_skipped: false, failure }
    }
}
