//! Tells the viewer how to show each kind of marker, and under which keys its fields are.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use serde::Serialize;

use crate::model::{Column, Event, EventId};
use crate::output::json_object::Spelled;
use crate::record::{EventKind, LARGEST_EXACT};
use crate::settings::Format;
use crate::timeline::ProfileData;

pub const WAIT: &str = "OffCPU";
pub const STALL: &str = "Stall";
pub const LOST: &str = "LostSamples";
pub const TRACE_ERROR: &str = "TraceError";

/// The key of a marker's colour, unless the payload has a field of that name.
pub const COLOR: &str = "color";

/// The viewer gives these keys of a marker's data a meaning of its own.
const RESERVED_KEYS: [&str; 7] =
    ["type", "stack", "cause", "startTime", "endTime", "innerWindowID", "__proto__"];

/// A label names at most this many fields of an enter, and of its exit. The tooltip has them all.
const LABEL_FIELDS: usize = 8;

/// Where the viewer shows a kind of marker.
type Display = &'static [&'static str];

/// The viewer draws all markers on a track in black, so waits and switches would be one long bar.
const OFF_TRACK: Display = &["marker-chart", "marker-table"];

/// In the Gecko format, only the track of a main thread has this strip.
const ON_TRACK: Display = &["marker-chart", "marker-table", "timeline-overview"];

/// A marker that explains a gap is drawn where the gap is. `timeline-fileio` does that on any track.
const ON_ANY_TRACK: Display =
    &["marker-chart", "marker-table", "timeline-overview", "timeline-fileio"];

/// One element of `meta.markerSchema`.
#[derive(PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct MarkerSchema {
    name: String,
    display: Display,
    table_label: String,
    chart_label: String,
    /// The key of the marker's colour.
    color_field: String,
    /// One list, under the key that the format has for it.
    #[serde(flatten)]
    fields: BTreeMap<&'static str, Vec<Field>>,
}

/// How the viewer shows one key of a marker's data.
#[derive(PartialEq, Serialize)]
struct Field {
    key: String,
    label: String,
    format: &'static str,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    hidden: bool,
}

/// The constant parts of the data of one event's markers.
#[derive(Default)]
pub struct Keys {
    /// The entry `type`, which names the schema.
    pub type_entry: Spelled,
    /// For each column of the event, and of its exit; `None` for one that is left out.
    pub columns: [Vec<Option<Spelled>>; 2],
    pub cpu: Spelled,
    pub period: Spelled,
    /// The colour's entry, if the event has a colour.
    pub color_entry: Option<Spelled>,
    /// The entry that takes its place if a system call has failed.
    pub failure_entry: Spelled,
    /// Which column of the event, and of its exit, holds a system call's result.
    pub result_columns: [Option<usize>; 2],
}

/// The schemas of all markers in a profile.
pub struct Schemas {
    pub all: Vec<MarkerSchema>,
    keys: Vec<Keys>,
}

impl MarkerSchema {
    /// `label` is the text on a marker, and `color` the key of its colour.
    fn new(
        format: Format,
        name: &str,
        display: Display,
        label: &str,
        mut fields: Vec<Field>,
        color: &str,
    ) -> Self {
        fields.push(Field { hidden: true, ..field(color, "Colour", "string") });
        let key = match format {
            Format::Gecko => "data",
            Format::Processed => "fields",
        };
        let (name, table_label, chart_label) = (name.into(), label.into(), label.into());
        let fields = BTreeMap::from([(key, fields)]);
        Self { name, display, table_label, chart_label, color_field: color.into(), fields }
    }
}

fn field(key: &str, label: &str, format: &'static str) -> Field {
    Field { key: key.into(), label: label.into(), format, hidden: false }
}

impl Schemas {
    pub fn new(data: &ProfileData<'_>) -> Self {
        let wait_fields = vec![
            field("state", "State", "string"),
            field("reason", "Reason", "string"),
            field("waker", "Woken by", "string"),
            field("wakerTid", "Waker's thread id", "string"),
            field("wakerFunction", "Woken from", "string"),
            field("blocked", "Blocked for", "duration"),
            field("runnable", "Runnable for", "duration"),
            field("end", "End", "string"),
        ];
        let wait_label = "{marker.data.reason} ({marker.data.state})\
                          {marker.data.waker ? ', woken by ' : ''}{marker.data.waker}";
        let stall_fields = vec![
            field("threads", "Stalled threads", "integer"),
            field("waker", "Ended by", "string"),
            field("wakerTid", "Waker's thread id", "string"),
            field("wakerStack", "Waker's stack", "string"),
        ];
        let stall_label = "stall{marker.data.waker ? ', ended by ' : ''}{marker.data.waker}";
        let (count, message) =
            (field("count", "Samples", "integer"), field("message", "Error", "string"));
        let format = data.settings.format;
        let schema = |name, display, label, fields| {
            MarkerSchema::new(format, name, display, label, fields, COLOR)
        };
        let mut all = vec![
            schema(WAIT, OFF_TRACK, wait_label, wait_fields),
            schema(LOST, ON_ANY_TRACK, "{marker.data.count} lost", vec![count]),
            schema(TRACE_ERROR, ON_ANY_TRACK, "{marker.data.message}", vec![message]),
        ];
        if !data.recording.stalls.is_empty() {
            all.push(schema(STALL, ON_ANY_TRACK, stall_label, stall_fields));
        }
        let (events, mut by_name) = (&data.recording.events, HashMap::default());
        let mut keys: Vec<_> = std::iter::repeat_with(Keys::default).take(events.len()).collect();
        for (id, event) in events.counted().filter(|&(id, _)| data.is_marked(id)) {
            let exit = match event.kind {
                EventKind::Enter(_) => event.paired_event.map(|exit| events.get(exit)),
                _ => None,
            };
            let keys = &mut keys[id.index()];
            let mut schema = describe(format, event, exit, keys);
            // Each capture has events of its own. Those of one name share a schema if they can.
            let known = by_name.get(&schema.name).map(|&index: &usize| &all[index]);
            let is_shared = known == Some(&schema);
            if known.is_some() && !is_shared {
                schema.name = format!("{} #{}", schema.name, event.capture.index() + 1);
            }
            keys.type_entry = Spelled::entry("type", &schema.name);
            if is_shared {
                continue;
            }
            by_name.insert(schema.name.clone(), all.len());
            all.push(schema);
        }
        Self { all, keys }
    }

