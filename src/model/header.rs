//! What the header says about the recording and the machine.

use foldhash::HashMap;
use syscalls::{aarch64, arm, loongarch64, powerpc64, riscv64, s390x, x86, x86_64};

use super::program::PerfRecord;
use super::sampling::{Rate, Sampling};
use crate::record::HeaderField;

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
