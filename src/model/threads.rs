//! Which thread and which process each record belongs to.

use foldhash::HashMap;

use super::capture::CaptureId;
use super::thread::{Identity, ProcessId, Thread, ThreadId, without_trailing_number};
use crate::intern::Texts;
use crate::record::SampleId;

/// The most pools by name. Threads with further names share the pool `*`, so memory stays bounded.
const POOL_LIMIT: usize = 1000;

/// A process, which is named by its main thread.
pub struct Process {
    pub pid: i32,
    pub capture: CaptureId,
    pub main: Option<ThreadId>,
    first: ThreadId,
}

/// All threads and processes.
#[derive(Default)]
pub struct Threads {
    threads: Vec<Thread>,
    processes: Vec<Process>,
    current_threads: HashMap<Identity, ThreadId>,
    current_processes: HashMap<i32, ProcessId>,
    idless_names: Texts,
    pool_names: Texts,
    /// The places of forgotten threads and processes, which new ones take.
    free_threads: Vec<ThreadId>,
    free_processes: Vec<ProcessId>,
    capture: CaptureId,
    kept_count: usize,
    /// Whether new threads go to pools.
    is_full: bool,
    has_idle_task: bool,
}

impl Threads {
    pub fn get(&self, thread: ThreadId) -> &Thread {
        &self.threads[thread.index()]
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

    pub fn len(&self) -> usize {
        self.threads.len()
    }

    /// Whether the current capture has one, as only a system-wide recording does.
    pub fn has_idle_task(&self) -> bool {
        self.has_idle_task
    }

    /// The thread that has this id now, if it was met.
    pub fn find(&self, tid: i32) -> Option<ThreadId> {
        self.current_threads.get(&Identity::Task(tid)).copied()
    }

    /// The thread that a record belongs to.
    pub fn observe(&mut self, sample_id: SampleId, comm: &[u8], time: u64) -> ThreadId {
        let identity = match sample_id.tid {
            Some(0) => Identity::Idle(sample_id.cpu),
            Some(..0) => Identity::Exited(sample_id.pid),
            Some(tid) => Identity::Task(tid),
            None => Identity::Named(self.idless_names.intern(comm)),
        };
        // Half-dead tasks have the pid -1.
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

    /// Notes that the result refers to `thread`. Once `limit` are kept, later ones are pooled by name.
    pub fn keep(&mut self, thread: ThreadId, limit: usize) {
        if !std::mem::replace(&mut self.threads[thread.index()].is_kept, true) {
            self.kept_count += 1;
            self.is_full = self.kept_count >= limit;
        }
    }

    /// The number of threads that are remembered although the result does not refer to them.
    pub fn unkept_count(&self) -> usize {
        self.threads.len() - self.free_threads.len() - self.kept_count
    }

    /// Forgets the threads that are neither kept, nor `in_use`, nor among the `spared` that were seen
    /// last. Gives their ids, which will be used again.
    pub fn forget_unused(
        &mut self,
        in_use: impl Iterator<Item = ThreadId>,
        spared: usize,
    ) -> Vec<ThreadId> {
        let mut is_free = vec![false; self.threads.len()];
        self.free_threads.iter().for_each(|id| is_free[id.index()] = true);
        let all = || (0..is_free.len()).filter(|&index| !is_free[index]).map(ThreadId::from);
        let (kept, mut others): (Vec<_>, Vec<_>) = all().partition(|&id| self.get(id).is_kept);
        others.sort_by_key(|&id| std::cmp::Reverse(self.get(id).last_seen()));

        let mut stays = vec![false; self.threads.len()];
        let mut process_stays = vec![false; self.processes.len()];
        for id in kept.into_iter().chain(others.into_iter().take(spared)).chain(in_use) {
            // A process needs the threads that it is named after.
            let process = self.process(id);
            for thread in [id, process.first, process.main.unwrap_or(id)] {
                stays[thread.index()] = true;
                process_stays[self.get(thread).process.index()] = true;
            }
        }
        let forgotten: Vec<_> = all().filter(|id| !stays[id.index()]).collect();
        self.current_threads.retain(|_, id| stays[id.index()]);
        self.current_processes.retain(|_, id| process_stays[id.index()]);
        self.free_threads.extend(&forgotten);
        let processes = (0..process_stays.len()).filter(|&index| !process_stays[index]);
        self.free_processes = processes.map(ProcessId::from).collect();
        forgotten
    }

    /// For each process, how many earlier ones had its pid.
    pub fn pid_reuses(&self) -> Vec<u32> {
        let mut counts = HashMap::<i32, u32>::default();
        let reuse =
            |process: &Process| *counts.entry(process.pid).and_modify(|n| *n += 1).or_default();
        self.processes.iter().map(reuse).collect()
    }

    /// From here on, every id is that of a new thread.
    pub fn start_capture(&mut self, capture: CaptureId) {
        (self.capture, self.has_idle_task) = (capture, false);
        // Once threads are pooled, the pools serve all further captures, so that memory stays bounded.
        self.current_threads.retain(|identity, _| matches!(identity, Identity::Pool(_)));
        self.current_processes.clear();
    }

    pub fn has_pools(&self) -> bool {
        self.pool_names.len() > 0
    }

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

    pub fn cpu_thread(&mut self, cpu: Option<u32>) -> ThreadId {
        let identity = Identity::Cpu(cpu);
        self.current_threads
            .get(&identity)
            .copied()
            .unwrap_or_else(|| self.create(identity, None, 0))
    }

    /// `time` is `None` for the records that perf makes up for threads that were already there.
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
        thread.exit_time = Some(time).filter(|_| !thread.is_pool());
    }

    fn create(&mut self, identity: Identity, pid: Option<i32>, time: u64) -> ThreadId {
        let is_successor = self.current_threads.contains_key(&identity);
        self.has_idle_task |= matches!(identity, Identity::Idle(_));
        let mut thread = Thread::new(identity, time);
        thread.start_time = is_successor.then_some(time);
        let id =
            insert(&mut self.threads, self.free_threads.pop().map(ThreadId::index), thread).into();
        self.current_threads.insert(identity, id);
        self.join_process(id, pid);
        id
    }

    /// Without a pid, a thread is taken for a process of its own.
    fn join_process(&mut self, id: ThreadId, printed_pid: Option<i32>) {
        let thread = &self.threads[id.index()];
        let (pid, is_main) = match thread.identity {
            Identity::Idle(_) => (0, false),
            Identity::Cpu(_) => (i32::MAX, false),
            Identity::Pool(_) => (i32::MAX - 1, false),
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

        let process = current.filter(|_| !is_reused).unwrap_or_else(|| {
            let process = Process { pid, capture: self.capture, main: None, first: id };
            insert(&mut self.processes, self.free_processes.pop().map(ProcessId::index), process)
                .into()
        });
        self.current_processes.insert(pid, process);
        if is_main {
            self.processes[process.index()].main = Some(id);
        }
        let thread = &mut self.threads[id.index()];
        (thread.process, thread.has_pid) = (process, printed_pid.is_some());
    }
}

/// Puts `item` in a `free` place, or else at the end, and gives its index.
fn insert<T>(items: &mut Vec<T>, free: Option<usize>, item: T) -> usize {
    match free {
        Some(index) => items[index] = item,
        None => items.push(item),
    }
    free.unwrap_or(items.len() - 1)
}
