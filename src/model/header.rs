//! What the header says: about the machine, how each event was sampled, and what `perf record` was
//! asked to do.

use foldhash::HashMap;
use syscalls::{aarch64, arm, loongarch64, powerpc64, riscv64, s390x, x86, x86_64};

use crate::record::{EventKind, HeaderField};
use crate::symbols::file_name;

/// How perf finds the callers: the argument of `perf record --call-graph`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CallGraph {
    FramePointers,
    /// `size` is the number of bytes of the stack that perf copies, if that is known.
    Dwarf {
        size: Option<u32>,
    },
    LastBranchRecord,
}

impl CallGraph {
    /// The most that `--call-graph dwarf,SIZE` can copy.
    pub const LARGEST_STACK_COPY: u32 = 65528;

    pub fn parse(argument: &str) -> Option<Self> {
        Some(match argument.split_once(',').unwrap_or((argument, "")) {
            ("fp", _) => Self::FramePointers,
            ("dwarf", "") => Self::Dwarf { size: None },
            ("dwarf", size) => Self::Dwarf { size: Some(size.parse().ok()?) },
            ("lbr", _) => Self::LastBranchRecord,
            _ => return None,
        })
    }
}

/// A raw system call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Syscall {
    pub number: i32,
    /// Whether a 32-bit program made it to a 64-bit kernel. Such calls are numbered differently.
    pub is_compat: bool,
}

/// The lines of `perf script --header`, as far as the text had them.
#[derive(Default)]
pub struct Header {
    pub command: Option<String>,
    /// `command`, in its parts.
    pub perf_record: Option<PerfRecord>,
    /// That of the first event which has call chains.
    call_graph: Option<CallGraph>,
    pub host: Option<String>,
    pub kernel: Option<String>,
    pub architecture: Option<String>,
    pub cpu_name: Option<String>,
    pub cpu_count: Option<u32>,
    /// In seconds since 1970.
    pub captured_on: Option<u64>,
    /// Whether simpleperf recorded with `--trace-offcpu`.
    pub traces_off_cpu: bool,
    /// One instant in Unix time and on perf's clock.
    reference: Option<(u64, u64)>,
    events: HashMap<String, Sampling>,
}

impl Header {
    pub fn set(&mut self, field: HeaderField<'_>) {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        match field {
            HeaderField::Command(command) => {
                self.perf_record = Some(PerfRecord::parse(self.command.insert(text(command))));
            }
            HeaderField::Unwinder { stack_copy, uses_branches } => {
                self.call_graph.get_or_insert(match stack_copy {
                    Some(_) => CallGraph::Dwarf { size: stack_copy },
                    None if uses_branches => CallGraph::LastBranchRecord,
                    None => CallGraph::FramePointers,
                });
            }
            HeaderField::Host(host) => self.host = Some(text(host)),
            HeaderField::Kernel(release) => self.kernel = Some(text(release)),
            HeaderField::Architecture(name) => self.architecture = Some(text(name)),
            HeaderField::CpuName(name) => self.cpu_name = Some(text(name)),
            HeaderField::CpuCount(count) => self.cpu_count = Some(count),
            HeaderField::CapturedOn(seconds) => self.captured_on = Some(seconds),
            HeaderField::Reference { unix, clock } => self.reference = Some((unix, clock)),
            HeaderField::TraceOffCpu => self.traces_off_cpu = true,
            HeaderField::Frequency { event, hertz, has_periods } => {
                self.events.insert(text(event), Sampling { rate: Rate::Hertz(hertz), has_periods });
            }
            HeaderField::Period { event, period, has_periods } => {
                self.events
                    .insert(text(event), Sampling { rate: Rate::Period(period), has_periods });
            }
        }
    }

    /// Whether `perf record` was given one of these options, by their long names. `None` if the text
    /// does not have the command line.
    pub fn has_option(&self, names: &[&str]) -> Option<bool> {
        Some(self.perf_record.as_ref()?.has_option(names))
    }

    /// The events' attributes tell it. Without them `--call-graph` does, but not a plain `-g`, to
    /// which `~/.perfconfig` can give any meaning.
    pub fn call_graph(&self) -> Option<CallGraph> {
        let asked_for = || CallGraph::parse(self.perf_record.as_ref()?.value_of("call-graph")?);
        self.call_graph.or_else(asked_for)
    }

    pub fn sampling(&self, event: &str) -> Option<Sampling> {
        self.events.get(event).copied()
    }

    /// What is added to a time on perf's clock to get Unix time.
    pub fn unix_offset(&self) -> Option<i128> {
        self.reference.map(|(unix, clock)| i128::from(unix) - i128::from(clock))
    }

    /// The name of a system call on the recorded machine, whose numbers may not be this machine's.
    pub fn syscall_name(&self, syscall: Syscall) -> Option<&'static str> {
        let number = usize::try_from(syscall.number).ok()?;
        Some(match self.architecture.as_deref()? {
            "x86_64" if syscall.is_compat => x86::Sysno::new(number)?.name(),
            "aarch64" | "arm64" if syscall.is_compat => arm::Sysno::new(number)?.name(),
            _ if syscall.is_compat => return None,
            "x86_64" => x86_64::Sysno::new(number)?.name(),
            "i386" | "i486" | "i586" | "i686" => x86::Sysno::new(number)?.name(),
            "aarch64" | "arm64" => aarch64::Sysno::new(number)?.name(),
            "riscv64" => riscv64::Sysno::new(number)?.name(),
            "ppc64" | "ppc64le" => powerpc64::Sysno::new(number)?.name(),
            "s390x" => s390x::Sysno::new(number)?.name(),
            "loongarch64" => loongarch64::Sysno::new(number)?.name(),
            other if other.starts_with("arm") => arm::Sysno::new(number)?.name(),
            _ => return None,
        })
    }
}

