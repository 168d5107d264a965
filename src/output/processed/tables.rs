//! The tables that the threads of a processed profile share: stacks, numbered in order of first use,
//! and frames, with the functions, libraries and files that they refer to.
//!
//! Names are the viewer's: a *func* is a function, and a *resource* is a library. Each `u32` here
//! is a row of the table that its field is named after, or for a name a row of the strings.

use foldhash::HashMap;

use crate::intern::{Strings, Values};
use crate::model::{FileId, Frame, FrameId, FunctionId, StackId, Stacks, WaitFrame};
use crate::output::names::FunctionNames;
use crate::output::numbering::{Leaf, StackNumbers, append};
use crate::output::viewer::category_number;
use crate::source_files::WantedFile;
use crate::symbols::Category;

/// One row of `stackTable`.
pub struct StackRow {
    /// How many rows before this one its caller is, or 0 for a root.
    pub prefix_offset: u32,
    pub frame: u32,
}

/// The tables that all threads of a profile share.
pub struct Tables<'a> {
    pub frames: FrameTable<'a>,
    pub stacks: Vec<StackRow>,
    stack_numbers: StackNumbers<'a>,
}

impl<'a> Tables<'a> {
    pub fn new(names: &'a FunctionNames<'a>) -> Self {
        let stack_numbers = StackNumbers::new(names.stacks);
        Self { frames: FrameTable::new(names), stacks: Vec::new(), stack_numbers }
    }

    /// The number of `stack`, with `wait_frame` on top if there is one.
    pub fn stack(&mut self, stack: StackId, wait_frame: Option<WaitFrame>) -> u32 {
        self.stack_numbers.number(stack, wait_frame, |caller, leaf| {
            let calling_frame = caller.map(|caller| self.stacks[caller as usize].frame);
            let frame = match leaf {
                Leaf::Code(frame) => self.frames.code_frame(frame, calling_frame),
                Leaf::Wait(frame) => self.frames.wait_frame(frame),
            };
            let prefix_offset = caller.map_or(0, |caller| self.stacks.len() as u32 - caller);
            append(&mut self.stacks, StackRow { prefix_offset, frame })
        })
    }

    /// As [`Self::stack`], for a sample. Its weight decides which source files are embedded first.
    pub fn sample(&mut self, stack: StackId, wait_frame: Option<WaitFrame>, weight: u64) -> u32 {
        let number = self.stack(stack, wait_frame);
        self.frames.add_self_weight(self.stacks[number as usize].frame, weight);
        number
    }
}

/// One row of `funcTable`.
pub struct FuncRow {
    pub name: u32,
    pub resource: u32,
    pub source: Option<u32>,
    pub is_script: bool,
    /// Where a script's function is defined.
    pub line: Option<u32>,
    pub column: Option<u32>,
    /// The weight of the samples whose leaf it is.
    self_weight: u64,
}

/// One row of `frameTable`.
pub struct FrameRow {
    pub func: u32,
    pub line: Option<u32>,
    pub category: u8,
    pub subcategory: u8,
    pub inlining: Option<Inlining>,
}

/// Where an inlined frame is. The viewer shows its `inl` badge only if a frame has both of these.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Inlining {
    /// The function that it was compiled into.
    pub native_symbol: u32,
    /// 1 if that function calls it directly.
    pub depth: u32,
}

/// One row of `sources`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct SourceRow<'a> {
    pub path: u32,
    /// Under `--redact` two files can have one name, and only this tells them apart.
    unredacted_path: Option<&'a str>,
}

pub struct FrameTable<'a> {
    model: &'a Stacks,
    names: &'a FunctionNames<'a>,
    pub rows: Vec<FrameRow>,
    pub funcs: Vec<FuncRow>,
    pub strings: Strings,
    /// The name of each library.
    pub resources: Values<u32>,
    pub sources: Values<SourceRow<'a>>,
    /// The func of each symbol.
    pub native_symbols: Values<u32>,
    /// By function, the file of its first frame that names one. Frames that name none get this.
    usual_files: Vec<Option<FileId>>,
    /// In the viewer a file belongs to a func. So lines from a second file need a second func.
    func_numbers: HashMap<(FunctionId, Option<FileId>), u32>,
    frame_numbers: Vec<Option<u32>>,
    /// An inlined frame has a row for each place that it is inlined at.
    inlined_numbers: HashMap<(FrameId, Option<Inlining>), u32>,
    wait_frames: [Option<u32>; 2],
}

