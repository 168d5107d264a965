//! Finds the thread that each record belongs to.
//!
//! The kernel uses a tid again after its thread has exited, so one tid can stand for several threads
//! in turn. Each gets a [`ThreadId`] of its own.

mod bounds;
mod processes;

use foldhash::HashMap;

use super::capture::CaptureId;
use super::thread::{Identity, ProcessId, Thread, ThreadId};
use crate::intern::Texts;
use crate::record::SampleId;
use processes::Process;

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
    /// The places of forgotten threads and processes, which new ones take.
    free_threads: Vec<ThreadId>,
    free_processes: Vec<ProcessId>,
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
        let id =
            insert(&mut self.threads, self.free_threads.pop().map(ThreadId::index), thread).into();
        self.current_threads.insert(identity, id);
        self.join_process(id, pid);
        id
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
