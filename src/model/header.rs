//! What the header says about the recording and the machine.

use foldhash::HashMap;
use syscalls::{aarch64, arm, loongarch64, powerpc64, riscv64, s390x, x86, x86_64};

use crate::record::HeaderField;

/// How often an event was sampled.
#[derive(Clone, Copy)]
pub enum Rate {
    Hertz(u64),
    Period(u64),
}

/// The lines of `perf script --header`, as far as the text had them.
#[derive(Default)]
pub struct Header {
    pub command: Option<String>,
    pub host: Option<String>,
    pub kernel: Option<String>,
    pub architecture: Option<String>,
    pub cpu_name: Option<String>,
    pub cpu_count: Option<u32>,
    captured_on: Option<u64>,
    /// One instant in Unix time and on perf's clock.
    reference: Option<(u64, u64)>,
    rates: HashMap<String, Rate>,
}

impl Header {
    pub fn set(&mut self, field: HeaderField<'_>) {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        match field {
            HeaderField::Command(command) => self.command = Some(text(command)),
            HeaderField::Host(host) => self.host = Some(text(host)),
            HeaderField::Kernel(release) => self.kernel = Some(text(release)),
            HeaderField::Architecture(name) => self.architecture = Some(text(name)),
            HeaderField::CpuName(name) => self.cpu_name = Some(text(name)),
            HeaderField::CpuCount(count) => self.cpu_count = Some(count),
            HeaderField::CapturedOn(seconds) => self.captured_on = Some(seconds),
            HeaderField::Reference { unix, clock } => self.reference = Some((unix, clock)),
            HeaderField::TraceOffCpu => {}
            HeaderField::Frequency { event, hertz } => {
                _ = self.rates.insert(text(event), Rate::Hertz(hertz))
            }
            HeaderField::Period { event, period } => {
                _ = self.rates.insert(text(event), Rate::Period(period))
            }
        }
    }

    pub fn rate(&self, event: &str) -> Option<Rate> {
        self.rates.get(event).copied()
    }

    /// Unix time in nanoseconds at `origin` on perf's clock.
    pub fn wall_clock(&self, origin: u64) -> Option<u64> {
        let exact =
            self.reference.and_then(|(unix, clock)| unix.checked_add(origin)?.checked_sub(clock));
        exact.or_else(|| self.captured_on?.checked_mul(1_000_000_000))
    }

    /// The name of a system call on the recorded machine, whose numbers may not be this machine's.
    pub fn syscall_name(&self, number: i32) -> Option<&'static str> {
        let number = usize::try_from(number).ok()?;
        Some(match self.architecture.as_deref()? {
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
