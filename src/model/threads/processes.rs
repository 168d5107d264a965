//! Puts threads into processes, and names those.

use foldhash::HashMap;

use super::{Threads, insert};
use crate::model::capture::CaptureId;
use crate::model::thread::{Identity, POOLS_PID, ProcessId, ThreadId};

/// A process, which is named by its main thread.
pub struct Process {
    pub pid: i32,
    pub capture: CaptureId,
    pub main: Option<ThreadId>,
    /// The first of its threads that was met.
    pub(super) first: ThreadId,
}

impl Threads {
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
    pub(super) fn join_process(&mut self, id: ThreadId, printed_pid: Option<i32>) {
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
