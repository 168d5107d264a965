//! Charges waits, calls and the hits of tracepoints to the code that caused them.
//!
//! The leaf of such a stack is always the same: the scheduler, the tracer or the probed function.
//! A table of leaves would have one row. So for the tables on the screen, each stack is cut back to
//! the user's function that waited, called or allocated.

use crate::analysis::measurement::Measurement;
use crate::measure::WeightSource;
use crate::model::{Layer, Recording, StackId, Stacks, WaitFrame};
use crate::record::EventKind;

/// A stack with its weight.
pub type Charge = (StackId, u64);

pub struct Causes {
    /// Each stack up to its cause.
    pub charges: Vec<Charge>,
    /// Each stack without the scheduler and the tracer, which still shows what was waited in.
    pub paths: Vec<Charge>,
    /// Whether samples of a counter are among them, as under `--weight wall`. Those stay whole.
    pub has_samples: bool,
}

impl Causes {
    /// `None` if all the weight is that of a counter, whose leaves are where the cost is.
    pub fn new(measurement: &Measurement<'_>) -> Option<Self> {
        let Measurement { recording, totals, measure, .. } = measurement;
        let stacks = &recording.stacks;
        if totals.by_source(measure).all(|(source, ..)| is_counter(recording, source)) {
            return None;
        }
        let mut causes = Self { charges: Vec::new(), paths: Vec::new(), has_samples: false };
        for (source, _, stack, sum) in totals.by_source(measure) {
            let (mut path, mut charged) = (stack, stack);
            if is_counter(recording, source) {
                causes.has_samples = true;
            } else {
                path = stacks.without_scheduler(stack);
                // A wait without a stack has only its `[blocked]`.
                if stacks.library(stacks.leaf_frame(path).function) == WaitFrame::LIBRARY {
                    path = StackId::EMPTY;
                }
                charged = stacks.causing_function(stack).unwrap_or(path);
            }
            causes.charges.push((charged, sum.weight));
            causes.paths.push((path, sum.weight));
        }
        if !causes.has_samples
            && let Some(callers) = without_wrappers(stacks, &causes.charges)
        {
            causes.charges = callers;
        }
        Some(causes)
    }
}

fn is_counter(recording: &Recording, source: WeightSource) -> bool {
    let WeightSource::Event(event) = source else { return false };
    let kind = recording.events.get(event).kind;
    !kind.is_tracepoint() && kind != EventKind::OffCpuTime
}

/// A function in which every stack ends, such as `xmalloc`, is no more the cause than `malloc` is.
/// This goes up to the first callers that differ. `None` if there are none.
fn without_wrappers(stacks: &Stacks, charges: &[Charge]) -> Option<Vec<Charge>> {
    let function = |&(stack, _): &Charge| stacks.leaf_frame(stack).function;
    let mut charges = charges.to_vec();
    loop {
        let first = function(charges.first()?);
        if charges.iter().any(|charge| function(charge) != first) {
            return Some(charges);
        }
        for (stack, _) in &mut charges {
            let caller = stacks.causing_function(stacks.caller(*stack));
            *stack = caller.filter(|&caller| stacks.layer(caller) == Layer::User)?;
        }
    }
}
