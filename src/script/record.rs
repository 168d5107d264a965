//! The records that a [`Reader`](super::Reader) lends.

use super::{Branch, Fact, Names, Prepacked, SideBand, Site, Stamp};

/// One record of `perf script` text: a sample, a `PERF_RECORD_*` line or a line of the header.
pub struct Record<'a> {
    pub(crate) line: u64,
    pub(crate) content: Content<'a>,
}

pub enum Content<'a> {
    Sample(Sample<'a>),
    SideBand { comm: &'a [u8], stamp: Stamp, what: SideBand<'a> },
    Fact(Fact<'a>),
}

impl<'a> Record<'a> {
    /// The number of its first line, counted from 1.
    pub fn line(&self) -> u64 {
        self.line
    }

    /// The sample, if this record is one.
    pub fn sample(&self) -> Option<&Sample<'a>> {
        match &self.content {
            Content::Sample(sample) => Some(sample),
            _ => None,
        }
    }
}

/// One sample, as printed. Names are bytes, because perf does not promise UTF-8. A field that was
/// not printed is `None` or empty.
pub struct Sample<'a> {
    pub(crate) comm: &'a [u8],
    pub(crate) stamp: Stamp,
    pub(crate) period: Option<u64>,
    pub(crate) event: &'a [u8],
    pub(crate) payload: &'a [u8],
    pub(crate) prepacked: Option<Prepacked<'a>>,
    /// Leaf first.
    pub(crate) sites: &'a [Site],
    pub(crate) has_chain: bool,
    pub(crate) branch: Option<(Branch, Site)>,
    pub(crate) names: &'a Names,
}

impl<'a> Sample<'a> {
    /// The thread's name.
    pub fn comm(&self) -> &'a [u8] {
        self.comm
    }

    /// The process id.
    pub fn pid(&self) -> Option<i32> {
        self.stamp.pid
    }

    /// The thread id.
    pub fn tid(&self) -> Option<i32> {
        self.stamp.tid
    }

    /// The CPU it was taken on.
    pub fn cpu(&self) -> Option<u32> {
        self.stamp.cpu
    }

    /// Nanoseconds on perf's clock.
    pub fn time_ns(&self) -> Option<u64> {
        self.stamp.time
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
        let names = self.names;
        self.sites.iter().map(move |&site| names.frame(site))
    }
}

/// One frame of a stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Frame<'a> {
    /// A virtual address or an offset into the file, depending on perf's version.
    pub address: u64,
    /// The function, without its offset; `None` if unknown.
    pub symbol: Option<&'a [u8]>,
    /// The program or library; `None` if unknown, and for most inlined frames.
    pub dso: Option<&'a [u8]>,
    /// Whether the function was inlined into the next frame's.
    pub inlined: bool,
}
