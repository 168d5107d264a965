//! What was recorded, and which processes and threads did the work.

use std::io::{self, Write};

use super::view::View;
use crate::analysis::summary::{Share, Task};
use crate::measure::Unit;
use crate::output::terminal::page::{Page, percent};
use crate::output::terminal::width::Style;
use crate::symbols::Pattern;
use crate::text::{duration, some_of};

pub fn write(view: View<'_>, page: &mut Page<impl Write>) -> io::Result<()> {
    let summary = view.summary;
    if let Some(command) = &summary.command {
        page.line(&summary.host.map_or(command.clone(), |host| format!("{host}: {command}")))?;
    }
    page.styled(Style::Heading, &headline(view))?;
    if let Some(whole) = summary.whole_weight {
        let filter = &view.measurement.settings.filter;
        let names =
            |patterns: &[Pattern]| some_of(patterns.iter().map(|pattern| pattern.as_str().into()));
        let kept = (!filter.focus.is_empty()).then(|| format!("with {}", names(&filter.focus)));
        let dropped =
            (!filter.ignore.is_empty()).then(|| format!("without {}", names(&filter.ignore)));
        let stacks = kept.into_iter().chain(dropped).collect::<Vec<_>>().join(" and ");
        let (share, whole) = (percent(summary.weight, whole), view.amount(whole));
        page.paragraph(&format!("That is {share} of the whole {whole}: the stacks {stacks}. Shares below are of what is left."))?;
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
    let [categories, libraries] = [&summary.categories, &summary.libraries].map(|shares| {
        shares.iter().filter(|share| view.is_notable(share.weight)).collect::<Vec<_>>()
    });
    let repeats =
        categories.iter().map(|share| share.weight).eq(libraries.iter().map(|share| share.weight));
    let describe = |share: &&Share<'_>| format!("{} {}", share.name, view.percent(share.weight));
    if categories.len() > 1 && !repeats {
        page.list("Categories:", &categories.iter().map(describe).collect::<Vec<_>>(), 1)?;
    }
    if libraries.len() > 1 {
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
    if let [process] = &summary.processes[..] {
        text += &format!(", in {} {}", process.name, process.pid);
    }
    text
}

pub fn write_tasks(view: View<'_>, page: &mut Page<impl Write>) -> io::Result<()> {
    let (processes, threads) = (&view.summary.processes, &view.summary.threads);
    // With one thread in each process, the second table would repeat the first.
    let repeats =
        threads.len() == processes.len() && threads.iter().all(|thread| thread.members == 1);
    write_table(view, page, "Processes", processes)?;
    if repeats { Ok(()) } else { write_table(view, page, "Threads", threads) }
}

fn write_table(
    view: View<'_>,
    page: &mut Page<impl Write>,
    title: &str,
    tasks: &[Task],
) -> io::Result<()> {
    if tasks.len() < 2 {
        return Ok(());
    }
    page.columns(&view.titles(["", "Share", "Samples"]), &format!("{title} ({})", tasks.len()))?;
    tasks.iter().take(view.rows(3)).try_for_each(|task| {
        let (name, ids) = match (task.tid, &task.recording) {
            (None, _) => (task.name.clone(), task.pid.to_string()),
            (Some(tid), recording) => (
                recording
                    .as_ref()
                    .map_or(task.name.clone(), |label| format!("{label}: {}", task.name)),
                if task.members > 1 {
                    format!("{} threads", task.members)
                } else {
                    format!("{}/{tid}", task.pid)
                },
            ),
        };
        page.row(
            &view.figures(task.weight, task.weight, &task.samples.to_string()),
            view.share(task.weight),
            &name,
            &ids,
        )
    })
}
