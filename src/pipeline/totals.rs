//! The steps that `report`, `tree`, `latency`, `callers`, `folded` and `diff` share. They turn what a
//! collector has added up into a [`Measurement`].
//!
//! The steps choose the event, check the patterns, make sure that something is left to show, and gather
//! the advice. A command says how it differs from the others with a [`Question`].

use super::patterns::check_patterns;
use crate::advice::advice;
use crate::analysis::Measurement;
use crate::collect::Collector;
use crate::diagnostics::Warning;
use crate::error::Error;
use crate::measure::{Measure, Request, no_weight};
use crate::model::Recording;
use crate::settings::Settings;
use crate::store::{Split, Totals};

/// What a command wants to know of a recording.
#[derive(Clone)]
pub struct Question {
    /// What the totals keep apart, besides stacks.
    pub split: Split,
    /// Whether frames on different source lines are kept apart.
    pub needs_lines: bool,
    /// Chooses the event that supplies the weights.
    pub choose: fn(&Recording, Request<'_>) -> Result<Measure, Error>,
    /// Whether the answer also shows waits and the other events, as `report` does. Waits alone are
    /// then enough for an answer, and no warning says that other events were left out.
    pub shows_everything: bool,
}

impl Question {
    /// The usual question: which stacks does the cost lie in?
    pub fn cost(split: Split) -> Self {
        Self { split, needs_lines: false, choose: Measure::for_cost, shows_everything: false }
    }

    /// A collector that keeps what the answer needs.
    pub fn collector(&self, settings: &Settings) -> Collector<Totals> {
        let mut settings = settings.clone();
        settings.naming.lines = self.needs_lines;
        if let Split::Fields(names) = &self.split {
            settings.by_fields = names.clone();
        }
        settings.finds_stalls = self.shows_everything;
        Collector::new(settings, Totals::new(self.split.clone()))
    }

    /// Measures what `collector` has read. Fails if there is nothing to show.
    pub fn measure<'a>(&self, collector: &'a Collector<Totals>) -> Result<Measurement<'a>, Error> {
        let measurement = self.choose_event(collector)?;
        let Measurement { recording, settings, measure, .. } = &measurement;
        check_patterns(&settings.filter, recording)?;
        let shows_waits = self.shows_everything && recording.waits().focused_time > 0;
        // `latency` needs no samples, and has a message of its own for when it finds nothing.
        let needs_samples = !shows_waits && !matches!(self.split, Split::Latencies { .. });
        if needs_samples && measurement.stacks().next().is_none() {
            return Err(no_weight(recording, settings.request(), measure));
        }
        Ok(measurement)
    }

    /// Measures one of several recordings that are to be compared.
    ///
    /// `--focus` may leave it empty, since the function can be new or gone. So the patterns are not
    /// checked here: it is enough that they fit a function in one of the recordings.
    pub fn measure_run<'a>(
        &self,
        collector: &'a Collector<Totals>,
    ) -> Result<Measurement<'a>, Error> {
        let measurement = self.choose_event(collector)?;
        let Measurement { recording, settings, measure, .. } = &measurement;
        if measure.events.is_empty() && !measure.weight.includes_waits() {
            return Err(no_weight(recording, settings.request(), measure));
        }
        Ok(measurement)
    }

    /// What the user should know about the recording behind `measurement`.
    pub fn warnings(&self, measurement: &Measurement<'_>) -> Vec<Warning> {
        let Measurement { recording, settings, measure, .. } = measurement;
        let mut warnings = advice(recording, settings, measure);
        if !self.shows_everything {
            warnings.extend(measure.warn_of_others(recording, "left out", |_| true));
        }
        warnings
    }

    fn choose_event<'a>(&self, collector: &'a Collector<Totals>) -> Result<Measurement<'a>, Error> {
        let (recording, settings) = (collector.recording(), collector.settings());
        let measure = (self.choose)(recording, settings.request())?;
        Ok(Measurement { recording, settings, totals: collector.store(), measure })
    }
}
