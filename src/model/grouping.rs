//! Which threads `--tracks` puts together, and what they are then called.

use super::part::PartId;
use super::recording::Recording;
use super::thread::{ThreadId, without_trailing_number};
use crate::settings::Grouping;

/// Threads with equal keys are one group.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum GroupKey {
    Index(usize),
    Name(PartId, String),
}

impl GroupKey {
    pub fn of(recording: &Recording, grouping: Grouping, id: ThreadId) -> Self {
        let thread = recording.threads.get(id);
        match grouping {
            Grouping::Thread | Grouping::Cpu => Self::Index(id.index()),
            Grouping::Process => Self::Index(thread.process.index()),
            Grouping::Name => {
                Self::Name(recording.part_of(id), without_trailing_number(&thread.name()).into())
            }
            Grouping::All => Self::Index(0),
        }
    }

    /// The name of a group, which has at least one member.
    pub fn name(recording: &Recording, grouping: Grouping, members: &[ThreadId]) -> String {
        let threads = &recording.threads;
        let first = threads.get(members[0]).name();
        match grouping {
            Grouping::Process => threads.process_name(members[0]),
            Grouping::Name if members.iter().any(|&other| threads.get(other).name() != first) => {
                format!("{}*", without_trailing_number(&first))
            }
            Grouping::All => "All threads".into(),
            _ => first,
        }
    }
}
