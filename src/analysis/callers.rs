//! `callers`: who causes an event.
//!
//! Each sample is charged to one function on its stack. That is the one that the rules of `--match`
//! and `--rules` pick, or without rules the direct caller. `--by` splits the rows further.
//!
//! A line of a file of rules is `NAME`, which has priority 0, or `PRIORITY NAME DESCRIPTION` as in
//! latencytop's `latencytop.trans`.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Serialize, Serializer};

use super::measurement::{Measurement, heaviest_first};
use crate::error::Error;
use crate::measure::{Measure, WeightSource};
use crate::model::{Frame, FunctionId, Recording, StackId, Stacks};
use crate::record::{Fields, Value};
use crate::store::{SAMPLE_FIELDS, Sum};
use crate::symbols::{Pattern, PatternSet};
use crate::text::{excerpt, printable, some_of};

#[derive(Serialize)]
pub struct CallerRow<'a> {
    pub samples: u64,
    pub weight: u64,
    pub caller: &'a str,
    /// Set where rows are split by ids, which mean something only within one recording.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recording: Option<&'a str>,
    #[serde(serialize_with = "as_map")]
    pub fields: Vec<(&'a str, Option<Value<'a>>)>,
    #[serde(skip_serializing_if = "str::is_empty")]
    pub description: &'a str,
}

fn as_map<S: Serializer>(
    fields: &[(&str, Option<Value<'_>>)],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(fields.iter().copied())
}

/// The heaviest first. Every sample is in exactly one row.
pub fn rows<'a>(
    measurement: &Measurement<'a>,
    rules: &'a Rules,
) -> Result<Vec<CallerRow<'a>>, Error> {
    let Measurement { recording, totals, measure, .. } = measurement;
    check_fields(recording, totals.field_names(), measure)?;
    let stacks = &recording.stacks;
    let has_ids = totals.field_names().iter().any(|name| name == "pid" || name == "tid");
    let matches = best_matches(stacks, rules);
    let mut sums = BTreeMap::<_, Sum>::new();
    for (source, label, stack, sum) in totals.by_source(measure) {
        let capture = match source {
            WeightSource::Event(event) => recording.events.get(event).capture,
            WeightSource::Waits(capture, _) => capture,
        };
        let direct = direct_caller(recording, source, stack);
        let (caller, description) = match (matches.get(stack.index()), direct) {
            (Some(Some((function, rule))), _) => {
                (stacks.name(*function), rule.description.as_str())
            }
            (Some(None), _) => ("[no match]", ""),
            (None, Some(caller)) => (stacks.name(caller.function), ""),
            (None, None) => ("[no caller]", ""),
        };
        let capture = if has_ids { recording.capture_label(capture) } else { None };
        sums.entry((caller, label, description, capture)).or_default().add(sum);
    }
    let rows = sums.into_iter().map(|((caller, label, description, recording), sum)| {
        let mut fields: Vec<_> =
            totals.field_names().iter().map(|name| (name.as_str(), None)).collect();
        Fields(totals.label(label)).for_each(|(index, value)| fields[index].1 = Some(value));
        CallerRow { samples: sum.count, weight: sum.weight, caller, recording, fields, description }
    });
    Ok(heaviest_first(rows, |row| (row.weight, row.samples)))
}

/// The caller to which a sample goes if there are no rules.
fn direct_caller(recording: &Recording, source: WeightSource, stack: StackId) -> Option<Frame> {
    let stacks = &recording.stacks;
    // All waits and system calls pass through the same code of libc and the kernel.
    let cause = || Some(stacks.leaf_frame(stacks.causing_function(stack)?));
    let WeightSource::Event(event) = source else { return cause() };
    let (event, above_tracer) = (recording.events.get(event), stacks.without_scheduler(stack));
    if !event.kind.is_tracepoint() || stack == StackId::EMPTY {
        stacks.walk(stack).nth(1)
    } else if event.stats.has_hidden_leaves {
        Some(stacks.leaf_frame(stack))
    } else if event.kind.is_syscall() {
        cause()
    } else if above_tracer != stack {
        Some(stacks.leaf_frame(above_tracer))
    } else {
        stacks.walk(stack).nth(1)
    }
}

