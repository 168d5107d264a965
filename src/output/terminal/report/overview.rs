//! The first lines of the report: what was recorded, and how much of it there is.

use std::io::{self, Write};

use super::view::View;
use crate::analysis::summary::NamedWeight;
use crate::measure::Unit;
use crate::output::terminal::page::{Page, percent};
use crate::output::terminal::width::Style;
use crate::symbols::Category;
use crate::text::{duration, some_of};

pub fn write(view: View<'_>, page: &mut Page<impl Write>) -> io::Result<()> {
    let summary = view.summary;
    if let Some(command) = &summary.command {
        page.line(&summary.host.map_or(command.clone(), |host| format!("{host}: {command}")))?;
    }
    page.styled(Style::Heading, &headline(view))?;
    if let Some(whole) = summary.whole_weight {
        page.paragraph(&describe_selection(view, whole))?;
    }
    page.list(
        "Recordings:",
        &summary.recordings.iter().map(|&label| label.into()).collect::<Vec<_>>(),
        1,
    )?;
    let others = summary.events.iter().filter(|event| !event.is_measured && event.samples > 0);
    page.list(
        "Other events:",
        &others.map(|event| format!("{} {}", event.samples, event.name)).collect::<Vec<_>>(),
        2,
    )?;
    // The leaves of waits and tracepoints are all in one library.
    if summary.ranks_causes { Ok(()) } else { write_libraries(view, page) }
}

/// Says what `--focus` and `--ignore` have left of the `whole` weight.
fn describe_selection(view: View<'_>, whole: u64) -> String {
    let filter = &view.measurement.settings.filter;
    let mut conditions = Vec::new();
    for (word, patterns) in [("with", &filter.focus), ("without", &filter.ignore)] {
        if !patterns.is_empty() {
            let names = some_of(patterns.iter().map(|pattern| pattern.as_str().into()));
            conditions.push(format!("{word} {names}"));
        }
    }
    format!(
        "That is {} of the whole {}: the stacks {}. Shares below are of what is left.",
        percent(view.summary.weight, whole),
        view.amount(whole),
        conditions.join(" and "),
    )
}

fn write_libraries(view: View<'_>, page: &mut Page<impl Write>) -> io::Result<()> {
    let summary = view.summary;
    let [categories, libraries] = [&summary.categories, &summary.libraries].map(|shares| {
        shares.iter().filter(|share| view.is_notable(share.weight)).collect::<Vec<_>>()
    });
    // The libraries already tell the kernel from user code, and `[jit]` from native code.
    let has = |category: &Category| categories.iter().any(|share| share.name == category.name());
    let languages = Category::ALL.into_iter().filter(|it| it.is_script() && has(it)).count();
    let tells_more = has(&Category::Idle) || languages > 1;
    let describe =
        |share: &&NamedWeight<'_>| format!("{} {}", share.name, view.percent(share.weight));
    if tells_more && !view.measurement.measure.weight.includes_waits() {
        page.list("Categories:", &categories.iter().map(describe).collect::<Vec<_>>(), 1)?;
    }
    if libraries.len() > 1 || libraries.iter().any(|share| share.name == "[unknown]") {
        page.list("Libraries:", &libraries.iter().map(describe).collect::<Vec<_>>(), 1)?;
    }
    Ok(())
}

/// `521 samples of cpu-clock in 1.77 s: 521.5 ms of CPU time, in srv`
fn headline(view: View<'_>) -> String {
    let (summary, measure) = (view.summary, &view.measurement.measure);
    let events = some_of(
        summary.events.iter().filter(|event| event.is_measured).map(|event| event.name.into()),
    );
    let mut text = measure.describe_count(summary.samples, &events);
    if summary.duration_ns > 0 {
        text += &format!(" in {}", duration(summary.duration_ns));
    }
    if summary.lost_samples > 0 {
        text += &format!(", {} lost", summary.lost_samples);
    }
    let what = measure.words_after_total(view.measurement.recording);
    if summary.unit != Unit::Count || summary.weight != summary.samples {
        text += &format!(": {} {what}", view.amount(summary.weight));
    }
    match &summary.processes[..] {
        [process] => text += &format!(", in {} {}", process.name, process.pid),
        all @ [first, ..] if all.iter().all(|process| process.name == first.name) => {
            text += &format!(", in {} processes named {}", all.len(), first.name);
        }
        _ => {}
    }
    text
}
