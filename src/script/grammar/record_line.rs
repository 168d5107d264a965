//! The line that starts a record, as far as the event's name.
//!
//! ```text
//! Web Content 310/312 [003] U 737.894333:    1001001 cpu-clock:u: …
//! comm        ids     cpu misc time          period  event        rest
//! ```
//!
//! A comm can hold anything, so the other fields are found first: from the time, or where there is
//! none, from the event.

use nom::branch::alt;
use nom::bytes::complete::{tag, take, take_while_m_n};
use nom::character::complete::{char, digit1, space0, space1, u32};
use nom::combinator::{consumed, eof, opt};
use nom::sequence::{delimited, preceded, terminated};
use nom::{Offset, Parser};

use super::after_event::last_address;
use super::extra_fields::without_data_columns;
use crate::record::{EventName, SampleId};
use crate::scan::{Parsed, decimal, id, is_blank, is_hex, is_word, reject, rspan, span, whole};

/// The longest comm that the kernel allows. Only simpleperf prints longer names.
pub const COMM_LIMIT: usize = 15;

/// No event has a longer name. Without a limit, looking at the name again for each line of a
/// payload could take quadratic time.
const EVENT_LIMIT: usize = 512;

/// How far into a line its time or event is sought.
const SEARCH_LIMIT: usize = 256;

/// A record's first line, split into its fields.
#[derive(Debug, Default, PartialEq)]
pub struct RecordLine<'a> {
    pub kind: RecordLineKind,
    pub comm: &'a [u8],
    pub sample_id: SampleId,
    pub period: Option<u64>,
    pub event: &'a [u8],
    /// The rest of the line, with its padding.
    pub rest: &'a [u8],
    /// Where in the line the time ends; 0 without one.
    pub time_end: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum RecordLineKind {
    #[default]
    Sample,
    /// `PERF_RECORD_…`, with which the rest of the line starts.
    SideBand,
    /// A user stack printed apart from its samples.
    DeferredChain,
    /// A further line of the sample before, with `-F +metric`.
    Metric,
}

pub fn record_line(line: &[u8]) -> Option<RecordLine<'_>> {
    let own = guest(line).map_or(line, |(rest, ())| rest);
    match timed(own) {
        Some((comm, sample_id, rest)) => {
            Some(RecordLine { comm, sample_id, time_end: line.offset(rest), ..after_time(rest)? })
        }
        None => untimed(own, |name| EventName::parse(name).is_evident()),
    }
}

/// Reads a first line that has too few fields to be told from prose, such as `spin 310` or
/// `spin 310 my-event:`. The assembler asks only once frames have followed the line.
pub fn bare_record_line(line: &[u8]) -> Option<RecordLine<'_>> {
    untimed(line, |_| true).or_else(|| fields_alone(line, &line[line.len()..]))
}

/// `VM:13376 ` and perhaps `VCPU:003 `, which stand before the comm in a guest's samples.
fn guest(input: &[u8]) -> Parsed<'_, ()> {
    let end = || alt((tag(" "), eof));
    let vcpu = opt((tag("VCPU:"), digit1, end()));
    (tag("VM:"), space0, digit1, end(), vcpu).map(drop).parse(input)
}

/// Splits a line that has a time into its comm, the fields as far as the time, and the rest.
fn timed(line: &[u8]) -> Option<(&[u8], SampleId, &[u8])> {
    let text = line.trim_ascii_start();
    let (mut comm, mut sample_id, mut rest) = find_sample_id(text, ids_and_time)
        .or_else(|| find_sample_id(text, time_alone).filter(|found| found.0.len() <= COMM_LIMIT))?;
    if let (None, None, Some(..1000)) = (sample_id.pid, sample_id.cpu, sample_id.tid)
        && let Ok((after, found)) = latency_format(line)
    {
        ((comm, sample_id), rest) = (found, after);
    }
    Some((comm, sample_id, rest))
}

