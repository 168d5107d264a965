//! The first lines of the report: how the threads spent their time, and what was recorded.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::stalls::name_thread;
use super::view::View;
use super::waits::BlockedRows;
use crate::analysis::measurement::heaviest_first;
use crate::analysis::summary::{CpuUse, MainCause, States, TaskRow, ThreadName};
use crate::measure::{Unit, privilege_levels};
use crate::output::terminal::page::{Page, Style, percent, share};
use crate::output::terminal::stack_lines::short_cause;
use crate::text::{duration, some_of};

/// With fewer cores in use than this, CPU samples show the smaller part of what a program did.
/// SQLite, which syncs a file for each row, uses 0.04.
const FEW_CORES: f64 = 0.5;

/// Tasks with a smaller share than this are added up by their name. None of the 842 processes of a
/// build has 2%, but those named `cc1` have 31%.
const OWN_ENTRY_SHARE: f64 = 0.1;

pub fn write(view: View<'_>, blocked: &BlockedRows, page: &mut Page<impl Write>) -> io::Result<()> {
    let summary = view.summary;
    match (&summary.states, &summary.cpu) {
        (Some(states), _) if states.total() > 0 => write_states(view, states, blocked, page)?,
        (_, Some(cpu)) => write_cores(view, cpu, page)?,
        _ => {}
    }
    page.paragraph(&headline(view))?;
    // `perf-gecko record` starts the program itself, and perf only runs `cat` to time it.
    if let Some(command) = summary.command.as_ref().filter(|it| !it.ends_with(" -- cat")) {
        let line = summary.host.map_or(command.clone(), |host| format!("{host}: {command}"));
        page.styled(Style::Faint, &line)?;
    }
    if let Some(whole) = summary.whole_weight {
        page.paragraph(&describe_selection(view, whole))?;
    }
    let recordings: Vec<_> = summary.recordings.iter().map(|&label| label.into()).collect();
    page.list("Recordings:", &recordings, 1)?;
    // The scheduler's events have been told as waits.
    let others = summary.events.iter().filter(|event| {
        !event.is_measured && event.samples > 0 && !(event.is_scheduler && summary.states.is_some())
    });
    let others: Vec<_> = others.map(|event| format!("{} {}", event.samples, event.name)).collect();
    page.list("Other events:", &others, 1)?;
    write_tasks(view, "Processes", &summary.processes, page)?;
    // With one thread in each process, the second list would repeat the first.
    if summary.threads.iter().map(|thread| thread.members).sum::<usize>() > summary.processes.len()
    {
        write_tasks(view, "Threads", &summary.threads, page)?;
    }
    if let Some(top) = view.top {
        let names: Vec<_> =
            summary.never_ran.iter().map(|it| name_thread(&it.name, it.tid)).collect();
        page.list("Never ran:", &names, top)?;
    }
    // The leaves of waits and tracepoints are all in one library.
    if summary.ranks_causes || view.measurement.measure.weight.includes_waits() {
        return Ok(());
    }
    let libraries = summary.ranked_libraries().into_iter().map(|it| (it.name.into(), it.weight));
    write_shares(view, "Libraries:", libraries.collect(), page)
}

/// Writes a sentence about the largest state, and then a line for each state with its main cause.
fn write_states(
    view: View<'_>,
    states: &States<'_>,
    blocked: &BlockedRows,
    page: &mut Page<impl Write>,
) -> io::Result<()> {
    let room = page.terminal.width.saturating_sub("    4.01 s runnable, 100% in ".len());
    let describe = |main: &MainCause<'_>| (main.share, short_cause(main.cause, room));
    let running_in = view.summary.cpu.as_ref().and_then(|cpu| cpu.running_in.as_ref());
    let blocked_in = blocked.rows.first();
    let blocked_in =
        blocked_in.map(|row| (share(row.sum.blocked, states.blocked_ns), row.label.clone()));
    let parts = [
        ("running", states.running_ns, running_in.map(describe)),
        ("runnable", states.runnable_ns, states.runnable_in.as_ref().map(describe)),
        ("blocked", states.blocked_ns, blocked_in),
    ];
    let parts = heaviest_first(parts, |&(_, time, _)| (time, 0));

    let (state, time, _) = parts[0];
    let (who, whose) = match states.threads[..] {
        [thread] => {
            let ThreadName { name, tid, .. } = ThreadName::new(view.measurement.recording, thread);
            (format!("{} was", name_thread(&name, tid)), "its")
        }
        ref all => (format!("The {} threads that did the work were", all.len()), "their"),
    };
    let part = share(time, states.total()) * 100.0;
    let meaning = if state == "runnable" { ", waiting for a CPU" } else { "" };
    page.styled(Style::Heading, &format!("{who} {state} for {part:.0}% of {whose} time{meaning}"))?;
    for (state, time, cause) in parts {
        if view.is_notable(share(time, states.total())) {
            let place = cause.map(|(share, label)| format!(", {:.0}% in {label}", share * 100.0));
            page.line(&format!("{:>10} {state}{}", duration(time), place.unwrap_or_default()))?;
        }
    }
    Ok(())
}

