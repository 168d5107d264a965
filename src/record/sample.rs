//! One sample of one event.

use std::fmt;

use super::fields::Value;
use super::frames::{Frame, RawFrame, SymbolTable};
use super::payload::{payload_field, payload_fields};
use crate::text::lossy;

/// The thread, CPU and time of a record, which perf calls its `sample_id`. Each part is there only
/// if perf was asked to print it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SampleId {
    /// The process id.
    pub pid: Option<i32>,
    /// The thread id.
    pub tid: Option<i32>,
    /// The CPU's number.
    pub cpu: Option<u32>,
    /// Nanoseconds on perf's clock.
    pub time: Option<u64>,
}

/// One sample, as printed. Names are bytes, because perf does not promise UTF-8. A field that was
/// not printed is `None` or empty.
pub struct Sample<'a> {
    pub(crate) comm: &'a [u8],
    pub(crate) sample_id: SampleId,
    pub(crate) period: Option<u64>,
    pub(crate) event: &'a [u8],
    /// perf's own name for what the event counts, with the modifiers that are in effect. A perf.data
    /// states that whatever the user has called the event. In a text it is `event`.
    pub(crate) counted: &'a [u8],
    pub(crate) payload: &'a [u8],
    /// The payload as a [`super::SplitPayload`], or nothing if no lexer has split it.
    pub(crate) split_payload: &'a [u8],
    /// Leaf first.
    pub(crate) callchain: &'a [RawFrame],
    /// False if the one frame is the `ip` on the sample's own line.
    pub(crate) has_chain: bool,
    /// Whether an empty line shows that a call chain was printed, but had no frames.
    pub(crate) has_empty_chain: bool,
    /// The flags and the target of a hardware trace's branch.
    pub(crate) branch: Option<(Branch, RawFrame)>,
    pub(crate) symbols: &'a SymbolTable,
}

impl<'a> Sample<'a> {
    /// The thread's name.
    pub fn comm(&self) -> &'a [u8] {
        self.comm
    }

    /// The process id.
    pub fn pid(&self) -> Option<i32> {
        self.sample_id.pid
    }

    /// The thread id.
    pub fn tid(&self) -> Option<i32> {
        self.sample_id.tid
    }

    /// The CPU it was taken on.
    pub fn cpu(&self) -> Option<u32> {
        self.sample_id.cpu
    }

    /// Nanoseconds on perf's clock.
    pub fn time_ns(&self) -> Option<u64> {
        self.sample_id.time
    }

    /// How many events it stands for; nanoseconds for the clock events.
    pub fn period(&self) -> Option<u64> {
        self.period
    }

    /// The event's name with its modifiers, such as `cycles:u`.
    pub fn event(&self) -> &'a [u8] {
        self.event
    }

    /// The free text of a tracepoint or probe.
    pub fn payload(&self) -> &'a [u8] {
        self.payload
    }

    /// The payload split into keys and values, in the order in which they were printed.
    ///
    /// The keys are those in a profile's markers. The scheduler's events have the kernel's keys,
    /// however perf spells them. A payload that cannot be split is one field called `payload`.
    pub fn fields(&self) -> Vec<(String, Value<'a>)> {
        payload_fields(self.event, self.payload)
    }

    /// The first of [`Self::fields`] that has this key. It allocates nothing.
    pub fn field(&self, key: &str) -> Option<Value<'a>> {
        payload_field(self.event, self.payload, key)
    }

    /// Whether perf printed a call chain, even an empty one. Without `perf record -g` it prints
    /// none, and [`Self::frames`] has at most the place where the sample was taken.
    pub fn has_call_chain(&self) -> bool {
        self.has_chain || self.has_empty_chain
    }

    /// For a sample of a hardware trace, the kind of branch and the place that it led to.
    pub fn branch(&self) -> Option<(Branch, Frame<'a>)> {
        self.branch.map(|(branch, target)| (branch, self.symbols.frame(target)))
    }

    /// The stack, leaf first.
    pub fn frames(
        &self,
    ) -> impl DoubleEndedIterator<Item = Frame<'a>> + ExactSizeIterator + use<'a> {
        let symbols = self.symbols;
        self.callchain.iter().map(move |&frame| symbols.frame(frame))
    }
}

impl fmt::Debug for Sample<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sample")
            .field("comm", &lossy(self.comm))
            .field("sample_id", &self.sample_id)
            .field("period", &self.period)
            .field("event", &lossy(self.event))
            .field("payload", &lossy(self.payload))
            .field("frames", &self.frames().collect::<Vec<_>>())
            .field("has_call_chain", &self.has_call_chain())
            .field("branch", &self.branch())
            .finish()
    }
}

/// One branch of a hardware trace such as Intel PT, as `-F +flags` describes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Branch {
    /// What the branch does to the call stack.
    pub kind: BranchKind,
    /// Whether tracing starts with this branch, which perf prints as `tr strt`.
    pub starts_trace: bool,
    /// Whether tracing stops with this branch, which perf prints as `tr end`.
    pub ends_trace: bool,
}

/// What a [`Branch`] does to the call stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BranchKind {
    /// A jump, with or without a condition.
    Jump,
    /// A call, a system call or an interrupt.
    Call,
    /// A return from a call, a system call or an interrupt.
    Return,
}
