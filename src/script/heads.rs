//! Reads the first lines of records.
//!
//! Where each event is one line, they are all of the input. Most start as a recent one did, and
//! comparing that is far cheaper than the grammar.

use super::grammar::aside::is_disturbed;
use super::grammar::head::{Head, HeadKind, fields_alone, head};
use super::grammar::location::location;
use super::grammar::repeat::{Label, Lead};
use super::grammar::tail::{last_address, tail};
use super::lexer::{Locations, Span};
use crate::record::{Branch, FrameLineKind, RawFrame, Sample, SampleId, SymbolTable};

/// Comparing the names of more events would cost as much as the grammar.
const LABELS_KEPT: usize = 8;

/// A record's first line. Spans count from the start of the line.
#[derive(Clone, Copy, Debug, Default)]
pub struct HeadLine {
    pub kind: HeadKind,
    pub sample_id: SampleId,
    pub period: Option<u64>,
    pub comm: Span,
    pub event: Span,
    pub payload: Span,
    pub branch: Option<Branch>,
}

impl HeadLine {
    #[inline(always)]
    pub fn new(head: &Head<'_>, payload: &[u8], line: &[u8]) -> Self {
        Self {
            kind: head.kind,
            sample_id: head.sample_id,
            period: head.period,
            comm: Span::of(head.comm, line),
            event: Span::of(head.event, line),
            payload: Span::of(payload, line),
            branch: None,
        }
    }

    /// The sample on `line`, without a call chain.
    #[inline(always)]
    pub fn sample<'a>(
        &self,
        line: &'a [u8],
        sites: &'a [RawFrame],
        target: Option<RawFrame>,
        names: &'a SymbolTable,
    ) -> Sample<'a> {
        Sample {
            comm: self.comm.get(line),
            sample_id: SampleId {
                cpu: self.sample_id.cpu.filter(|&cpu| cpu as i32 >= 0),
                ..self.sample_id
            },
            period: self.period,
            event: self.event.get(line),
            payload: self.payload.get(line),
            callchain: sites,
            has_chain: false,
            has_empty_chain: false,
            branch: self.branch.zip(target),
            symbols: names,
        }
    }
}

/// A head with the locations on its line, each of which is an `L`.
#[derive(Clone, Copy)]
pub struct Located<L> {
    pub head: HeadLine,
    pub location: Option<L>,
    pub target: Option<L>,
}

impl<L> Located<L> {
    #[inline(always)]
    pub fn map<M>(self, convert: impl Fn(L) -> M) -> Located<M> {
        Located {
            head: self.head,
            location: self.location.map(&convert),
            target: self.target.map(&convert),
        }
    }
}

impl<L> Default for Located<L> {
    fn default() -> Self {
        Self { head: HeadLine::default(), location: None, target: None }
    }
}

/// Reads heads, and remembers parts of the latest.
#[derive(Default)]
pub struct Heads<'a> {
    /// A thread has two where only some events print the CPU.
    leads: [Option<Lead<'a>>; 2],
    labels: Vec<Label<'a>>,
}

impl<'a> Heads<'a> {
    pub fn read<L: Locations>(
        &mut self,
        line: &'a [u8],
        locations: &mut L,
    ) -> Option<Located<L::Handle>> {
        let head = head(line).or_else(|| head_before_location(line))?;
        if let Some(lead) = Lead::of(&head, line) {
            self.leads = [Some(lead), self.leads[0]];
            if self.labels.iter().all(|label| label.event != head.event) {
                self.labels.truncate(LABELS_KEPT - 1);
                self.labels.splice(..0, Label::of(&head));
            }
        }
        Some(locate(&head, line, locations))
    }

