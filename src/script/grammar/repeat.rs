//! The parts of a head that later ones repeat. Each gives what the grammar would.
//!
//! ```text
//! spin 310/312 [003] 737.894333:    1001001 cpu-clock: …
//! └─────── lead ────────┘                   └ label ─┘
//! ```

use nom::Offset;

use super::head::{COMM_LIMIT, Head, HeadKind};
use crate::record::SampleId;
use crate::scan::{decimal, is_blank, rspan};

/// A thread, and a second in which it was seen.
#[derive(Clone, Copy)]
pub struct Lead<'a> {
    text: &'a [u8],
    comm: (usize, usize),
    sample_id: SampleId,
    /// In nanoseconds.
    second: u64,
}

#[derive(Clone, Copy)]
pub struct Label<'a> {
    pub event: &'a [u8],
    has_period: bool,
}

impl<'a> Lead<'a> {
    pub fn of(head: &Head<'a>, line: &'a [u8]) -> Option<Self> {
        let text = rspan(&line[..head.time_end?], |byte| byte != b'.').0;
        let before_time = rspan(text, |byte| !is_blank(byte)).0.trim_ascii_start();
        // After a shorter one, a second sample_id could still be the real one.
        let is_settled = head.sample_id.tid.is_some() && before_time.len() > COMM_LIMIT;
        let second = head.sample_id.time? / 1_000_000_000 * 1_000_000_000;
        let comm = (line.offset(head.comm), head.comm.len());
        is_settled.then_some(Self { text, comm, sample_id: head.sample_id, second })
    }

    #[inline(always)]
    pub fn starts(&self, line: &[u8]) -> bool {
        line.starts_with(self.text)
    }

    /// The head of a line that [`Self::starts`], if it has one of `labels`.
    #[inline(always)]
    pub fn read(&self, line: &'a [u8], labels: &[Label<'a>]) -> Option<Head<'a>> {
        let (rest, nanoseconds) = fraction(&line[self.text.len()..])?;
        let sample_id =
            SampleId { time: Some(self.second.checked_add(nanoseconds)?), ..self.sample_id };
        let rest = rest.trim_ascii_start();
        let (rest, period) = match decimal(rest) {
            Ok((rest @ [b' ', ..], period)) => (rest.trim_ascii_start(), Some(period)),
            _ => (rest, None),
        };
        for label in labels {
            if let Some((event, [b':', tail @ ..])) = rest.split_at_checked(label.event.len())
                && label.has_period == period.is_some()
                && matches!(tail, [] | [b' ', ..])
                && event == label.event
            {
                let comm = &line[self.comm.0..][..self.comm.1];
                return Some(Head { comm, sample_id, period, event, tail, ..Head::default() });
            }
        }
        None
    }
}

impl<'a> Label<'a> {
    pub fn of(&Head { kind, event, period, .. }: &Head<'a>) -> Option<Self> {
        (kind == HeadKind::Sample && !event.is_empty())
            .then(|| Self { event, has_period: period.is_some() })
    }
}

/// `894333:`, as nanoseconds.
#[inline(always)]
fn fraction(text: &[u8]) -> Option<(&[u8], u64)> {
    let value = |digits: &[u8]| {
        let add = |sum, &digit: &u8| Some(sum * 10 + u64::from(char::from(digit).to_digit(10)?));
        digits.iter().try_fold(0, add)
    };
    match text.split_first_chunk::<6>()? {
        (micro, [b':', rest @ ..]) => Some((rest, value(micro)? * 1000)),
        (micro, &[a, b, c, b':', ref rest @ ..]) => {
            Some((rest, value(micro)? * 1000 + value(&[a, b, c])?))
        }
        _ => None,
    }
}
