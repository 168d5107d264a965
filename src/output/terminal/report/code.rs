//! The parts of the report that rank the code: functions, lines and the hottest path.

use std::io::{self, Write};

use super::view::{ROWS, View};
use crate::analysis::measurement::heaviest_first;
use crate::analysis::summary::{FunctionRow, LineRow, Neighbour, PathStep};
use crate::analysis::tree::SAME_SAMPLES;
use crate::model::Layer;
use crate::output::terminal::page::{Page, fit_name, share};
use crate::output::terminal::stack_lines::short_name;
use crate::output::terminal::tree::repeated;
use crate::source_files::{SourceFiles, WantedFile};
use crate::symbols::unique_end;

/// The name and the library of an address in no mapping. Mostly the unwinder has lost its way.
const UNKNOWN: &str = "[unknown]";

/// The rows of the table by self.
fn by_self<'a>(view: View<'a>, rows: usize) -> Vec<&'a FunctionRow<'a>> {
    // The line of libraries says how much is `[unknown]`.
    let functions = view.summary.ranking().functions.iter();
    let mut shown: Vec<_> =
        functions.filter(|it| it.name != UNKNOWN && it.self_weight > 0).take(rows).collect();
    // The second is shown however small it is, so that a user can rule it out.
    let notable = shown.partition_point(|it| view.is_notable(view.share(it.self_weight)));
    shown.truncate(notable.max(2));
    shown
}

pub fn write_by_self(view: View<'_>, rows: usize, page: &mut Page<impl Write>) -> io::Result<()> {
    let (summary, shown) = (view.summary, by_self(view, rows));
    // A single function is named by the first lines of the report, or else by the hottest path.
    let is_named_elsewhere = view.top.is_none() && (summary.cpu.is_some() || path(view).len() > 1);
    if shown.len() <= usize::from(is_named_elsewhere) {
        return Ok(());
    }
    let title = if !summary.ranks_causes {
        "Functions by self"
    } else if view.measurement.measure.weight.includes_waits() {
        "Functions that waited"
    } else {
        "Functions that caused it"
    };
    write_table(view, page, title, &shown, |function| function.self_weight)
}

/// The user's functions and those that they call, unless the table by self has them. One that nearly
/// every stack has tells nothing. Of a chain of calls with the same samples, the innermost is listed.
pub fn write_by_total(view: View<'_>, rows: usize, page: &mut Page<impl Write>) -> io::Result<()> {
    let by_self = by_self(view, rows);
    let callers = view.summary.ranking().functions.iter().filter(|&function| {
        let (relations, share) = (function.relations, view.share(function.total));
        (relations.is_known_to_user || (view.top.is_some() && function.layer != Layer::Unnamed))
            && !relations.repeats_callee
            && view.is_notable(share)
            && share < SAME_SAMPLES
            && !by_self.iter().any(|&shown| std::ptr::eq(shown, function))
    });
    let mut shown = heaviest_first(callers, |function| (function.total, 0));
    // Under `--focus`, the callers and callees have said it.
    if shown.len() < 2 || view.summary.focus.is_some() {
        return Ok(());
    }
    shown.truncate(rows);
    write_table(view, page, "Functions by total", &shown, |function| function.total)
}

