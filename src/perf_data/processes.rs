//! Follows what each thread is called, and which code each process has at which addresses.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;
use std::rc::Rc;

use foldhash::HashMap;

use super::jit::JitCode;
use crate::debug_info::{DsoId, Dsos, FileIdentity, KERNEL, as_path};
use crate::symbols::{DsoKind, file_name};
use crate::text::lossy;

/// What an executable mapping holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Code {
    /// A file, the vDSO or a part of the kernel. `origin` is the address of its offset 0.
    Dso { id: DsoId, origin: u64 },
    /// Memory that a runtime compiles into. `pid` is the process that mapped it, which a child that
    /// has no list of its own shares its functions with. Memory of `memfd_create` has a `name`.
    Jit { pid: i32, name: Option<DsoId> },
}

/// The executable mappings of a process, or of the kernel.
#[derive(Clone, Default)]
pub struct AddressSpace {
    /// The end and the code of each, by its start. They do not overlap. A child shares those of its
    /// parent until they change.
    mappings: Rc<BTreeMap<u64, (u64, Code)>>,
    /// No other space has had this version. It changes when an address comes to mean something else.
    pub version: u32,
}

impl AddressSpace {
    /// The new mapping replaces what it overlaps, as in the kernel. `versions` counts those given out.
    fn map(&mut self, new: Range<u64>, code: Code, versions: &mut u32) {
        if new.is_empty() {
            return;
        }
        let (mappings, mut is_changed) = (Rc::make_mut(&mut self.mappings), self.version == 0);
        while let Some((&start, &(end, old))) = mappings.range(..new.end).next_back()
            && end > new.start
        {
            is_changed |= old != code;
            mappings.remove(&start);
            if end > new.end {
                mappings.insert(new.end, (end, old));
            }
            if start < new.start {
                mappings.insert(start, (new.start, old));
            }
        }
        mappings.insert(new.start, (new.end, code));
        if is_changed {
            self.renew(versions);
        }
    }

    fn renew(&mut self, versions: &mut u32) {
        *versions = versions.wrapping_add(1);
        self.version = *versions;
    }

    pub fn at(&self, address: u64) -> Option<Code> {
        let (_, &(end, code)) = self.mappings.range(..=address).next_back()?;
        (address < end).then_some(code)
    }
}

/// What a record says of a new executable mapping.
pub struct Mapped<'a> {
    pub pid: i32,
    pub addresses: Range<u64>,
    pub file_offset: u64,
    pub path: &'a [u8],
    pub identity: Option<FileIdentity>,
}

pub struct Processes {
    pub dsos: Dsos,
    comms: HashMap<i32, Vec<u8>>,
    spaces: HashMap<i32, AddressSpace>,
    pub kernel: AddressSpace,
    /// The latest [`AddressSpace::version`].
    versions: u32,
    /// The address that offsets in the kernel itself count from.
    pub kernel_origin: u64,
    /// Each jitdump and perf map that has been named so far.
    pub jit_code: Vec<JitCode>,
    /// Indices into `jit_code`, by pid.
    jitdumps: HashMap<i32, usize>,
    perf_maps: HashMap<i32, usize>,
    samples_are_monotonic: bool,
}

impl Processes {
    pub fn new(dsos: Dsos, samples_are_monotonic: bool) -> Self {
        Self {
            dsos,
            comms: HashMap::from_iter([(0, b"swapper".into())]),
            spaces: HashMap::default(),
            kernel: AddressSpace::default(),
            versions: 0,
            kernel_origin: 0,
            jit_code: Vec::new(),
            jitdumps: HashMap::default(),
            perf_maps: HashMap::default(),
            samples_are_monotonic,
        }
    }

    /// Appends the name of a thread to `out`. As in perf, one that was never named is `:TID`.
    pub fn write_comm(&self, tid: i32, out: &mut Vec<u8>) {
        match self.comms.get(&tid) {
            Some(comm) => out.extend_from_slice(comm),
            None => out.extend(format!(":{tid}").bytes()),
        }
    }

    /// An `exec` leaves the old mappings in place, since samples within it still have the old stack.
    pub fn rename(&mut self, tid: i32, comm: &[u8]) {
        self.comms.insert(tid, comm.trim_ascii().into());
    }

    /// `parent` and `child` are each a pid and a tid. perf also makes up a fork for each process that
    /// ran before the recording, which `inherits` no mappings: its own follow.
    pub fn fork(&mut self, parent: (i32, i32), child: (i32, i32), inherits: bool) {
        match self.comms.get(&parent.1).cloned() {
            Some(comm) => self.comms.insert(child.1, comm),
            None => self.comms.remove(&child.1),
        };
        if child.0 != parent.0 && child.0 == child.1 {
            let space = self.spaces.get(&parent.0).filter(|_| inherits).cloned();
            let mut space = space.unwrap_or_default();
            space.renew(&mut self.versions);
            self.spaces.insert(child.0, space);
            self.jitdumps.remove(&child.0);
        }
    }

    pub fn space(&self, pid: i32) -> Option<&AddressSpace> {
        self.spaces.get(&pid)
    }

