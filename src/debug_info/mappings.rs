//! Which files each process has mapped, and where.
//!
//! A printed frame names only a path. The mappings tell which file that is where containers have
//! different files at one path, and where in the file a frame without a symbol lies.

use std::ops::Range;
use std::rc::Rc;

use foldhash::HashMap;

use super::dsos::DsoId;

#[derive(Clone)]
pub struct Mapping {
    /// The first dso that had the path. It stands for the path in a printed frame.
    pub path: DsoId,
    pub dso: DsoId,
    pub addresses: Range<u64>,
    pub file_offset: u64,
}

#[derive(Default)]
pub struct Mappings {
    /// A child shares the list of its parent until it changes.
    by_pid: HashMap<i32, Rc<Vec<Mapping>>>,
    /// Whether this perf prints offsets into files in call chains, as 6.1 does. 6.12 prints
    /// addresses in the process.
    chains_have_offsets: bool,
}

impl Mappings {
    pub fn map(&mut self, pid: i32, new: Mapping) {
        let mappings = Rc::make_mut(self.by_pid.entry(pid).or_default());
        mappings.retain(|old| old.addresses != new.addresses);
        mappings.push(new);
    }

    pub fn fork(&mut self, parent: i32, child: i32) {
        let inherited = self.by_pid.get(&parent).cloned().unwrap_or_default();
        self.by_pid.insert(child, inherited);
    }

    pub fn exec(&mut self, pid: i32) {
        self.by_pid.remove(&pid);
    }

    /// The mappings of a process, newest first.
    pub fn of(&self, pid: Option<i32>) -> impl Iterator<Item = &Mapping> {
        pid.and_then(|pid| self.by_pid.get(&pid)).into_iter().flat_map(|list| list.iter().rev())
    }

    /// The file that the process has at `path`.
    pub fn dso_at(&self, pid: Option<i32>, path: DsoId) -> DsoId {
        self.of(pid).find(|mapping| mapping.path == path).map_or(path, |mapping| mapping.dso)
    }

    /// Learns from a frame of a call chain whether perf prints offsets. One frame alone may not
    /// tell: in a large program that is not position-independent, a number can be either.
    pub fn note_chain_frame(&mut self, pid: Option<i32>, dso: DsoId, printed: u64) {
        if !self.chains_have_offsets && self.offset_of_address(pid, dso, printed).is_none() {
            let is_offset = |mapping: &Mapping| {
                let size = mapping.addresses.end - mapping.addresses.start;
                mapping.dso == dso && printed.wrapping_sub(mapping.file_offset) < size
            };
            let found = self.of(pid).any(is_offset);
            self.chains_have_offsets = found;
        }
    }

    /// Where in the file of `dso` a frame lies, for which perf printed the number `printed`.
    pub fn file_offset(
        &self,
        pid: Option<i32>,
        dso: DsoId,
        printed: u64,
        is_in_chain: bool,
    ) -> Option<u64> {
        if is_in_chain && self.chains_have_offsets {
            return Some(printed);
        }
        self.offset_of_address(pid, dso, printed)
    }

    fn offset_of_address(&self, pid: Option<i32>, dso: DsoId, address: u64) -> Option<u64> {
        let holds = |mapping: &&Mapping| mapping.dso == dso && mapping.addresses.contains(&address);
        let mapping = self.of(pid).find(holds)?;
        mapping.file_offset.checked_add(address - mapping.addresses.start)
    }
}