/// Fails unless the event has each of the `wanted` fields of `--by`.
fn check_fields(recording: &Recording, wanted: &[String], measure: &Measure) -> Result<(), Error> {
    let events = || measure.weighted_events(recording).map(|(event, _)| event);
    let keys = events().flat_map(|event| event.columns.as_slice()).map(|column| {
        match column.key.as_str() {
            key if SAMPLE_FIELDS.contains(&key) => format!("payload.{key}"),
            key => key.into(),
        }
    });
    let has_cpus = events().any(|event| event.stats.has_cpus);
    let own = SAMPLE_FIELDS.into_iter().filter(|&field| field != "cpu" || has_cpus);
    let known: Vec<String> = keys.chain(own.map(String::from)).collect();
    match wanted.iter().find(|name| !known.contains(name)) {
        None => Ok(()),
        Some(name) => Err(Error::NoSamples(format!(
            "no field `{}` in {}. It has: {}",
            printable(name),
            measure.describe(recording),
            some_of(known.into_iter())
        ))),
    }
}

/// For each stack, the function on it whose rule has the highest priority. Of several with that
/// priority, the one nearest the root wins. The result is empty if there are no rules.
fn best_matches<'a>(stacks: &Stacks, rules: &'a Rules) -> Vec<Option<(FunctionId, &'a Rule)>> {
    if rules.is_empty() {
        return Vec::new();
    }
    let names: Vec<_> = (0..stacks.function_count()).map(|id| stacks.name(id.into())).collect();
    let by_function = rules.best_for_each(&names);
    let mut best: Vec<Option<(FunctionId, &Rule)>> = vec![None];
    for stack in (1..stacks.stack_count()).map(StackId::from) {
        let (above, function) =
            (best[stacks.caller(stack).index()], stacks.leaf_frame(stack).function);
        let own = by_function[function.index()]
            .filter(|own| above.is_none_or(|(_, rule)| own.priority > rule.priority));
        best.push(own.map(|rule| (function, rule)).or(above));
    }
    best
}

#[derive(Debug, Default)]
pub struct Rules {
    rules: Vec<Rule>,
    /// The pattern of each rule.
    patterns: PatternSet,
}

#[derive(Debug, PartialEq)]
pub struct Rule {
    pub priority: i64,
    pub description: String,
}

impl Rules {
    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    pub fn add_name(&mut self, pattern: &str) {
        self.add(0, pattern, "");
    }

    fn add(&mut self, priority: i64, pattern: &str, description: &str) {
        self.rules.push(Rule { priority, description: description.into() });
        self.patterns.push(Pattern::new(pattern));
    }

    /// Adds the rules of a file, or says which line is wrong.
    pub fn add_file(&mut self, text: &str) -> Result<(), String> {
        let before = self.rules.len();
        for (line, number) in text.trim_start_matches('\u{feff}').lines().zip(1..) {
            let rule = without_comment(line).trim();
            let (first, rest) = first_word(rule);
            match (first.parse(), first_word(rest)) {
                _ if rule.is_empty() => {}
                (Err(_), ("", _)) => self.add_name(first),
                (Ok(priority), (pattern, description)) if !pattern.is_empty() => {
                    self.add(priority, pattern, description);
                }
                _ => {
                    return Err(format!(
                        "line {number}: `{}` is neither `NAME` nor `PRIORITY NAME DESCRIPTION`. \
                         Write `*` for a space in a name",
                        excerpt(line.as_bytes())
                    ));
                }
            }
        }
        if self.rules.len() == before { Err("it names no function".into()) } else { Ok(()) }
    }

    /// For each of the `functions`, the matching rule of the highest priority, and among those the first.
    pub fn best_for_each(&self, functions: &[&str]) -> Vec<Option<&Rule>> {
        let best = |name: &&str| {
            let rules = self.patterns.fitting(name, &[]).map(|(index, _)| &self.rules[index]);
            rules.min_by_key(|rule| Reverse(rule.priority))
        };
        functions.iter().map(best).collect()
    }
}

/// Cuts a comment, which starts with `#`. A `#` inside a word is part of a name such as `{lambda#1}`.
fn without_comment(line: &str) -> &str {
    let starts_word = |&at: &usize| line[..at].chars().next_back().is_none_or(char::is_whitespace);
    &line[..line.match_indices('#').map(|(at, _)| at).find(starts_word).unwrap_or(line.len())]
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace)
        .map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}
