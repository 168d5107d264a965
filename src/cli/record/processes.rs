//! What `/proc` tells about the processes that are to be recorded, and about the machine.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Resource, getrlimit};
use signal_hook::consts::SIGQUIT;

/// How long the processes are watched to measure their load.
const WATCHED_FOR: Duration = Duration::from_millis(200);

/// A process works if it runs for this share of the time: one part in twenty.
const LEAST_SHARE_OF_WORKER: u32 = 20;

/// A JVM that hangs never answers `jcmd`, and it is just such a JVM that gets recorded.
const LONGEST_JCMD: Duration = Duration::from_secs(15);

/// How busy the processes are.
#[derive(Clone, Copy, Default)]
pub struct Load {
    pub busy_cpus: usize,
    pub switches_per_second: usize,
}

impl Load {
    /// Allows for a command, whose load cannot be measured before it runs.
    pub fn add_command(&mut self, cpus: usize) {
        self.busy_cpus += cpus / 4;
        self.switches_per_second += 4000;
    }
}

#[derive(Clone, Copy)]
pub struct Process {
    pub pid: u32,
    parent: u32,
}

impl Process {
    /// `None` if it has ended.
    pub fn find(pid: u32) -> Option<Self> {
        let process = Self { pid, parent: 0 };
        let threads_run = process.status("State")?.starts_with(|state| state != 'Z')
            || process.status("Threads")? != "1";
        let parent = process.status("PPid")?.parse().ok()?;
        threads_run.then_some(Self { pid, parent })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.pid).into()
    }

    /// One of its files in `/proc`. It is empty if the process has ended, or is not ours to read.
    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(name)).unwrap_or_default()).into()
    }

    fn status(&self, key: &str) -> Option<String> {
        let status = self.read("status");
        let value = status.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(':'))?;
        Some(value.trim().into())
    }

    fn has_bit(&self, key: &str, bit: i32) -> bool {
        let mask = self.status(key).and_then(|mask| u64::from_str_radix(&mask, 16).ok());
        mask.is_some_and(|mask| mask & 1 << bit != 0)
    }

    /// The paths of the files from which it runs code, as the process itself sees them.
    pub fn code_files(&self) -> Vec<String> {
        let maps = self.read("maps");
        let is_code = |line: &&str| line.split(' ').nth(1).is_some_and(|mode| mode.contains('x'));
        let paths = maps.lines().filter(is_code).filter_map(|line| Some(&line[line.find('/')?..]));
        paths.map(String::from).collect()
    }

    /// Whether it has written a perf map or a jitdump. In a container, the map has its pid there.
    pub fn names_its_code(&self) -> bool {
        let pids = self.status("NSpid").unwrap_or(self.pid.to_string());
        let pid = pids.rsplit('\t').next().unwrap_or_default();
        self.path(&format!("root/tmp/perf-{pid}.map")).exists()
            || self.read("maps").contains(&format!("/jit-{pid}.dump"))
    }

    /// The time that its threads have run, and how often they got a CPU.
    fn activity(&self) -> (Duration, usize) {
        let (mut time, mut switches) = (Duration::ZERO, 0);
        for thread in fs::read_dir(self.path("task")).into_iter().flatten().flatten() {
            let numbers = fs::read_to_string(thread.path().join("schedstat")).unwrap_or_default();
            if let [running, _waiting, turns] = numbers.split_whitespace().collect::<Vec<_>>()[..] {
                time += Duration::from_nanos(running.parse().unwrap_or(0));
                switches += turns.parse().unwrap_or(0);
            }
        }
        (time, switches)
    }

    /// Has a JVM write the perf map that names its compiled code.
    pub fn ask_jvm_for_map(&self) -> Result<(), String> {
        let request = format!("{} Compiler.perfmap", self.pid);
        let failure =
            |why: &str| format!("Java's methods will have no names: `jcmd {request}` {why}");
        // `jcmd` calls a JVM by this signal, which ends a process that does not catch it.
        if !self.has_bit("SigCgt", SIGQUIT - 1) {
            return Err(failure("might end this process, and was not run"));
        }
        // The JVM's own `jcmd` is often not on PATH. The JVM's user chose that folder, so the program
        // runs as that user, and not at all if the path is one inside a container.
        let mounts = |process: PathBuf| fs::read_link(process.join("ns/mnt")).ok();
        let beside_java = fs::read_link(self.path("exe")).map(|java| java.with_file_name("jcmd"));
        let mut jcmd = Command::new("jcmd");
        if let (Ok(path), Ok(owner)) = (beside_java, self.path("task").metadata())
            && path.exists()
            && mounts(self.path("")) == mounts("/proc/self".into())
        {
            jcmd = Command::new(path);
            jcmd.env_clear().uid(owner.uid()).gid(owner.gid());
        }
        jcmd.args(request.split(' '))
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        // In a group of its own, it outlasts a second Ctrl-C.
        let started = jcmd.process_group(0).spawn();
        let mut jcmd = started.map_err(|error| failure(&format!("cannot be run: {error}")))?;
        let deadline = Instant::now() + LONGEST_JCMD;
        while matches!(jcmd.try_wait(), Ok(None)) && Instant::now() < deadline {
            std::thread::sleep(LONGEST_JCMD / 1000);
        }
        _ = jcmd.kill();
        _ = jcmd.wait();
        if self.names_its_code() {
            return Ok(());
        }
        Err(failure("wrote no map. That takes Java 17 or later, and a JVM that answers"))
    }
}

