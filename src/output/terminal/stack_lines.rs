//! The stack of a wait or a waker, in a line or two.

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use super::page::Page;
use super::width::fit_name;
use crate::analysis::wakers::Waker;
use crate::model::{Frame, StackId, Stacks};
use crate::symbols::is_outermost;

/// The functions that tell where a thread was, leaf first.
///
/// The kernel's are left out, unless the thread did not ask to go there, as in a page fault, or it
/// has no others. So are the roots that every thread has, apart from `main`.
pub fn telling_functions(stacks: &Stacks, stack: StackId) -> Vec<String> {
    if stack == StackId::EMPTY {
        return Vec::new();
    }
    let name = |frame: &Frame| stacks.name(frame.function);
    let mut frames: Vec<_> = stacks.walk(stacks.without_scheduler(stack)).collect();
    let in_kernel = frames.iter().take_while(|frame| frame.category.is_kernel()).count();
    if in_kernel < frames.len() {
        // Where the program's innermost frame has no name, the kernel's tells what it asked for.
        let is_syscall = frames[..in_kernel].iter().any(|frame| name(frame).contains("syscall"));
        let kept = usize::from(!is_syscall || frames[in_kernel].is_unknown);
        frames.drain(kept.min(in_kernel)..in_kernel);
    }
    while let [_, .., root] = &frames[..]
        && (root.is_unknown || is_outermost(name(root)))
        && name(root) != "main"
    {
        frames.pop();
    }
    frames.dedup_by_key(|frame| frame.function);
    frames.iter().map(|frame| fit_name(without_version(name(frame)), 40)).collect()
}

/// `clock_nanosleep` for `clock_nanosleep@GLIBC_2.2.5`.
fn without_version(name: &str) -> &str {
    name.split_once("@GLIBC").map_or(name, |(name, _)| name.trim_end_matches('@'))
}

/// Takes as many `functions` from the leaf's end as fit in `width`, and joins them root first.
pub fn take_path(functions: &mut Vec<String>, width: usize) -> String {
    let mut used = 0;
    let fitting = functions.iter().take_while(|name| {
        used += name.width() + " > ".len();
        used <= width + " > ".len()
    });
    let count = fitting.count().max(1).min(functions.len());
    functions.drain(..count).rev().collect::<Vec<_>>().join(" > ")
}

/// Writes `lead` and the innermost functions of `stack`. A second line has their callers.
pub fn write_stack(
    page: &mut Page<impl Write>,
    lead: &str,
    stacks: &Stacks,
    stack: StackId,
) -> io::Result<()> {
    let mut functions = telling_functions(stacks, stack);
    let indent = " ".repeat(lead.len() - lead.trim_start().len() + 2);
    for lead in [lead, &format!("{indent}under")] {
        if !functions.is_empty() {
            let room = page.terminal.width.saturating_sub(lead.width() + 1);
            page.line(&format!("{lead} {}", take_path(&mut functions, room)))?;
        }
    }
    Ok(())
}

/// Writes `woken by svc 812 from main > unlock`, after `indent`.
pub fn write_waker(
    page: &mut Page<impl Write>,
    indent: &str,
    stacks: &Stacks,
    waker: &Waker<'_>,
) -> io::Result<()> {
    let who = match waker.tid {
        Some(tid) => format!("{} {tid}", waker.name),
        None if waker.wakeup.waker.is_none() => "an interrupt".into(),
        None => waker.name.clone(),
    };
    match waker.wakeup.stack {
        StackId::EMPTY => page.line(&format!("{indent}woken by {who}")),
        stack => write_stack(page, &format!("{indent}woken by {who} from"), stacks, stack),
    }
}
