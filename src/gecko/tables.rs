//! Gecko gives each thread its own strings, frames and stacks. These are picked from the shared
//! tables in order of first use, so only what a track needs is written, and always alike.

use std::borrow::Cow;
use std::sync::OnceLock;

use foldhash::HashMap;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use crate::profile::{FrameId, FunctionId, Leaf, StackId, Stacks, Timeline};
use crate::symbols::Category;

/// Each function's location as JSON, escaped once for all the threads that ran it.
pub struct Locations(Vec<OnceLock<Box<RawValue>>>);

impl Locations {
    pub fn new(timeline: &Timeline<'_>) -> Self {
        Self(vec![OnceLock::new(); timeline.recording.stacks.function_count()])
    }

    fn get(&self, stacks: &Stacks, function: FunctionId) -> &RawValue {
        self.0[function.index()].get_or_init(|| {
            let location = location(stacks.name(function), stacks.library(function));
            to_raw_value(&location).unwrap_or_default()
        })
    }
}

/// Without ` (in …)` the viewer would merge namesakes, or take the name for JavaScript.
fn location(name: &str, library: &str) -> String {
    [name, " (in ", library, ")"].concat()
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Text<'a> {
    Escaped(&'a RawValue),
    Plain(Cow<'a, str>),
}

/// Shared indices to one track's, reset at the cost of what was used.
struct Renumbering {
    local: Vec<u32>,
    used: Vec<u32>,
}

impl Renumbering {
    const UNUSED: u32 = 0;

    fn new(size: usize) -> Self {
        Self { local: vec![Self::UNUSED; size], used: Vec::new() }
    }

    fn get(&self, shared: usize) -> Option<u32> {
        self.local[shared].checked_sub(1)
    }

    fn set(&mut self, shared: usize, local: u32) -> u32 {
        self.local[shared] = local + 1;
        self.used.push(shared as u32);
        local
    }

    fn reset(&mut self) {
        self.used.drain(..).for_each(|shared| self.local[shared as usize] = Self::UNUSED);
    }
}

pub struct Tables<'a> {
    shared: &'a Stacks,
    locations: &'a Locations,
    wait_factor: u64,
    pub strings: Vec<Text<'a>>,
    /// Location, category, subcategory.
    pub frames: Vec<(u32, u8, u8)>,
    /// Prefix, frame.
    pub stacks: Vec<(Option<u32>, u32)>,
    function_numbers: Renumbering,
    frame_numbers: Renumbering,
    stack_numbers: Renumbering,
    leaf_frames: [Option<u32>; 2],
    leaf_stacks: HashMap<(StackId, Leaf), u32>,
    names: HashMap<Cow<'a, str>, u32>,
    missing: Vec<StackId>,
}

fn append<T>(table: &mut Vec<T>, row: T) -> u32 {
    table.push(row);
    table.len() as u32 - 1
}

impl<'a> Tables<'a> {
    pub fn new(timeline: &Timeline<'a>, locations: &'a Locations) -> Self {
        let shared = &timeline.recording.stacks;
        Self {
            shared,
            locations,
            wait_factor: timeline.wait_factor,
            strings: Vec::new(),
            frames: Vec::new(),
            stacks: Vec::new(),
            function_numbers: Renumbering::new(shared.function_count()),
            frame_numbers: Renumbering::new(shared.frame_count()),
            stack_numbers: Renumbering::new(shared.stack_count()),
            leaf_frames: [None; 2],
            leaf_stacks: HashMap::default(),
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
        // New maps, since clearing costs as much as the largest track needed.
        (self.leaf_frames, self.leaf_stacks, self.names) = Default::default();
    }

    pub fn name(&mut self, name: Cow<'a, str>) -> u32 {
        *self
            .names
            .entry(name)
            .or_insert_with_key(|name| append(&mut self.strings, Text::Plain(name.clone())))
    }

    /// The empty stack becomes `[no stack]`.
    pub fn stack(&mut self, stack: StackId) -> u32 {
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
                self.stack_numbers.set(stack.index(), append(&mut self.stacks, (prefix, frame))),
            );
        }
        prefix.unwrap_or_default()
    }

    pub fn stack_with_leaf(&mut self, stack: StackId, leaf: Leaf) -> u32 {
        if let Some(&known) = self.leaf_stacks.get(&(stack, leaf)) {
            return known;
        }
        let prefix = (stack != StackId::EMPTY).then(|| self.stack(stack));
        let frame = *self.leaf_frames[leaf as usize].get_or_insert_with(|| {
            let location = location(&leaf.name(self.wait_factor), "[scheduler]");
            let location = append(&mut self.strings, Text::Plain(location.into()));
            append(&mut self.frames, (location, Category::Idle as u8, 0))
        });
        let number = append(&mut self.stacks, (prefix, frame));
        self.leaf_stacks.insert((stack, leaf), number);
        number
    }

    fn frame(&mut self, id: FrameId) -> u32 {
        self.frame_numbers.get(id.index()).unwrap_or_else(|| {
            let frame = self.shared.frame(id);
            let location = self.function_numbers.get(frame.function.index()).unwrap_or_else(|| {
                let text = Text::Escaped(self.locations.get(self.shared, frame.function));
                self.function_numbers.set(frame.function.index(), append(&mut self.strings, text))
            });
            let row = (location, frame.category as u8, frame.subcategory as u8);
            self.frame_numbers.set(id.index(), append(&mut self.frames, row))
        })
    }
}
