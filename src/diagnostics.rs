//! What a warning is made of.
//!
//! Each warning is worded where its condition is tested, so that the two are read and changed
//! together. Adding one takes a [`WarningKind`] here and a [`Warning::new`] there.

use std::fmt;

use crate::text::plural;

/// Something that the user should know about a result, although the result was made.
///
/// Its `Display` says what happened and how to mend it. That wording may change from one release
/// to the next, so a program should look at [`Warning::kind`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    kind: WarningKind,
    message: String,
}

/// What a [`Warning`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WarningKind {
    /// perf printed messages of its own, which the warning quotes.
    PerfMessages,
    /// Lines that belong to no record were skipped.
    SkippedLines,
    /// The ends of overlong lines or payloads were skipped.
    LongLines,
    /// The outer frames of overly deep stacks were skipped.
    DeepStacks,
    /// User stacks that perf printed apart from their samples were skipped.
    DeferredChains,
    /// The input ends in the middle of a record.
    CutOff,
    /// Reading stopped before the end, after a long run of text that was not perf's.
    StoppedEarly,

    /// perf lost samples while it recorded.
    LostSamples,
    /// perf could not decode parts of a hardware trace.
    TraceErrors,
    /// The text has no pids, so each thread is shown as a process.
    NoPids,
    /// The text has no times, or its times are those of `perf script --deltatime`.
    NoTimes,
    /// The text does not name its event.
    UnnamedEvent,
    /// An event has no call chains, or only empty ones.
    NoCallChains,
    /// perf recorded only some of a tracepoint's events.
    SampledTracepoint,
    /// The periods of a clock are not the CPU time that its samples stand for.
    FalsePeriods,
    /// Branches lack the fields from which stacks are rebuilt.
    BranchesWithoutFlags,
    /// Many stacks lack their outer frames, so the totals of outer functions are too low.
    CutStacks,
    /// Many frames have no symbol.
    MissingSymbols,
    /// Many of the kernel's frames have no symbol.
    KernelSymbols,
    /// perf took names from a file or a kernel that may not be the recorded one.
    DoubtfulNames,
    /// perf printed the stacks root first, and they were turned round.
    UpsideDownStacks,
    /// The ends of some waits are estimates.
    EstimatedWaits,
    /// There were too many threads to keep apart, so some share an entry.
    PooledThreads,

    /// The weight of some samples or calls is unknown, so they weigh 0.
    MissingWeights,
    /// The weights add up to more than 64 bits can hold.
    SaturatedWeights,
    /// Wall time lacks its waits or its CPU time, or its CPU time is an estimate.
    InexactWallTime,
    /// The input has further events, which do not supply the samples.
    OtherEvents,
    /// A pattern matches nothing.
    Patterns,

    /// The recordings share no clock, or do not start in the order in which they were given.
    UnalignedRecordings,
    /// The recordings differ in their events, rates, periods or privilege levels.
    UnlikeRecordings,

    /// Periods vary and the format has no weights, so the samples were resampled, unless `--plain`
    /// forbids that.
    PeriodsVary,
    /// Only a share of the samples, waits or markers is in the profile.
    Thinned,
    /// The profile has more tracks or more bytes than the viewer handles well.
    LargeProfile,
    /// The contents of buffers, such as the bytes that a program wrote, are left out.
    BuffersLeftOut,
    /// A program's debug information could not be used, so it has no inlined frames or lines.
    NoDebugInfo,
    /// Source files are not shown, or may not be those that were built.
    SourceFiles,
}

impl Warning {
    /// `message` says what happened and how to mend it. It starts in lower case and has no final
    /// full stop, and any text from the input in it has been through `text::printable`.
    pub(crate) fn new(kind: WarningKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    /// What the warning is about.
    pub fn kind(&self) -> WarningKind {
        self.kind
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// Where a record is in its input.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Position {
    /// In a text, counted from 1.
    Line(u64),
    /// A perf.data has no lines, but `--time` selects by these nanoseconds.
    #[cfg(feature = "cli")]
    Time(u64),
}

impl Default for Position {
    fn default() -> Self {
        Self::Line(0)
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(line) => write!(f, "line {line}"),
            #[cfg(feature = "cli")]
            Self::Time(time) => write!(f, "time {}", crate::text::seconds(*time)),
        }
    }
}

/// How often something happened, and where it first did. A warning is given once for all its
/// occurrences, and this tells the user where to look. The reader of text needs only a line's number.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Occurrences<At = Position> {
    pub count: u64,
    pub first: At,
}

impl Occurrences {
    /// `3 samples, first at line 7`
    pub fn describe(self, noun: &str) -> String {
        format!("{}, first at {}", plural(self.count, noun), self.first)
    }
}

impl<At> Occurrences<At> {
    /// These occurrences, unless there are none.
    pub fn if_any(self) -> Option<Self> {
        if self.count > 0 { Some(self) } else { None }
    }

    pub fn add(&mut self, count: u64, at: At) {
        if self.count == 0 {
            self.first = at;
        }
        self.count = self.count.saturating_add(count);
    }
}