/// Splits `text` into the comm, the fields that `parser` reads, and the rest.
///
/// A thread can be called `1 1.000000:`, so the first match may lie inside the comm. We take the
/// last match that leaves a comm of legal length, or else the first match. A payload can imitate
/// these fields too, which is why the search does not go on to the end of the line.
fn find_sample_id<'a>(
    text: &'a [u8],
    parser: impl Fn(&'a [u8]) -> Parsed<'a, SampleId>,
) -> Option<(&'a [u8], SampleId, &'a [u8])> {
    let (mut found, mut comm_end) = (None, 0);
    while comm_end <= if found.is_some() { COMM_LIMIT } else { SEARCH_LIMIT } {
        let word = text[comm_end..].trim_ascii_start();
        let after = match word.first() {
            None => break,
            Some(b'0'..=b'9' | b'-' | b'[') => parser(word).ok(),
            // Without ids, only its padding tells `misc` from the last word of a comm.
            Some(_) if word.get(1..6) == Some(b"     ") => parser(word).ok(),
            Some(_) => None,
        };
        let rest = after.map_or(word, |(rest, _)| rest);
        found = after.map(|(rest, sample_id)| (&text[..comm_end], sample_id, rest)).or(found);
        comm_end = text.offset(span(rest, |byte| !is_blank(byte)).1);
    }
    found
}

fn ids_and_time(input: &[u8]) -> Parsed<'_, SampleId> {
    let (rest, (pid, tid)) = terminated(ids, blanks).parse(input)?;
    let (rest, sample_id) = time_alone(rest)?;
    Ok((rest, SampleId { pid, tid: Some(tid), ..sample_id }))
}

/// `[cpu] [misc] [tod] time:`
fn time_alone(input: &[u8]) -> Parsed<'_, SampleId> {
    let (rest, cpu) = opt(terminated(cpu, blanks)).parse(input)?;
    let columns = (opt((misc, blanks)), opt((date, blanks, time_of_day, blanks)));
    let (rest, time) = alt((time, preceded(columns, time))).parse(rest)?;
    Ok((rest, SampleId { cpu, time: Some(time), ..SampleId::default() }))
}

/// `perf script -L`: a comm of exactly 8 columns, and the CPU as a bare number of 3.
fn latency_format(line: &[u8]) -> Parsed<'_, (&[u8], SampleId)> {
    let (rest, (comm, (pid, tid))) = (terminated(take(8_usize), space1), ids).parse(line)?;
    let (rest, (padded, cpu)) = consumed(preceded(space1, u32)).parse(rest)?;
    if pid.is_none() && padded.len() != 4 {
        return reject(line);
    }
    let (rest, sample_id) = preceded(space1, time_alone).parse(rest)?;
    Ok((rest, (comm.trim_ascii(), SampleId { pid, tid: Some(tid), cpu: Some(cpu), ..sample_id })))
}

fn blanks(input: &[u8]) -> Parsed<'_, ()> {
    match span(input, is_blank) {
        ([], _) => reject(input),
        (_, rest) => Ok((rest, ())),
    }
}

/// `pid/tid`, or a lone number, which is the tid unless `-F pid` was given.
fn ids(input: &[u8]) -> Parsed<'_, (Option<i32>, i32)> {
    (id, opt(preceded(char('/'), id)))
        .map(|(first, second)| second.map_or((None, first), |tid| (Some(first), tid)))
        .parse(input)
}

/// `[003]`, or `[-01]` where the CPU is not known.
fn cpu(input: &[u8]) -> Parsed<'_, u32> {
    delimited(char('['), id, char(']')).map(|cpu| cpu as u32).parse(input)
}

/// The letters of `-F +misc`: the CPU's mode, and flags of side-band records.
fn misc(input: &[u8]) -> Parsed<'_, &[u8]> {
    take_while_m_n(1, 6, |byte| b"KUHGgMESp".contains(&byte)).parse(input)
}

