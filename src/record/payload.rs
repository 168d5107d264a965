//! Splits the free text of a tracepoint or probe into fields.

use nom::bytes::complete::tag;
use nom::sequence::preceded;

use super::fields::{Emit, Value};
use super::pairs::pairs;
use super::redaction::{Author, PairFilter, REDACTED, Redaction, is_buffer, without_string};
use super::{CallKind, EventKind, EventName, sched};
use crate::scan::{hex, integer, rsplit_once, split_once, whole};
use crate::text::lossy;

/// The grammar of an event's payloads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PayloadGrammar {
    kind: EventKind,
    hex_keys: &'static [&'static str],
    author: Author,
}

impl PayloadGrammar {
    /// The grammar for the event with this name. Its first payload can refine an event's kind, but
    /// never to one that is split in another way, so the name is enough.
    pub fn of_event(event: &[u8]) -> Self {
        let name = EventName::parse(event);
        Self {
            kind: EventKind::of(name, b""),
            hex_keys: bare_hex_keys(name.base),
            author: Author::of_event(name.base),
        }
    }

    /// Emits the fields of `payload`; what cannot be split is kept whole, as `payload`.
    pub fn split<'a>(self, payload: &'a [u8], mut emit: impl Emit<'a>) {
        let emit = &mut emit;
        if !self.split_fixed_form(payload, emit)
            && pairs(payload, self.hex_keys, |_, text| Some(text), emit).is_none()
        {
            emit(b"payload", Value::Text(payload));
        }
    }

    /// Like [`Self::split`], but emits only what `redaction` keeps.
    pub fn split_redacted<'a>(
        self,
        payload: &'a [u8],
        redaction: &Redaction,
        mut emit: impl Emit<'a>,
    ) {
        let mut emit_without_string = |key: &[u8], value| emit(key, without_string(key, value));
        if self.split_fixed_form(payload, &mut emit_without_string) {
            return;
        }
        let mut filter = PairFilter::new(redaction, self.author, payload);
        if pairs(payload, self.hex_keys, |key, text| filter.keep(key, text), &mut emit).is_none() {
            emit(b"payload", Value::Text(REDACTED));
        }
    }

    /// Whether `payload` has the contents of a buffer.
    pub fn has_buffer(self, payload: &[u8]) -> bool {
        let mut found = false;
        let look = |key: &[u8], text| {
            found |= is_buffer(key, text);
            None
        };
        pairs(payload, self.hex_keys, look, &mut |_: &[u8], _| {});
        found && self.author != Author::Program
    }

    /// Gives whether `payload` has a fixed form, or is empty.
    fn split_fixed_form<'a>(self, payload: &'a [u8], emit: &mut impl Emit<'a>) -> bool {
        payload.is_empty()
            || self.fixed_form(payload, emit).is_some()
            || without_cgroup(payload).and_then(|start| self.fixed_form(start, emit)).is_some()
    }

    /// Splits the payload of an event that has a form of its own. Emits nothing if it fails.
    fn fixed_form<'a>(self, payload: &'a [u8], emit: &mut impl Emit<'a>) -> Option<()> {
        match self.kind {
            EventKind::Enter(CallKind::RawSyscall) => raw_syscall_enter(payload, emit),
            EventKind::Exit(CallKind::RawSyscall) => raw_syscall_exit(payload, emit),
            EventKind::Exit(CallKind::Syscall) => syscall_exit(payload, emit),
            EventKind::Switch => sched::switch(payload, emit),
            EventKind::Waking | EventKind::Wakeup => sched::wakeup(payload, emit),
            kind if kind.is_tracepoint() => None,
            _ => data_address(payload, emit),
        }
    }
}

/// The keys and values in one `payload` of `event`, in the order in which they were printed.
pub fn payload_fields<'a>(event: &[u8], payload: &'a [u8]) -> Vec<(String, Value<'a>)> {
    let mut fields = Vec::new();
    PayloadGrammar::of_event(event)
        .split(payload, |key: &[u8], value| fields.push((lossy(key).into(), value)));
    fields
}

