//! Charges the weight to the code that caused it, for the tables on the screen.
//!
//! The leaf of a wait, a call or a tracepoint's hit is always the same: the scheduler, the tracer or
//! the probed function. A table of leaves would have one row. So each such stack is cut back to the
//! user's function that waited, called or allocated. And nobody caused the rest of an idle CPU, or of
//! a thread that only sleeps, so those are left out.

use crate::analysis::measurement::Measurement;
use crate::analysis::workers::Workers;
use crate::measure::WeightSource;
use crate::model::{Layer, Recording, StackId, Stacks};
use crate::record::EventKind;

/// A stack with its weight.
pub type Charge = (StackId, u64);

#[derive(Default)]
pub struct Causes {
    /// Each stack up to its cause. The samples of a counter stay whole.
    pub charges: Vec<Charge>,
    /// Each whole stack, which still shows what was waited in.
    pub paths: Vec<Charge>,
    /// Whether samples of a counter are among them, as under `--weight wall`.
    pub has_samples: bool,
}

impl Causes {
    /// `None` if they would be the measured stacks as they are, as for the samples of a counter.
    pub fn new(measurement: &Measurement<'_>, workers: &Workers<'_>) -> Option<Self> {
        let Measurement { recording, settings, totals, measure } = measurement;
        let stacks = &recording.stacks;
        let stays =
            |source, stack| is_counter(recording, source) && !is_idle(stacks, source, stack);
        if totals.by_source(measure).all(|(source, _, stack, _)| stays(source, stack)) {
            return None;
        }
        // A user who names a function wants all of its weight.
        let keeps_all = !settings.filter.focus.is_empty();
        let mut causes = Self::default();
        for (source, _, stack, sum) in totals.by_source(measure) {
            let is_wait = matches!(source, WeightSource::Waits(..));
            if keeps_all || !(is_wait || is_idle(stacks, source, stack)) {
                causes.add(stacks, (stack, sum.weight), is_counter(recording, source));
            }
        }
        if !keeps_all && measure.weight.includes_waits() {
            workers.waits().for_each(|(_, at, sum)| causes.add(stacks, (at, sum.total()), false));
        }
        if !causes.has_samples
            && let Some(callers) = without_wrappers(stacks, &causes.charges)
        {
            causes.charges = callers;
        }
        Some(causes)
    }

    fn add(&mut self, stacks: &Stacks, (stack, weight): Charge, is_of_counter: bool) {
        let cause = if is_of_counter { Some(stack) } else { stacks.causing_function(stack) };
        self.has_samples |= is_of_counter;
        self.charges.push((cause.unwrap_or(StackId::EMPTY), weight));
        self.paths.push((stack, weight));
    }
}

pub fn total(charges: &[Charge]) -> u64 {
    charges.iter().map(|&(_, weight)| weight).fold(0, u64::saturating_add)
}

/// Whether `stack` is that of a sample in the idle task's loop.
pub fn is_idle(stacks: &Stacks, source: WeightSource, stack: StackId) -> bool {
    matches!(source, WeightSource::Event(_)) && stacks.is_idle(stack)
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
