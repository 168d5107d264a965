//! A stack, shortened to one line.

use std::cmp::Reverse;
use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use super::page::{Page, fit_name, shorten};
use crate::analysis::wakers::Waker;
use crate::model::{Cause, Layer, StackId, Stacks};
use crate::symbols::{abbreviations, takes_lock};

/// In a line of several names, one loses its folders, parameters and types until it has this many
/// columns. `handle (server.js:13:36)` fits, but not with the folders of its file.
const NAME_WIDTH: usize = 32;

/// `stack` from caller to callee in at most `width` columns: `handle > time_sleep > … > take_gil`.
///
/// The function that caused it always stays. The room that is left goes to those that take a lock,
/// then to the rest of the cause, then to the user's other functions, and last to the system's, each
/// from the leaf up. `…` stands for calls that did not fit between two that did.
pub fn short_stack(stacks: &Stacks, stack: StackId, width: usize) -> String {
    let Some(cause) = stacks.cause(stack) else { return "[no stack]".into() };
    let frames = stacks.telling_frames(stack);
    let spell = |shown: &[StackId], is_bare: bool| {
        let is_shown = |frame: &StackId| shown.contains(frame);
        let step = |frame: &StackId| match is_shown(frame) {
            true => short_name(stacks.leaf_name(*frame), is_bare),
            false => "…".into(),
        };
        let mut steps: Vec<_> = frames.iter().skip_while(|it| !is_shown(it)).map(step).collect();
        steps.dedup();
        steps.pop_if(|step| step == "…");
        steps.join(" > ")
    };
    let parts: Vec<_> = cause.parts().collect();
    let is_bare = spell(&parts, false).width() > width;

    // If the function is not the user's, what it calls is only more of the system.
    let has_users = stacks.layer(cause.function) == Layer::User;
    let rank = |frame: StackId| {
        let part = parts.iter().rev().position(|&part| part == frame && has_users);
        (takes_lock(stacks.leaf_name(frame)), part, stacks.layer(frame))
    };
    let mut others: Vec<_> = frames.iter().rev().map(|&frame| (rank(frame), frame)).collect();
    others.sort_by_key(|&(rank, _)| Reverse(rank));
    let mut shown = vec![cause.function];
    for equals in others.chunk_by(|(one, _), (other, _)| one == other) {
        for &(_, frame) in equals {
            shown.push(frame);
            if spell(&shown, is_bare).width() > width {
                shown.pop();
                break;
            }
        }
    }
    shorten(&spell(&shown, is_bare), width)
}

/// `deriveKey > pbkdf2Sync`, in at most `width` columns.
pub fn short_cause(cause: Cause<&str>, width: usize) -> String {
    let spell =
        |is_bare| Vec::from_iter(cause.parts().map(|name| short_name(name, is_bare))).join(" > ");
    shorten(&spell(spell(false).width() > width), width)
}

/// A name for a line of several. One that `is_bare` keeps only the function itself.
pub fn short_name(name: &str, is_bare: bool) -> String {
    // The version in `clock_nanosleep@GLIBC_2.2.5` tells nothing.
    let name = name.split_once("@GLIBC").map_or(name, |(name, _)| name.trim_end_matches('@'));
    let fitting = abbreviations(name).find(|form| !is_bare && form.width() <= NAME_WIDTH);
    let form = fitting.or_else(|| abbreviations(name).last()).unwrap_or_default();
    // Cutting into the name itself makes it hard to know, so that gets more room where there is some.
    fit_name(&form, if is_bare { NAME_WIDTH } else { NAME_WIDTH * 3 / 2 })
}

/// Writes a line of `lead` and `stack`, unless no stack was recorded.
pub fn write_stack(
    page: &mut Page<impl Write>,
    lead: &str,
    stacks: &Stacks,
    stack: StackId,
) -> io::Result<()> {
    if stack == StackId::EMPTY {
        return Ok(());
    }
    let room = page.terminal.width.saturating_sub(lead.width() + 1);
    page.line(&format!("{lead} {}", short_stack(stacks, stack, room)))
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