/// The value of the first field called `wanted` in one `payload` of `event`.
pub fn payload_field<'a>(event: &[u8], payload: &'a [u8], wanted: &str) -> Option<Value<'a>> {
    let mut found = None;
    PayloadGrammar::of_event(event).split(payload, |key: &[u8], value| {
        if found.is_none() && key == wanted.as_bytes() {
            found = Some(value);
        }
    });
    found
}

/// `-F +cgroup` prints a path after the payload, with only a space between.
fn without_cgroup(payload: &[u8]) -> Option<&[u8]> {
    let (start, last) = rsplit_once(payload, b" ")?;
    if last.starts_with(b"/") || last == b"unknown" { Some(start) } else { None }
}

/// `NR 12 (0, 7fff432051ec, 0, 37f, 0, 0)`
fn raw_syscall_enter<'a>(payload: &'a [u8], emit: &mut impl Emit<'a>) -> Option<()> {
    let (mut rest, number) = integer(payload.strip_prefix(b"NR ")?).ok()?;
    let mut arguments = [0; 6];
    for (argument, separator) in
        arguments.iter_mut().zip([b" (", b", ", b", ", b", ", b", ", b", "])
    {
        (rest, *argument) = hex(rest.strip_prefix(separator)?).ok()?;
    }
    if rest != b")" {
        return None;
    }
    emit(b"NR", Value::Integer(number));
    let keys = [b"arg0", b"arg1", b"arg2", b"arg3", b"arg4", b"arg5"];
    for (key, argument) in keys.into_iter().zip(arguments) {
        emit(key, Value::Hex(argument));
    }
    Some(())
}

/// `NR 21 = -2`
fn raw_syscall_exit<'a>(payload: &'a [u8], emit: &mut impl Emit<'a>) -> Option<()> {
    let (rest, number) = integer(payload.strip_prefix(b"NR ")?).ok()?;
    let ([], result) = integer(rest.strip_prefix(b" = ")?).ok()? else { return None };
    emit(b"NR", Value::Integer(number));
    emit(b"ret", Value::Integer(result));
    Some(())
}

/// `0x340`, or an error in two's complement.
fn syscall_exit<'a>(payload: &'a [u8], emit: &mut impl Emit<'a>) -> Option<()> {
    let result = whole(preceded(tag("0x"), hex), payload)?;
    let is_address = result as i64 > i64::from(u32::MAX);
    emit(b"ret", if is_address { Value::Hex(result) } else { Value::Integer(result as i64) });
    Some(())
}

/// `7ffc4f241889 [unknown] ([stack])`
fn data_address<'a>(payload: &'a [u8], emit: &mut impl Emit<'a>) -> Option<()> {
    let (rest, address) = hex(payload).ok().filter(|(rest, _)| matches!(rest, [] | [b' ', ..]))?;
    emit(b"addr", Value::Hex(address));
    if !rest.is_empty() {
        emit(b"payload", Value::Text(rest.trim_ascii()));
    }
    Some(())
}