    pub fn keys(&self, event: EventId) -> &Keys {
        &self.keys[event.index()]
    }
}

/// The schema of an event's markers. Fills in the `keys` that it gives their fields.
fn describe(format: Format, event: &Event, exit: Option<&Event>, keys: &mut Keys) -> MarkerSchema {
    let mut taken: HashSet<String> = RESERVED_KEYS.map(String::from).into_iter().collect();
    // Gives `key`, or if that is taken `field_key`, `field_key_2` and so on. The payload's fields ask
    // first, so that they keep their own keys.
    let mut claim = |key: &str, prefix: &str| {
        let numbered = (2..).map(|number| format!("{prefix}_{key}_{number}"));
        let mut candidates =
            [key.to_owned(), format!("{prefix}_{key}")].into_iter().chain(numbered);
        candidates.find(|candidate| taken.insert(candidate.clone())).unwrap_or_default()
    };
    let (mut fields, mut labels) = (Vec::new(), Vec::new());
    for (half, (prefix, source)) in [("field", Some(event)), ("exit", exit)].into_iter().enumerate()
    {
        let (is_exit, mut own_labels) = (half == 1, Vec::new());
        for (index, column) in source.iter().flat_map(|it| it.columns.as_slice()).enumerate() {
            if event.kind.is_syscall() && column.key == "ret" {
                keys.result_columns[half] = Some(index);
            }
            if is_exit && event.is_repeated_by_exit(column) {
                keys.columns[half].push(None);
                continue;
            }
            let key = claim(&column.key, prefix);
            fields.push(field(&key, &column.key, field_format(column)));
            if event.kind.is_label_field(&column.key) {
                own_labels.push(field_label(&column.key, &key));
            }
            keys.columns[half].push(Some(Spelled::key(&key)));
        }
        labels.extend(own_labels.into_iter().take(LABEL_FIELDS));
    }
    let (cpu, period) = (claim("cpu", "sample"), claim("period", "sample"));
    (keys.cpu, keys.period) = (Spelled::key(&cpu), Spelled::key(&period));
    let color_key = claim(COLOR, "sample");
    keys.color_entry = event_color(event.kind).map(|color| Spelled::entry(&color_key, color));
    keys.failure_entry = Spelled::entry(&color_key, "red");
    if event.stats.has_cpus {
        fields.push(field(&cpu, "CPU", "integer"));
    }
    let period_format = match event.stats.periods {
        Some((_, greatest)) if greatest > LARGEST_EXACT => Some("string"),
        Some(_) => Some(if event.kind == EventKind::Clock { "nanoseconds" } else { "integer" }),
        None => None,
    };
    fields.extend(period_format.map(|format| field(&period, "Period", format)));

    // The viewer treats some plain names, such as `Text` and `Network`, specially.
    let marker_type = if event.kind.is_tracepoint() {
        event.name.clone()
    } else {
        format!("perf {}", event.title())
    };
    let mut label = labels.join(" ");
    if label.is_empty() && period_format.is_some() {
        label = format!("period={{marker.data.{period}}}");
    }
    let display = if event.kind.is_scheduler() { OFF_TRACK } else { ON_TRACK };
    MarkerSchema::new(format, &marker_type, display, &label, fields, &color_key)
}

/// Calls and other tracepoints keep the viewer's default blue. They can number millions, and a colour
/// would make each longer. A system call that fails gets [`Keys::failure_entry`] instead.
fn event_color(kind: EventKind) -> Option<&'static str> {
    if kind.is_scheduler() {
        Some("purple")
    } else if kind.is_tracepoint() {
        None
    } else {
        Some("green")
    }
}

/// The viewer's `string` shows numbers too, so it serves for columns of mixed kinds.
fn field_format(column: &Column) -> &'static str {
    let is_id = column.key.ends_with("pid") || column.key.ends_with("tid");
    match (column.has_integers, column.has_hex) {
        _ if column.has_text || column.has_decimals => "string",
        (false, true) => "hexadecimal",
        // `integer` would print the id 22453 as 22,453.
        (true, false) if !is_id => "integer",
        _ => "string",
    }
}

/// One field's part of the text on a marker, such as `fd={marker.data.fd}`. A payload that could
/// not be split into fields is shown as it is.
fn field_label(printed_key: &str, key: &str) -> String {
    match printed_key {
        "payload" => format!("{{marker.data.{key}}}"),
        _ => format!("{printed_key}={{marker.data.{key}}}"),
    }
}
