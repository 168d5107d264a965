//! The fields that the kernel prints in hex without `0x`. Their text cannot tell: `4100` is a
//! decimal number too. The list comes from the `print fmt` of the kernel's tracepoints.

use crate::scan::split_once;

/// The keys of such fields in the group of the tracepoint `event`.
pub fn bare_hex_keys(event: &[u8]) -> &'static [&'static str] {
    match split_once(event, b":").map_or(event, |(group, _)| group) {
        b"dma" | b"swiotlb" => &["dma_addr", "phys_addr", "dev_addr", "dma_mask"],
        b"filemap" | b"readahead" => &["ino"],
        b"huge_memory" | b"migrate" | b"thp" => &["addr", "pte", "pmd", "pud"],
        b"io_uring" => &["addr3"],
        b"kmem" => &["call_site"],
        b"kvm" => &["cr_read", "cr_write", "excp", "intercepts"],
        b"landlock" => {
            &["domain", "parent", "ruleset", "tracee_domain", "target_domain", "peer_domain"]
        }
        b"mptcp" => &["csum"],
        b"qdisc" => &["parent", "handle"],
        b"ras" => &["MPIDR", "MIDR"],
        b"sched" => &["vm_start", "vm_end", "numa_scan_offset"],
        b"signal" => &["sa_flags", "sa_handler"],
        b"task" => &["clone_flags"],
        b"tcp" => &["sock_cookie"],
        b"timer_migration" => {
            &["groupmask", "childmask", "active", "child_active", "group_active", "migrator"]
        }
        b"x86_fpu" => &["xfeatures", "xcomp_bv"],
        _ => &[],
    }
}
