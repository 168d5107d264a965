//! The part of `meta` that both formats spell alike. All of it comes from the text, because over
//! ssh the converting machine is not the recorded one.

use serde::Serialize;

use super::categories::{CategoryInfo, Palette};
use super::time::milliseconds;
use crate::symbols::Category;
use crate::timeline::Timeline;

/// The Gecko format's version. 29 has all that is used here; from 33 on the viewer expects
/// further tables.
const GECKO_VERSION: u32 = 29;

/// To be flattened into a format's own `meta`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CommonMeta<'a> {
    version: u32,
    interval: f64,
    /// Unix time. With 0, the viewer shows no date.
    start_time: f64,
    profiling_start_time: f64,
    profiling_end_time: f64,
    /// The title.
    product: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    device: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    oscpu: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    abi: Option<&'a str>,
    #[serde(rename = "CPUName", skip_serializing_if = "Option::is_none")]
    cpu_name: Option<&'a str>,
    #[serde(rename = "logicalCPUs", skip_serializing_if = "Option::is_none")]
    logical_cpus: Option<u32>,
    sample_units: SampleUnits,
    categories: [CategoryInfo; Category::ALL.len()],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct SampleUnits {
    time: &'static str,
    event_delay: &'static str,
    #[serde(rename = "threadCPUDelta")]
    thread_cpu_delta: &'static str,
}

impl<'a> CommonMeta<'a> {
    pub fn new(timeline: &Timeline<'a>, palette: Palette) -> Self {
        let (header, axis) = (&timeline.content.recording.header, &timeline.axis);
        let event = timeline.content.event().map_or("waits", |event| event.title());
        Self {
            version: GECKO_VERSION,
            interval: milliseconds(axis.interval),
            start_time: header.wall_clock(axis.origin).map_or(0.0, |now| (now / 1000) as f64 / 1e3),
            profiling_start_time: 0.0,
            profiling_end_time: milliseconds(axis.end),
            product: header.command.clone().unwrap_or_else(|| format!("perf: {event}")),
            device: header.host.as_deref(),
            oscpu: header.kernel.as_ref().map(|release| format!("Linux {release}")),
            abi: header.architecture.as_deref(),
            cpu_name: header.cpu_name.as_deref(),
            logical_cpus: header.cpu_count,
            // The viewer insists on U+00B5.
            sample_units: SampleUnits {
                time: "ms",
                event_delay: "ms",
                thread_cpu_delta: "\u{b5}s",
            },
            categories: palette.categories(),
        }
    }
}