fn date(input: &[u8]) -> Parsed<'_, ()> {
    (digit1, char('-'), digit1, char('-'), digit1).map(drop).parse(input)
}

fn time_of_day(input: &[u8]) -> Parsed<'_, ()> {
    (digit1, char(':'), digit1, char(':'), digit1, char('.'), digit1).map(drop).parse(input)
}

/// `737.894333:`, as nanoseconds.
fn time(input: &[u8]) -> Parsed<'_, u64> {
    let ([b'.', digits @ ..], seconds) = decimal(input)? else { return reject(input) };
    let ([b':', rest @ ..], fraction) = decimal(digits)? else { return reject(input) };
    let nanoseconds = match digits.len() - rest.len() - 1 {
        9 => fraction,
        6 => fraction * 1000,
        // Old simpleperf does not pad its microseconds. Prose has such numbers too.
        ..6 if (blanks, digit1, blanks, event).parse(rest).is_ok() => fraction * 1000,
        _ => return reject(input),
    };
    match seconds.checked_mul(1_000_000_000).and_then(|whole| whole.checked_add(nanoseconds)) {
        Some(time) => Ok((rest, time)),
        None => reject(input),
    }
}

/// The next word if it ends in a colon, without that colon.
fn event(input: &[u8]) -> Parsed<'_, &[u8]> {
    let (word, rest) = input.split_at(memchr::memchr2(b' ', b'\t', input).unwrap_or(input.len()));
    match word {
        [name @ .., b':'] if (1..=EVENT_LIMIT).contains(&name.len()) => Ok((rest, name)),
        _ => reject(input),
    }
}

/// Some exporters leave the colon out. The word must then be known as an event, or stand alone
/// after a period.
fn event_without_colon(input: &[u8], follows_period: bool) -> Parsed<'_, &[u8]> {
    let (word, rest) = span(input, |byte| !is_blank(byte));
    let is_name = word.first().is_some_and(u8::is_ascii_alphabetic) && word.len() <= EVENT_LIMIT;
    // An address and a cgroup that is `unknown` can stand there too.
    let stands_alone = follows_period
        && rest.trim_ascii().is_empty()
        && word.iter().all(|&byte| is_word(byte) || b"-.:".contains(&byte))
        && !word.iter().all(|&byte| is_hex(byte))
        && word != b"unknown";
    if is_name && (stands_alone || EventName::parse(word).is_evident()) {
        Ok((rest, word))
    } else {
        reject(input)
    }
}

/// `[period] [event:]`, or the start of a record that is no sample.
fn after_time(input: &[u8]) -> Option<RecordLine<'_>> {
    let text = input.trim_ascii_start();
    let nameless = RecordLine { event: &input[..0], rest: input, ..RecordLine::default() };
    if text.starts_with(b"PERF_RECORD_") {
        return Some(RecordLine { kind: RecordLineKind::SideBand, rest: text, ..nameless });
    }
    if text.starts_with(b"DEFERRED CALLCHAIN") {
        return Some(RecordLine { kind: RecordLineKind::DeferredChain, ..nameless });
    }
    let (digits, after_digits) = span(text, |byte| byte.is_ascii_digit());
    let is_number = !digits.is_empty() && after_digits.first().is_none_or(|&byte| is_blank(byte));
    let period = if is_number { Some(whole(decimal, digits)?) } else { None };
    let text = if is_number { after_digits.trim_ascii_start() } else { text };
    // Without an event, only its width tells a period (10) from an address of digits (16).
    let is_period = is_number && input.offset(after_digits) < 17;
    Some(match event(text).or_else(|_| event_without_colon(text, is_period)) {
        Ok((_, b"metric")) if period.is_none() => {
            RecordLine { kind: RecordLineKind::Metric, ..nameless }
        }
        Ok((rest, event)) => RecordLine { period, event, rest, ..nameless },
        Err(_) if is_period => RecordLine { period, rest: after_digits, ..nameless },
        Err(_) => nameless,
    })
}