    /// What [`Self::read`] would give, if `line` is made of parts that it has read.
    #[inline(always)]
    pub fn repeat<L: Locations>(
        &self,
        line: &'a [u8],
        locations: &mut L,
    ) -> Option<Located<L::Handle>> {
        let lead = match &self.leads {
            [Some(lead), _] | [_, Some(lead)] if lead.starts(line) => lead,
            _ => return None,
        };
        let head = lead.read(line, &self.labels).filter(|_| !is_disturbed(line))?;
        Some(locate(&head, line, locations))
    }
}

/// A sample on one line with neither time nor event: `-F comm,tid,ip,sym`.
fn head_before_location(line: &[u8]) -> Option<Head<'_>> {
    let at = last_address(line)?;
    let fields = line[..at].trim_ascii_end();
    let is_code = location(&line[at..])?.address > 0xfff;
    fields_alone(fields, &line[fields.len()..]).filter(|_| is_code && !fields.is_empty())
}

#[inline(always)]
fn locate<L: Locations>(head: &Head<'_>, line: &[u8], locations: &mut L) -> Located<L::Handle> {
    if head.kind != HeadKind::Sample {
        return Located { head: HeadLine::new(head, head.tail, line), ..Located::default() };
    }
    let tail = tail(head.event, head.tail);
    let mut handle =
        |text| locations.handle(text, || Some((location(text)?, FrameLineKind::Callchain)));
    Located {
        head: HeadLine { branch: tail.branch, ..HeadLine::new(head, tail.payload, line) },
        location: tail.location.and_then(&mut handle),
        target: tail.target.and_then(&mut handle),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::{Index, select};

    use super::*;

    const LINES: [&str; 7] = [
        "     spin 310/312 [001]   7.000000: raw_syscalls:sys_enter: NR 9 (0, 7f3df52c7dd5, 3, 4, 5, 6)",
        "     spin 310/312 [001]   7.000000: raw_syscalls:sys_enter: NR 000000000000001 (1, 2, 3, 4, 5, 6)",
        "     spin 310/312 [001]   7.000001: raw_syscalls:sys_exit: NR 9 = 1399040808550401",
        "     spin 310/312 [001]   7.000000002:       1001 9p:req: n=1 ffffffff81234567 f",
        "     spin 310/312 [001]   7.000003:    1  faults:      7f3df51c6f4b f+0x6 (/a)",
        "     spin 310/312 [001]   7.000004:    1  faults: 7f3df51c6f4b f (/a) ilen: 2",
        "     spin 310/312 [001]   7.000005: branches:   call   401136 f (/a) =>   401200 g (/a)",
    ];

    /// What `repeat` and `read` make of `line` after all of [`LINES`].
    fn both(line: &[u8]) -> [Option<String>; 2] {
        let (mut heads, mut names) = (Heads::default(), SymbolTable::default());
        LINES.iter().for_each(|line| _ = heads.read(line.as_bytes(), &mut names));
        let describe = |Located { head, location, target }: Located<RawFrame>| {
            format!("{:?}", (head, location, target))
        };
        let repeated = heads.repeat(line, &mut names);
        [repeated.map(describe), heads.read(line, &mut names).map(describe)]
    }

    #[test]
    fn lines_that_were_read_are_repeated() {
        for line in LINES {
            let [repeated, read] = both(line.as_bytes());
            assert!(repeated.is_some() && repeated == read, "{line}");
        }
    }

    #[test]
    fn a_call_number_as_wide_as_an_address_is_read_alike() {
        let [repeated, read] = both(LINES[1].replace("NR ", "NR 0").as_bytes());
        assert_eq!(repeated, read);
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(4000))]
        #[test]
        fn a_repeat_is_what_the_grammar_gives(
            line in select(&LINES[..]),
            at: Index,
            removed in 0..3_usize,
            added in "[ \t:.019af]{0,2}",
        ) {
            let (start, rest) = line.split_at(at.index(line.len()));
            let line = [start, &added, rest.get(removed..).unwrap_or("")].concat();
            let [repeated, read] = both(line.as_bytes());
            prop_assert!(repeated.is_none() || repeated == read, "{}", line);
        }
    }
}
