//! The JSON of one element of `threads`, whose tables have a list for each column.

use serde::Serialize;

use crate::measure::Unit;
use crate::output::viewer::{Number, milliseconds};
use crate::timeline::Track;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Thread<D> {
    pub name: String,
    /// Such a thread becomes the row of its process.
    is_main_thread: bool,
    process_name: String,
    pub process_type: &'static str,
    /// A number would break the viewer's list of threads.
    pid: String,
    tid: i32,
    process_startup_time: u8,
    process_shutdown_time: (),
    register_time: f64,
    unregister_time: Option<f64>,
    paused_ranges: [(); 0],
    show_markers_in_timeline: bool,
    samples: Samples,
    markers: Markers<D>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Samples {
    length: usize,
    /// The time since the row before, which has fewer digits than the time itself.
    time_deltas: Vec<f64>,
    pub stack: Vec<Option<u32>>,
    weight_type: &'static str,
    /// `None` if every sample weighs 1. Only then does the viewer's sidebar also show how long the
    /// samples last.
    weight: Option<Vec<Number>>,
    #[serde(rename = "threadCPUDelta")]
    thread_cpu_delta: Vec<u64>,
    #[serde(skip)]
    unit: Unit,
    #[serde(skip)]
    latest_time: u64,
}

/// `D` is the list of the markers' data.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Markers<D> {
    pub length: usize,
    pub name: Vec<u32>,
    pub start_time: Vec<f64>,
    pub end_time: Vec<Option<f64>>,
    /// 0 for an instant, and 1 for an interval.
    pub phase: Vec<u8>,
    pub category: Vec<u8>,
    pub data: D,
    /// Whether the track needs a strip for markers, which takes room from the graph.
    #[serde(skip)]
    pub has_any_on_track: bool,
}

impl<D> Thread<D> {
    pub fn new(track: &Track, samples: Samples, markers: Markers<D>) -> Self {
        Self {
            name: track.name.clone(),
            is_main_thread: track.is_main,
            process_name: track.process_name.clone(),
            process_type: "default",
            pid: track.process_id(),
            tid: track.tid,
            process_startup_time: 0,
            process_shutdown_time: (),
            register_time: milliseconds(track.start),
            unregister_time: track.end.map(milliseconds),
            paused_ranges: [],
            show_markers_in_timeline: markers.has_any_on_track,
            samples,
            markers,
        }
    }
}

impl Samples {
    pub fn new(unit: Unit) -> Self {
        let weight_type = match unit {
            Unit::Nanoseconds => "tracing-ms",
            Unit::Bytes => "bytes",
            // The viewer has no other unit.
            Unit::Count => "samples",
        };
        Self { weight_type, unit, ..Self::default() }
    }

    /// Rows have to come in the order of their times.
    pub fn push(&mut self, time: u64, stack: Option<u32>, cpu_microseconds: u64) {
        self.length += 1;
        self.time_deltas.push(milliseconds(time.saturating_sub(self.latest_time)));
        self.latest_time = self.latest_time.max(time);
        self.stack.push(stack);
        self.thread_cpu_delta.push(cpu_microseconds);
    }

    /// `weights` has one for each row.
    pub fn set_weights(&mut self, weights: impl Iterator<Item = i128>) {
        let weights: Vec<_> = weights.map(|weight| Number::new(weight, self.unit)).collect();
        let is_one = |(stack, &weight): (&Option<u32>, &Number)| {
            stack.is_none() || weight == Number::Whole(1)
        };
        if self.unit != Unit::Count || !self.stack.iter().zip(&weights).all(is_one) {
            self.weight = Some(weights);
        }
    }
}
