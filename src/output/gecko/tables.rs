//! The strings, frames and stacks of one track.
//!
//! Gecko gives each thread its own tables. Their rows are picked from the model's in order of first
//! use. So only what a track needs is written, and the bytes are the same on every run.

use std::borrow::Cow;
use std::sync::OnceLock;

use foldhash::HashMap;
use serde::Serialize;

use crate::model::{Frame, FrameId, StackId, Stacks, WaitFrame};
use crate::output::json::Prepared;
use crate::output::names::FunctionNames;
use crate::output::numbering::{Leaf, Renumbering, StackNumbers, append};
use crate::output::viewer::category_number;
use crate::symbols::Category;

/// The strings by which Gecko names frames, which it calls locations: `malloc (in libc.so.6)`.
pub struct FrameLocations<'a> {
    stacks: &'a Stacks,
    names: FunctionNames<'a>,
    /// Each function's location as JSON, escaped once for all the threads that ran it.
    escaped: Vec<OnceLock<Option<Prepared>>>,
    /// How many intervals one wait sample stands for.
    wait_factor: u64,
}

impl<'a> FrameLocations<'a> {
    pub fn new(names: FunctionNames<'a>, wait_factor: u64) -> Self {
        let stacks = names.stacks;
        Self { stacks, names, escaped: vec![OnceLock::new(); stacks.function_count()], wait_factor }
    }

    fn of_function(&self, frame: Frame) -> &Option<Prepared> {
        let cell = &self.escaped[frame.function.index()];
        cell.get().unwrap_or_else(|| {
            // Two writers often need one function's name at the same moment, since the threads of a
            // pool run the same code. If the name were escaped inside `get_or_init`, one of them
            // would sleep until the other is done, which takes longer than escaping it twice.
            let name = self.names.get(frame.function);
            let location = if self.is_placed_script(frame) {
                name.into()
            } else {
                location(name, self.stacks.library(frame.function))
            };
            let escaped = Prepared::new(&location, location.len() + 2).ok();
            cell.get_or_init(|| escaped)
        })
    }

    /// Whether its name has the form `fib (/app.js:3:14)`. Written without a library, that is the
    /// only location which the viewer takes for a script, and keeps under its Script filter.
    fn is_placed_script(&self, frame: Frame) -> bool {
        let has_line = frame.category == Category::JavaScript
            && self.stacks.script_function(frame).is_some_and(|it| it.line.is_some());
        let name = self.stacks.name(frame.function);
        has_line && name.ends_with(')') && !name.starts_with("0x")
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
    pub frames: FrameTable<'a>,
    pub stacks: Vec<StackRow>,
    stack_numbers: StackNumbers<'a>,
}

impl<'a> Tables<'a> {
    pub fn new(locations: &'a FrameLocations<'a>) -> Self {
        Self {
            frames: FrameTable::new(locations),
            // Room that is never used takes no memory, while growing leaves copies behind.
            stacks: Vec::with_capacity(locations.stacks.stack_count()),
            stack_numbers: StackNumbers::new(locations.stacks),
        }
    }

    /// Empties the tables for the next track.
    pub fn reset(&mut self) {
        self.frames.reset();
        self.stacks.clear();
        self.stack_numbers.reset();
    }

    /// The number of `stack`, with `wait_frame` on top if there is one.
    pub fn stack(&mut self, stack: StackId, wait_frame: Option<WaitFrame>) -> u32 {
        self.stack_numbers.number(stack, wait_frame, |caller, leaf| {
            let frame = match leaf {
                Leaf::Code(frame) => self.frames.code_frame(frame),
                Leaf::Wait(frame) => self.frames.wait_frame(frame),
            };
            append(&mut self.stacks, StackRow::new(caller, frame))
        })
    }
}

/// The frames of one track, and the strings that they and its markers use.
pub struct FrameTable<'a> {
    locations: &'a FrameLocations<'a>,
    pub strings: Vec<Text<'a>>,
    /// The cells of a row are its location, its category and its subcategory.
    pub rows: Vec<(u32, u8, u8)>,
    function_numbers: Renumbering,
    frame_numbers: Renumbering,
    wait_frames: [Option<u32>; 2],
    marker_names: HashMap<Cow<'a, str>, u32>,
}

impl<'a> FrameTable<'a> {
    fn new(locations: &'a FrameLocations<'a>) -> Self {
        Self {
            locations,
            strings: Vec::new(),
            rows: Vec::new(),
            function_numbers: Renumbering::new(locations.stacks.function_count()),
            frame_numbers: Renumbering::new(locations.stacks.frame_count()),
            wait_frames: [None; 2],
            marker_names: HashMap::default(),
        }
    }

    fn reset(&mut self) {
        self.strings.clear();
        self.rows.clear();
        self.function_numbers.reset();
        self.frame_numbers.reset();
        self.wait_frames = [None; 2];
        self.marker_names = HashMap::default();
    }

    /// The number of a marker's name among the strings.
    pub fn marker_name(&mut self, name: Cow<'a, str>) -> u32 {
        *self
            .marker_names
            .entry(name)
            .or_insert_with_key(|name| append(&mut self.strings, Text::Plain(name.clone())))
    }

    fn wait_frame(&mut self, frame: WaitFrame) -> u32 {
        *self.wait_frames[frame as usize].get_or_insert_with(|| {
            let location = self.locations.of_wait(frame);
            let location = append(&mut self.strings, Text::Plain(location.into()));
            append(&mut self.rows, (location, Category::Idle as u8, 0))
        })
    }

    fn code_frame(&mut self, id: FrameId) -> u32 {
        if let Some(known) = self.frame_numbers.get(id.index()) {
            return known;
        }
        let frame = self.locations.stacks.frame(id);
        let location = self.function_numbers.get(frame.function.index()).unwrap_or_else(|| {
            let text = Text::Escaped(self.locations.of_function(frame));
            self.function_numbers.set(frame.function.index(), append(&mut self.strings, text))
        });
        let row = (location, category_number(frame), frame.subcategory as u8);
        self.frame_numbers.set(id.index(), append(&mut self.rows, row))
    }
}
