//! Makes a profile, in the format that was asked for, of the rows that a collector has kept.

use std::io::{self, Write};

use super::patterns::{check_patterns, pattern_warnings};
use crate::collect::Collector;
use crate::diagnostics::{Warning, WarningKind};
use crate::error::Error;
use crate::output::viewer::Palette;
use crate::output::{gecko, processed};
use crate::settings::{Format, Settings};
use crate::source_files::SourceFiles;
use crate::store::Rows;
use crate::text::printable;
use crate::timeline::Timeline;

/// A profile that is known to have samples, ready to be written.
pub struct Profile<'a> {
    pub timeline: Timeline<'a>,
    pub palette: Palette,
    /// Set if source is to be embedded.
    pub source_files: Option<SourceFiles>,
    /// The warnings that came up as the input was read, for the viewer's info panel.
    pub reading_warnings: Vec<Warning>,
    pattern_warnings: Vec<Warning>,
}

impl<'a> Profile<'a> {
    /// A collector that keeps what a profile needs.
    pub fn collector(settings: &Settings) -> Collector<Rows> {
        let mut settings = settings.clone();
        settings.naming.lines = settings.format.has_lines();
        settings.finds_stalls = true;
        let rows = Rows::new(&settings);
        Collector::new(settings, rows)
    }

    pub fn new(collector: &'a Collector<Rows>) -> Result<Self, Error> {
        let (recording, settings) = (collector.recording(), collector.settings());
        let timeline = Timeline::new(recording, settings, collector.store());
        // A mistyped pattern is the likeliest reason for a profile that has lost all its samples.
        if timeline.is_ok() || recording.counts.samples > 0 {
            check_patterns(&settings.filter, recording)?;
        }
        let timeline = timeline?;
        let pattern_warnings = pattern_warnings(&settings.filter, recording);
        Ok(Self {
            timeline,
            palette: Palette::default(),
            source_files: None,
            reading_warnings: Vec::new(),
            pattern_warnings,
        })
    }

    /// Writes on up to `jobs` threads. `out` should have a buffer.
    pub fn write(&mut self, jobs: usize, out: impl Write) -> io::Result<()> {
        let Self { timeline, palette, source_files, reading_warnings, .. } = self;
        match timeline.data.settings.format {
            Format::Gecko => gecko::write(timeline, *palette, jobs, out),
            Format::Processed => {
                processed::write(timeline, *palette, source_files.as_mut(), reading_warnings, out)
            }
        }
    }

    /// The warnings about the profile. Those about source files are known only after [`Self::write`].
    pub fn warnings(&self) -> Vec<Warning> {
        let mut warnings = self.pattern_warnings.clone();
        warnings.extend(self.timeline.warnings());
        warnings.extend(self.source_files.iter().flat_map(|files| &files.warnings).cloned());
        let mut events = self.timeline.data.recording.events.counted();
        if let Some((_, event)) = events.find(|(_, event)| event.columns.hides_buffer()) {
            let message = format!(
                "the contents of buffers are left out, as in {}. `--include-args` keeps them",
                printable(&event.name)
            );
            warnings.push(Warning::new(WarningKind::BuffersLeftOut, message));
        }
        warnings
    }
}
