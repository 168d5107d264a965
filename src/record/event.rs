//! Events: their names, such as `cycles:ppp`, `cpu-clock/freq=999/` or `sched:sched_switch`, and the
//! kind of event that a name stands for.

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

/// What the samples of an event mean.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EventKind {
    /// `cpu-clock` or `task-clock`, whose periods are nanoseconds of CPU time.
    Clock,
    /// A counter that ticks while a CPU works, such as `cycles`.
    Cycles,
    /// Any other counter, such as `page-faults`.
    Counter,
    /// The branches of a hardware trace, or the counter of the same name.
    Branches,
    /// `offcpu-time`, each sample of which is a wait as long as its period.
    OffCpuTime,
    /// `sched:sched_switch`
    Switch,
    /// `sched:sched_waking`, with which a wake-up starts, on the waker's CPU.
    Waking,
    /// `sched:sched_wakeup`, with which it ends, perhaps on the sleeper's.
    Wakeup,
    /// `sched:sched_stat_*`, whose periods are nanoseconds although every event is recorded.
    SchedStat,
    /// Any other tracepoint of the scheduler.
    Scheduler,
    /// The start of a call. Every probe is one, since its `__return` may be yet to come.
    Enter(CallKind),
    Exit(CallKind),
    /// Any other tracepoint.
    Tracepoint,
}

/// The kinds of call that have an event for their start and one for their end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CallKind {
    /// `raw_syscalls:sys_enter`, which has the call's number in its payload.
    RawSyscall,
    /// `syscalls:sys_enter_read`
    Syscall,
    Probe,
}

const RAW_ENTER: &[u8] = b"raw_syscalls:sys_enter";
const RAW_EXIT: &[u8] = b"raw_syscalls:sys_exit";
const SYSCALL_ENTER: &[u8] = b"syscalls:sys_enter_";
const SYSCALL_EXIT: &[u8] = b"syscalls:sys_exit_";
const PROBE_RETURN: &[u8] = b"__return";

impl EventKind {
    /// The name alone is not enough: a probe can be in any group, and only its payload, which
    /// starts with `(ADDRESS)`, tells it from a tracepoint.
    ///
    /// A [`PayloadGrammar`](super::PayloadGrammar) is chosen by the name alone. So where the payload
    /// decides between two kinds, as between a probe and a tracepoint, both must be split alike.
    pub fn of(name: EventName<'_>, first_payload: &[u8]) -> Self {
        let base = name.base;
        match base {
            _ if name.is_clock() => Self::Clock,
            _ if name.is_cycles() => Self::Cycles,
            // Where `-F` left the name out, CPU time is by far the most likely.
            b"" if first_payload.is_empty() => Self::Cycles,
            b"branches" => Self::Branches,
            b"offcpu-time" => Self::OffCpuTime,
            _ if !name.is_tracepoint() => Self::Counter,
            b"sched:sched_switch" => Self::Switch,
            b"sched:sched_waking" => Self::Waking,
            b"sched:sched_wakeup" | b"sched:sched_wakeup_new" => Self::Wakeup,
            _ if base.starts_with(b"sched:sched_stat") => Self::SchedStat,
            _ if base.starts_with(b"sched:") => Self::Scheduler,
            RAW_ENTER => Self::Enter(CallKind::RawSyscall),
            RAW_EXIT => Self::Exit(CallKind::RawSyscall),
            _ if base.starts_with(SYSCALL_ENTER) => Self::Enter(CallKind::Syscall),
            _ if base.starts_with(SYSCALL_EXIT) => Self::Exit(CallKind::Syscall),
            _ if base.ends_with(PROBE_RETURN) => Self::Exit(CallKind::Probe),
            _ if base.starts_with(b"probe") || first_payload.starts_with(b"(") => {
                Self::Enter(CallKind::Probe)
            }
            _ => Self::Tracepoint,
        }
    }

    pub fn measures_cpu_time(self) -> bool {
        matches!(self, Self::Clock | Self::Cycles)
    }

    /// Whether it is a tracepoint or a probe.
    pub fn is_tracepoint(self) -> bool {
        self.is_scheduler() || matches!(self, Self::Enter(_) | Self::Exit(_) | Self::Tracepoint)
    }

    pub fn is_scheduler(self) -> bool {
        self.is_wakeup() || matches!(self, Self::Switch | Self::SchedStat | Self::Scheduler)
    }

    pub fn is_wakeup(self) -> bool {
        matches!(self, Self::Waking | Self::Wakeup)
    }

    /// The kind of call that it starts or ends.
    pub fn call(self) -> Option<CallKind> {
        match self {
            Self::Enter(call) | Self::Exit(call) => Some(call),
            _ => None,
        }
    }

    pub fn is_syscall(self) -> bool {
        matches!(self.call(), Some(CallKind::RawSyscall | CallKind::Syscall))
    }

    /// The base name of an enter's exit, or of an exit's enter. `base` is this event's.
    pub fn paired_name(self, base: &[u8]) -> Option<Vec<u8>> {
        Some(match self {
            Self::Enter(CallKind::RawSyscall) => RAW_EXIT.into(),
            Self::Exit(CallKind::RawSyscall) => RAW_ENTER.into(),
            Self::Enter(CallKind::Syscall) => [SYSCALL_EXIT, syscall_name(base)?].concat(),
            Self::Exit(CallKind::Syscall) => [SYSCALL_ENTER, syscall_name(base)?].concat(),
            Self::Enter(CallKind::Probe) => [base, PROBE_RETURN].concat(),
            Self::Exit(CallKind::Probe) => base.strip_suffix(PROBE_RETURN)?.into(),
            _ => return None,
        })
    }

    /// Whether the field `key` says enough about an event to stand in its marker's label.
    pub fn is_label_field(self, key: &str) -> bool {
        match self {
            Self::Enter(CallKind::RawSyscall) => !["NR", "arg3", "arg4", "arg5"].contains(&key),
            _ => !["address", "return_address"].contains(&key) && !key.ends_with("_ptr"),
        }
    }
}

/// `read`, for the base name `syscalls:sys_enter_read` or `syscalls:sys_exit_read`.
pub fn syscall_name(base: &[u8]) -> Option<&[u8]> {
    base.strip_prefix(SYSCALL_ENTER).or(base.strip_prefix(SYSCALL_EXIT))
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
