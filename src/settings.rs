//! What the user asked for, whether with flags or with the library's `Options`.

pub use crate::filter::{Filter, PatternOption, Ranges, TimeBound, TimeSpan};
pub use crate::model::Tracks;

use crate::measure::{Request, Weight};
use crate::record::Redaction;
use crate::symbols::Naming;

/// Everything that decides what a result holds.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub naming: Naming,
    pub filter: Filter,
    /// The event that supplies the samples.
    pub event: Option<String>,
    pub weight: Weight,
    /// Whether `--weight period` was given. A profile otherwise shows CPU time in rounded
    /// milliseconds, whatever the event.
    pub keeps_periods: bool,
    pub format: Format,
    /// `--plain`: one row for each sample, and no rows or tracks besides.
    pub plain: bool,
    pub tracks: Tracks,
    /// Whether `--tracks` was given.
    pub keeps_tracks: bool,
    /// Whether threads otherwise share tracks by name, if there are too many to show.
    pub may_group_tracks: bool,
    pub max_samples: Option<usize>,
    /// The fields of payloads that `--by` names.
    pub by_fields: Vec<String>,
    /// Whether a profile holds the recorded command line, and the contents of buffers.
    pub include_args: bool,
    /// Whether a profile abbreviates long names of functions.
    pub short_names: bool,
    /// Whether the result shows stalls and the stacks of wakers.
    pub finds_stalls: bool,
    /// Whether every input is a regular file, and not a pipe.
    #[cfg(feature = "cli")]
    pub can_read_again: bool,
}

impl Settings {
    /// The options that decide what is measured.
    pub fn request(&self) -> Request<'_> {
        Request { weight: &self.weight, event: self.event.as_deref(), filter: &self.filter }
    }

    /// What is left out of payloads, if anything is.
    pub fn redaction(&self) -> Option<Redaction> {
        if self.include_args && !self.naming.redact {
            return None;
        }
        let mut named_keys = self.by_fields.clone();
        named_keys.extend(self.weight.field().map(String::from));
        Some(Redaction { hides_strings: self.naming.redact, named_keys })
    }

    /// Sets the weight and the format, each of which is `None` if the user gave none. `other_option`
    /// names any further flag that needs the processed format. Fails if the options conflict.
    pub fn choose_format(
        &mut self,
        format: Option<Format>,
        weight: Option<Weight>,
        other_option: Option<&str>,
    ) -> Result<(), String> {
        let (chosen, chosen_by) = match format {
            _ if self.plain => (Some(Format::Gecko), "--plain".into()),
            Some(format) => (Some(format), format!("--format {}", format.name())),
            None => (None, String::new()),
        };
        let needs_processed = match (&weight, other_option) {
            (Some(weight), _) if !weight.is_count() => Some(format!("--weight {weight}")),
            (_, option) => option.map(String::from),
        };
        self.format = match (chosen, needs_processed) {
            (None, None) => Format::default(),
            (None | Some(Format::Processed), Some(_)) => Format::Processed,
            (Some(Format::Gecko), Some(option)) => {
                return Err(format!(
                    "{option} needs the `processed` format, so it does not go with {chosen_by}"
                ));
            }
            (Some(chosen), None) => chosen,
        };
        if let Some(format) = format.filter(|&format| format != self.format) {
            let name = format.name();
            return Err(format!("{chosen_by} does not go with the `{name}` format"));
        }
        self.choose_weight(weight);
        Ok(())
    }

    /// Sets the weight, which is `None` if the user gave none.
    pub fn choose_weight(&mut self, weight: Option<Weight>) {
        self.keeps_periods = weight.as_ref().is_some_and(Weight::is_period);
        self.weight = weight.unwrap_or_default();
    }
}

/// One of the two formats that the Firefox Profiler reads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// The Gecko format, version 29, which other tools read too. It has no weights, so samples whose
    /// periods vary are resampled to rows that weigh alike.
    #[default]
    Gecko,
    /// The viewer's processed format, version 66, which has weights and source lines.
    Processed,
}

/// What the formats differ in. Each answer is a full `match`, so that a new format has to give its own.
impl Format {
    /// As `--format` spells it.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Gecko => "gecko",
            Self::Processed => "processed",
        }
    }

    pub(crate) fn has_weights(self) -> bool {
        match self {
            Self::Gecko => false,
            Self::Processed => true,
        }
    }

    /// Whether `diff` can write it.
    #[cfg(feature = "cli")]
    pub(crate) fn has_differences(self) -> bool {
        match self {
            Self::Gecko => false,
            Self::Processed => true,
        }
    }

    pub(crate) fn has_lines(self) -> bool {
        match self {
            Self::Gecko => false,
            Self::Processed => true,
        }
    }
}
