//! The tables of processes and threads.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::view::View;
use crate::analysis::sort::heaviest_first;
use crate::analysis::summary::TaskRow;
use crate::output::terminal::page::{Page, percent, share};

/// The rows of a table. More tasks of one name than this would fill it, so they share a row.
const ROWS: usize = 3;

struct ShownTask {
    name: String,
    remark: String,
    samples: u64,
    weight: u64,
}

pub fn write(view: View<'_>, page: &mut Page<impl Write>) -> io::Result<()> {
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
    tasks: &[TaskRow],
) -> io::Result<()> {
    let mut rows = rows(tasks, &title.to_lowercase());
    rows.retain(|row| view.is_notable(row.weight));
    // A single row tells something only if one task does the work of a whole crowd.
    let has_one_worker = tasks.len() > ROWS && view.share(tasks[0].weight) > 0.5;
    if rows.len() < 2 && !has_one_worker {
        return Ok(());
    }
    page.columns(&view.titles(["", "Share", "Samples"]), &format!("{title} ({})", tasks.len()))?;
    rows.iter().take(view.rows(ROWS)).try_for_each(|row| {
        let figures = view.figures(row.weight, row.weight, &row.samples.to_string());
        page.row(&figures, view.share(row.weight), &row.name, &row.remark)
    })
}

/// `tasks` have the heaviest first, and so have the rows. `noun` is `processes` or `threads`.
fn rows(tasks: &[TaskRow], noun: &str) -> Vec<ShownTask> {
    let mut by_name = BTreeMap::<String, Vec<&TaskRow>>::new();
    for task in tasks {
        by_name.entry(name(task)).or_default().push(task);
    }
    let mut rows = Vec::new();
    for (name, namesakes) in by_name {
        if namesakes.len() <= ROWS {
            rows.extend(namesakes.into_iter().map(own_row));
            continue;
        }
        let weight = namesakes.iter().map(|task| task.weight).fold(0, u64::saturating_add);
        let mut remark = format!("{} {noun}", namesakes.len());
        let busiest = namesakes[0];
        if share(busiest.weight, weight) > 0.5 {
            remark += &format!(", {} of it in {}", percent(busiest.weight, weight), ids(busiest));
        }
        let samples = namesakes.iter().map(|task| task.samples).sum();
        rows.push(ShownTask { name, remark, samples, weight });
    }
    heaviest_first(rows, |row| (row.weight, 0))
}

fn own_row(task: &TaskRow) -> ShownTask {
    ShownTask { name: name(task), remark: ids(task), samples: task.samples, weight: task.weight }
}

/// The name of a process has the label of its recording already.
fn name(task: &TaskRow) -> String {
    match (task.tid, &task.recording) {
        (Some(_), Some(label)) => format!("{label}: {}", task.name),
        _ => task.name.clone(),
    }
}

fn ids(task: &TaskRow) -> String {
    match task.tid {
        None => task.pid.to_string(),
        Some(_) if task.members > 1 => format!("{} threads", task.members),
        Some(tid) => format!("{}/{tid}", task.pid),
    }
}