/// `comm ids [cpu] [period] event:`, as perf 3.x and `-F -time` print.
fn untimed<'a>(line: &'a [u8], is_event: impl Fn(&[u8]) -> bool) -> Option<RecordLine<'a>> {
    let words = line.split(|&byte| is_blank(byte));
    let mut candidates =
        words.take_while(|word| line.offset(word) < SEARCH_LIMIT).filter_map(|word| {
            let (before, from_word) = line.split_at(line.offset(word));
            if word.starts_with(b"PERF_RECORD_") {
                return Some(RecordLine {
                    kind: RecordLineKind::SideBand,
                    ..fields_alone(before, from_word)?
                });
            }
            let event =
                word.strip_suffix(b":").filter(|name| (1..=EVENT_LIMIT).contains(&name.len()))?;
            let record = RecordLine { event, ..fields_alone(before, &from_word[word.len()..])? };
            let has_columns = || {
                (record.period.is_some() && record.sample_id.tid.is_some())
                    || last_address(record.rest).is_some()
            };
            if is_event(event) || has_columns() { Some(record) } else { None }
        });
    // A comm can look like an event, but then no id stands before it.
    let first = candidates.next()?;
    if first.sample_id.tid.is_some() {
        return Some(first);
    }
    candidates.find(|record| record.sample_id.tid.is_some()).or(Some(first))
}

/// Reads `comm [ids] [cpu] [misc] [tod] [period]` from the right, for lines without a time.
pub fn fields_alone<'a>(fields: &'a [u8], rest: &'a [u8]) -> Option<RecordLine<'a>> {
    let fields = guest(fields).map_or(fields, |(rest, ())| rest);
    // A comm such as `cc1` has the form of a column too, but a space follows it.
    let mut text = without_data_columns(fields, 2).trim_ascii_end();
    let period = last_word(text, decimal).filter(|(before, _)| {
        // In `pool 12 345`, the last number could be a tid or a period. It is a period only if it is
        // padded to 10 columns, or follows `pid/tid` or `[cpu]`.
        let is_wide =
            if before.is_empty() { text.len() == 10 } else { text.len() - before.len() > 10 };
        let follows_pair = matches!(last_word(before, ids), Some((_, (Some(_), _))));
        is_wide || follows_pair || last_word(before, cpu).is_some() && before.len() > COMM_LIMIT
    });
    text = period.map_or(text, |(before, _)| before);
    if let Some((before, ())) = last_word(text, time_of_day) {
        text = last_word(before, date)?.0;
    }
    let is_padded =
        |letters: &[u8]| span(&fields[text.len()..], is_blank).0.len() + letters.len() >= 5;
    if let Some((before, letters)) = last_word(text, misc)
        && (last_word(before, ids).is_some()
            || last_word(before, cpu).is_some()
            || is_padded(letters))
    {
        text = before;
    }
    let cpu = last_word(text, cpu);
    text = cpu.map_or(text, |(before, _)| before);
    let ids = last_word(text, ids);
    let comm = ids.map_or(text, |(before, _)| before).trim_ascii();
    let sample_id = SampleId {
        pid: ids.and_then(|(_, (pid, _))| pid),
        tid: ids.map(|(_, (_, tid))| tid),
        cpu: cpu.map(|(_, cpu)| cpu),
        time: None,
    };
    let period = period.map(|(_, period)| period);
    if comm.len() > COMM_LIMIT {
        return None;
    }
    Some(RecordLine { comm, sample_id, period, rest, ..RecordLine::default() })
}

/// Parses the last word of `text`, and gives what stands before it.
fn last_word<'a, T>(
    text: &'a [u8],
    parser: impl Fn(&'a [u8]) -> Parsed<'a, T>,
) -> Option<(&'a [u8], T)> {
    let (before, word) = rspan(text, |byte| !is_blank(byte));
    Some((before.trim_ascii_end(), whole(parser, word)?))
}

