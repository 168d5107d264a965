//! A stack, shortened to one line.

use std::cmp::Reverse;
use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use super::page::Page;
use super::width::fit_name;
use crate::analysis::wakers::Waker;
use crate::model::{Cause, StackId, Stacks};
use crate::symbols::takes_lock;

/// The columns that one name of a path gets at most. `handle (server.js:13:36)` fits, but not with
/// the folders of its file.
pub const NAME_WIDTH: usize = 32;

/// `stack` from caller to callee in at most `width` columns: `handle > time_sleep > … > take_gil`.
///
/// Its cause always stays. The room that is left goes to functions that take a lock, then to the
/// user's, and then to the system's, each from the leaf up. `…` stands for calls that did not fit
/// between two that did.
pub fn short_stack(stacks: &Stacks, stack: StackId, width: usize) -> String {
    let Some(cause) = stacks.cause(stack) else { return "[no stack]".into() };
    let frames = stacks.telling_frames(stack);
    let spell = |shown: &[StackId], name_width: usize| {
        let is_shown = |frame: &StackId| shown.contains(frame);
        let step = |frame: &StackId| match is_shown(frame) {
            true => fit_name(without_version(stacks.leaf_name(*frame)), name_width),
            false => "…".into(),
        };
        let mut steps: Vec<_> = frames.iter().skip_while(|it| !is_shown(it)).map(step).collect();
        steps.dedup();
        steps.pop_if(|step| step == "…");
        steps.join(" > ")
    };
    let mut shown: Vec<_> = cause.parts().collect();
    let fits = |shown: &[StackId], name_width| spell(shown, name_width).width() <= width;
    let name_width = (1..=NAME_WIDTH).rev().find(|&name_width| fits(&shown, name_width));
    let name_width = name_width.unwrap_or(1);

    let mut others: Vec<_> = frames.iter().rev().filter(|frame| !shown.contains(frame)).collect();
    others
        .sort_by_key(|&&frame| Reverse((takes_lock(stacks.leaf_name(frame)), stacks.layer(frame))));
    for &frame in others {
        shown.push(frame);
        if !fits(&shown, name_width) {
            shown.pop();
            break;
        }
    }
    spell(&shown, name_width)
}

/// `deriveKey > pbkdf2Sync`, in at most `width` columns.
pub fn short_cause(cause: Cause<&str>, width: usize) -> String {
    let spell = |name_width| {
        let names = cause.parts().map(|name| fit_name(without_version(name), name_width));
        names.collect::<Vec<_>>().join(" > ")
    };
    (1..=width.min(NAME_WIDTH * 2))
        .rev()
        .map(spell)
        .find(|it| it.width() <= width)
        .unwrap_or_default()
}

/// `clock_nanosleep` for `clock_nanosleep@GLIBC_2.2.5`.
pub fn without_version(name: &str) -> &str {
    name.split_once("@GLIBC").map_or(name, |(name, _)| name.trim_end_matches('@'))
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
