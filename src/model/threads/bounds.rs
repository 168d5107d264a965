//! Keeps the table of threads bounded, however many threads come and go.
//!
//! A store keeps only so many threads apart. Once the result has that many, each later thread joins
//! a *pool* of all threads with a like name. Threads that are not in the result, such as those which
//! a filter leaves out, are forgotten from time to time.

use super::Threads;
use crate::model::thread::{Identity, ProcessId, ThreadId, without_trailing_number};

/// The most pools by name. Threads with further names share the pool `*`, so memory stays bounded.
const POOL_LIMIT: usize = 1000;

impl Threads {
    /// Notes that the result refers to `thread`. Once it has `limit`, later ones are pooled by name.
    pub fn add_to_result(&mut self, thread: ThreadId, limit: usize) {
        if !std::mem::replace(&mut self.threads[thread.index()].is_in_result, true) {
            self.in_result_count += 1;
            self.is_full = self.in_result_count >= limit;
        }
    }

    /// The number of threads that are remembered although the result does not refer to them.
    pub fn outside_result_count(&self) -> usize {
        self.threads.len() - self.free_threads.len() - self.in_result_count
    }

    /// Forgets the threads that are neither in the result, nor `in_use`, nor among the `spared` that were seen
    /// last. Gives their ids, which will be used again.
    pub fn forget_unused(
        &mut self,
        in_use: impl Iterator<Item = ThreadId>,
        spared: usize,
    ) -> Vec<ThreadId> {
        let mut is_free = vec![false; self.threads.len()];
        self.free_threads.iter().for_each(|id| is_free[id.index()] = true);
        let all = || (0..is_free.len()).filter(|&index| !is_free[index]).map(ThreadId::from);
        let (in_result, mut others): (Vec<_>, Vec<_>) =
            all().partition(|&id| self.get(id).is_in_result);
        others.sort_by_key(|&id| std::cmp::Reverse(self.get(id).last_seen()));

        let mut stays = vec![false; self.threads.len()];
        let mut process_stays = vec![false; self.processes.len()];
        for id in in_result.into_iter().chain(others.into_iter().take(spared)).chain(in_use) {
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

    pub fn has_pools(&self) -> bool {
        self.pool_names.len() > 0
    }

    /// The pool that takes a new thread called `comm`: `worker*` for `worker12`.
    pub(super) fn pool(&mut self, comm: &[u8]) -> ThreadId {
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
