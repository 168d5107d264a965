//! The profile's `meta`. All of it comes from the text: over ssh, the converting machine is not
//! the recorded one.

use serde::Serialize;

use super::schema::{MarkerSchema, Schemas};
use crate::profile::Timeline;
use crate::symbols::Category;

/// The colours that the viewer knows for categories.
pub const COLORS: [&str; 13] = [
    "blue",
    "brown",
    "darkgrey",
    "green",
    "grey",
    "lightblue",
    "lightred",
    "magenta",
    "orange",
    "purple",
    "red",
    "transparent",
    "yellow",
];

#[derive(Clone, Copy, Debug)]
pub struct Palette {
    pub user: &'static str,
    pub kernel: &'static str,
}

impl Default for Palette {
    fn default() -> Self {
        Self { user: "yellow", kernel: "orange" }
    }
}

impl Palette {
    fn color(self, category: Category) -> &'static str {
        match category {
            // The viewer's default category is the first grey one.
            Category::Other => "grey",
            Category::User => self.user,
            Category::Kernel => self.kernel,
            Category::Jit => "purple",
            Category::JavaScript => "green",
            Category::Python => "blue",
            Category::Java => "magenta",
            Category::Idle => "transparent",
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Meta<'a> {
    /// 29 has all that is used here; from 33 on the viewer expects further tables.
    version: u32,
    interval: f64,
    /// With 0, the viewer shows no date.
    start_time: f64,
    shutdown_time: (),
    profiling_start_time: f64,
    profiling_end_time: f64,
    /// Keeps the viewer from asking Mozilla's servers for symbols.
    presymbolicated: bool,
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
    marker_schema: &'a [MarkerSchema],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct SampleUnits {
    time: &'static str,
    event_delay: &'static str,
    #[serde(rename = "threadCPUDelta")]
    thread_cpu_delta: &'static str,
}

#[derive(Serialize)]
struct CategoryInfo {
    name: &'static str,
    color: &'static str,
    subcategories: &'static [&'static str],
}

impl<'a> Meta<'a> {
    pub fn new(timeline: &'a Timeline<'_>, palette: Palette, schemas: &'a Schemas) -> Self {
        let facts = &timeline.recording.facts;
        let event = timeline.event().map_or("waits", |event| event.title());
        Self {
            version: 29,
            interval: milliseconds(timeline.interval),
            start_time: facts
                .wall_clock(timeline.origin)
                .map_or(0.0, |now| (now / 1000) as f64 / 1e3),
            shutdown_time: (),
            profiling_start_time: 0.0,
            profiling_end_time: milliseconds(timeline.end),
            presymbolicated: true,
            product: facts.command.clone().unwrap_or_else(|| format!("perf: {event}")),
            device: facts.host.as_deref(),
            oscpu: facts.kernel.as_ref().map(|release| format!("Linux {release}")),
            abi: facts.architecture.as_deref(),
            cpu_name: facts.cpu_name.as_deref(),
            logical_cpus: facts.cpu_count,
            // The viewer insists on U+00B5.
            sample_units: SampleUnits {
                time: "ms",
                event_delay: "ms",
                thread_cpu_delta: "\u{b5}s",
            },
            categories: Category::ALL.map(|category| CategoryInfo {
                name: category.name(),
                color: palette.color(category),
                subcategories: category.subcategories(),
            }),
            marker_schema: &schemas.all,
        }
    }
}

fn milliseconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1e6
}
