//! What the collector tells a store.

use crate::measure::WeightSource;
use crate::model::{EventId, Place, Recording, StackId, Syscall, ThreadId, ThreadTurns, Wait};
use crate::record::Fields;

/// One sample, with ids in place of its names.
#[derive(Clone, Copy)]
pub struct ResolvedSample {
    /// The thread whose track shows it. Under `--tracks cpu`, that stands for a CPU.
    pub thread: ThreadId,
    pub event: EventId,
    /// Nanoseconds on the shared clock. In text without times, it is the sample's number instead.
    pub time: u64,
    pub cpu: Option<u32>,
    pub period: Option<u64>,
    pub stack: StackId,
}

/// A sample with its fields. With an exit, it is a whole call.
#[derive(Clone, Copy)]
pub struct Marker<'a> {
    pub sample: ResolvedSample,
    pub fields: Fields<'a>,
    /// The exit's time and fields.
    pub exit: Option<(u64, Fields<'a>)>,
    pub syscall: Option<Syscall>,
    /// Whether it is a system call that another event reports too, and that is counted there.
    pub is_twin: bool,
}

/// The blocked or the runnable phase of a wait, under a `--weight` that includes waits.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "cli"), expect(dead_code, reason = "only `Totals` keeps phases"))]
pub struct WaitPhase {
    pub source: WeightSource,
    pub thread: ThreadId,
    /// It ends in `[blocked]` or `[runnable]`.
    pub stack: StackId,
    /// `None` if the wait has no place in time.
    pub start: Option<u64>,
    pub length: u64,
    /// Only the first phase of a wait adds to the count.
    pub is_first: bool,
}

/// Why there is a gap in a recording.
#[derive(Clone, Debug)]
pub enum DataLoss {
    LostSamples(u64),
    TraceError(Box<str>),
}

/// Receives all that passed the filters, and keeps what its kind of result needs: every row for a
/// profile, or only totals for a report.
pub trait Store: 'static {
    /// How many threads it keeps apart, so that endless new processes need no more memory.
    fn thread_limit(&self) -> usize;

    fn sample(
        &mut self,
        recording: &Recording,
        sample: ResolvedSample,
        weight: u64,
        comm: &[u8],
        fields: Fields<'_>,
    );

    /// A call under `--weight duration`, which weighs the `time` inside it.
    fn timed_call(&mut self, recording: &Recording, call: Marker<'_>, time: u64, comm: &[u8]) {
        self.sample(recording, call.sample, time, comm, call.fields);
    }

    /// A sample of a hardware trace, on the stack that the branch left.
    fn branch(&mut self, recording: &Recording, sample: ResolvedSample, weight: u64, comm: &[u8]) {
        self.sample(recording, sample, weight, comm, Fields::default());
    }

    /// A traced thread has a new stack, or none. The period is the traced time since the last one.
    fn stack_changed(&mut self, _recording: &Recording, _sample: ResolvedSample) {}

    fn marker(&mut self, recording: &Recording, marker: Marker<'_>);

    fn wait(&mut self, recording: &Recording, thread: ThreadId, wait: Wait);

    /// Follows [`Self::wait`] under `--weight wait` and `--weight wall`.
    fn wait_phase(&mut self, _recording: &Recording, _phase: WaitPhase) {}

    fn keeps_turns(&self) -> bool {
        false
    }

    /// The time between two of a thread's waits in one `place`, which may turn out to be its rest.
    fn turn(&mut self, _thread: ThreadId, _place: Place, _length: u64) {}

    /// Follows at the end of a capture, for each thread that has a rest.
    fn turns_of_thread(&mut self, _turns: ThreadTurns) {}

    fn data_loss(&mut self, _thread: ThreadId, _time: u64, _loss: DataLoss) {}

    /// Shows `visit` every stack that is kept. Only called under `--max-samples`.
    fn visit_stacks(&mut self, _visit: &mut dyn FnMut(&mut StackId)) {}
}
