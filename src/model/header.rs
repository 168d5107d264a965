//! What the header says about the recording and the machine.

use foldhash::HashMap;
use syscalls::{aarch64, arm, loongarch64, powerpc64, riscv64, s390x, x86, x86_64};

use super::sampling::{Rate, Sampling};
use crate::record::HeaderField;

/// The argument of `perf record --call-graph`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CallGraph {
    FramePointers,
    /// `size` is the number of bytes of the stack that perf copies, if it was given.
    Dwarf {
        size: Option<u32>,
    },
    LastBranchRecord,
}

impl CallGraph {
    /// A plain `-g` tells nothing, since `~/.perfconfig` can give it any of these meanings.
    fn in_command(command: &str) -> Option<Self> {
        let (_, argument) = command.split_once("call-graph")?;
        let mut words = argument.split([' ', '=', ',', '/']).filter(|word| !word.is_empty());
        match words.next()? {
            "fp" => Some(Self::FramePointers),
            "dwarf" => Some(Self::Dwarf { size: words.next().and_then(|size| size.parse().ok()) }),
            "lbr" => Some(Self::LastBranchRecord),
            _ => None,
        }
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
    pub call_graph: Option<CallGraph>,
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
                self.command = Some(text(command));
                self.call_graph = CallGraph::in_command(&text(command));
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
