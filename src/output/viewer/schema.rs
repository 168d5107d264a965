//! Tells the viewer how to show each kind of marker, and under which keys its fields are.

use foldhash::{HashMap, HashSet};
use serde::Serialize;

use crate::model::{Column, Event, EventId};
use crate::output::json_object::Spelled;
use crate::record::{EventKind, LARGEST_EXACT};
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

/// One element of `meta.markerSchema`.
#[derive(PartialEq)]
pub struct MarkerSchema {
    pub head: SchemaHead,
    /// The two formats have this list under different keys.
    pub fields: Vec<Field>,
}

/// The part of a schema that both formats spell alike.
#[derive(PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SchemaHead {
    name: String,
    display: &'static [&'static str],
    table_label: String,
    chart_label: String,
    /// The key of the marker's colour.
    color_field: String,
}

/// How the viewer shows one key of a marker's data.
#[derive(PartialEq, Serialize)]
pub struct Field {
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
    fn new(name: &str, label: String, fields: Vec<Field>) -> Self {
        Self::with_color_key(name, label, fields, COLOR)
    }

    fn with_color_key(name: &str, label: String, mut fields: Vec<Field>, color: &str) -> Self {
        fields.push(Field { hidden: true, ..field(color, "Colour", "string") });
        let head = SchemaHead {
            name: name.into(),
            display: &["marker-chart", "marker-table", "timeline-overview"],
            table_label: label.clone(),
            chart_label: label,
            color_field: color.into(),
        };
        Self { head, fields }
    }

    /// A stall is drawn on the thread's track. In the Gecko format `timeline-overview` does that for
    /// a main thread alone, and `timeline-fileio` for any.
    fn of_stall() -> Self {
        let fields = vec![
            field("threads", "Stalled threads", "integer"),
            field("waker", "Ended by", "string"),
            field("wakerTid", "Waker's thread id", "string"),
            field("wakerStack", "Waker's stack", "string"),
        ];
        let label = "stall{marker.data.waker ? ', ended by ' : ''}{marker.data.waker}";
        let mut schema = Self::new(STALL, label.into(), fields);
        schema.head.display =
            &["marker-chart", "marker-table", "timeline-overview", "timeline-fileio"];
        schema
    }

    /// Keeps the markers off the thread's track. The viewer draws them all in black there, and a
    /// thread's waits and switches would be one long bar.
    fn off_the_track(mut self) -> Self {
        self.head.display = &["marker-chart", "marker-table"];
        self
    }

    /// A marker that explains a gap is also drawn on the thread's track, where the gap is.
    fn of_gap(name: &str, label: &str, field: Field) -> Self {
        let mut schema = Self::new(name, label.into(), vec![field]);
        schema.head.display = &["marker-chart", "marker-table", "timeline-fileio"];
        schema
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
        let mut all = vec![
            MarkerSchema::new(
                WAIT,
                "{marker.data.reason} ({marker.data.state})\
                 {marker.data.waker ? ', woken by ' : ''}{marker.data.waker}"
                    .into(),
                wait_fields,
            )
            .off_the_track(),
            MarkerSchema::of_gap(
                LOST,
                "{marker.data.count} lost",
                field("count", "Samples", "integer"),
            ),
            MarkerSchema::of_gap(
                TRACE_ERROR,
                "{marker.data.message}",
                field("message", "Error", "string"),
            ),
        ];
        if !data.recording.stalls.is_empty() {
            all.push(MarkerSchema::of_stall());
        }
        let (events, mut by_name) = (&data.recording.events, HashMap::default());
        let mut keys: Vec<_> = std::iter::repeat_with(Keys::default).take(events.len()).collect();
        for (id, event) in events.counted().filter(|&(id, _)| data.is_marked(id)) {
            let exit = match event.kind {
                EventKind::Enter(_) => event.paired_event.map(|exit| events.get(exit)),
                _ => None,
            };
            let keys = &mut keys[id.index()];
            let mut schema = describe(event, exit, keys);
            // Each capture has events of its own. Those of one name share a schema if they can.
            let known = by_name.get(&schema.head.name).map(|&index: &usize| &all[index]);
            let is_shared = known == Some(&schema);
            if known.is_some() && !is_shared {
                schema.head.name = format!("{} #{}", schema.head.name, event.capture.index() + 1);
            }
            keys.type_entry = Spelled::entry("type", &schema.head.name);
            if is_shared {
                continue;
            }
            by_name.insert(schema.head.name.clone(), all.len());
            all.push(schema);
        }
        Self { all, keys }
    }

    pub fn keys(&self, event: EventId) -> &Keys {
        &self.keys[event.index()]
    }
}

/// The schema of an event's markers. Fills in the `keys` that it gives their fields.
fn describe(event: &Event, exit: Option<&Event>, keys: &mut Keys) -> MarkerSchema {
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
            fields.push(field(&key, &column.key, format(column)));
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
    let schema = MarkerSchema::with_color_key(&marker_type, label, fields, &color_key);
    if event.kind.is_scheduler() { schema.off_the_track() } else { schema }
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
fn format(column: &Column) -> &'static str {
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
