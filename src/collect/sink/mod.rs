//! The one way into a store.
//!
//! Samples, calls and waits all pass through the sink. It drops those that the filters leave out,
//! adds the others to the recording's statistics, weighs them, and hands them to the store. So a
//! filter means the same for a profile as for a report.

mod samples;
mod waits;

use foldhash::HashMap;

use crate::collect::clock::shift;
use crate::collect::context::Selection;
use crate::collect::focus::FocusFilter;
use crate::collect::hiding::Hiding;
use crate::collect::stalls::StallFinder;
use crate::diagnostics::Position;
use crate::filter::Patterns;
use crate::model::{EventId, Recording, StackId, Stall, StartFinder, ThreadId};
use crate::record::SampleId;
use crate::settings::{Ranges, Settings, TimeBound, Tracks};
use crate::store::{DataLoss, Store};

/// A store with the recording that its ids refer to.
///
/// The collector knows which store it fills. The trackers need not, and take a plain `&mut Sink`.
pub struct Sink<S: ?Sized = dyn Store> {
    settings: Settings,
    recording: Recording,
    /// Where the record at hand is, for warnings.
    position: Position,
    /// The spans of `--time`, on the shared clock.
    times: Ranges,
    focus: FocusFilter,
    hiding: Hiding,
    starts: StartFinder,
    /// Set if the result shows stalls. It sees the records before the filters do.
    stall_finder: Option<StallFinder>,
    /// The time and the period of each thread's latest sample of each event.
    latest_samples: HashMap<(ThreadId, EventId), (u64, u64)>,
    store: S,
}

impl<S: Store> Sink<S> {
    pub fn new(settings: Settings, store: S) -> Self {
        let mut recording = Recording::new(settings.naming.redact);
        recording.patterns = Patterns::new(&settings.filter);
        Self {
            recording,
            times: settings.filter.time_ranges(|_| 0),
            stall_finder: settings.finds_stalls.then(|| StallFinder::new(store.keeps_turns())),
            settings,
            store,
            position: Position::default(),
            focus: FocusFilter::default(),
            hiding: Hiding::default(),
            starts: StartFinder::default(),
            latest_samples: HashMap::default(),
        }
    }

    #[cfg(feature = "cli")]
    pub fn into_recording(self) -> Recording {
        self.recording
    }
}

impl<S: Store + ?Sized> Sink<S> {
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn recording(&self) -> &Recording {
        &self.recording
    }

    pub fn recording_mut(&mut self) -> &mut Recording {
        &mut self.recording
    }

    pub fn store(&self) -> &S {
        &self.store
    }

    /// Where the record at hand is.
    pub fn position(&self) -> Position {
        self.position
    }

    pub fn set_position(&mut self, position: Position) {
        self.position = position;
    }

    /// Drops the stacks that neither the store nor `others` refers to, and renumbers the rest.
    /// Gives the number of references.
    pub fn drop_unused_stacks(&mut self, others: &mut [&mut StackId]) -> usize {
        let mut references = 0;
        let stalls = &mut self.recording.stalls;
        self.recording.stacks.retain(|keep| {
            let mut keep = |stack: &mut StackId| {
                references += 1;
                keep(stack);
            };
            self.store.visit_stacks(&mut keep);
            if let Some(finder) = &mut self.stall_finder {
                finder.visit_stacks(&mut keep);
            }
            stalls.iter_mut().flat_map(Stall::stacks_mut).for_each(&mut keep);
            others.iter_mut().for_each(|stack| keep(stack));
        });
        self.focus = FocusFilter::default();
        self.hiding = Hiding::default();
        self.starts = StartFinder::default();
        references
    }

    /// Moves `--time` to the shared clock, for a capture whose times get `offset` added.
    pub fn place_time_filter(&mut self, offset: i128) {
        self.times = self.settings.filter.time_ranges(|bound| match bound {
            TimeBound::Printed(time) => shift(time, offset),
            TimeBound::Relative(time) => {
                self.recording.start_time.unwrap_or(0).saturating_add(time)
            }
        });
    }

    /// Applies the filters on task, CPU and time to a record. `id` has its time on the shared clock.
    pub fn select(&self, thread: ThreadId, mut id: SampleId, comm: &[u8]) -> Selection {
        let (filter, threads) = (&self.settings.filter, &self.recording.threads);
        if !filter.selects_records() {
            return Selection::Selected;
        }
        // A record that has no pid of its own gets the one that its thread is known to have.
        if id.pid.is_none() && threads.get(thread).has_pid {
            id.pid = Some(threads.process(thread).pid);
        }
        if !filter.admits_task(id, comm) {
            Selection::Rejected
        } else if self.times.admit(id.time) {
            Selection::Selected
        } else {
            Selection::OutsideTime
        }
    }

    fn is_in_focus(&mut self, stack: StackId) -> bool {
        self.focus.admits(&self.settings.filter, &mut self.recording, stack)
    }

    /// `stack` without the frames that are hidden. Every stack passes through this on its way to
    /// the store, and no earlier.
    fn shown(&mut self, stack: StackId) -> StackId {
        self.hiding.shown(&self.settings.filter, &mut self.recording.stacks, stack)
    }

    /// Notes that the result refers to `thread`.
    fn add_to_result(&mut self, thread: ThreadId) {
        self.recording.threads.add_to_result(thread, self.store.thread_limit());
    }

    /// The thread on whose track a record is shown.
    pub fn track_owner(&mut self, thread: ThreadId, cpu: Option<u32>) -> ThreadId {
        match self.settings.tracks {
            Tracks::Cpu => self.recording.threads.cpu_thread(cpu),
            _ => thread,
        }
    }

    /// Takes a record which says that samples, or a part of a trace, are missing.
    pub fn data_loss(
        &mut self,
        thread: ThreadId,
        cpu: Option<u32>,
        time: u64,
        loss: DataLoss,
        selection: Selection,
    ) {
        let counts = &mut self.recording.counts;
        match loss {
            DataLoss::LostSamples(count) => counts.lost_samples.add(count, self.position),
            DataLoss::TraceError(_) => counts.trace_errors.add(1, self.position),
        }
        if selection == Selection::Selected {
            let owner = self.track_owner(thread, cpu);
            self.add_to_result(owner);
            self.store.data_loss(owner, time, loss);
        }
    }
}
