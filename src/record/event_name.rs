//! Event names: `cycles:ppp`, `cpu_core/cycles/P`, `cpu-clock/freq=999/`, `sched:sched_switch`.

use crate::scan::{decimal, is_word, rsplit_once, split_once, whole};

/// The letters that perf accepts after an event's name, as in `cycles:upp`.
const MODIFIERS: &[u8] = b"ukhpPGHSDIWebRX";

/// The letters with which a list of modifiers starts in practice.
const USUAL_MODIFIERS: &[u8] = b"ukhpPGHSD";

/// Events that count time in nanoseconds.
const CLOCKS: [&str; 2] = ["cpu-clock", "task-clock"];

/// Events that tick while a CPU works.
const CYCLES: [&str; 7] = [
    "cycles",
    "cpu-cycles",
    "cpu_cycles",
    "ref-cycles",
    "cpu_clk_unhalted.thread",
    "cpu_clk_unhalted.thread_p",
    "cpu_clk_unhalted.ref_tsc",
];

const OTHER_COUNTERS: [&str; 15] = [
    "instructions",
    "branches",
    "branch-instructions",
    "branch-misses",
    "cache-misses",
    "cache-references",
    "bus-cycles",
    "page-faults",
    "faults",
    "minor-faults",
    "major-faults",
    "context-switches",
    "cs",
    "cpu-migrations",
    "offcpu-time",
];

/// Other names that perf accepts for a counter, each with the usual one.
const ALIASES: [(&str, &str); 6] = [
    ("cpu-cycles", "cycles"),
    ("cpu_cycles", "cycles"),
    ("branch-instructions", "branches"),
    ("faults", "page-faults"),
    ("cs", "context-switches"),
    ("migrations", "cpu-migrations"),
];

/// The terms that say how an event is sampled, and not what it counts.
const SAMPLING_TERMS: [&str; 16] = [
    "period",
    "freq",
    "time",
    "call-graph",
    "stack-size",
    "max-stack",
    "nr",
    "inherit",
    "overwrite",
    "percore",
    "branch_type",
    "aux-output",
    "aux-action",
    "aux-sample-size",
    "cpu",
    "ratio-to-prev",
];

/// The parts of an event's name. `cpu_core/cycles,freq=999/P` has the PMU `cpu_core`, the base
/// `cycles`, the terms between the slashes, and the modifier `P`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct EventName<'a> {
    pub pmu: &'a [u8],
    /// The name without PMU, terms and modifiers.
    pub base: &'a [u8],
    terms: &'a [u8],
    pub modifiers: &'a [u8],
}

impl<'a> EventName<'a> {
    pub fn parse(name: &'a [u8]) -> Self {
        let Some((before, (terms, modifiers))) = split_once(name, b"/")
            .and_then(|(before, rest)| Some((before, rsplit_once(rest, b"/")?)))
        else {
            let (base, modifiers) = split_modifiers(name);
            return Self { base, modifiers, ..Self::default() };
        };
        let first = split_once(terms, b",").map_or(terms, |(first, _)| first);
        let names_event = !first.is_empty() && !first.contains(&b'=');
        if names_event && !before.contains(&b':') && !is_counter(before) {
            let (base, inner) = split_modifiers(first);
            let modifiers = if inner.is_empty() { modifiers } else { inner };
            return Self { pmu: before, base, terms, modifiers };
        }
        Self { pmu: b"", base: split_modifiers(before).0, terms, modifiers }
    }