fn write_table(
    view: View<'_>,
    page: &mut Page<impl Write>,
    title: &str,
    functions: &[&FunctionRow<'_>],
    weight: fn(&FunctionRow<'_>) -> u64,
) -> io::Result<()> {
    page.columns(&view.titles(["", "Self", "Total"]), title)?;
    let mut labels = Vec::new();
    for function in functions {
        let figures =
            view.figures(weight(function), function.self_weight, &view.percent(function.total));
        // The name of `[postgres]` is its library, and it may stand for many functions.
        let has_no_symbols = function.layer == Layer::Unnamed && function.library != UNKNOWN;
        let remark = if has_no_symbols { "no symbols" } else { function.library };
        // Two instances of a template read alike once they have lost their types.
        let label = page.fit_row(&figures, function.name, remark);
        labels.push(label.clone());
        let (name, remark) = match labels.iter().filter(|&other| *other == label).count() {
            1 => label,
            number => (format!("{} #{number}", label.0), label.1),
        };
        page.row(&figures, view.share(weight(function)), &name, &remark)?;
    }
    Ok(())
}

pub fn write_focus(view: View<'_>, rows: usize, page: &mut Page<impl Write>) -> io::Result<()> {
    let Some(focus) = &view.summary.focus else { return Ok(()) };
    write_neighbours(view, rows, page, "Callers", &focus.callers, 0)?;
    write_neighbours(view, rows, page, "Callees", &focus.callees, focus.self_weight)
}

/// A `self_weight` above 0 gets a row among the neighbours, so that the shares add up.
fn write_neighbours(
    view: View<'_>,
    most_rows: usize,
    page: &mut Page<impl Write>,
    title: &str,
    neighbours: &[Neighbour<'_>],
    self_weight: u64,
) -> io::Result<()> {
    match neighbours {
        [] => return Ok(()),
        [only] if self_weight == 0 => {
            let name = fit_name(only.name, page.terminal.width / 2);
            return page.heading(&format!("{title} (1): {name} {}", view.percent(only.weight)));
        }
        _ => {}
    }
    let own = Neighbour { name: "(self)", library: "", weight: self_weight };
    let mut rows: Vec<_> = neighbours.iter().collect();
    if self_weight > 0 {
        rows.push(&own);
    }
    page.columns(&view.titles(["", "Share", ""]), &format!("{title} ({})", neighbours.len()))?;
    for row in heaviest_first(rows, |row| (row.weight, 0)).into_iter().take(most_rows) {
        let figures = view.figures(row.weight, row.weight, "");
        page.row(&figures, view.share(row.weight), row.name, row.library)?;
    }
    Ok(())
}

/// The heaviest source lines. Under `--focus`, each has its text.
pub struct HotLines<'a> {
    lines: Vec<&'a LineRow<'a>>,
    texts: Vec<Option<String>>,
}

impl<'a> HotLines<'a> {
    pub fn new(view: View<'a>, source_files: &mut SourceFiles) -> Self {
        let all = &view.summary.ranking().lines;
        let is_hot = |line: &&LineRow<'_>| {
            Self::weight(line) > 0 && view.is_notable(view.share(Self::weight(line)))
        };
        let mut lines = heaviest_first(all.iter().filter(is_hot), |line| (Self::weight(line), 0));
        // A line with a lambda on it is there once for the lambda and once for its function.
        lines.dedup_by_key(|line| (line.file, line.line));
        lines.truncate(view.rows(ROWS[0]));
        let texts = match view.summary.focus {
            Some(_) => source_of(&lines, all, source_files),
            None => vec![None; lines.len()],
        };
        Self { lines, texts }
    }

    /// A line of the function in focus counts with all that it calls.
    fn weight(line: &LineRow<'_>) -> u64 {
        if line.is_in_focus { line.total } else { line.charged }
    }

    pub fn write(
        &self,
        view: View<'_>,
        rows: usize,
        page: &mut Page<impl Write>,
    ) -> io::Result<()> {
        if !self.lines.is_empty() {
            page.columns(&view.titles(["", "Self", "Total"]), "Lines")?;
        }
        for (line, text) in self.lines.iter().zip(&self.texts).take(rows) {
            let weight = Self::weight(line);
            let figures = view.figures(weight, line.self_weight, &view.percent(line.total));
            let others =
                self.lines.iter().map(|other| other.file).filter(|&file| file != line.file);
            let place = format!("{}:{}", unique_end(line.file, others), line.line);
            let room = page.room_after(&figures).saturating_sub(place.len() + 2);
            page.row(&figures, view.share(weight), &place, &fit_name(line.function, room))?;
            if let Some(text) = text {
                page.note(&figures, text)?;
            }
        }
        Ok(())
    }
}

/// The text of each of the `shown` lines. The highest line among `all` shows how long a file has
/// to be, which keeps another version of it from being taken.
fn source_of(
    shown: &[&LineRow<'_>],
    all: &[LineRow<'_>],
    source_files: &mut SourceFiles,
) -> Vec<Option<String>> {
    let mut files = Vec::<WantedFile<'_>>::new();
    for line in shown {
        if files.iter().all(|file| file.path != line.recorded_file) {
            let last_line = all
                .iter()
                .filter(|other| other.recorded_file == line.recorded_file)
                .map(|other| other.line)
                .max();
            files.push(WantedFile {
                path: line.recorded_file,
                weight: line.total,
                last_line: last_line.unwrap_or(0),
            });
        }
    }
    let texts = source_files.read(&files);
    let text_of = |line: &&LineRow<'_>| {
        let text =
            texts[files.iter().position(|file| file.path == line.recorded_file)?].as_ref()?;
        Some(text.lines().nth(line.line as usize - 1)?.trim().replace('\t', " "))
    };
    shown.iter().map(text_of).collect()
}

/// Writes the hottest path in at most two lines. A longer one loses its middle.
pub fn write_path(view: View<'_>, page: &mut Page<impl Write>) -> io::Result<()> {
    let mut steps = path(view);
    if steps.len() < 2 {
        return Ok(());
    }
    steps[0].insert_str(0, "Hottest path: ");
    page.line("")?;
    page.chain(&steps, " >", 2).iter().try_for_each(|line| page.line(line))
}

/// The user's functions on the hottest path, and the rest of its cause. `…` stands for other calls,
/// apart from plumbing. A step states its share where that has fallen.
fn path(view: View<'_>) -> Vec<String> {
    let (stacks, path) = (&view.measurement.recording.stacks, &view.summary.ranking().hottest_path);
    let Some(end) = path.last() else { return Vec::new() };
    // A step can stand for several stacks. Those on the way to its end are the ones to compare with.
    let mut frames: Vec<_> = stacks.with_callers(end.frame).collect();
    frames.reverse();
    let telling = stacks.telling_frames(end.frame);
    let cause: Vec<_> = stacks.cause(end.frame).into_iter().flat_map(|it| it.parts()).collect();
    let has_users = telling.iter().any(|&frame| stacks.layer(frame) == Layer::User);

    let path: Vec<_> =
        path.iter().zip(frames).map(|(&step, frame)| PathStep { frame, ..step }).collect();
    let (mut steps, mut stated) = (Vec::new(), view.summary.ranked_weight);
    // Each run is a function with the calls that it makes of itself.
    for run in path.chunk_by(|a, b| a.name == b.name) {
        let (PathStep { name, total, .. }, frame) = (run[0], run[run.len() - 1].frame);
        if !telling.contains(&frame) {
            continue;
        }
        if has_users && stacks.layer(frame) != Layer::User && !cause.contains(&frame) {
            steps.extend((!steps.is_empty()).then(|| "…".to_string()));
            continue;
        }
        let mut text = repeated(&short_name(name, false), run.len(), usize::MAX);
        if share(total, stated) < SAME_SAMPLES {
            stated = total;
            text += &format!(" ({})", view.percent(total));
        }
        steps.push(text);
    }
    steps.dedup();
    steps.pop_if(|step| step == "…");
    steps
}