/// What CPU samples alone can say of how the threads spent their time.
fn write_cores(view: View<'_>, cpu: &CpuUse<'_>, page: &mut Page<impl Write>) -> io::Result<()> {
    let measurement = view.measurement;
    let mut text = match cpu.cores {
        Some(cores @ 0.005..) => format!("{cores:.2} cores in use"),
        Some(_) => "Under 0.01 cores in use".into(),
        None => "Running".into(),
    };
    let mut events =
        measurement.measure.events.iter().map(|&id| measurement.recording.events.get(id));
    if events.all(|event| privilege_levels(event.counted()) == [true, false, false]) {
        text += " outside the kernel";
    }
    if let Some(main) = &cpu.running_in {
        text += &format!(", {:.0}% in ", main.share * 100.0);
        text += &short_cause(main.cause, page.terminal.width.saturating_sub(text.len()));
    }
    page.styled(Style::Heading, &text)?;
    // A function in focus has only a part of the time, however busy the program is.
    if cpu.cores.is_some_and(|cores| cores < FEW_CORES) && view.summary.whole_weight.is_none() {
        page.paragraph(
            "The rest of the time was spent off the CPU. `perf-gecko record` shows what was waited for.",
        )?;
    }
    Ok(())
}

/// `521 samples of cpu-clock in 1.77 s: 521.5 ms of CPU time, in srv 812`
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
    if summary.unit != Unit::Count || summary.ranked_weight != summary.samples {
        text += &format!(": {} {what}", view.amount(summary.ranked_weight));
    }
    if summary.ranked_weight < summary.weight {
        let whose =
            if measure.weight.includes_waits() { "in threads that only sleep" } else { "idle" };
        text += &format!(" and {} {whose}", view.amount(summary.weight - summary.ranked_weight));
    }
    let processes: Vec<_> = summary.processes.iter().filter(|it| it.ranked_weight > 0).collect();
    match &processes[..] {
        [] => {}
        [process] => text += &format!(", in {} {}", process.name, process.pid),
        all @ [first, ..] if all.iter().all(|process| process.name == first.name) => {
            text += &format!(", in {} processes named {}", all.len(), first.name);
        }
        // One process has a row for each program that it ran.
        all @ [first, ..]
            if all.iter().all(|it| (it.pid, &it.recording) == (first.pid, &first.recording)) =>
        {
            text += &format!(", in process {}", first.pid);
        }
        all => text += &format!(", in {} processes", all.len()),
    }
    text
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

/// `Processes (842): make 811 14.80%, 25 × cc1 30.87%`, unless there would be a single entry.
fn write_tasks(
    view: View<'_>,
    title: &str,
    tasks: &[TaskRow],
    page: &mut Page<impl Write>,
) -> io::Result<()> {
    let mut groups = BTreeMap::<_, Vec<&TaskRow>>::new();
    for (rank, task) in tasks.iter().enumerate().filter(|(_, task)| task.ranked_weight > 0) {
        let is_alone = view.top.is_some() || view.share(task.ranked_weight) >= OWN_ENTRY_SHARE;
        groups
            .entry((is_alone.then_some(rank), &task.recording, &task.name))
            .or_default()
            .push(task);
    }
    let entries = groups.into_values().map(|group| {
        let weight = group.iter().map(|task| task.ranked_weight).fold(0, u64::saturating_add);
        let TaskRow { name, pid, tid, recording, .. } = group[0];
        // The name of a process has the label of its recording already.
        let label = recording.as_ref().filter(|_| tid.is_some());
        let name = label.map_or(name.clone(), |label| format!("{label}: {name}"));
        let name = match group.iter().map(|task| task.members).sum() {
            members @ 2.. if tid.is_some() => format!("{members} × {name}"),
            _ if group.len() > 1 => format!("{} × {name}", group.len()),
            _ => format!("{name} {}", tid.unwrap_or(*pid)),
        };
        (name, weight)
    });
    let entries = heaviest_first(entries, |&(_, weight)| (weight, 0));
    write_shares(view, &format!("{title} ({}):", tasks.len()), entries, page)
}

/// Lists the notable `entries` with their shares in one line, if there are several.
fn write_shares(
    view: View<'_>,
    title: &str,
    entries: Vec<(String, u64)>,
    page: &mut Page<impl Write>,
) -> io::Result<()> {
    let notable = entries.into_iter().filter(|&(_, weight)| view.is_notable(view.share(weight)));
    let items: Vec<_> =
        notable.map(|(name, weight)| format!("{name} {}", view.percent(weight))).collect();
    match view.top {
        _ if items.len() < 2 => Ok(()),
        Some(top) => {
            let lines = page.wrap(title, &items[..top.min(items.len())], ",");
            lines.iter().try_for_each(|line| page.line(line))
        }
        None => page.list(title, &items, 1),
    }
}
