//! The threads and processes, and which of them each record belongs to.
//!
//! The kernel uses a tid again after its thread has exited, so one tid can stand for several threads
//! in turn. Each gets a [`ThreadId`] of its own.
//!
//! A store keeps only so many threads apart. Once the result has that many, each later thread joins
//! a *pool* of all threads with a like name, so that endless new threads need no more memory.

use foldhash::HashMap;

use super::capture::CaptureId;
use crate::intern::{Texts, index_type};
use crate::record::SampleId;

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

/// The most pools by name. Threads with further names share the pool `*`, so memory stays bounded.
const POOL_LIMIT: usize = 1000;

/// A process, which is named by its main thread.
pub struct Process {
    pub pid: i32,
    pub capture: CaptureId,
    pub main: Option<ThreadId>,
    /// The first of its threads that was met.
    first: ThreadId,
}

/// All threads and processes.
#[derive(Default)]
pub struct Threads {
    threads: Vec<Thread>,
    processes: Vec<Process>,
    current_threads: HashMap<Identity, ThreadId>,
    current_processes: HashMap<i32, ProcessId>,
    /// The names that stand in for ids in text that has none.
    idless_names: Texts,
    pool_names: Texts,
    capture: CaptureId,
    in_result_count: usize,
    /// Whether new threads go to pools.
    is_full: bool,
    has_idle_task: bool,
}

impl Threads {
    pub fn get(&self, thread: ThreadId) -> &Thread {
        &self.threads[thread.index()]
    }

    pub fn len(&self) -> usize {
        self.threads.len()
    }

    /// Whether the current capture has records of an idle task, as only a system-wide one does.
    pub fn has_idle_task(&self) -> bool {
        self.has_idle_task
    }

    /// The thread that has this id now, if it was met.
    pub fn find(&self, tid: i32) -> Option<ThreadId> {
        self.current_threads.get(&Identity::Task(tid)).copied()
    }

    /// The thread that a record belongs to. It is added if it is new, and learns its name from `comm`.
    pub fn observe(&mut self, sample_id: SampleId, comm: &[u8], time: u64) -> ThreadId {
        let identity = match sample_id.tid {
            Some(0) => Identity::Idle(sample_id.cpu),
            Some(..0) => Identity::Exited(sample_id.pid),
            Some(tid) => Identity::Task(tid),
            None => Identity::Named(self.idless_names.intern(comm)),
        };
        // A task that is nearly through its exit has the pid -1.
        let pid = sample_id.pid.filter(|&pid| pid > 0);
        let known = self.current_threads.get(&identity).copied().filter(|&id| {
            let thread = self.get(id);
            let has_moved = thread.has_pid && pid.is_some_and(|pid| pid != self.process(id).pid);
            !has_moved && !thread.is_succeeded_by(comm, time)
        });
        if known.is_none() && self.is_full && matches!(identity, Identity::Task(_)) {
            self.current_threads.remove(&identity);
            return self.pool(comm);
        }
        let id = known.unwrap_or_else(|| self.create(identity, pid, time));
        if pid.is_some() && !self.get(id).has_pid {
            self.join_process(id, pid);
        }
        self.threads[id.index()].observe(comm, time);
        id
    }

    /// From here on, every id is that of a new thread.
    pub fn start_capture(&mut self, capture: CaptureId) {
        (self.capture, self.has_idle_task) = (capture, false);
        // Once threads are pooled, the pools serve all further captures, so that memory stays bounded.
        self.current_threads.retain(|identity, _| matches!(identity, Identity::Pool(_)));
        self.current_processes.clear();
    }

    /// The made-up thread that stands for a CPU under `--tracks cpu`.
    pub fn cpu_thread(&mut self, cpu: Option<u32>) -> ThreadId {
        let identity = Identity::Cpu(cpu);
        self.current_threads
            .get(&identity)
            .copied()
            .unwrap_or_else(|| self.create(identity, None, 0))
    }

    /// Takes a `PERF_RECORD_FORK`. The new thread inherits its name. `time` is `None` for the records
    /// that perf makes up for threads that were already there.
    pub fn fork(&mut self, pid: i32, tid: i32, parent_tid: i32, time: Option<u64>) {
        if tid <= 0 || self.is_full {
            self.current_threads.remove(&Identity::Task(tid));
            return;
        }
        // In unsorted text, a thread's samples can come before its FORK.
        let is_same = |thread: &Thread| time.is_none_or(|time| thread.first_seen() >= time);
        if self.find(tid).is_some_and(|known| !is_same(self.get(known))) {
            self.create(Identity::Task(tid), Some(pid), time.unwrap_or(0));
        }
        let sample_id = SampleId { pid: Some(pid), tid: Some(tid), ..SampleId::default() };
        let child = self.observe(sample_id, b"", time.unwrap_or(0));
        let inherited = self.find(parent_tid).map(|parent| self.get(parent).comm().to_vec());
        let thread = &mut self.threads[child.index()];
        thread.rename(&inherited.unwrap_or_default(), 0);
        thread.start_time = time;
    }

