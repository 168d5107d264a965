//! The library's options.

use crate::measure::Weight;
use crate::settings::{Format, Settings};

/// What goes into a profile. Each method is the command line's option of the same name.
#[derive(Clone, Debug, Default)]
pub struct Options {
    settings: Settings,
    /// These two are `None` unless they were chosen, because each has a bearing on the other.
    format: Option<Format>,
    weight: Option<Weight>,
}

impl Options {
    /// The event that supplies the samples. By default one that measures CPU time, else the most
    /// frequent.
    #[must_use]
    pub fn event(mut self, name: &str) -> Self {
        self.settings.event = Some(name.into());
        self
    }

    /// One row for each sample, no made-up rows or tracks, and real thread names. Off by default.
    #[must_use]
    pub fn plain(mut self, plain: bool) -> Self {
        self.settings.plain = plain;
        self
    }

    /// Whether mangled and runtime names are tidied. On by default.
    #[must_use]
    pub fn demangle(mut self, demangle: bool) -> Self {
        self.settings.naming.demangle = demangle;
        self
    }

    /// Whether libraries are named by their whole path. Off by default.
    #[must_use]
    pub fn full_paths(mut self, full_paths: bool) -> Self {
        self.settings.naming.full_paths = full_paths;
        self
    }

    /// Whether unknown symbols are told apart by address. Off by default.
    #[must_use]
    pub fn addresses(mut self, addresses: bool) -> Self {
        self.settings.naming.addresses = addresses;
        self
    }

    /// The format of the profile. By default it is Gecko's, unless the weight needs the other.
    #[must_use]
    pub fn format(mut self, format: Format) -> Self {
        self.format = Some(format);
        self
    }

    /// What a stack weighs. All but [`Weight::Count`] need [`Format::Processed`].
    #[must_use]
    pub fn weight(mut self, weight: Weight) -> Self {
        self.weight = Some(weight);
        self
    }

    /// Whether the profile holds the recorded command line. Off by default.
    #[must_use]
    pub fn include_args(mut self, include_args: bool) -> Self {
        self.settings.include_args = include_args;
        self
    }

    /// Thins each event evenly to at most `limit` samples, and at least one. By default nothing
    /// is dropped.
    #[must_use]
    pub fn max_samples(mut self, limit: usize) -> Self {
        self.settings.max_samples = Some(limit.max(1));
        self
    }

    pub(super) fn resolve(&self) -> Result<Settings, String> {
        let mut settings = self.settings.clone();
        settings.choose_format(self.format, self.weight.clone(), None)?;
        Ok(settings)
    }
}
