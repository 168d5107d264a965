//! Decides whether a local file is the one that ran, where the recording has no build-id for it.
//!
//! perf itself does not ask. It takes the names from whichever file is at the recorded path now,
//! and the kernel's names from the kernel that is running. We show no name that is in doubt.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime};

use rustix::system::uname;
use rustix::time::{ClockId, clock_gettime};

use super::elf::BuildId;
use super::problem::FileProblem;
use crate::symbols::Owner;

/// Where and when the code ran.
#[derive(Clone, Default)]
pub struct Provenance {
    /// When the perf.data was last written. One that comes through a pipe has no date.
    pub written_at: Option<SystemTime>,
    /// The time of the sample at hand, on perf's clock.
    pub sample_time: Option<u64>,
    pub is_from_other_host: bool,
    /// What `uname -r` gave on the recorded machine.
    pub kernel_release: Option<String>,
}

impl Provenance {
    pub fn set_host(&mut self, host: &[u8]) {
        self.is_from_other_host = uname().nodename().to_bytes() != host;
    }

    /// Whether the recorded kernel is the one that runs here. `build_id` is the recorded one's.
    pub fn runs_recorded_kernel(&self, build_id: Option<&BuildId>) -> bool {
        let running = uname();
        let is_same = |release: &String| release.as_bytes() == running.release().to_bytes();
        match build_id {
            Some(id) => {
                id.may_be_running_kernel() && self.kernel_release.as_ref().is_none_or(is_same)
            }
            // Two builds of a kernel can have one release, so on another host that proves nothing.
            None => !self.is_from_other_host && self.kernel_release.as_ref().is_some_and(is_same),
        }
    }

    /// Whether this machine has not been restarted since the recording.
    pub fn is_of_this_boot(&self) -> bool {
        !self.is_from_other_host && self.written_at.is_none_or(|date| Some(date) > latest_date(0))
    }

    /// Fails unless `file`, as it has been since `changed_at`, can be the one that ran. `inode` is the number that it had then.
    pub fn check(
        &self,
        file: &Metadata,
        inode: Option<u64>,
        changed_at: SystemTime,
    ) -> Result<(), FileProblem> {
        if self.is_from_other_host {
            return Err(FileProblem::Unverified);
        }
        let is_later_than = |date: Option<SystemTime>| date.is_some_and(|date| changed_at > date);
        if is_later_than(self.written_at) {
            return Err(FileProblem::Changed);
        }
        let is_later_than_pipe =
            self.written_at.is_none() && is_later_than(self.sample_time.and_then(latest_date));
        if is_later_than_pipe || inode.is_some_and(|inode| !has_inode(file, inode)) {
            return Err(FileProblem::Unverified);
        }
        Ok(())
    }
}

/// Whether the file most likely was installed, and not built by the user.
pub fn is_from_a_package(path: &str) -> bool {
    const FOLDERS: [&str; 9] = [
        "/usr/bin/",
        "/usr/sbin/",
        "/usr/lib",
        "/usr/share/",
        "/bin/",
        "/sbin/",
        "/lib",
        "/snap/",
        "/nix/",
    ];
    FOLDERS.iter().any(|folder| path.starts_with(folder))
        || ["/site-packages/", "/dist-packages/"].iter().any(|folder| path.contains(folder))
        || Owner::of_file(path).is_system()
}

/// overlayfs can put the number of a layer into the high bits, so only the low ones are compared.
pub fn has_inode(file: &Metadata, inode: u64) -> bool {
    file.ino() as u32 == inode as u32
}

/// When the contents of `file` may last have changed. dpkg, `cp -p` and `rsync -a` give a file an
/// old mtime, but nothing can set back its ctime.
///
/// The ctime also moves when a later `perf record` links the file into its cache. So where the
/// file is known not to have been overwritten in place, the time of its creation is taken instead.
pub fn changed_at(file: &Metadata, may_be_overwritten: bool) -> SystemTime {
    let since_1970 = Duration::new(file.ctime().max(0) as u64, file.ctime_nsec() as u32);
    let ctime = SystemTime::UNIX_EPOCH + since_1970;
    let arrived_at = if may_be_overwritten { ctime } else { file.created().unwrap_or(ctime) };
    arrived_at.max(file.modified().unwrap_or(ctime))
}

/// The latest date at which perf's clock can have shown `time` on this machine.
///
/// This is the only way to date a perf.data in a pipe. Without it, `zcat old.data.gz | perf-gecko`
/// would show the lines of a program that was rebuilt since.
fn latest_date(time: u64) -> Option<SystemTime> {
    // perf's clock and the monotonic one both count from boot, but they start and run a little apart.
    let slack = Duration::from_millis(500) + Duration::from_nanos(time / 10_000);
    let uptime = Duration::try_from(clock_gettime(ClockId::Monotonic)).ok()?;
    SystemTime::now().checked_sub(uptime)?.checked_add(Duration::from_nanos(time) + slack)
}