/// Every process but ourselves and the kernel's threads, which have no program.
pub fn all() -> Vec<Process> {
    const KTHREADD: u32 = 2;
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let is_kernels = |process: &Process| {
        [process.pid, process.parent].contains(&KTHREADD) && process.status("VmSize").is_none()
    };
    let others = pids.filter(|&pid| pid != std::process::id()).filter_map(Process::find);
    others.filter(|process| !is_kernels(process)).collect()
}

/// perf follows the children that are started while it records, but not those that were there, such
/// as the workers of nginx.
pub fn with_descendants(pids: &[u32]) -> Result<Vec<Process>, String> {
    let mut family = Vec::<Process>::new();
    for &pid in pids {
        let process = Process::find(pid).ok_or(format!("there is no process {pid}"))?;
        if family.iter().all(|known| known.pid != pid) {
            family.push(process);
        }
    }
    let mut others = all();
    others.retain(|process| !pids.contains(&process.pid));
    let mut next = 0;
    while let Some(&Process { pid, .. }) = family.get(next) {
        family.extend(others.extract_if(.., |process| process.parent == pid));
        next += 1;
    }
    Ok(family)
}

/// Watches `processes` for a moment. Gives their load, and the pids of those that work.
pub fn watch(processes: &[Process]) -> (Load, Vec<u32>) {
    let started = Instant::now();
    let before: Vec<_> = processes.iter().map(Process::activity).collect();
    std::thread::sleep(WATCHED_FOR);
    let watched = started.elapsed();
    let (mut time, mut switches, mut working) = (Duration::ZERO, 0, Vec::new());
    for (process, (time_before, switches_before)) in processes.iter().zip(before) {
        // The sums fall if a thread has ended.
        let (time_after, switches_after) = process.activity();
        let ran = time_after.saturating_sub(time_before);
        time += ran;
        switches += switches_after.saturating_sub(switches_before);
        if ran * LEAST_SHARE_OF_WORKER >= watched {
            working.push(process.pid);
        }
    }
    let busy_cpus = time.div_duration_f64(watched).ceil() as usize;
    let switches_per_second = (switches as f64 / watched.as_secs_f64()) as usize;
    (Load { busy_cpus, switches_per_second }, working)
}

/// perf has a buffer on each CPU that is online, even on those that we may not run on.
pub fn cpu_count() -> usize {
    let stat = fs::read_to_string("/proc/stat").unwrap_or_default();
    let is_cpu = |line: &&str| line.starts_with("cpu") && !line.starts_with("cpu ");
    stat.lines().filter(is_cpu).count().max(1)
}

pub fn highest_sample_rate() -> usize {
    let setting = fs::read_to_string("/proc/sys/kernel/perf_event_max_sample_rate");
    setting.ok().and_then(|rate| rate.trim().parse().ok()).unwrap_or(usize::MAX)
}

/// The buffer for each CPU that `ulimit -l` allows, or `None` if there is no limit. See
/// `perf_mmap` in the kernel's `events/core.c`.
pub fn lockable_bytes_per_cpu(cpus: usize) -> Option<usize> {
    const CAP_IPC_LOCK: i32 = 14;
    let ourselves = Process { pid: std::process::id(), parent: 0 };
    // The capabilities of a user namespace, which maps only some of the users, do not count.
    let maps_all_users = ourselves.read("uid_map").contains(&u32::MAX.to_string());
    if ourselves.has_bit("CapEff", CAP_IPC_LOCK) && maps_all_users {
        return None;
    }
    Some(usize::try_from(getrlimit(Resource::Memlock).current?).ok()? / cpus)
}