    /// `base`, or the usual name if that is an alias: `cycles` for `cpu-cycles`.
    pub fn usual_base(&self) -> &'a [u8] {
        let alias = ALIASES.iter().find(|(alias, _)| alias.as_bytes() == self.base);
        alias.map_or(self.base, |(_, usual)| usual.as_bytes())
    }

    pub fn is_clock(&self) -> bool {
        is_among(self.base, &CLOCKS)
    }

    pub fn is_cycles(&self) -> bool {
        is_among(self.base, &CYCLES)
    }

    /// A tracepoint or probe: `group:name`.
    pub fn is_tracepoint(&self) -> bool {
        let is_name = |part: &[u8]| {
            part.iter().all(|&byte| is_word(byte) || byte == b'-')
                && part.iter().any(u8::is_ascii_alphabetic)
                && !part.starts_with(b"0x")
        };
        split_once(self.base, b":").is_some_and(|(group, name)| is_name(group) && is_name(name))
    }

    /// Whether the name alone shows that this is an event, and not a word of prose.
    pub fn is_evident(&self) -> bool {
        // The CPU makers' own names look like `mem_load_retired.l3_miss`.
        let is_vendor_name = || {
            split_once(self.base, b".")
                .is_some_and(|(event, mask)| event.contains(&b'_') && mask.len() > 2)
                && self.base.iter().all(|&byte| is_word(byte) || byte == b'.')
        };
        is_counter(self.base) || self.is_tracepoint() || !self.terms.is_empty() || is_vendor_name()
    }

    /// What it counts. That is `base`, and for a raw event such as `cpu/event=0x3c,period=9/` also
    /// the terms that do not merely say how to sample.
    pub fn identity(&self) -> Vec<u8> {
        let selects_event = |term: &&[u8]| {
            split_once(term, b"=").is_some_and(|(key, _)| !is_among(key, &SAMPLING_TERMS))
        };
        let terms = self.terms.split(|&byte| byte == b',').filter(selects_event);
        [self.usual_base()].into_iter().chain(terms).collect::<Vec<_>>().join(&b',')
    }

    /// The number given as `/term=N/`.
    pub fn term(&self, term: &str) -> Option<u64> {
        self.terms.split(|&byte| byte == b',').find_map(|pair| {
            let (key, value) = split_once(pair, b"=")?;
            if key == term.as_bytes() { whole(decimal, value) } else { None }
        })
    }
}

fn is_among(name: &[u8], list: &[&str]) -> bool {
    list.iter().any(|known| known.as_bytes().eq_ignore_ascii_case(name))
}

fn is_counter(name: &[u8]) -> bool {
    is_among(name, &CLOCKS) || is_among(name, &CYCLES) || is_among(name, &OTHER_COUNTERS)
}

/// Splits `cycles:u` at its colon, but leaves a tracepoint such as `sched:sched_switch` whole.
fn split_modifiers(name: &[u8]) -> (&[u8], &[u8]) {
    let Some((base, letters)) = rsplit_once(name, b":") else { return (name, b"") };
    // Probes such as `app:keep` and `probe:up` are all modifier letters too.
    let is_repeated = |at: usize| letters[at] != b'p' && letters[..at].contains(&letters[at]);
    let is_usual = || {
        letters.first().is_some_and(|first| USUAL_MODIFIERS.contains(first))
            && !(0..letters.len()).any(is_repeated)
            && (!base.starts_with(b"probe") || base.contains(&b':'))
    };
    let are_modifiers = letters.len() <= MODIFIERS.len() + 2
        && letters.iter().all(|letter| MODIFIERS.contains(letter))
        && (is_counter(base) || is_usual());
    if are_modifiers { (base, letters) } else { (name, b"") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_lose_their_decorations() {
        for (name, base, tracepoint) in [
            ("cycles:uppp", "cycles", false),
            ("cpu_core/cycles/P", "cycles", false),
            ("cpu_atom/cycles:Pu/", "cycles", false),
            ("cpu-clock/freq=999,call-graph=fp/", "cpu-clock", false),
            ("cycles/no-inherit/u", "cycles", false),
            ("mem:0x404060:w", "mem:0x404060:w", false),
            ("sched:sched_switch", "sched:sched_switch", true),
            ("sched:sched_switch/call-graph=no/", "sched:sched_switch", true),
            ("probe_libc:peek", "probe_libc:peek", true),
            ("app:keep", "app:keep", true),
            ("9p:9p_client_req", "9p:9p_client_req", true),
            ("r01c4:uk", "r01c4", false),
            ("a:b=c", "a:b=c", false),
        ] {
            let parsed = EventName::parse(name.as_bytes());
            assert_eq!(
                (parsed.base, parsed.is_tracepoint()),
                (base.as_bytes(), tracepoint),
                "{name}"
            );
        }
    }
}