/// The kernel lets a clock event fire no sooner than this after the last time, in nanoseconds.
pub const SHORTEST_CLOCK_PERIOD: u64 = 10_000;

/// How often an event was to be sampled: `perf record -F` or `-c`.
#[derive(Clone, Copy)]
pub enum Rate {
    Hertz(u64),
    Period(u64),
}

/// What the header says about the sampling of one event.
#[derive(Clone, Copy)]
pub struct Sampling {
    pub rate: Rate,
    /// Whether each sample records its own period (`PERF_SAMPLE_PERIOD`).
    pub has_periods: bool,
}

impl Sampling {
    /// Whether the kernel recorded only some of a tracepoint's events. Under a fixed period it
    /// records them all, as long as each sample has room for its own period: see
    /// `perf_swevent_event` in `kernel/events/core.c`.
    pub fn skips_tracepoint_events(self) -> bool {
        match self.rate {
            Rate::Hertz(_) => true,
            Rate::Period(period) => period > 1 && !self.has_periods,
        }
    }

    /// The true period of a sample of an event of `kind`, for which perf `printed` a period or none.
    pub fn period(self, kind: EventKind, printed: Option<u64>) -> Option<u64> {
        if self.has_periods {
            return printed;
        }
        match self.rate {
            // perf prints the frequency in place of the period. The kernel turns the frequency of a
            // clock into one fixed period, but keeps adjusting that of any other event.
            Rate::Hertz(hertz) if printed == Some(hertz) => match kind {
                EventKind::Clock => 1_000_000_000_u64.checked_div(hertz),
                _ => None,
            },
            // By default, perf prints no period for a tracepoint.
            Rate::Period(period @ 2..) if kind.is_tracepoint() => printed.or(Some(period)),
            _ => printed,
        }
    }
}

/// The short options of `perf record` that take a value, and `-a`, with their long names.
const SHORT_OPTIONS: &str = "a=all-cpus c=count C=cpu D=delay e=event F=freq G=cgroup \
    j=branch-filter k=clockid m=mmap-pages o=output p=pid r=realtime t=tid u=uid";

/// The options that take a value, with those of simpleperf and of the commands that wrap `perf record`.
const LONG_WITH_VALUE: &str = "affinity app branch-filter call-graph cgroup clang-opt clang-path \
    clockid control count cpu delay duration event filter freq ldlat max-size mmap-flush \
    mmap-pages num-thread-synthesize off-cpu-thresh output pfm-events pid proc-map-timeout \
    realtime setup-filter switch-max-files switch-output-event synth tid uid vmlinux";

