//! The part of `meta` that both formats spell alike. All of it comes from the text, because over
//! ssh the converting machine is not the recorded one.

use std::collections::BTreeMap;

use serde::Serialize;

use super::rows::milliseconds;
use super::schema::{MarkerSchema, Schemas};
use crate::model::{Frame, Header, Recording};
use crate::symbols::Category;
use crate::timeline::{ProfileData, TimeAxis, Timeline};

/// The Gecko format's version. 29 has all that is used here; from 33 on the viewer expects
/// further tables.
const GECKO_VERSION: u32 = 29;

/// Each format's own `meta` includes these keys, through `#[serde(flatten)]`.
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
    pub product: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments: Option<String>,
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
    categories: Vec<CategoryInfo>,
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

impl<'a> CommonMeta<'a> {
    pub fn new(timeline: &Timeline<'a>, schemas: &'a Schemas, palette: Palette) -> Self {
        let Timeline { data, axis, .. } = timeline;
        let mut meta = Self::of(data.recording, axis, title(timeline), palette);
        meta.marker_schema = &schemas.all;
        if data.settings.include_args {
            let captures = data.recording.captures().iter();
            let commands = captures.filter_map(|capture| data.recording.command(&capture.header));
            meta.arguments = commands.reduce(|all, next| all + "\n" + &next);
        }
        meta
    }

    /// For a profile that has no timeline, as a comparison has none.
    pub fn of(recording: &'a Recording, axis: &TimeAxis, title: String, palette: Palette) -> Self {
        let text = |field: fn(&Header) -> &Option<String>| {
            recording.common(|header| field(header).as_deref())
        };
        Self {
            version: GECKO_VERSION,
            interval: milliseconds(axis.interval),
            start_time: recording
                .wall_clock(axis.origin)
                .map_or(0.0, |now| (now / 1000) as f64 / 1e3),
            profiling_start_time: 0.0,
            profiling_end_time: milliseconds(axis.end),
            product: title,
            arguments: None,
            device: text(|header| &header.host),
            oscpu: text(|header| &header.kernel).map(|release| format!("Linux {release}")),
            abi: text(|header| &header.architecture),
            cpu_name: text(|header| &header.cpu_name),
            logical_cpus: recording.common(|header| header.cpu_count),
            // The viewer fails to load `us`, and the Greek letter U+03BC too.
            sample_units: SampleUnits {
                time: "ms",
                event_delay: "ms",
                thread_cpu_delta: "\u{b5}s",
            },
            categories: palette.categories(),
            marker_schema: &[],
        }
    }
}

/// The program that perf started, or else the busiest process. The viewer's upload does not remove
/// a title, so it must hold no arguments.
fn title(timeline: &Timeline<'_>) -> String {
    let recording = timeline.data.recording;
    let mut headers = recording.captures().iter().map(|capture| &capture.header);
    match headers.find(|header| header.command.is_some()).and_then(|it| recording.program(it)) {
        Some(program) => program.into(),
        None => busiest_process(&timeline.data).unwrap_or("perf".into()),
    }
}

/// The name of the process with the most samples, or the most waits. Processes of one name count
/// together, and the idle task counts only if it is alone.
fn busiest_process(data: &ProfileData<'_>) -> Option<String> {
    let threads = &data.recording.threads;
    let mut counts = BTreeMap::<(bool, String), (u64, usize)>::new();
    for (thread, _) in data.rows.threads.iter() {
        let is_real = threads.process(thread).pid != 0;
        let (samples, waits) = counts.entry((is_real, threads.process_name(thread))).or_default();
        let measured = data.series(thread).filter(|it| data.measure.has_event(it.event));
        *samples += measured.map(|series| series.sample_count).sum::<u64>();
        *waits += data.waits(thread).count();
    }
    let busiest = counts.into_iter().rev().max_by_key(|&((is_real, _), counts)| (is_real, counts));
    busiest.map(|((_, name), _)| name)
}

/// The category of native code that `--hide-system` hides, such as libc's. It follows the model's
/// categories.
const SYSTEM_CATEGORY: CategoryInfo =
    CategoryInfo { name: "System", color: "lightblue", subcategories: &["Other", "Inlined"] };

/// A frame's index into `meta.categories`.
pub fn category_number(frame: Frame) -> u8 {
    if frame.category == Category::User && frame.owner.is_system() {
        Category::ALL.len() as u8
    } else {
        frame.category as u8
    }
}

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

/// The colours that the user can choose.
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
    /// `meta.categories`, in the order of [`Category`]'s discriminants, and then the system's.
    fn categories(self) -> Vec<CategoryInfo> {
        let categories = Category::ALL.map(|category| CategoryInfo {
            name: category.name(),
            color: self.color(category),
            subcategories: category.subcategories(),
        });
        categories.into_iter().chain([SYSTEM_CATEGORY]).collect()
    }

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

/// One element of `meta.categories`.
#[derive(Serialize)]
struct CategoryInfo {
    name: &'static str,
    color: &'static str,
    subcategories: &'static [&'static str],
}
