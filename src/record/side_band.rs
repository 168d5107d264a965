//! Records that are not samples. perf calls them side-band events.

/// What a `PERF_RECORD_…` line reports, or an error of a hardware trace's decoder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SideBand<'a> {
    /// A thread got a new name, from `exec` or by renaming itself.
    #[non_exhaustive]
    Comm {
        /// Its process.
        pid: i32,
        /// The thread.
        tid: i32,
        /// Its new name.
        name: &'a [u8],
        /// Whether the process has started another program.
        is_exec: bool,
    },
    /// A thread or a process was created.
    #[non_exhaustive]
    Fork {
        /// The process of the new thread.
        pid: i32,
        /// The new thread. If it equals `pid`, the process is new too.
        tid: i32,
        /// The thread that created it.
        parent_tid: i32,
    },
    /// A thread ended.
    #[non_exhaustive]
    Exit {
        /// Its process.
        pid: i32,
        /// The thread.
        tid: i32,
    },
    /// The record's thread got a CPU.
    SwitchIn,
    /// The record's thread left its CPU.
    #[non_exhaustive]
    SwitchOut {
        /// Whether it could have gone on running. Otherwise it went to sleep.
        preempted: bool,
    },
    /// The kernel dropped records, mostly because perf's buffer was full.
    #[non_exhaustive]
    Lost {
        /// How many records were dropped.
        count: u64,
    },
    /// The decoder of a hardware trace could not follow the program.
    #[non_exhaustive]
    TraceError {
        /// The decoder's words, such as `Overflow packet`.
        message: &'a [u8],
    },
    /// A file was mapped into memory.
    #[non_exhaustive]
    Mmap {
        /// The file.
        path: &'a [u8],
        /// Its build id in hex; empty if none was printed.
        build_id: &'a [u8],
        /// Where it was mapped.
        map: MemoryMap,
    },
    /// Any other record. Its details are not parsed.
    Other,
}

/// The part of a process's memory that a [`SideBand::Mmap`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryMap {
    /// The process, or -1 for the kernel.
    pub pid: i32,
    /// The first address.
    pub start: u64,
    /// The size in bytes.
    pub length: u64,
    /// The place in the file that is at `start`.
    pub file_offset: u64,
    /// The number of the file's inode, if that was printed.
    pub inode: Option<u64>,
    /// Whether the memory may hold code.
    pub is_executable: bool,
}