/// Whether an unreadable line is probably a damaged record line, so that the frames below are not
/// those of the sample above.
pub fn resembles_record_line(line: &[u8]) -> bool {
    let has_time = |part: &[u8]| {
        let (before, fraction) = rspan(part, |byte| byte.is_ascii_digit());
        fraction.len() >= 6 && before.ends_with(b".")
    };
    let starts_with_address = span(line.trim_ascii_start(), is_hex).0.len() >= 8;
    !starts_with_address
        && (line.trim_ascii_end().ends_with(b":") || line.split(|&byte| byte == b':').any(has_time))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn describe(line: &str) -> Option<String> {
        let RecordLine { comm, sample_id, period, event, .. } = record_line(line.as_bytes())?;
        let part = |number: Option<i64>| number.map_or("-".into(), |number| number.to_string());
        let numbers = [
            sample_id.pid.map(i64::from),
            sample_id.tid.map(i64::from),
            sample_id.cpu.map(i64::from),
            sample_id.time.map(|time| time as i64),
            period.map(|period| period as i64),
        ];
        Some(format!(
            "{}|{}|{}",
            comm.escape_ascii(),
            numbers.map(part).join(" "),
            event.escape_ascii()
        ))
    }

    #[test]
    fn reads_each_choice_of_fields() {
        for (line, expected) in [
            (
                "spin 310/312   7.000001:       1001 cpu-clock: ",
                "spin|310 312 - 7000001000 1001|cpu-clock",
            ),
            (
                "1 1.000000: 5/6 [002] 7.000000001: a:b: 8 9.000000: x",
                "1 1.000000:|5 6 2 7000000001 -|a:b",
            ),
            (":-1    -1/-1    [001] K     7.000001: cycles: ", ":-1|-1 -1 1 7000001000 -|cycles"),
            (
                "a 5 U  2026-12-25 05:17:16.382752   7.000001: cycles: ",
                "a|- 5 - 7000001000 -|cycles",
            ),
            (
                "VM:13376 VCPU:003 qemu 5 [003] 7.000001: 9 cycles:G: ",
                "qemu|- 5 3 7000001000 9|cycles:G",
            ),
            ("    spin   312   1     7.000001: 9 cycles: ", "spin|- 312 1 7000001000 9|cycles"),
            ("pool 12 345 7.000001: 9 cycles: ", "pool 12|- 345 - 7000001000 9|cycles"),
            (
                "30549/30549 7.000000001:      1    branches:uH:   call",
                "|30549 30549 - 7000000001 1|branches:uH",
            ),
            ("spin   7.000001: cpu-clock: ", "spin|- - - 7000001000 -|cpu-clock"),
            ("spin   312     7.000001:    1001001 ", "spin|- 312 - 7000001000 1001001|"),
            ("spin   312     7.000001:            401136 main", "spin|- 312 - 7000001000 -|"),
            (
                "com.example.notes.sync\t5 [007] 7.8374:\t\t1000 task-clock:u:",
                "com.example.notes.sync|- 5 7 7008374000 1000|task-clock:u",
            ),
            ("pool 12 345 cycles: ", "pool 12|- 345 - - -|cycles"),
            ("a:b: c  5/6  [001]       1000 cycles: ", "a:b: c|5 6 1 - 1000|cycles"),
            ("spin    1001001 cpu-clock: ", "spin|- - - - 1001001|cpu-clock"),
        ] {
            assert_eq!(describe(line).as_deref(), Some(expected), "{line}");
        }
    }

    #[test]
    fn prose_is_no_record_line() {
        for line in [
            "Last login: Fri Dec 25 05:55:46 2026 from 10.0.0.1",
            "Ubuntu 22 LTS: welcome",
            "release 2 1.5: see the notes",
            "spin 1/1 99999999999999999999.000000: cycles:",
            "spin 1/1 1.000000: 99999999999999999999999 cycles:",
        ] {
            assert_eq!(describe(line), None, "{line}");
        }
    }
}
