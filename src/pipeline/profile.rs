//! From kept rows to a profile, in the format that was asked for.

use std::io::{self, Write};

use crate::collect::Collector;
use crate::diagnostics::Warning;
use crate::error::Error;
use crate::output::gecko;
use crate::output::viewer::Palette;
use crate::settings::Settings;
use crate::store::Rows;
use crate::timeline::Timeline;

/// A profile that is known to have samples, ready to be written.
pub struct Profile<'a> {
    pub timeline: Timeline<'a>,
}

impl<'a> Profile<'a> {
    /// A collector that keeps what a profile needs.
    pub fn collector(settings: &Settings) -> Collector<Rows> {
        Collector::new(settings.clone(), Rows::new(settings.max_samples))
    }

    pub fn new(collector: &'a Collector<Rows>) -> Result<Self, Error> {
        Ok(Self {
            timeline: Timeline::new(
                collector.recording(),
                collector.settings(),
                collector.store(),
            )?,
        })
    }

    /// Writes on up to `jobs` threads. `out` should have a buffer.
    pub fn write(&self, palette: Palette, jobs: usize, out: impl Write) -> io::Result<()> {
        gecko::write(&self.timeline, palette, jobs, out)
    }

    pub fn warnings(&self) -> Vec<Warning> {
        self.timeline.warnings(gecko::warnings(&self.timeline))
    }
}
