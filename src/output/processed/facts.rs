//! What the viewer's info panel says about the recording.

use serde::Serialize;

use crate::measure::Measure;
use crate::model::{CaptureId, Recording};
use crate::text::{duration, grouped};

/// One element of `meta.extra`.
#[derive(Serialize)]
pub struct Section {
    label: String,
    entries: Vec<Entry>,
}

#[derive(Serialize)]
struct Entry {
    label: &'static str,
    format: &'static str,
    value: String,
}

fn section<const N: usize>(label: &str, facts: [(&'static str, Option<String>); N]) -> Section {
    let entry =
        |(label, value): (_, Option<_>)| Some(Entry { label, format: "string", value: value? });
    Section { label: label.into(), entries: facts.into_iter().filter_map(entry).collect() }
}

/// One section called `title`, and one for each capture if there are several.
pub fn sections(title: &str, recording: &Recording, measure: &Measure) -> Vec<Section> {
    let nonzero = |count: u64| Some(count).filter(|&count| count > 0);
    let others = recording.events.describe(|event| !measure.has_event(event));
    let interval = measure.main_event(recording).filter(|event| event.kind.measures_cpu_time());
    let whole = section(
        title,
        [
            (
                "Event",
                Some(recording.events.describe(|event| measure.has_event(event)))
                    .filter(|text| !text.is_empty()),
            ),
            ("Weight", Some(format!("{} ({})", measure.weight, measure.unit.name()))),
            ("Interval", interval.and_then(|event| recording.interval(event)).map(duration)),
            ("Duration", nonzero(recording.duration()).map(duration)),
            ("Other events", Some(others).filter(|others| !others.is_empty())),
            ("Waits", nonzero(recording.waits().count).map(grouped)),
            ("Lost samples", nonzero(recording.counts.lost_samples.count).map(grouped)),
            ("Host", recording.common(|header| header.host.clone())),
            ("Kernel", recording.common(|header| header.kernel.clone())),
        ],
    );
    let captures = recording.captures().iter().enumerate().filter_map(|(index, capture)| {
        let header = &capture.header;
        let facts = [
            ("Host", header.host.clone()),
            ("Kernel", header.kernel.clone()),
            ("Architecture", header.architecture.clone()),
            ("CPU", header.cpu_name.clone()),
        ];
        Some(section(recording.capture_label(CaptureId::from(index))?, facts))
    });
    [whole].into_iter().chain(captures).filter(|section| !section.entries.is_empty()).collect()
}
