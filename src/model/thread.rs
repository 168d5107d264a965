//! One thread: who it is, what it is called, and when it lived.

use crate::intern::index_type;

index_type!(ThreadId);
index_type!(ProcessId);

/// A thread still runs kernel code after its EXIT record. After this long a silence, its id
/// belongs to a new thread.
const TID_REUSE_GAP_NS: u64 = 1_000_000_000;

/// The longest name that is kept, far above what perf or simpleperf print.
const NAME_LIMIT: usize = 256;

/// The most former names that a thread keeps. A chain of launchers has a few, but a program may also
/// name itself after each request.
const FORMER_NAMES_KEPT: usize = 8;

/// The made-up pid of all pools, whose tids count down from it. The kernel's ids end at 2^22, so no
/// real thread has one of these.
pub const POOLS_PID: i32 = i32::MAX - 1;

/// What tells a thread from all others that exist at the same time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Identity {
    Task(i32),
    /// Every CPU has an idle task of its own, all with id 0.
    Idle(Option<u32>),
    /// Tasks past their exit have the id -1; at best their process is known.
    Exited(Option<i32>),
    /// Without ids, only the name tells threads apart.
    Named(usize),
    /// Not one thread, but all threads with a like name that came after there were too many.
    Pool(usize),
    /// Not one thread, but all that ran on one CPU.
    Cpu(Option<u32>),
}

/// One thread, from its first record to its last.
pub struct Thread {
    pub identity: Identity,
    pub process: ProcessId,
    /// Whether the process was printed, or is merely assumed to be the thread's own.
    pub has_pid: bool,
    /// Whether the result refers to it.
    pub is_in_result: bool,
    comm: Vec<u8>,
    /// How often its name has changed, so that what depends on the name need not compare it.
    pub times_renamed: u32,
    /// The latest time at which it had that name.
    named_at: u64,
    /// Its earlier names, as before an `exec`, each with the time at which it had the next.
    pub former_names: Vec<(String, u64)>,
    first_seen: u64,
    /// As `first_seen`, but without the records that perf makes up at the start.
    first_record: Option<u64>,
    last_seen: u64,
    pub start_time: Option<u64>,
    pub exit_time: Option<u64>,
}

impl Thread {
    /// A thread without a name or a process.
    pub fn new(identity: Identity, time: u64) -> Self {
        Self {
            identity,
            process: ProcessId::default(),
            has_pid: false,
            is_in_result: false,
            comm: Vec::new(),
            times_renamed: 0,
            named_at: 0,
            former_names: Vec::new(),
            first_seen: time,
            first_record: None,
            last_seen: time,
            start_time: None,
            exit_time: None,
        }
    }

    /// Notes a record of this thread.
    pub fn observe(&mut self, comm: &[u8], time: u64) {
        self.rename(comm, time);
        self.first_seen = self.first_seen.min(time);
        if time > 0 && self.first_record.is_none_or(|first| time < first) {
            self.first_record = Some(time);
        }
        self.last_seen = self.last_seen.max(time);
    }

    pub fn first_seen(&self) -> u64 {
        self.first_seen
    }

    /// `None` for a thread that perf only listed at the start, with the time 0.
    pub fn first_record(&self) -> Option<u64> {
        self.first_record
    }

    pub fn last_seen(&self) -> u64 {
        self.last_seen
    }

    /// Whether its ids were printed. Pools, CPUs and threads without ids get made-up ones.
    pub fn has_real_ids(&self) -> bool {
        matches!(self.identity, Identity::Task(_) | Identity::Idle(_) | Identity::Exited(_))
    }

    pub fn tid(&self) -> i32 {
        match self.identity {
            Identity::Task(tid) => tid,
            Identity::Idle(_) => 0,
            Identity::Exited(_) | Identity::Cpu(None) => -1,
            Identity::Named(number) => number as i32 + 1,
            Identity::Pool(number) => POOLS_PID - 1 - number as i32,
            Identity::Cpu(Some(cpu)) => cpu as i32,
        }
    }

    pub fn is_pool(&self) -> bool {
        matches!(self.identity, Identity::Pool(_))
    }

    pub fn comm(&self) -> &[u8] {
        &self.comm
    }

    pub fn name(&self) -> String {
        let comm = String::from_utf8_lossy(&self.comm);
        match self.identity {
            Identity::Idle(Some(cpu)) if comm.is_empty() || comm.starts_with("swapper") => {
                format!("swapper/{cpu}")
            }
            Identity::Cpu(Some(cpu)) => format!("CPU {cpu}"),
            Identity::Cpu(None) => "CPU unknown".into(),
            Identity::Named(_) if comm.is_empty() => "all threads".into(),
            _ if comm.is_empty() => format!(":{}", self.tid()),
            _ => comm.into(),
        }
    }

    /// Gives it the name `comm`, unless it has a later one. A real name is never replaced by one
    /// such as `:1234`.
    pub fn rename(&mut self, comm: &[u8], time: u64) {
        let comm = &comm[..comm.len().min(NAME_LIMIT)];
        let is_later = time >= self.named_at;
        if self.comm != comm {
            let is_better = match (is_real_name(comm), is_real_name(&self.comm)) {
                (true, true) => is_later,
                (true, false) => true,
                (false, _) => self.comm.is_empty(),
            };
            if !is_better {
                return;
            }
            if is_real_name(&self.comm) && self.former_names.len() < FORMER_NAMES_KEPT {
                self.former_names.push((String::from_utf8_lossy(&self.comm).into(), time));
            }
            comm.clone_into(&mut self.comm);
            self.times_renamed = self.times_renamed.wrapping_add(1);
        } else if !is_later {
            return;
        }
        self.named_at = time;
    }

    /// Whether a record with this thread's id really belongs to a later thread. After this one's
    /// exit, another name or a long silence shows that.
    pub fn is_succeeded_by(&self, comm: &[u8], time: u64) -> bool {
        let is_renamed = || is_real_name(comm) && is_real_name(&self.comm) && comm != self.comm;
        self.exit_time.is_some_and(|exit| {
            time > exit && (is_renamed() || time.saturating_sub(self.last_seen) > TID_REUSE_GAP_NS)
        })
    }
}

/// `pool-1-thread-12` without its `12`.
pub fn without_trailing_number(name: &str) -> &str {
    match name.trim_end_matches(|c: char| c.is_ascii_digit()) {
        "" => name,
        start => start,
    }
}

/// perf prints `:1234` for a thread whose name it never learnt.
fn is_real_name(comm: &[u8]) -> bool {
    match comm {
        [] | b":-1" => false,
        [b':', id @ ..] => id.is_empty() || !id.iter().all(u8::is_ascii_digit),
        _ => true,
    }
}

/// A value for each thread, made when it is first asked for.
#[derive(Default)]
pub struct PerThread<T>(Vec<T>);

impl<T: Default> PerThread<T> {
    pub fn get_mut(&mut self, thread: ThreadId) -> &mut T {
        if self.0.len() <= thread.index() {
            self.0.resize_with(thread.index() + 1, T::default);
        }
        &mut self.0[thread.index()]
    }

    /// Takes a thread's value, and leaves the default.
    pub fn take(&mut self, thread: ThreadId) -> T {
        self.0.get_mut(thread.index()).map(std::mem::take).unwrap_or_default()
    }

    pub fn get(&self, thread: ThreadId) -> Option<&T> {
        self.0.get(thread.index())
    }

    pub fn iter(&self) -> impl Iterator<Item = (ThreadId, &T)> {
        self.0.iter().enumerate().map(|(index, value)| (index.into(), value))
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.0.iter_mut()
    }
}
