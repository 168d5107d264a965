//! A shortcut: reads a record line by comparing it with the latest ones.
//!
//! ```text
//! spin 310/312 [003] 737.894333:    1001001 cpu-clock: …
//! └────── prefix ───────┘                   └ event ─┘
//! ```
//!
//! Where each sample is one line, these lines are all of the input, and most start as a recent one
//! did. Without this cache, a trace of system calls takes 1.3 times as long.

use nom::Offset;

use super::token::{RecordLineSpans, Span};
use crate::record::SampleId;
use crate::scan::{decimal, is_blank, rspan};
use crate::script::grammar::record_line::{COMM_LIMIT, RecordLine, RecordLineKind};
use crate::script::grammar::stderr::find_message;

/// How many prefixes, and how many events, are kept. A line is compared with each in turn, so with
/// many of them the cache would be no quicker than the grammar.
const KEPT: usize = 8;

const SECOND: u64 = 1_000_000_000;

/// The start of a record line, up to the time's dot: `spin 310/312 [003] 737.`. A later line with
/// this prefix has the same comm, ids and second.
#[derive(Clone, Copy)]
struct LinePrefix<'a> {
    text: &'a [u8],
    comm: Span,
    /// Its time is cut to the whole second.
    sample_id: SampleId,
}

/// An event's name, and whether a period stood before it.
#[derive(Clone, Copy, PartialEq)]
struct KnownEvent<'a> {
    name: &'a [u8],
    has_period: bool,
}

/// Parts of the latest record lines, newest first.
#[derive(Default)]
pub struct PrefixCache<'a> {
    prefixes: Vec<LinePrefix<'a>>,
    events: Vec<KnownEvent<'a>>,
}

impl<'a> PrefixCache<'a> {
    /// Remembers a line that the grammar has read.
    pub fn learn(&mut self, fields: &RecordLineSpans, line: &'a [u8]) {
        let Some(prefix) = LinePrefix::of(fields, line) else { return };
        self.prefixes.truncate(KEPT - 1);
        self.prefixes.insert(0, prefix);
        let event =
            KnownEvent { name: fields.event.get(line), has_period: fields.period.is_some() };
        let has_event = fields.kind == RecordLineKind::Sample && !event.name.is_empty();
        if has_event && !self.events.contains(&event) {
            self.events.truncate(KEPT - 1);
            self.events.insert(0, event);
        }
    }

    /// What the grammar would give, if `line` has a known prefix and a known event.
    pub fn parse(&self, line: &'a [u8]) -> Option<RecordLine<'a>> {
        let prefix = self.prefixes.iter().find(|known| line.starts_with(known.text))?;
        let (rest, nanoseconds) = fraction(&line[prefix.text.len()..])?;
        let time = Some(prefix.sample_id.time?.checked_add(nanoseconds)?);
        let time_end = line.offset(rest);
        let rest = rest.trim_ascii_start();
        let (rest, period) = match decimal(rest) {
            Ok((rest @ [b' ', ..], period)) => (rest.trim_ascii_start(), Some(period)),
            _ => (rest, None),
        };
        let (event, rest) = self.events.iter().find_map(|known| {
            let (name, [b':', rest @ ..]) = rest.split_at_checked(known.name.len())? else {
                return None;
            };
            let found = KnownEvent { name, has_period: period.is_some() };
            if matches!(rest, [] | [b' ', ..]) && found == *known {
                Some((name, rest))
            } else {
                None
            }
        })?;
        let (comm, sample_id) = (prefix.comm.get(line), SampleId { time, ..prefix.sample_id });
        let kind = RecordLineKind::Sample;
        if find_message(line).is_some() {
            return None;
        }
        Some(RecordLine { kind, comm, sample_id, period, event, rest, time_end })
    }
}

impl<'a> LinePrefix<'a> {
    fn of(fields: &RecordLineSpans, line: &'a [u8]) -> Option<Self> {
        let time = Some(fields.sample_id.time? / SECOND * SECOND);
        let text = rspan(&line[..fields.time_end as usize], |byte| byte != b'.').0;
        let before_time = rspan(text, |byte| !is_blank(byte)).0.trim_ascii_start();
        // A comm of up to 15 bytes can itself look like ids and a time. Cache only prefixes that
        // are too long for that.
        let is_certain = fields.sample_id.tid.is_some() && before_time.len() > COMM_LIMIT;
        let sample_id = SampleId { time, ..fields.sample_id };
        if is_certain { Some(Self { text, comm: fields.comm, sample_id }) } else { None }
    }
}

/// The part of a time after its dot, `894333:`, as nanoseconds.
fn fraction(text: &[u8]) -> Option<(&[u8], u64)> {
    let ([b':', rest @ ..], value) = decimal(text).ok()? else { return None };
    match text.offset(rest) - 1 {
        6 => Some((rest, value * 1000)),
        9 => Some((rest, value)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::{Index, select};

    use super::*;
    use crate::script::grammar::record_line::record_line;

    const LINES: [&str; 5] = [
        "     spin 310/312 [001]   7.000000: raw_syscalls:sys_enter: NR 9 (0, 7f3d, 3, 4, 5, 6)",
        "     spin 310/312 [001]   7.000001: raw_syscalls:sys_exit: NR 9 = 1399040808550401",
        "     spin 310/312 [001]   7.000000002:       1001 9p:req: n=1 ffffffff81234567 f",
        "     spin 310/312 [001]   7.000003:    1  faults:      7f3df51c6f4b f+0x6 (/a)",
        "     spin 310/312 [001]   7.000005: branches:   call   401136 f (/a) =>   401200 g (/a)",
    ];

    fn cache() -> PrefixCache<'static> {
        let mut cache = PrefixCache::default();
        for line in LINES.map(str::as_bytes) {
            cache.learn(&RecordLineSpans::new(&record_line(line).unwrap(), b"", line), line);
        }
        cache
    }

    #[test]
    fn lines_that_were_learnt_need_no_grammar() {
        for line in LINES.map(str::as_bytes) {
            assert_eq!(cache().parse(line).unwrap(), record_line(line).unwrap());
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(4000))]
        #[test]
        fn a_changed_line_is_refused_or_read_as_by_the_grammar(
            line in select(&LINES[..]),
            at: Index,
            removed in 0..3_usize,
            added in "[ \t:.019af]{0,2}",
        ) {
            let (start, rest) = line.split_at(at.index(line.len()));
            let line = [start, &added, rest.get(removed..).unwrap_or("")].concat();
            let cached = cache().parse(line.as_bytes());
            prop_assert!(cached.is_none() || cached == record_line(line.as_bytes()), "{}", line);
        }
    }
}