/// The command line of `perf record`.
pub struct PerfRecord {
    /// perf's own options, each by its long name and with its value, which may be empty.
    options: Vec<(String, String)>,
    /// The command that perf ran.
    workload: Vec<String>,
}

impl PerfRecord {
    pub fn parse(command: &str) -> Self {
        let mut words = command.split_whitespace().skip_while(|&word| word != "record").skip(1);
        let (mut options, mut workload) = (Vec::new(), Vec::new());
        while let Some(word) = words.next().filter(|&word| word != "--") {
            if !is_option(word) {
                workload.push(word.into());
                break;
            }
            for (name, value) in options_in(word) {
                let value = if takes_value(name) { value.or_else(|| words.next()) } else { value };
                options.push((name.into(), value.unwrap_or_default().into()));
            }
        }
        workload.extend(words.map(String::from));
        Self { options, workload }
    }

    pub fn has_option(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.value_of(name).is_some())
    }

    /// As in perf, the last one counts.
    pub fn value_of(&self, name: &str) -> Option<&str> {
        self.options.iter().rfind(|(given, _)| given == name).map(|(_, value)| value.as_str())
    }

    /// Whether `perf-gecko record` ran it. That always attaches, and has perf wait for a `cat`.
    pub fn is_ours(&self) -> bool {
        self.workload == ["cat"] && self.has_option(&["pid", "all-cpus"])
    }

    /// `srv`, for `perf record -F 999 -g ./srv --password=x`. `None` if perf attached to a process,
    /// or ran its command only as a timer.
    pub(super) fn program_name(&self) -> Option<&str> {
        if self.has_option(&["pid", "tid", "app"]) || self.is_ours() {
            return None;
        }
        let name = file_name(self.workload.first()?);
        // The header does not quote, so this may be the second word of a filter.
        let is_name = name.chars().all(|c| c.is_alphanumeric() || "._-+".contains(c));
        Some(name).filter(|&name| is_name && name != "sleep" && !name.is_empty())
    }
}

/// The options in one `word`, each with the value that the same word gives it. In `-gaF999`, the
/// first letter that takes a value takes the rest of the word.
fn options_in(word: &str) -> Vec<(&str, Option<&str>)> {
    if let Some(long) = word.strip_prefix("--") {
        return vec![long.split_once('=').map_or((long, None), |(name, it)| (name, Some(it)))];
    }
    let mut options = Vec::new();
    for (at, letter) in word.char_indices().skip(1) {
        let mut known = SHORT_OPTIONS.split_whitespace();
        let Some(name) = known.find_map(|it| it.strip_prefix(letter)?.strip_prefix('=')) else {
            continue;
        };
        if takes_value(name) {
            options.push((name, Some(&word[at + 1..]).filter(|rest| !rest.is_empty())));
            break;
        }
        options.push((name, None));
    }
    options
}

fn takes_value(name: &str) -> bool {
    LONG_WITH_VALUE.split_whitespace().any(|known| known == name)
}

pub(super) fn is_option(word: &str) -> bool {
    word.starts_with('-') && word.len() > 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_program_is_the_first_word_that_is_not_perfs() {
        for (command, name) in [
            ("/usr/bin/perf record -q -o s.data -F 999 -g ./srv --password x", Some("srv")),
            ("perf record -gF999 --call-graph dwarf /opt/a/app -- secret", Some("app")),
            ("perf record -ag --freq=99 -e cycles -- make -j4", Some("make")),
            ("perf record -gp 12 -- pgbench secret", None),
            ("perf record -a sleep 10", None),
            ("perf record -e a:b --filter size > 5 ./app", None),
            ("perf record -a", None),
            ("perf record -a -- cat", None),
            ("perf record -- cat", Some("cat")),
        ] {
            assert_eq!(PerfRecord::parse(command).program_name(), name, "{command}");
        }
    }

    #[test]
    fn only_the_options_before_the_program_are_perfs() {
        let parts = PerfRecord::parse("perf record -gaF99 -o data --call-graph=fp ./app -p 80 -t");
        assert!(parts.has_option(&["all-cpus"]) && !parts.has_option(&["pid", "tid"]));
        let values = ["freq", "output", "call-graph"].map(|name| parts.value_of(name));
        assert_eq!(values, [Some("99"), Some("data"), Some("fp")]);
    }
}