impl<'a> FrameTable<'a> {
    pub fn new(names: &'a FunctionNames<'a>) -> Self {
        let model = names.stacks;
        let mut usual_files = vec![None; model.function_count()];
        for frame in model.frames() {
            let usual: &mut Option<_> = &mut usual_files[frame.function.index()];
            *usual = usual.or(frame.file);
        }
        Self {
            model,
            names,
            rows: Vec::new(),
            funcs: Vec::new(),
            strings: Strings::default(),
            resources: Values::default(),
            sources: Values::default(),
            native_symbols: Values::default(),
            usual_files,
            func_numbers: HashMap::default(),
            frame_numbers: vec![None; model.frame_count()],
            inlined_numbers: HashMap::default(),
            wait_frames: [None; 2],
        }
    }

    pub fn string(&mut self, text: &str) -> u32 {
        self.strings.intern(text) as u32
    }

    pub fn add_self_weight(&mut self, frame: u32, weight: u64) {
        let func = &mut self.funcs[self.rows[frame as usize].func as usize];
        func.self_weight = func.self_weight.saturating_add(weight);
    }

    pub fn wait_frame(&mut self, frame: WaitFrame) -> u32 {
        if let Some(known) = self.wait_frames[frame as usize] {
            return known;
        }
        let func = self.add_func(frame.name(), WaitFrame::LIBRARY, None);
        let category = Category::Idle as u8;
        let row = FrameRow { func, line: None, category, subcategory: 0, inlining: None };
        *self.wait_frames[frame as usize].insert(append(&mut self.rows, row))
    }

    /// `caller` is the row of the frame that calls this one.
    pub fn code_frame(&mut self, id: FrameId, caller: Option<u32>) -> u32 {
        if let Some(known) = self.frame_numbers[id.index()] {
            return known;
        }
        let frame = self.model.frame(id);
        if !frame.is_inlined() {
            let number = self.add_frame(frame, None);
            return *self.frame_numbers[id.index()].insert(number);
        }
        let inlining = caller.map(|caller| self.inlining_below(caller));
        if let Some(&known) = self.inlined_numbers.get(&(id, inlining)) {
            return known;
        }
        let number = self.add_frame(frame, inlining);
        self.inlined_numbers.insert((id, inlining), number);
        number
    }

    fn inlining_below(&mut self, caller: u32) -> Inlining {
        let caller = &self.rows[caller as usize];
        match caller.inlining {
            Some(outer) => Inlining { depth: outer.depth + 1, ..outer },
            None => {
                Inlining { native_symbol: self.native_symbols.intern(caller.func) as u32, depth: 1 }
            }
        }
    }

    fn add_frame(&mut self, frame: Frame, inlining: Option<Inlining>) -> u32 {
        let row = FrameRow {
            func: self.func(frame),
            line: frame.line,
            category: category_number(frame),
            subcategory: frame.subcategory as u8,
            inlining,
        };
        append(&mut self.rows, row)
    }

    fn func(&mut self, frame: Frame) -> u32 {
        let (model, file) = (self.model, frame.file.or(self.usual_files[frame.function.index()]));
        if let Some(&known) = self.func_numbers.get(&(frame.function, file)) {
            return known;
        }
        let library = model.library(frame.function);
        let script = model.script_function(frame);
        let path =
            file.map(|file| model.file(file)).or(script.as_ref().and_then(|it| it.file.as_deref()));
        let source = path.map(|path| {
            let unredacted_path = file.and_then(|file| model.unredacted_file(file));
            let row = SourceRow { path: self.string(path), unredacted_path };
            self.sources.intern(row) as u32
        });
        let name = script.as_ref().map_or(self.names.get(frame.function), |script| &script.name);
        let number = self.add_func(name, library, source);
        if let Some(script) = script {
            let func = &mut self.funcs[number as usize];
            (func.is_script, func.line, func.column) = (true, script.line, script.column);
        }
        self.func_numbers.insert((frame.function, file), number);
        number
    }

    fn add_func(&mut self, name: &str, library: &str, source: Option<u32>) -> u32 {
        let (name, library) = (self.string(name), self.string(library));
        let row = FuncRow {
            name,
            resource: self.resources.intern(library) as u32,
            source,
            is_script: false,
            line: None,
            column: None,
            self_weight: 0,
        };
        append(&mut self.funcs, row)
    }

    /// What is known of each row of the sources, for finding its file.
    pub fn wanted_sources(&self) -> Vec<WantedFile<'_>> {
        let paths = self
            .sources
            .as_slice()
            .iter()
            .map(|row| row.unredacted_path.unwrap_or(self.strings.get(row.path as usize)));
        let mut files: Vec<_> =
            paths.map(|path| WantedFile { path, weight: 0, last_line: 0 }).collect();
        for func in &self.funcs {
            if let Some(file) = func.source.map(|source| &mut files[source as usize]) {
                file.weight = file.weight.saturating_add(func.self_weight);
            }
        }
        for frame in &self.rows {
            let func = &self.funcs[frame.func as usize];
            if let Some(file) = func.source.map(|source| &mut files[source as usize]) {
                file.last_line = file.last_line.max(frame.line.or(func.line).unwrap_or(0));
            }
        }
        files
    }
}