    pub fn map(&mut self, Mapped { pid, addresses, file_offset, path, identity }: Mapped<'_>) {
        let text = lossy(path);
        let name = file_name(&text);
        // A runtime maps its jitdump only so that perf records the path.
        if name.starts_with("jit-") && name.ends_with(".dump") {
            if !self.jitdumps.contains_key(&pid) {
                let path = self.find(pid, path, path);
                self.spaces.entry(pid).or_default().renew(&mut self.versions);
                self.jitdumps.insert(pid, self.jit_code.len());
                self.jit_code.push(JitCode::jitdump(path, self.samples_are_monotonic));
            }
            return;
        }
        // The kernel's names for anonymous memory have no folder: `//anon`, `/SYSV0000` or `[heap]`.
        let is_in_folder = text.starts_with('/') && text.trim_start_matches('/').contains('/');
        let code = match DsoKind::of(&text) {
            DsoKind::Anonymous | DsoKind::NoCode
                if !is_in_folder || text.starts_with("/dev/zero") =>
            {
                Code::Jit { pid, name: name.starts_with("memfd:").then(|| self.dsos.id(path)) }
            }
            _ => {
                // The vDSO of a 32-bit process is another file than ours.
                let is_32_bit_vdso = path == b"[vdso]" && addresses.start >> 32 == 0;
                let first =
                    self.dsos.id_of_user_file(if is_32_bit_vdso { b"[vdso32]" } else { path });
                let id = self.dsos.mapped(first, identity, pid);
                // Old kernels give the vDSO's address as its offset.
                let offset = if path == b"[vdso]" { 0 } else { file_offset };
                Code::Dso { id, origin: addresses.start.wrapping_sub(offset) }
            }
        };
        self.spaces.entry(pid).or_default().map(addresses, code, &mut self.versions);
    }

    /// Takes the mapping of the kernel, of a module or of a BPF program.
    pub fn map_in_kernel(
        &mut self,
        Mapped { pid, addresses, file_offset, path, identity }: Mapped<'_>,
    ) {
        let first = self.dsos.id(path);
        let id = self.dsos.mapped(first, identity, pid);
        if first != Dsos::kernel() {
            let code = Code::Dso { id, origin: addresses.start };
            self.kernel.map(addresses, code, &mut self.versions);
        } else if let Some(symbol) = path.strip_prefix(KERNEL)
            && file_offset != 0
        {
            // The path is `[kernel.kallsyms]_text`, and the offset is the address of that symbol.
            (self.dsos.kernel_origin, self.kernel_origin) = (Some(symbol.into()), file_offset);
        }
        // An address that was in no mapping has counted as the kernel's own.
        self.kernel.renew(&mut self.versions);
    }

    /// The lists that may name the compiled code of a process, as indices into `jit_code`. The
    /// jitdump comes first, since it has times.
    #[inline]
    pub fn jit_lists(&mut self, pid: i32) -> [Option<usize>; 2] {
        let perf_map = self.perf_maps.get(&pid).copied().unwrap_or_else(|| self.add_perf_map(pid));
        [self.jitdumps.get(&pid).copied(), Some(perf_map)]
    }

    #[cold]
    fn add_perf_map(&mut self, pid: i32) -> usize {
        // In a container, a process names its map after the pid that it has there.
        let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
        let pids = status.lines().find_map(|line| line.strip_prefix("NSpid:"));
        let own_pid = pids.and_then(|pids| pids.split_whitespace().last()?.parse().ok());
        let path = self.find(pid, &perf_map_path(own_pid.unwrap_or(pid)), &perf_map_path(pid));
        self.jit_code.push(JitCode::perf_map(path));
        self.perf_maps.insert(pid, self.jit_code.len() - 1);
        self.jit_code.len() - 1
    }

    /// Where a file is that the process `pid` wrote: beneath `--symfs`, at `in_container` if it
    /// still runs, or else at `path`.
    fn find(&self, pid: i32, in_container: &[u8], path: &[u8]) -> PathBuf {
        let local = self.dsos.paths.local(as_path(path));
        let seen_by_process = [format!("/proc/{pid}/root").as_bytes(), in_container].concat();
        let seen_by_process = as_path(&seen_by_process);
        if self.dsos.paths.symfs.is_some() && local.is_file() {
            local
        } else if !self.dsos.provenance.is_from_other_host && seen_by_process.is_file() {
            seen_by_process.into()
        } else {
            as_path(path).into()
        }
    }
}

pub fn perf_map_path(pid: i32) -> Vec<u8> {
    format!("/tmp/perf-{pid}.map").into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mapping_replaces_only_what_it_overlaps() {
        let mut space = AddressSpace::default();
        for (addresses, pid) in [(0..10, 1), (20..30, 2), (3..5, 3), (8..22, 4), (4..4, 5)] {
            space.map(addresses, Code::Jit { pid, name: None }, &mut 0);
        }
        let owner = |address| match space.at(address) {
            Some(Code::Jit { pid, .. }) => pid.to_string(),
            _ => "-".into(),
        };
        assert_eq!((0..31).map(owner).collect::<String>(), "111331114444444444444422222222-");
    }
}
