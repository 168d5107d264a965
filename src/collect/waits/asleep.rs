//! Tells which threads were already asleep when the recording began.
//!
//! Such a thread's first record is a switch-in, and the time before that is a wait without a stack.
//! But the first record of a new thread is a switch-in too. `--show-task-events` tells the two
//! apart. In text without those records, a thread is taken to be old only if something shows it.

use std::collections::BTreeMap;

use crate::model::{Header, Identity, Recording, StackId, ThreadId, Wakeup};

/// The most wake-ups that are kept of threads which have had no record.
const MOST_WAKEUPS: usize = 4096;

/// Among more threads than this, a new thread's creator is not looked for.
const MOST_THREADS_SEARCHED: usize = 1000;

/// What the current capture has shown of the threads that were there before it.
#[derive(Default)]
pub struct EarlierThreads {
    /// The capture's first time, or else that of its latest loss of records. From then on, a
    /// thread cannot have run without a record.
    pub watched_since: Option<u64>,
    /// The threads that perf listed at the start.
    listed: Vec<ThreadId>,
    has_task_records: bool,
    /// By tid, the first wake-up of each thread that has had no record yet.
    wakeups: BTreeMap<i32, Wakeup>,
    /// The kernel gives out tids in rising order, so a lower one than this is old too.
    highest_old_tid: i32,
}

impl EarlierThreads {
    /// Takes a COMM or FORK record. Those that perf makes up at the start have no time.
    pub fn note_task_record(&mut self, thread: ThreadId, has_time: bool) {
        self.has_task_records = true;
        if !has_time && self.listed.last() != Some(&thread) {
            self.listed.push(thread);
        }
    }

    /// Takes a `sched_waking` of a thread that has had no record.
    pub fn note_wakeup(&mut self, tid: i32, wakeup: Wakeup) {
        if self.wakeups.len() < MOST_WAKEUPS {
            self.wakeups.entry(tid).or_insert(wakeup);
        }
    }

    pub fn take_wakeup(&mut self, tid: i32) -> Option<Wakeup> {
        self.wakeups.remove(&tid)
    }

    /// Whether `id`, whose first record is a switch-in, was there before the recording.
    pub fn was_there(&mut self, recording: &Recording, id: ThreadId) -> bool {
        let thread = recording.threads.get(id);
        let Identity::Task(tid) = thread.identity else { return false };
        if thread.start_time.is_some() || is_of_started_program(header(recording)) {
            return false;
        }
        // Any one of these shows that the thread is old. A new one would have had a FORK record, would
        // not be woken by `sched_waking`, would have a higher tid, and would have its creator's name.
        let was_there = self.has_task_records
            || self.wakeups.contains_key(&tid)
            || tid < self.highest_old_tid
            || !may_have_inherited_name(recording, id);
        if was_there {
            self.highest_old_tid = self.highest_old_tid.max(tid);
        }
        was_there
    }

    /// Whether the text leaves out threads that never ran, if there were any.
    pub fn may_be_missing(&self, recording: &Recording) -> bool {
        !self.has_task_records && !is_of_started_program(header(recording))
    }

    /// Whether the command line says that perf attached to a running process.
    pub fn is_attached(&self, recording: &Recording) -> bool {
        header(recording).has_option(&["pid"]) == Some(true)
    }

    /// The listed threads that were being recorded, and yet have no record.
    pub fn never_ran(self, recording: &Recording) -> Vec<ThreadId> {
        // These options record only some threads or CPUs, so a thread may have run unseen.
        let is_partial = header(recording).has_option(&["tid", "cpu", "cgroup"]);
        if is_partial == Some(true) {
            return Vec::new();
        }
        let threads = &recording.threads;
        let mut listed = self.listed;
        listed.sort_unstable();
        listed.dedup();
        let has_run = |id: &ThreadId| threads.get(*id).first_record().is_some();
        let (ran, mut asleep): (Vec<_>, Vec<_>) = listed.into_iter().partition(has_run);
        // With `-p PID -- sleep 3`, perf lists the command that times it, but does not record it.
        asleep.retain(|&id| !matches!(threads.get(id).comm(), b"perf-exec" | b"perf"));
        if threads.has_idle_task() {
            // A whole machine has hundreds of idle processes, which would bury the rest.
            let active: foldhash::HashSet<_> =
                ran.iter().map(|&id| threads.get(id).process).collect();
            asleep.retain(|&id| active.contains(&threads.get(id).process));
        }
        asleep
    }

    pub fn stacks_mut(&mut self) -> impl Iterator<Item = &mut StackId> {
        self.wakeups.values_mut().map(|wakeup| &mut wakeup.stack)
    }
}

fn header(recording: &Recording) -> &Header {
    &recording.capture(recording.current_capture()).header
}

/// Whether perf started the program itself, so that none of its threads was there before.
fn is_of_started_program(header: &Header) -> bool {
    header.has_option(&["pid", "tid", "all-cpus", "cpu", "uid", "cgroup", "delay"]) == Some(false)
}

/// Whether another thread of the capture has the name of `id`.
fn may_have_inherited_name(recording: &Recording, id: ThreadId) -> bool {
    let threads = &recording.threads;
    let has_its_name = |other: ThreadId| {
        other != id
            && threads.get(other).comm() == threads.get(id).comm()
            && recording.capture_of(other) == recording.current_capture()
    };
    threads.len() > MOST_THREADS_SEARCHED
        || (0..threads.len()).map(ThreadId::from).any(has_its_name)
}
