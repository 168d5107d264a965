//! One sample of one event.

use std::fmt;

use super::branch::Branch;
use super::frames::{Frame, RawFrame, SymbolTable};
use crate::text::lossy;

/// The thread, CPU and time of a record: perf's `sample_id`. Each part is there only if perf was asked to print it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SampleId {
    pub pid: Option<i32>,
    pub tid: Option<i32>,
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
    pub(crate) payload: &'a [u8],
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
        let text = |name: Option<_>| name.map(lossy).unwrap_or("[unknown]".into());
        let describe = |raw: RawFrame| {
            let Frame { address, symbol, dso, inlined } = self.symbols.frame(raw);
            let mark = if inlined { " (inlined)" } else { "" };
            format!("{address:x} {} ({}){mark}", text(symbol), text(dso))
        };
        f.debug_struct("Sample")
            .field("comm", &lossy(self.comm))
            .field("sample_id", &self.sample_id)
            .field("period", &self.period)
            .field("event", &lossy(self.event))
            .field("payload", &lossy(self.payload))
            .field("frames", &self.callchain.iter().copied().map(describe).collect::<Vec<_>>())
            .field("branch", &self.branch.map(|(flags, target)| (flags, describe(target))))
            .finish_non_exhaustive()
    }
}
