//! The `# key : value` lines of `perf script --header`.

use nom::Parser;
use nom::bytes::complete::take;
use nom::character::complete::{alpha1, char, space1, u16, u32};
use nom::sequence::preceded;

use crate::record::HeaderField;
use crate::scan::{Parsed, decimal, find, rsplit_once, seconds, split_once, whole};

/// Whether a comment has the form of the header's lines, and not that of a script's.
pub fn is_header_line(line: &[u8]) -> bool {
    line.starts_with(b"# ====") || find(line, b" : ").is_some() || header_field(line).is_some()
}

/// `None` for a comment that says nothing of use.
pub fn header_field(line: &[u8]) -> Option<HeaderField<'_>> {
    let (key, value) = split_once(line.trim_ascii_start().strip_prefix(b"#")?, b":")?;
    let value = value.trim_ascii();
    Some(match key.trim_ascii() {
        b"cmdline" => HeaderField::Command(value),
        b"hostname" => HeaderField::Host(value),
        b"os release" => HeaderField::Kernel(value),
        b"arch" => HeaderField::Architecture(value),
        b"cpudesc" => HeaderField::CpuName(value),
        b"nrcpus online" => HeaderField::CpuCount(whole(u32, value)?),
        b"captured on" => HeaderField::CapturedOn(whole(date, value)?),
        // `2026-12-25 05:16:35.442799 = 1798175795.442799 (TOD) = 756.581115176 (monotonic)`
        b"reference time" => {
            let (unix, clock) = split_once(value, b" (TOD) = ")?;
            let unix = whole(seconds, rsplit_once(unix, b" ")?.1)?;
            HeaderField::Reference { unix, clock: seconds(clock).ok()?.1 }
        }
        b"trace_offcpu" if value == b"true" => HeaderField::TraceOffCpu,
        b"event" => {
            let (event, attributes) = split_once(value.strip_prefix(b"name = ")?, b", ")?;
            let rate = split_once(attributes, b"sample_freq } = ")?.1;
            let (_, rate) = decimal(rate).ok()?;
            let has_periods =
                sample_type(attributes).is_none_or(|it| find(it, b"PERIOD").is_some());
            match find(attributes, b", freq = 1") {
                Some(_) => HeaderField::Frequency { event, hertz: rate, has_periods },
                None => HeaderField::Period { event, period: rate, has_periods },
            }
        }
        _ => return None,
    })
}

/// The second fact on the line of an `event`.
pub fn unwinder(line: &[u8]) -> Option<HeaderField<'_>> {
    let attributes = line.trim_ascii_start().strip_prefix(b"# event : ")?;
    let has = |flag: &[u8]| sample_type(attributes).and_then(|flags| find(flags, flag)).is_some();
    let stack_copy = split_once(attributes, b", sample_stack_user = ")
        .and_then(|(_, size)| u32::<_, ()>(size).ok())
        .map(|(_, size)| size);
    has(b"CALLCHAIN").then(|| HeaderField::Unwinder {
        stack_copy: stack_copy.filter(|_| has(b"STACK_USER")),
        uses_branches: has(b"BRANCH_STACK") && find(attributes, b"CALL_STACK").is_some(),
    })
}

/// `# time of last sample : 737.894333`, as nanoseconds.
pub fn time_of_last_sample(line: &[u8]) -> Option<u64> {
    whole(seconds, line.strip_prefix(b"# time of last sample :")?.trim_ascii())
}

/// The flags of `…, sample_type = IP|TID|TIME|PERIOD, …`.
fn sample_type(attributes: &[u8]) -> Option<&[u8]> {
    split_once(attributes, b", sample_type = ")?.1.split(|&byte| byte == b',').next()
}

/// `Tue Mar  5 09:41:07 2024`, as seconds since 1970.
fn date(input: &[u8]) -> Parsed<'_, u64> {
    const MONTHS: &[u8] = b"JanFebMarAprMayJunJulAugSepOctNovDec";
    let number = || u16.map(u64::from);
    let month = take(3_usize).map_opt(|name| MONTHS.chunks(3).position(|month| month == name));
    let clock = (number(), char(':'), number(), char(':'), number())
        .map(|(hour, _, minute, _, second)| hour * 3600 + minute * 60 + second);
    let day = (preceded((alpha1, space1), month), preceded(space1, number()));
    (day, preceded(space1, clock), preceded(space1, number()))
        .map_opt(|((month, day), clock, year)| {
            Some(days_since_1970(year, month, day)? * 86400 + clock)
        })
        .parse(input)
}

fn days_since_1970(year: u64, month: usize, day: u64) -> Option<u64> {
    const DAYS_BEFORE: [u64; 12] = [0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334];
    let leap_days_through = |year: u64| year / 4 - year / 100 + year / 400;
    let years = year.checked_sub(1970)?;
    let leap_days = leap_days_through(year - u64::from(month < 2)) - leap_days_through(1969);
    (years * 365 + leap_days + DAYS_BEFORE[month] + day).checked_sub(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_count_leap_days() {
        let read = |date: &str| whole(super::date, date.as_bytes());
        assert_eq!(read("Thu Jan  1 00:00:00 1970"), Some(0));
        assert_eq!(read("Tue Mar  5 09:41:07 2024"), Some(1_709_631_667));
        assert_eq!(read("Thu Feb 29 00:00:00 2024"), Some(1_709_164_800));
    }
}
