//! Records that are not samples: `PERF_RECORD_…` and the errors of hardware trace decoders.

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::tag;
use nom::character::complete::char;
use nom::combinator::opt;
use nom::sequence::{delimited, preceded, separated_pair};

use crate::record::{MemoryMap, SampleId, SideBand};
use crate::scan::{
    Parsed, decimal, hex, id, is_word, rsplit_once, seconds, span, split_once, whole,
};

/// Reads from `PERF_RECORD_` on. A record of a kind that matters, but is damaged, gives `None`.
pub fn side_band(text: &[u8]) -> Option<SideBand<'_>> {
    let (kind, rest) = span(text.strip_prefix(b"PERF_RECORD_")?, is_word);
    let rest = rest.trim_ascii_end();
    Some(match kind {
        // `: name:310/312` or ` exec: name:310/310`
        b"COMM" => {
            let (name, ids) = rsplit_once(split_once(rest, b": ")?.1, b":")?;
            let (pid, tid) = whole(separated_pair(id, char('/'), id), ids)?;
            SideBand::Comm {
                pid,
                tid,
                name: name.trim_ascii(),
                is_exec: rest.starts_with(b" exec"),
            }
        }
        b"FORK" => {
            let ((pid, tid), (_, parent_tid)) = whole(separated_pair(task, char(':'), task), rest)?;
            SideBand::Fork { pid, tid, parent_tid }
        }
        b"EXIT" => {
            let ((pid, tid), _) = whole(separated_pair(task, char(':'), task), rest)?;
            SideBand::Exit { pid, tid }
        }
        b"SWITCH" | b"SWITCH_CPU_WIDE" => match rest.trim_ascii_start() {
            [b'I', b'N', ..] => SideBand::SwitchIn,
            [b'O', b'U', b'T', how @ ..] => {
                SideBand::SwitchOut { preempted: how.trim_ascii_start().starts_with(b"preempt") }
            }
            _ => return None,
        },
        b"LOST" | b"LOST_SAMPLES" => {
            let label = alt((tag(" lost "), tag(": lost samples :"), tag(" ")));
            let parsed: Parsed<'_, u64> = preceded(label, decimal).parse(rest);
            SideBand::Lost { count: parsed.ok()?.1 }
        }
        b"MMAP" | b"MMAP2" => mmap(rest).unwrap_or(SideBand::Other),
        _ => SideBand::Other,
    })
}

/// ` 310/310: [0x55b12050e000(0x1000) @ 0x1000 <9b19d3e0>]: r-xp /opt/demo/spin`. In place of the
/// build id there can be nothing, or a device, an inode and its generation: `fe:00 123 0`.
fn mmap(text: &[u8]) -> Option<SideBand<'_>> {
    let (mapping, file) = split_once(text, b"]: ")?;
    let (protection, path) = split_once(file, b" ")?;
    let number = || preceded(opt(tag("0x")), hex);
    let (identity, (pid, _tid, start, length, file_offset)) = (
        preceded(char(' '), id),
        preceded(char('/'), id),
        preceded(tag(": ["), number()),
        preceded(char('('), number()),
        preceded(tag(") @ "), number()),
    )
        .parse(mapping)
        .ok()?;
    let build_id = identity.strip_prefix(b" <").and_then(|rest| rest.strip_suffix(b">"));
    let inode = identity.split(|&byte| byte == b' ').nth(2).and_then(|word| whole(decimal, word));
    // The mappings that `perf inject` makes up have the inode 0.
    let inode = inode.filter(|&inode| inode != 0);
    let is_executable = protection.contains(&b'x');
    let map = MemoryMap { pid, start, length, file_offset, inode, is_executable };
    Some(SideBand::Mmap { path, build_id: build_id.unwrap_or_default(), map })
}

/// `(pid:tid)`
fn task(input: &[u8]) -> Parsed<'_, (i32, i32)> {
    delimited(char('('), separated_pair(id, char(':'), id), char(')')).parse(input)
}

/// ` instruction trace error type 1 time 1.000000002 cpu 2 pid 310 tid 310 ip 0x1 code 7: Overflow`
pub fn trace_error(line: &[u8]) -> (SampleId, &[u8]) {
    let after = |label: &[u8]| split_once(line, label).map(|(_, rest)| rest);
    let number = |label: &[u8]| Some(id(after(label)?).ok()?.1).filter(|&n| n >= 0);
    let sample_id = SampleId {
        pid: number(b" pid "),
        tid: number(b" tid "),
        cpu: number(b" cpu ").map(|cpu| cpu as u32),
        time: after(b" time ")
            .and_then(|rest| Some(seconds(rest).ok()?.1))
            .filter(|&time| time > 0),
    };
    (sample_id, after(b": ").unwrap_or(line).trim_ascii())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mapping_has_its_place_its_path_and_a_build_id_or_an_inode() {
        for (text, path, build_id, inode) in [
            (
                "MMAP2 7/8: [0x5000(0x1000) @ 0 <9b19>]: r-xp /opt/my app",
                "/opt/my app",
                "9b19",
                None,
            ),
            ("MMAP2 7/8: [0x5000(0x1000) @ 0 fe:00 123 9]: r-xp /a]: b", "/a]: b", "", Some(123)),
            ("MMAP 7/0: [0x5000(0x1000) @ 0x0]: x [kernel]_text", "[kernel]_text", "", None),
        ] {
            let (start, length, is_executable) = (0x5000, 0x1000, true);
            let map = MemoryMap { pid: 7, start, length, file_offset: 0, inode, is_executable };
            let expected =
                SideBand::Mmap { path: path.as_bytes(), build_id: build_id.as_bytes(), map };
            assert_eq!(side_band(format!("PERF_RECORD_{text}").as_bytes()), Some(expected));
        }
    }
}
