//! What the collector finds, and who takes it.

use super::{EventId, Fields, Recording, StackId, ThreadId, Wait};

/// One sample of one event.
#[derive(Clone, Copy)]
pub struct Observation {
    pub thread: ThreadId,
    pub event: EventId,
    /// Its number in the input, if times were not printed.
    pub time: u64,
    pub cpu: Option<u32>,
    pub period: Option<u64>,
    pub stack: StackId,
}

/// An event with its fields; with an exit, an interval.
#[derive(Clone, Copy)]
pub struct Marker<'a> {
    pub seen: Observation,
    pub fields: Fields<'a>,
    /// The exit's time and fields.
    pub exit: Option<(u64, Fields<'a>)>,
    /// The number of a raw system call.
    pub syscall: Option<i32>,
}

/// Why there is a gap.
#[derive(Clone, Debug)]
pub enum Notice {
    Lost(u64),
    TraceError(Box<str>),
}

/// Keeps what it needs of a recording.
pub trait Store {
    /// How many threads it keeps apart, so that endless new processes need no more memory.
    fn thread_limit(&self) -> usize;

    fn sample(&mut self, recording: &Recording, seen: Observation, comm: &[u8], fields: Fields<'_>);

    /// A sample of a hardware trace, on the stack that it left.
    fn branch(&mut self, recording: &Recording, seen: Observation, comm: &[u8]) {
        self.sample(recording, seen, comm, Fields::default());
    }

    /// A traced thread has a new stack, or none. The period is the traced time since its last.
    fn stack_changed(&mut self, _recording: &Recording, _seen: Observation) {}

    fn marker(&mut self, _recording: &Recording, _marker: Marker<'_>) {}

    fn wait(&mut self, _thread: ThreadId, _wait: Wait) {}

    fn notice(&mut self, _thread: ThreadId, _time: u64, _notice: Notice) {}

    /// Shows `visit` every stack that is kept. Only called under `max_samples`.
    fn visit_stacks(&mut self, _visit: &mut dyn FnMut(&mut StackId)) {}
}
