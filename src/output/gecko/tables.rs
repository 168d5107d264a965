//! Gecko gives each thread its own strings, frames and stacks. These are picked from the shared
//! tables in order of first use, so only what a track needs is written, and always alike.

use std::borrow::Cow;
use std::sync::OnceLock;

use foldhash::HashMap;
use serde::Serialize;

use super::renumbering::Renumbering;
use crate::model::{FrameId, FunctionId, StackId, Stacks, WaitFrame};
use crate::output::json::Prepared;
use crate::symbols::Category;

/// The strings by which Gecko names frames.
pub struct Locations<'a> {
    stacks: &'a Stacks,
    /// Each function's location as JSON, escaped once for all the threads that ran it.
    escaped: Vec<OnceLock<Option<Prepared>>>,
    /// How many intervals one wait sample stands for.
    wait_factor: u64,
}

impl<'a> Locations<'a> {
    pub fn new(stacks: &'a Stacks, wait_factor: u64) -> Self {
        Self { stacks, escaped: vec![OnceLock::new(); stacks.function_count()], wait_factor }
    }

    fn of_function(&self, function: FunctionId) -> &Option<Prepared> {
        self.escaped[function.index()].get_or_init(|| {
            let location = location(self.stacks.name(function), self.stacks.library(function));
            Prepared::new(&location).ok()
        })
    }

    /// `[blocked]`, or `[blocked ×8]` if a row stands for eight intervals.
    fn of_wait(&self, frame: WaitFrame) -> String {
        match self.wait_factor {
            1 => location(frame.name(), WaitFrame::LIBRARY),
            factor => {
                location(&frame.name().replace(']', &format!(" ×{factor}]")), WaitFrame::LIBRARY)
            }
        }
    }
}

/// Without ` (in …)` the viewer would merge namesakes, or take the name for JavaScript.
fn location(name: &str, library: &str) -> String {
    [name, " (in ", library, ")"].concat()
}

/// One element of `stringTable`.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Text<'a> {
    Escaped(&'a Option<Prepared>),
    Plain(Cow<'a, str>),
}

/// One row of `stackTable`. A track can have millions, so it is kept to 8 bytes.
#[derive(Clone, Copy, Serialize)]
#[serde(into = "(Option<u32>, u32)")]
pub struct StackRow {
    prefix_plus_one: u32,
    frame: u32,
}

impl StackRow {
    fn new(prefix: Option<u32>, frame: u32) -> Self {
        Self { prefix_plus_one: prefix.map_or(0, |prefix| prefix + 1), frame }
    }
}

impl From<StackRow> for (Option<u32>, u32) {
    fn from(row: StackRow) -> Self {
        (row.prefix_plus_one.checked_sub(1), row.frame)
    }
}

/// The strings, frames and stacks of one track.
pub struct Tables<'a> {
    shared: &'a Stacks,
    locations: &'a Locations<'a>,
    pub strings: Vec<Text<'a>>,
    /// Location, category, subcategory.
    pub frames: Vec<(u32, u8, u8)>,
    pub stacks: Vec<StackRow>,
    function_numbers: Renumbering,
    frame_numbers: Renumbering,
    stack_numbers: Renumbering,
    wait_frames: [Option<u32>; 2],
    wait_stacks: HashMap<(StackId, WaitFrame), u32>,
    names: HashMap<Cow<'a, str>, u32>,
    missing: Vec<StackId>,
}

fn append<T>(table: &mut Vec<T>, row: T) -> u32 {
    table.push(row);
    table.len() as u32 - 1
}

impl<'a> Tables<'a> {
    pub fn new(shared: &'a Stacks, locations: &'a Locations<'a>) -> Self {
        Self {
            shared,
            locations,
            strings: Vec::new(),
            frames: Vec::new(),
            // Room that is never used takes no memory, while growing leaves copies behind.
            stacks: Vec::with_capacity(shared.stack_count()),
            function_numbers: Renumbering::new(shared.function_count()),
            frame_numbers: Renumbering::new(shared.frame_count()),
            stack_numbers: Renumbering::new(shared.stack_count()),
            wait_frames: [None; 2],
            wait_stacks: HashMap::default(),
            names: HashMap::default(),
            missing: Vec::new(),
        }
    }

    /// Empties the tables for the next track.
    pub fn reset(&mut self) {
        self.strings.clear();
        self.frames.clear();
        self.stacks.clear();
        self.function_numbers.reset();
        self.frame_numbers.reset();
        self.stack_numbers.reset();
        // The maps are replaced, because clearing one costs as much as the largest track needed.
        (self.wait_frames, self.wait_stacks, self.names) = Default::default();
    }

    pub fn name(&mut self, name: Cow<'a, str>) -> u32 {
        *self
            .names
            .entry(name)
            .or_insert_with_key(|name| append(&mut self.strings, Text::Plain(name.clone())))
    }

    /// The number of `stack`, with `wait_frame` on top if there is one.
    pub fn stack(&mut self, stack: StackId, wait_frame: Option<WaitFrame>) -> u32 {
        match wait_frame {
            Some(wait_frame) => self.wait_stack(stack, wait_frame),
            None => self.code_stack(stack),
        }
    }

    /// The empty stack becomes `[no stack]`.
    fn code_stack(&mut self, stack: StackId) -> u32 {
        let (mut next, mut prefix) = (stack, self.stack_numbers.get(stack.index()));
        while prefix.is_none() {
            self.missing.push(next);
            next = self.shared.caller(next);
            if next == StackId::EMPTY {
                break;
            }
            prefix = self.stack_numbers.get(next.index());
        }
        while let Some(stack) = self.missing.pop() {
            let frame = self.frame(self.shared.leaf(stack));
            prefix = Some(
                self.stack_numbers
                    .set(stack.index(), append(&mut self.stacks, StackRow::new(prefix, frame))),
            );
        }
        prefix.unwrap_or_default()
    }

    fn wait_stack(&mut self, stack: StackId, leaf: WaitFrame) -> u32 {
        if let Some(&known) = self.wait_stacks.get(&(stack, leaf)) {
            return known;
        }
        let prefix = (stack != StackId::EMPTY).then(|| self.code_stack(stack));
        let frame = *self.wait_frames[leaf as usize].get_or_insert_with(|| {
            let location = self.locations.of_wait(leaf);
            let location = append(&mut self.strings, Text::Plain(location.into()));
            append(&mut self.frames, (location, Category::Idle as u8, 0))
        });
        let number = append(&mut self.stacks, StackRow::new(prefix, frame));
        self.wait_stacks.insert((stack, leaf), number);
        number
    }

    fn frame(&mut self, id: FrameId) -> u32 {
        self.frame_numbers.get(id.index()).unwrap_or_else(|| {
            let frame = self.shared.frame(id);
            let location = self.function_numbers.get(frame.function.index()).unwrap_or_else(|| {
                let text = Text::Escaped(self.locations.of_function(frame.function));
                self.function_numbers.set(frame.function.index(), append(&mut self.strings, text))
            });
            let row = (location, frame.category as u8, frame.subcategory as u8);
            self.frame_numbers.set(id.index(), append(&mut self.frames, row))
        })
    }
}
