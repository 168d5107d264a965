//! The distribution of each kind of wait or call.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::{LatencyKind, name_of};
use crate::analysis::Measurement;
use crate::analysis::wakers::function_names;
use crate::model::StackId;
use crate::store::{Distribution, LatencyKey, LengthHistogram};

#[derive(Serialize)]
pub struct LatencyGroup<'a> {
    pub kind: LatencyKind,
    pub name: String,
    /// Root first. Only waits are grouped by stack.
    pub stack: Option<Vec<&'a str>>,
    pub count: u64,
    /// Only system calls can fail.
    pub errors: Option<u64>,
    pub total_ns: u64,
    pub p50_ns: u64,
    pub p99_ns: u64,
    pub max_ns: u64,
    /// How many have an end that the text does not give.
    pub estimated: u64,
    #[serde(skip)]
    pub stack_id: StackId,
    #[serde(skip)]
    pub is_preempted: bool,
    #[serde(skip)]
    pub histogram: LengthHistogram,
}

/// Stacks that differ only in their lines are one group, and so are the calls of several captures.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct LatencyGroupKey<'a> {
    kind: LatencyKind,
    name: String,
    stack: Option<Vec<&'a str>>,
    is_preempted: bool,
}

pub fn groups<'a>(measurement: &Measurement<'a>) -> Vec<LatencyGroup<'a>> {
    let (recording, latencies) = (measurement.recording, &measurement.totals.latencies);
    let mut merged = BTreeMap::<_, (StackId, Distribution)>::new();
    for (&key, distribution) in &latencies.distributions {
        let Some(kind) = LatencyKind::of(measurement, key) else { continue };
        let (stack, is_preempted) = match key {
            LatencyKey::Wait { stack, state, .. } => (stack, state.is_runnable()),
            _ => (StackId::EMPTY, false),
        };
        let names = function_names(&recording.stacks, stack);
        let key =
            LatencyGroupKey { kind, name: name_of(recording, key), stack: names, is_preempted };
        let (first, all) = merged.entry(key).or_insert((stack, Default::default()));
        *first = stack.min(*first);
        all.merge(distribution);
    }
    let mut groups: Vec<_> =
        merged.into_iter().map(|(key, (stack, all))| LatencyGroup::new(key, stack, all)).collect();
    groups.sort_by_key(|group| Reverse(group.total_ns));
    groups
}

impl<'a> LatencyGroup<'a> {
    fn new(key: LatencyGroupKey<'a>, stack_id: StackId, distribution: Distribution) -> Self {
        let LatencyGroupKey { kind, name, stack, is_preempted } = key;
        Self {
            kind,
            name,
            stack,
            count: distribution.count,
            errors: if kind == LatencyKind::Syscall { Some(distribution.errors) } else { None },
            total_ns: distribution.total,
            p50_ns: distribution.percentile(50),
            p99_ns: distribution.percentile(99),
            max_ns: distribution.longest,
            estimated: distribution.estimated,
            stack_id,
            is_preempted,
            histogram: distribution.histogram,
        }
    }
}
