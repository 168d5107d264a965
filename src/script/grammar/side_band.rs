//! Records that are not samples: `PERF_RECORD_…` and the errors of hardware trace decoders.

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::tag;
use nom::character::complete::char;
use nom::sequence::{delimited, preceded, separated_pair};

use crate::record::{SampleId, SideBand};
use crate::scan::{Parsed, decimal, id, is_word, rsplit_once, seconds, span, split_once, whole};

/// Reads from `PERF_RECORD_` on. A record of a kind that matters, but is damaged, gives `None`.
pub fn side_band(text: &[u8]) -> Option<SideBand<'_>> {
    let (kind, rest) = span(text.strip_prefix(b"PERF_RECORD_")?, is_word);
    let rest = rest.trim_ascii_end();
    Some(match kind {
        // `: name:310/312` or ` exec: name:310/310`
        b"COMM" => {
            let (name, ids) = rsplit_once(split_once(rest, b": ")?.1, b":")?;
            let (pid, tid) = whole(separated_pair(id, char('/'), id), ids)?;
            SideBand::Comm { pid, tid, name: name.trim_ascii() }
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

/// ` 310/310: [0x55b12050e000(0x1000) @ 0x1000 <9b19d3e0>]: r-xp /opt/demo/spin`. A device and an
/// inode, or nothing, can stand in place of the build id.
fn mmap(text: &[u8]) -> Option<SideBand<'_>> {
    let (mapping, file) = split_once(text, b"]: ")?;
    let (_protection, path) = split_once(file, b" ")?;
    let build_id = mapping.strip_suffix(b">").and_then(|start| rsplit_once(start, b"<"));
    Some(SideBand::Mmap { path, build_id: build_id.map_or(b"", |(_, digits)| digits) })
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
    fn a_mapping_has_its_path_and_any_build_id() {
        for (text, path, build_id) in [
            (
                "MMAP2 1/1: [0x5000(0x1000) @ 0x1000 <9b19>]: r-xp /opt/my app",
                "/opt/my app",
                "9b19",
            ),
            ("MMAP2 1/1: [0x5000(0x1000) @ 0 fe:00 123 0]: r-xp /a]: b", "/a]: b", ""),
            ("MMAP -1/0: [0x5000(0x1000) @ 0x5000]: x [kernel]_text", "[kernel]_text", ""),
        ] {
            let expected = SideBand::Mmap { path: path.as_bytes(), build_id: build_id.as_bytes() };
            assert_eq!(side_band(format!("PERF_RECORD_{text}").as_bytes()), Some(expected));
        }
    }
}
