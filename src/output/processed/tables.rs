//! The functions, frames and stacks that a processed profile's threads use, numbered in order of
//! first use.

use foldhash::HashMap;

use crate::intern::{Texts, Values};
use crate::model::{FileId, FrameId, FunctionId, StackId, Stacks, WaitFrame};
use crate::source_files::WantedFile;
use crate::symbols::Category;

/// Each `u32` is a row of the table that the field is named after; names are rows of the strings.
pub struct Func {
    pub name: u32,
    pub resource: u32,
    pub source: Option<u32>,
    pub is_script: bool,
    /// The line and the column of its definition.
    pub place: (Option<u32>, Option<u32>),
}

#[derive(Clone, Copy)]
pub struct Frame {
    pub func: u32,
    pub line: Option<u32>,
    pub category: u8,
    pub subcategory: u8,
    /// For an inlined frame, the function that it was compiled into.
    pub native_symbol: Option<u32>,
    pub inline_depth: u32,
}

pub struct Tables<'a> {
    model: &'a Stacks,
    pub strings: Texts,
    /// The name of each library. There is one resource for each.
    pub resources: Values<u32>,
    /// The path of each source file.
    pub sources: Values<u32>,
    /// The func of each symbol.
    pub native_symbols: Values<u32>,
    pub funcs: Vec<Func>,
    pub frames: Vec<Frame>,
    /// Each stack's distance from its caller, or 0 for a root, and its frame.
    pub stacks: Vec<(u32, u32)>,
    /// The weight of each func where it is the leaf.
    self_weights: Vec<u64>,
    /// For each function, the file of those of its frames that name none.
    usual_files: Vec<Option<FileId>>,
    /// In the viewer a file belongs to a func. So lines from a second file need a second func.
    func_numbers: HashMap<(FunctionId, Option<FileId>), u32>,
    frame_numbers: Vec<Option<u32>>,
    /// By frame, symbol and depth.
    inlined_numbers: HashMap<(FrameId, u32, u32), u32>,
    stack_numbers: Vec<u32>,
    wait_frames: [Option<u32>; 2],
    wait_stacks: HashMap<(StackId, WaitFrame), u32>,
    unnumbered: Vec<StackId>,
}

const UNNUMBERED: u32 = u32::MAX;

fn append<T>(table: &mut Vec<T>, row: T) -> u32 {
    table.push(row);
    table.len() as u32 - 1
}

impl<'a> Tables<'a> {
    pub fn new(model: &'a Stacks) -> Self {
        let mut usual_files = vec![None; model.function_count()];
        for frame in (0..model.frame_count()).rev().map(|index| model.frame(index.into())) {
            let usual = &mut usual_files[frame.function.index()];
            *usual = frame.file.or(*usual);
        }
        Self {
            model,
            strings: Texts::default(),
            resources: Values::default(),
            sources: Values::default(),
            native_symbols: Values::default(),
            funcs: Vec::new(),
            frames: Vec::new(),
            stacks: Vec::new(),
            self_weights: Vec::new(),
            usual_files,
            func_numbers: HashMap::default(),
            frame_numbers: vec![None; model.frame_count()],
            inlined_numbers: HashMap::default(),
            stack_numbers: vec![UNNUMBERED; model.stack_count()],
            wait_frames: [None; 2],
            wait_stacks: HashMap::default(),
            unnumbered: Vec::new(),
        }
    }

    pub fn string(&mut self, text: &str) -> u32 {
        self.strings.intern(text.as_bytes()) as u32
    }

    /// The number of a sample's stack, with `wait_frame` on top if there is one.
    pub fn sample(&mut self, stack: StackId, wait_frame: Option<WaitFrame>, weight: u64) -> u32 {
        let number = match wait_frame {
            Some(leaf) => self.wait_stack(stack, leaf),
            None => self.stack(stack),
        };
        let func = self.frame_of(number).func as usize;
        self.self_weights[func] = self.self_weights[func].saturating_add(weight);
        number
    }

    /// The empty stack becomes `[no stack]`.
    pub fn stack(&mut self, stack: StackId) -> u32 {
        let mut next = Some(stack);
        while let Some(new) = next.filter(|next| self.stack_numbers[next.index()] == UNNUMBERED) {
            self.unnumbered.push(new);
            next = Some(self.model.caller(new)).filter(|&caller| caller != StackId::EMPTY);
        }
        let mut caller = next.map(|known| self.stack_numbers[known.index()]);
        while let Some(new) = self.unnumbered.pop() {
            let frame = self.frame(self.model.leaf(new), caller);
            self.stack_numbers[new.index()] = *caller.insert(self.push(caller, frame));
        }
        self.stack_numbers[stack.index()]
    }