/// The fields that the kernel prints in hex without `0x`, in the group of the tracepoint `event`. Their
/// text cannot tell: `4100` is a decimal number too. The list comes from each tracepoint's `print fmt`.
fn bare_hex_keys(event: &[u8]) -> &'static [&'static str] {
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

#[cfg(test)]
mod tests {
    use super::*;

    fn split(event: &str, payload: &str) -> String {
        let mut fields = Vec::new();
        let mut emit = |key: &[u8], value: Value<'_>| {
            fields.push(match value {
                Value::Text(text) => {
                    format!("{}='{}'", key.escape_ascii(), String::from_utf8_lossy(text))
                }
                Value::Hex(number) => format!("{}={number:#x}", key.escape_ascii()),
                Value::Integer(number) => format!("{}={number}", key.escape_ascii()),
                Value::Decimal(number) => format!("{}={number}", key.escape_ascii()),
            })
        };
        PayloadGrammar::of_event(event.as_bytes()).split(payload.as_bytes(), &mut emit);
        fields.join(" ")
    }

    #[test]
    fn splits_each_style() {
        for (payload, expected) in [
            (
                r#"(1a4) id=3 item="say "hi"" delta=-2 raw=0x2"#,
                r#"address=0x1a4 id=3 item='say "hi"' delta=-2 raw=0x2"#,
            ),
            (r#"(1a4) item="a b=c" n=1"#, "address=0x1a4 item='a b=c' n=1"),
            (r#"(1a4) item="" n=1"#, "address=0x1a4 item='' n=1"),
            ("(1a4 <- 3e5) ret=-1", "address=0x1a4 return_address=0x3e5 ret=-1"),
            (
                r#"dfd: 0x9c, filename: 0x7f "/a, b: c", mode: 0644"#,
                "dfd=0x9c filename='/a, b: c' filename_ptr=0x7f mode='0644'",
            ),
            ("[FAILED TO PARSE] fd=5 __buf_val=x", "fd=5 __buf_val='x'"),
            ("fd=5 __buf_val=12 pin=4", "fd=5 __buf_val='12 pin=4'"),
            (
                "comm=7 runtime=12 [ns] cpu=001 load=0.25 v=1.10",
                "comm='7' runtime=12 cpu=1 load=0.25 v='1.10'",
            ),
            ("dev=sda, n=3, vec=1 [action=TIMER]", "dev='sda' n=3 vec=1 action='TIMER'"),
            ("n=2 at=f+0x55 reason: NO_SOCKET", "n=2 at='f+0x55' reason='NO_SOCKET'"),
            ("msg=fatal error: no disk", "msg='fatal error: no disk'"),
            ("cpu: 001  state:   7 ret: 0", "cpu=1 state=7 ret=0"),
            ("va_start: 4096 size=8", "va_start=4096 size=8"),
            ("dev: sda state: up", "dev='sda' state='up'"),
            ("cpu: 1; error: 2", "cpu=1 error=2"),
            ("IOMMU: groupID=3 device=a", "subject='IOMMU' groupID=3 device='a'"),
            ("bdi 8:0: limit=5 dirty=2", "subject='bdi 8:0' limit=5 dirty=2"),
            ("big=18446744073709551615", "big='18446744073709551615'"),
            ("259,0 WS 4096 () 7340032 + 8", "payload='259,0 WS 4096 () 7340032 + 8'"),
        ] {
            assert_eq!(split("a:b", payload), expected);
        }
    }

    #[test]
    fn both_spellings_of_the_scheduler_give_the_same_fields() {
        let switch = "prev_comm='a ==> b:1' prev_pid=3 prev_prio=120 prev_state='S' \
                      next_comm='c:2 [1] S' next_pid=4 next_prio=-1";
        let raw = "prev_comm=a ==> b:1 prev_pid=3 prev_prio=120 prev_state=S ==> \
                   next_comm=c:2 [1] S next_pid=4 next_prio=-1";
        assert_eq!(split("sched:sched_switch", raw), switch);
        assert_eq!(split("sched:sched_switch", "a ==> b:1:3 [120] S ==> c:2 [1] S:4 [-1]"), switch);

        let wakeup = "comm='a pid=1' pid=3 prio=120 target_cpu=1";
        assert_eq!(
            split("sched:sched_waking", "comm=a pid=1 pid=3 prio=120 target_cpu=001"),
            wakeup
        );
        assert_eq!(split("sched:sched_wakeup", "a pid=1:3 [120] success=1 CPU:001"), wakeup);
    }

    #[test]
    fn digits_are_hex_where_the_kernel_prints_them_so() {
        let payload = "pid=4100 clone_flags=4100";
        assert_eq!(split("task:task_newtask", payload), "pid=4100 clone_flags=0x4100");
        assert_eq!(split("app:spawn", payload), payload);
        assert_eq!(split("task:task_newtask", &format!("[FAILED TO PARSE] {payload}")), payload);
    }

    #[test]
    fn a_cgroup_is_no_part_of_a_fixed_form() {
        assert_eq!(split("raw_syscalls:sys_exit", "NR 3 = 0 /user.slice"), "NR=3 ret=0");
    }
}
