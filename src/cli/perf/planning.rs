//! Decides whether several perfs are worth starting for a file, and if so runs the survey.

use std::io::{self, BufReader};

use super::children::Children;
use super::events::RecordedEvents;
use super::file_form::FileHeader;
use super::invocation::PerfData;
use super::script::{PerfRequest, SHOW_RECORDS};
use super::spans::{Plan, SPAN_SAMPLES, Survey};

/// One perf prints a smaller file in about a tenth of a second.
const SMALL_FILE: u64 = 1 << 20;

/// Each perf unpacks all of a compressed recording into memory of its own. Those after the first
/// may take this much together.
const MEMORY_FOR_UNPACKING: u64 = 1 << 30;

/// For tests: the samples in a span. With this set, every file counts as slow to print.
const SPAN_SAMPLES_VARIABLE: &str = "PERF_GECKO_SPAN_SAMPLES";

/// Gives `None` where one perf is to print everything: because more could not help, or because the
/// result might differ.
pub fn plan(
    data: &PerfData,
    header: &FileHeader,
    events: &RecordedEvents<'_>,
    request: &PerfRequest<'_>,
    children: &Children,
) -> io::Result<Option<Plan>> {
    let span_samples = std::env::var(SPAN_SAMPLES_VARIABLE).ok().and_then(|text| text.parse().ok());
    let (mut most_perfs, mut size) = (request.most_perfs, data.size()?);
    // A wait or a call can start long before `--time` and reach into it, so it needs its stack.
    let mut time_filter = if events.may_have_waits_or_calls() { None } else { request.time_filter };
    if let Some(ratio) = header.compression_ratio() {
        size = size.saturating_mul(ratio.max(1));
        let mut further_perfs = (MEMORY_FOR_UNPACKING / size.max(1)) as usize;
        if further_perfs == 0 {
            time_filter = None;
        }
        further_perfs -= usize::from(time_filter.is_some());
        most_perfs = most_perfs.min(1 + further_perfs);
    }

    // Without call chains, the survey takes a third as long as the printing, and nothing is gained.
    let is_slow_to_print =
        (size >= SMALL_FILE && events.have_call_chains()) || span_samples.is_some();
    let could_help = is_slow_to_print && (most_perfs > 1 || time_filter.is_some());
    // `--perf-arg` can change which samples perf prints, and how it prints their times.
    if !could_help || !request.options.extra.is_empty() || !header.is_finished() {
        return Ok(None);
    }
    let survey = Survey::new(most_perfs, span_samples.unwrap_or(SPAN_SAMPLES), time_filter);
    let mut command = data.command("script", request.options)?;
    command.args(SHOW_RECORDS).args(Survey::SCRIPT_OPTIONS);
    let (mut process, text) = children.start(&mut command)?;
    let plan = survey.read(BufReader::with_capacity(64 << 10, text))?;
    // If perf fails on the file, one perf is to print what it can, and its failure is reported.
    if plan.is_none() || children.were_stopped() || !process.0.wait()?.success() {
        return Ok(None);
    }
    Ok(plan)
}