    fn push(&mut self, caller: Option<u32>, frame: u32) -> u32 {
        let offset = caller.map_or(0, |caller| self.stacks.len() as u32 - caller);
        append(&mut self.stacks, (offset, frame))
    }

    fn frame_of(&self, stack: u32) -> Frame {
        self.frames[self.stacks[stack as usize].1 as usize]
    }

    fn wait_stack(&mut self, stack: StackId, leaf: WaitFrame) -> u32 {
        if let Some(&known) = self.wait_stacks.get(&(stack, leaf)) {
            return known;
        }
        let caller = (stack != StackId::EMPTY).then(|| self.stack(stack));
        let frame = self.wait_frames[leaf as usize].unwrap_or_else(|| {
            let func = self.add_func(leaf.name(), WaitFrame::LIBRARY, None);
            let (category, subcategory) = (Category::Idle as u8, 0);
            let frame = Frame {
                func,
                line: None,
                category,
                subcategory,
                native_symbol: None,
                inline_depth: 0,
            };
            append(&mut self.frames, frame)
        });
        self.wait_frames[leaf as usize] = Some(frame);
        let number = self.push(caller, frame);
        self.wait_stacks.insert((stack, leaf), number);
        number
    }

    /// `caller` is the number of the stack that the frame goes on.
    fn frame(&mut self, id: FrameId, caller: Option<u32>) -> u32 {
        if let Some(known) = self.frame_numbers[id.index()] {
            return known;
        }
        let frame = self.model.frame(id);
        // The viewer shows its badge only on a frame with a depth and a symbol.
        let inlining = caller.filter(|_| frame.is_inlined()).map(|caller| {
            let host = self.frame_of(caller);
            let symbol =
                host.native_symbol.unwrap_or_else(|| self.native_symbols.intern(host.func) as u32);
            (symbol, host.inline_depth + 1)
        });
        let (symbol, inline_depth) = inlining.unwrap_or_default();
        if let Some(&known) = self.inlined_numbers.get(&(id, symbol, inline_depth)) {
            return known;
        }
        let row = Frame {
            func: self.func(frame),
            line: frame.line,
            category: frame.category as u8,
            subcategory: frame.subcategory as u8,
            native_symbol: inlining.map(|(symbol, _)| symbol),
            inline_depth,
        };
        let number = append(&mut self.frames, row);
        match frame.is_inlined() {
            true => _ = self.inlined_numbers.insert((id, symbol, inline_depth), number),
            false => self.frame_numbers[id.index()] = Some(number),
        }
        number
    }

    fn func(&mut self, frame: crate::model::Frame) -> u32 {
        let (model, file) = (self.model, frame.file.or(self.usual_files[frame.function.index()]));
        if let Some(&known) = self.func_numbers.get(&(frame.function, file)) {
            return known;
        }
        let (library, path) = (model.library(frame.function), file.map(|file| model.file(file)));
        let number = match model.script_function(frame) {
            Some(script) => {
                let number = self.add_func(&script.name, library, path.or(script.file.as_deref()));
                let func = &mut self.funcs[number as usize];
                (func.is_script, func.place) = (true, (script.line, script.column));
                number
            }
            None => self.add_func(model.name(frame.function), library, path),
        };
        self.func_numbers.insert((frame.function, file), number);
        number
    }

    fn add_func(&mut self, name: &str, library: &str, path: Option<&str>) -> u32 {
        let (name, library) = (self.string(name), self.string(library));
        let path = path.map(|path| self.string(path));
        let resource = self.resources.intern(library) as u32;
        let source = path.map(|path| self.sources.intern(path) as u32);
        self.self_weights.push(0);
        append(
            &mut self.funcs,
            Func { name, resource, source, is_script: false, place: (None, None) },
        )
    }

    /// One for each row of the sources.
    pub fn wanted_sources(&self) -> Vec<WantedFile<'_>> {
        let paths = self.sources.as_slice().iter().map(|&path| self.strings.get_str(path as usize));
        let mut files: Vec<_> =
            paths.map(|path| WantedFile { path, weight: 0, last_line: 0 }).collect();
        for (func, &weight) in self.funcs.iter().zip(&self.self_weights) {
            if let Some(file) = func.source.map(|source| &mut files[source as usize]) {
                file.weight = file.weight.saturating_add(weight);
            }
        }
        for frame in &self.frames {
            let func = &self.funcs[frame.func as usize];
            if let Some(file) = func.source.map(|source| &mut files[source as usize]) {
                file.last_line = file.last_line.max(frame.line.or(func.place.0).unwrap_or(0));
            }
        }
        files
    }
}