    pub fn exit(&mut self, thread: ThreadId, time: u64) {
        let thread = &mut self.threads[thread.index()];
        if !thread.is_pool() {
            thread.exit_time = Some(time);
        }
    }

    fn create(&mut self, identity: Identity, pid: Option<i32>, time: u64) -> ThreadId {
        let is_successor = self.current_threads.contains_key(&identity);
        self.has_idle_task |= matches!(identity, Identity::Idle(_));
        let mut thread = Thread::new(identity, time);
        if is_successor {
            thread.start_time = Some(time);
        }
        let id = self.threads.len().into();
        self.threads.push(thread);
        self.current_threads.insert(identity, id);
        self.join_process(id, pid);
        id
    }

    pub fn process(&self, thread: ThreadId) -> &Process {
        &self.processes[self.get(thread).process.index()]
    }

    /// A process is named by its main thread, which may never have been sampled.
    pub fn process_name(&self, thread: ThreadId) -> String {
        let process = self.process(thread);
        match self.get(process.first).identity {
            Identity::Idle(_) => "swapper".into(),
            Identity::Cpu(_) => "CPUs".into(),
            Identity::Pool(_) => "later threads".into(),
            _ => self.get(process.main.unwrap_or(process.first)).name(),
        }
    }

    /// For each process, how many earlier ones had its pid.
    pub fn pid_reuses(&self) -> Vec<u32> {
        let mut counts = HashMap::<i32, u32>::default();
        let reuse =
            |process: &Process| *counts.entry(process.pid).and_modify(|n| *n += 1).or_default();
        self.processes.iter().map(reuse).collect()
    }

    /// Puts a thread into its process. Without a pid, it is taken for a process of its own.
    fn join_process(&mut self, id: ThreadId, printed_pid: Option<i32>) {
        let thread = &self.threads[id.index()];
        let (pid, is_main) = match thread.identity {
            Identity::Idle(_) => (0, false),
            Identity::Cpu(_) => (i32::MAX, false),
            Identity::Pool(_) => (POOLS_PID, false),
            Identity::Exited(_) => (printed_pid.unwrap_or(-1), false),
            _ => (
                printed_pid.unwrap_or(thread.tid()),
                printed_pid.is_none_or(|pid| pid == thread.tid()),
            ),
        };
        let current = self.current_processes.get(&pid).copied();
        let earlier = current.map(|process| &self.processes[process.index()]);
        // A second main thread means that the pid was used again.
        let is_reused = is_main && earlier.is_some_and(|p| p.main.is_some_and(|main| main != id));

        let current = if is_reused { None } else { current };
        let process = current.unwrap_or_else(|| {
            self.processes.push(Process { pid, capture: self.capture, main: None, first: id });
            (self.processes.len() - 1).into()
        });
        self.current_processes.insert(pid, process);
        if is_main {
            self.processes[process.index()].main = Some(id);
        }
        let thread = &mut self.threads[id.index()];
        (thread.process, thread.has_pid) = (process, printed_pid.is_some());
    }

    /// Notes that the result refers to `thread`. Once it has `limit`, later ones are pooled by name.
    pub fn add_to_result(&mut self, thread: ThreadId, limit: usize) {
        if !std::mem::replace(&mut self.threads[thread.index()].is_in_result, true) {
            self.in_result_count += 1;
            self.is_full = self.in_result_count >= limit;
        }
    }

    pub fn has_pools(&self) -> bool {
        self.pool_names.len() > 0
    }

    /// The pool that takes a new thread called `comm`: `worker*` for `worker12`.
    fn pool(&mut self, comm: &[u8]) -> ThreadId {
        let name = format!("{}*", without_trailing_number(&String::from_utf8_lossy(comm)));
        let has_room =
            self.pool_names.len() < POOL_LIMIT || self.pool_names.find(name.as_bytes()).is_some();
        let name = if has_room { name.as_bytes() } else { b"*" };
        let identity = Identity::Pool(self.pool_names.intern(name));
        let id = self
            .current_threads
            .get(&identity)
            .copied()
            .unwrap_or_else(|| self.create(identity, None, 0));
        self.threads[id.index()].rename(name, 0);
        id
    }
}
