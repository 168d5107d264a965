//! What the viewer's info panel says under "Show more".
//!
//! The panel has rows of its own for the interval, the duration, the host and the kernel.

use serde::Serialize;

use crate::diagnostics::{Warning, WarningKind};
use crate::measure::Measure;
use crate::model::{CaptureId, Event, Recording};
use crate::text::grouped;
use crate::timeline::{Timeline, TrackKind};

/// One element of `meta.extra`.
#[derive(Serialize)]
pub struct InfoSection {
    label: String,
    entries: Vec<InfoEntry>,
}

#[derive(Serialize)]
struct InfoEntry {
    /// The viewer needs the labels of a section to differ.
    label: String,
    format: &'static str,
    value: String,
}

impl InfoSection {
    fn new(label: &str) -> Self {
        Self { label: label.into(), entries: Vec::new() }
    }

    /// Adds a row, unless `value` is empty.
    fn add(&mut self, label: &str, value: impl Into<String>) {
        let value = value.into();
        if !value.is_empty() {
            self.entries.push(InfoEntry { label: label.into(), format: "string", value });
        }
    }
}

/// The sections for a profile. `reading_warnings` are those that came up as the input was read.
pub fn of_profile(timeline: &Timeline<'_>, reading_warnings: &[Warning]) -> Vec<InfoSection> {
    let data = &timeline.data;
    let mut overview = overview("Recording", data.recording, &data.measure);
    if data.has_time_scale(TrackKind::Main) {
        let is_cycles = data.event().is_some_and(Event::has_periods_of_cycles);
        let basis = if is_cycles { "the cycles" } else { "the number of samples" };
        let words = format!("Estimated from {basis}. `--weight period` shows the exact periods");
        overview.add("Times", words);
    }
    if data.wait_time() > 0 && data.kind_with_waits == TrackKind::Main && !data.weighs_waits() {
        overview.add(
            "Idle samples",
            "With \"Include idle samples\" ticked, the call tree adds each thread's waits to its \
             CPU time",
        );
    }
    let mut sections = vec![warnings(timeline, reading_warnings), overview];
    sections.extend(captures(data.recording));
    sections.retain(|section| !section.entries.is_empty());
    sections
}

/// The section for one side of a comparison. The panel's own rows cannot describe both.
#[cfg(feature = "cli")]
pub fn of_side(label: &str, recording: &Recording, measure: &Measure) -> InfoSection {
    use crate::text::duration;

    let mut section = overview(label, recording, measure);
    if let Some(event) = measure.main_event(recording)
        && event.kind.measures_cpu_time()
    {
        section.add("Interval", recording.interval(event).map(duration).unwrap_or_default());
    }
    if recording.duration() > 0 {
        section.add("Duration", duration(recording.duration()));
    }
    section.add("Host", recording.common(|header| header.host.clone()).unwrap_or_default());
    section.add("Kernel", recording.common(|header| header.kernel.clone()).unwrap_or_default());
    section
}

fn overview(label: &str, recording: &Recording, measure: &Measure) -> InfoSection {
    let mut section = InfoSection::new(label);
    section.add("Event", recording.events.describe(|event| measure.has_event(event)));
    section.add("Weight", format!("{} ({})", measure.weight, measure.unit.name()));
    section.add("Other events", recording.events.describe(|event| !measure.has_event(event)));
    let counts =
        [("Waits", recording.waits().count), ("Lost samples", recording.counts.lost_samples.count)];
    for (label, count) in counts {
        if count > 0 {
            section.add(label, grouped(count));
        }
    }
    section
}

/// A section for each capture, if there are several.
fn captures(recording: &Recording) -> impl Iterator<Item = InfoSection> {
    recording.captures().iter().enumerate().filter_map(|(index, capture)| {
        let mut section = InfoSection::new(recording.capture_label(CaptureId::from(index))?);
        let header = &capture.header;
        section.add("Host", header.host.clone().unwrap_or_default());
        section.add("Kernel", header.kernel.clone().unwrap_or_default());
        section.add("Architecture", header.architecture.clone().unwrap_or_default());
        section.add("CPU", header.cpu_name.clone().unwrap_or_default());
        Some(section)
    })
}

/// Whoever receives the profile should learn what its maker was told on the terminal.
fn warnings(timeline: &Timeline<'_>, reading_warnings: &[Warning]) -> InfoSection {
    let is_redacted = timeline.data.recording.is_redacted;
    let mut messages = Vec::new();
    for warning in reading_warnings {
        let message = shareable(warning, is_redacted);
        if !messages.contains(&message) {
            messages.push(message);
        }
    }
    // These are worded from the model, whose names are already redacted if they are to be.
    let of_timeline = timeline.warnings().into_iter().filter(|warning| {
        // Other rows of the panel say as much.
        !matches!(warning.kind(), WarningKind::OtherEvents | WarningKind::LargeProfile)
    });
    messages.extend(of_timeline.map(|warning| warning.to_string()));

    let mut section = InfoSection::new("Warnings");
    for (message, number) in messages.into_iter().zip(1..) {
        section.add(&format!("Warning {number}"), message);
    }
    section
}

/// A warning from reading, as it may be shared.
///
/// Those about the text quote it, and a line that is not perf's may be anything that the program
/// printed. Those about a perf.data name the files of the machine that read it.
fn shareable(warning: &Warning, is_redacted: bool) -> String {
    let summary = match warning.kind() {
        WarningKind::PerfMessages => "perf printed messages of its own",
        WarningKind::SkippedLines => "lines that belong to no record were skipped",
        WarningKind::LongLines => "the ends of overlong lines were skipped",
        WarningKind::DeepStacks => "the outer frames of overly deep stacks were skipped",
        WarningKind::DeferredChains => "user stacks that match no sample were skipped",
        WarningKind::CutOff => "the input ends in the middle of a record",
        WarningKind::StoppedEarly => "reading stopped before the end of the input",
        _ if !is_redacted => return warning.to_string(),
        WarningKind::NoDebugInfo => "some programs are shown without inlined frames or lines",
        WarningKind::MissingSymbols => "the symbols of some programs are missing or in doubt",
        _ => "reading gave a further warning, which `--redact` leaves out",
    };
    summary.into()
}
