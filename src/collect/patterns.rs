//! Decides which frames the patterns of `--focus`, `--ignore` and `--hide` stand for.
//!
//! A pattern stands for its closest matches in the input: `dedup` means `svc::dedup` only if no
//! function is called just `dedup`. The input is read once, so when `svc::dedup` comes first, the
//! meaning is in doubt. Records are then held back until a `dedup` comes or the input ends.

use super::resolver::Declarations;
use crate::model::PatternOutcome;
use crate::record::{Frame, RawFrame, Record, SavedRecords, SymbolTable};
use crate::settings::{Filter, PatternOption};
use crate::symbols::{
    Closeness, Marks, Namer, Naming, Pattern, ScriptFunction, Symbol, with_full_label,
};
use crate::text::lossy;

/// At most this many bytes of records are held back, which is about two million frames. A function
/// that matters turns up long before. If a closer match does come later, a warning says so.
const MOST_HELD_BYTES: usize = 32 << 20;

/// The patterns, with what each is taken to mean so far.
#[derive(Default)]
pub struct Patterns(Vec<PatternState>);

struct PatternState {
    option: PatternOption,
    pattern: Pattern,
    outcome: PatternOutcome,
    /// Whether frames have been marked by `outcome.closeness`, so that it cannot change any more.
    is_final: bool,
}

impl Patterns {
    pub fn new(filter: &Filter) -> Self {
        let states = filter.patterns().map(|(option, pattern)| PatternState {
            option,
            pattern: pattern.clone(),
            outcome: PatternOutcome::default(),
            is_final: false,
        });
        Self(states.collect())
    }

    /// Fills in what the printed frames told. `outcomes` are in the order of [`Filter::patterns`].
    pub fn write_outcomes(&self, outcomes: &mut [PatternOutcome]) {
        for (state, outcome) in self.0.iter().zip(outcomes) {
            *outcome = PatternOutcome { matches_label: outcome.matches_label, ..state.outcome };
        }
    }

    /// The options that name `symbol`, which is one of the functions of the printed `frame`.
    pub fn marks(&self, frame: Frame<'_>, symbol: &Symbol<'_>) -> Marks {
        let mut marks = Marks::default();
        for (state, closeness) in self.0.iter().zip(self.closeness(frame, symbol)) {
            if closeness.is_some() && closeness <= state.outcome.closeness {
                state.option.mark(&mut marks);
            }
        }
        marks
    }

    fn observe(&mut self, frame: Frame<'_>, symbol: &Symbol<'_>) {
        let found = self.closeness(frame, symbol);
        for (state, closeness) in self.0.iter_mut().zip(found) {
            let Some(closeness) = closeness else { continue };
            if state.outcome.closeness.is_none_or(|so_far| closeness < so_far) {
                if state.is_final {
                    state.outcome.closer_came_too_late = true;
                } else {
                    state.outcome.closeness = Some(closeness);
                }
            }
        }
    }

    /// How closely each pattern matches. The paths are those that perf printed, so the answer is
    /// the same whether or not the result shows source lines or folders.
    fn closeness(&self, frame: Frame<'_>, symbol: &Symbol<'_>) -> Vec<Option<Closeness>> {
        if self.0.is_empty() {
            return Vec::new();
        }
        let (dso, source) = (frame.dso.map(lossy), frame.file.map(lossy));
        let script = ScriptFunction::of(symbol.name, symbol.category).and_then(|it| it.file);
        let library = dso.as_ref().map(|_| symbol.library);
        let files = [library, dso.as_deref(), source.as_deref(), script.as_deref()];
        let files: Vec<_> = files.into_iter().flatten().collect();
        let labelled = symbol.declaration.map(|place| with_full_label(symbol.name, place));
        let name = labelled.as_deref().unwrap_or(symbol.name);
        self.0.iter().map(|state| state.pattern.closeness(name, &files)).collect()
    }

    fn is_in_doubt(&self) -> bool {
        self.0.iter().any(PatternState::is_in_doubt)
    }
}

impl PatternState {
    /// Whether it has a match, but a closer one may still come.
    fn is_in_doubt(&self) -> bool {
        let closest_possible = self.pattern.closest_possible();
        !self.is_final && self.outcome.closeness.is_some_and(|so_far| so_far > closest_possible)
    }
}

/// Shows each new symbol to the patterns before the collector sees it.
#[derive(Default)]
pub struct Lookahead {
    namer: Namer,
    /// The [`SymbolTable`] whose ids `is_seen` is indexed by.
    table_id: u64,
    is_seen: Vec<bool>,
    declarations: Declarations,
    held: SavedRecords,
}

impl Lookahead {
    pub fn new(naming: Naming) -> Self {
        Self { namer: Namer::new(naming), ..Self::default() }
    }

    /// Looks at `record`, and gives whether it is held back.
    pub fn holds(&mut self, patterns: &mut Patterns, record: &Record<'_>) -> bool {
        if let Some(sample) = record.sample() {
            let target = sample.branch.map(|(_, target)| target);
            for raw in sample.callchain.iter().copied().chain(target) {
                self.observe(patterns, raw, sample.symbols);
            }
        }
        let is_held = !self.held.is_empty() || patterns.is_in_doubt();
        if is_held {
            self.held.push(record);
        }
        is_held
    }

    /// Whether the records that are held back should wait for more of the input.
    pub fn keeps_waiting(&self, patterns: &Patterns) -> bool {
        patterns.is_in_doubt() && self.held.size() < MOST_HELD_BYTES
    }

    /// Settles for the closest matches so far, and gives the records that were held back.
    pub fn release(&mut self, patterns: &mut Patterns) -> SavedRecords {
        for state in &mut patterns.0 {
            state.is_final |= state.outcome.closeness.is_some();
        }
        std::mem::take(&mut self.held)
    }

    fn observe(&mut self, patterns: &mut Patterns, raw: RawFrame, symbols: &SymbolTable) {
        if self.table_id != symbols.table_id() {
            self.table_id = symbols.table_id();
            self.is_seen.clear();
        }
        let index = raw.symbol.index();
        if self.is_seen.get(index) == Some(&true) {
            return;
        }
        let frame = symbols.frame(raw);
        let declaration = self.declarations.of(raw, symbols);
        self.namer.describe(frame, None, |symbol| {
            patterns.observe(frame, &Symbol { declaration, ..symbol })
        });
        self.is_seen.resize(self.is_seen.len().max(index + 1), false);
        // Under `--addresses`, each address of an unknown symbol has a name of its own.
        self.is_seen[index] = frame.symbol.is_some() || !self.namer.naming.addresses;
    }
}
