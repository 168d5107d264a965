//! Which threads `--tracks` puts together, and what they are then called.

use super::capture::CaptureId;
use super::recording::Recording;
use super::threads::{ThreadId, without_trailing_number};

/// Which threads share a track in the viewer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Tracks {
    /// Each thread has a track of its own.
    #[default]
    Thread,
    /// Threads whose names are equal but for a trailing number share one.
    Name,
    /// Each process has one.
    Process,
    /// Each CPU has one, with the thread's name as the root frame.
    Cpu,
    /// There is one track for everything.
    All,
}

/// Threads with equal keys are one group.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum GroupKey {
    Index(usize),
    Name(CaptureId, String),
}

impl GroupKey {
    pub fn of(recording: &Recording, tracks: Tracks, id: ThreadId) -> Self {
        let thread = recording.threads.get(id);
        match tracks {
            Tracks::Thread | Tracks::Cpu => Self::Index(id.index()),
            Tracks::Process => Self::Index(thread.process.index()),
            Tracks::Name => {
                Self::Name(recording.capture_of(id), without_trailing_number(&thread.name()).into())
            }
            Tracks::All => Self::Index(0),
        }
    }

    /// The name of a group, which has at least one member.
    pub fn name(recording: &Recording, tracks: Tracks, members: &[ThreadId]) -> String {
        let threads = &recording.threads;
        let first = threads.get(members[0]).name();
        match tracks {
            Tracks::Process => threads.process_name(members[0]),
            Tracks::Name if members.iter().any(|&other| threads.get(other).name() != first) => {
                format!("{}*", without_trailing_number(&first))
            }
            Tracks::All => "All threads".into(),
            _ => first,
        }
    }
}
