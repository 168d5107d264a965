//! The tables of functions, files, frames and stacks.

use foldhash::HashSet;

use super::frame::{FileId, Frame, FrameId, FrameStats, FunctionId, WaitFrame};
use super::functions::Functions;
use super::stack_table::{StackId, StackTable};
use crate::filter::NO_STACK;
use crate::intern::{Strings, Values};
use crate::symbols::{Category, KernelEntry, ScriptFunction, Symbol, is_scheduler_or_tracer};
use crate::text::lossy;

pub struct Stacks {
    /// The paths of the source files, as they were recorded.
    files: Strings,
    /// What `--redact` shows in place of each of them. It is empty without that option.
    redacted_files: Vec<String>,
    /// The paths of the programs that have code from any of the files. They must never be shown.
    programs: Strings,
    /// Each file with each of its `programs`.
    file_programs: HashSet<(FileId, usize)>,
    functions: Functions,
    frames: Values<Frame>,
    stacks: StackTable,
    pub stats: FrameStats,
}

impl Default for Stacks {
    fn default() -> Self {
        let mut stacks = Self {
            files: Strings::default(),
            redacted_files: Vec::new(),
            programs: Strings::default(),
            file_programs: HashSet::default(),
            functions: Functions::default(),
            frames: Values::default(),
            stacks: StackTable::new(FrameId::from(0)),
            stats: FrameStats::default(),
        };
        // This becomes frame 0, the leaf of the empty stack.
        stacks.label_frame(NO_STACK, "[unknown]");
        stacks
    }
}

impl Stacks {
    pub fn intern_frame(&mut self, symbol: &Symbol<'_>) -> FrameId {
        let file = symbol.file.map(|file| self.intern_file(file, symbol.unredacted_file));
        let function = self.functions.intern(symbol.name, symbol.library, symbol.declaration);
        let &Symbol { category, subcategory, kernel_entry, owner, marks, is_unknown, line, .. } =
            symbol;
        let frame = Frame {
            function,
            category,
            subcategory,
            kernel_entry,
            owner,
            marks,
            is_unknown,
            file,
            line,
        };
        self.frames.intern(frame).into()
    }

    fn intern_file(&mut self, shown: &str, unredacted: Option<&str>) -> FileId {
        let index = self.files.intern(unredacted.unwrap_or(shown));
        if unredacted.is_some() && index == self.redacted_files.len() {
            self.redacted_files.push(shown.into());
        }
        index.into()
    }

    /// Notes that `frame` lies in the program at `path`, whose age says whether its source is the same.
    pub fn note_program(&mut self, frame: FrameId, path: Option<&[u8]>) {
        if let Some((file, path)) = self.frame(frame).file.zip(path) {
            self.file_programs.insert((file, self.programs.intern(&lossy(path))));
        }
    }

    /// Each source file with the path of each program that was built from it, in no fixed order.
    pub fn programs_of_files(&self) -> impl Iterator<Item = (FileId, &str)> {
        self.file_programs.iter().map(|&(file, program)| (file, self.programs.get(program)))
    }

    /// The reverse of [`Self::intern_frame`].
    pub fn symbol(&self, frame: FrameId) -> Symbol<'_> {
        let Frame {
            function,
            category,
            subcategory,
            kernel_entry,
            owner,
            marks,
            is_unknown,
            file,
            line,
        } = self.frame(frame);
        Symbol {
            name: self.functions.plain_name(function),
            library: self.library(function),
            category,
            subcategory,
            kernel_entry,
            owner,
            marks,
            is_unknown,
            file: file.map(|file| self.file(file)),
            unredacted_file: file.and_then(|file| self.unredacted_file(file)),
            line,
            declaration: self.functions.declaration(function),
        }
    }

    /// Removes from all names what is new in each run of a program, such as the address in a Java
    /// lambda's name. Two hosts then have one row for that lambda, and not one each.
    ///
    /// The ids of frames and stacks stay valid. Two frames may now be equal, but a function has
    /// several frames anyway, and results are added up by function.
    pub fn remove_run_numbers(&mut self) {
        for id in (0..self.frame_count()).map(FrameId::from) {
            let Some((name, library)) = self.symbol(id).without_run_numbers() else { continue };
            let function = self.functions.intern_like(self.frame(id).function, &name, &library);
            self.frames.redefine(id.index(), Frame { function, ..self.frame(id) });
        }
    }

    /// Takes over the stacks of `other`, whose frames are replaced by the `new_frames` of this table.
    /// A frame that has none is left out. Gives the id here of each stack of `other`.
    #[cfg(feature = "cli")]
    pub fn take_stacks(&mut self, other: Self, new_frames: &[Option<FrameId>]) -> Vec<StackId> {
        self.stacks = other.stacks;
        self.stacks.replace_leaves(|leaf| new_frames[leaf.index()])
    }

    /// Drops the stacks that are no longer in use, and renumbers the others. `visit` is given a
    /// function, and must call it on every id that is still in use. That updates the id in place.
    /// All other ids become invalid.
    pub fn retain(&mut self, visit: impl FnOnce(&mut dyn FnMut(&mut StackId))) {
        let old = std::mem::take(self);
        // The copies made so far, by their old ids.
        let (mut stacks, mut frames) =
            (vec![None; old.stack_count()], vec![None; old.frame_count()]);
        stacks[StackId::EMPTY.index()] = Some(StackId::EMPTY);
        let mut uncopied = Vec::new();
        visit(&mut |stack| {
            *stack = loop {
                match stacks[stack.index()] {
                    Some(copy) => break copy,
                    None => uncopied.push(std::mem::replace(stack, old.caller(*stack))),
                }
            };
            while let Some(callee) = uncopied.pop() {
                let leaf = old.leaf(callee);
                let frame = frames[leaf.index()]
                    .get_or_insert_with(|| self.intern_frame(&old.symbol(leaf)));
                *stack = self.push(*stack, *frame);
                stacks[callee.index()] = Some(*stack);
            }
        });
        self.stats = old.stats;
    }

    /// A frame that stands for something other than code.
    pub fn label_frame(&mut self, name: &str, library: &str) -> FrameId {
        self.intern_frame(&Symbol::new(name, library, Category::Other))
    }

    /// `stack` with `[blocked]` or `[runnable]` on top.
    pub fn waiting(&mut self, stack: StackId, leaf: WaitFrame) -> StackId {
        let frame =
            self.intern_frame(&Symbol::new(leaf.name(), WaitFrame::LIBRARY, Category::Idle));
        self.push(stack, frame)
    }

    /// The same frame as part of the idle loop.
    pub fn as_idle(&mut self, frame: FrameId) -> FrameId {
        self.frames.intern(Frame { category: Category::Idle, ..self.frame(frame) }).into()
    }

    /// The frame that stands for all source lines of `frame`'s function.
    pub fn without_line(&mut self, frame: FrameId) -> FrameId {
        match self.frame(frame) {
            Frame { file: None, .. } => frame,
            frame => self.frames.intern(Frame { file: None, line: None, ..frame }).into(),
        }
    }

    /// The stack of `frame`, called from `caller`.
    #[inline]
    pub fn push(&mut self, caller: StackId, frame: FrameId) -> StackId {
        self.stacks.push(caller, frame)
    }

    /// The stack without its leaf. The empty stack stays empty.
    pub fn caller(&self, stack: StackId) -> StackId {
        self.stacks.caller(stack)
    }

    /// The empty stack has the leaf `[no stack]`.
    pub fn leaf(&self, stack: StackId) -> FrameId {
        self.stacks.leaf(stack)
    }

    pub fn leaf_frame(&self, stack: StackId) -> Frame {
        self.frame(self.leaf(stack))
    }

    /// The frames of `stack`, leaf first.
    pub fn walk(&self, stack: StackId) -> impl Iterator<Item = Frame> {
        let caller = |&stack: &StackId| Some(self.caller(stack)).filter(|&up| up != StackId::EMPTY);
        std::iter::successors(Some(stack), caller).map(|stack| self.leaf_frame(stack))
    }

    /// `stack` without the frames at its leaf end that all waits or all hits of a tracepoint share:
    /// `[blocked]`, the scheduler, the tracer and the entry of system calls. For example,
    /// `read;vfs_read;pipe_read;schedule;__schedule;[blocked]` becomes `read;vfs_read;pipe_read`.
    /// The root frame always stays.
    ///
    /// This compares names, so call it for each distinct stack and not for each sample.
    pub fn without_scheduler(&self, mut stack: StackId) -> StackId {
        while self.caller(stack) != StackId::EMPTY {
            let frame = self.leaf_frame(stack);
            let is_shared = self.library(frame.function) == WaitFrame::LIBRARY
                || (frame.category.is_kernel()
                    && is_scheduler_or_tracer(self.name(frame.function)));
            if !is_shared {
                break;
            }
            stack = self.caller(stack);
        }
        stack
    }

    /// Whether the leaf runs in an interrupt that merely landed on the thread.
    pub fn is_in_interrupt(&self, stack: StackId) -> bool {
        KernelEntry::is_in_interrupt(self.kernel_entries(stack))
    }

    /// Whether the stack is inside a 32-bit program's system call to a 64-bit kernel. Such calls
    /// have numbers of their own.
    pub fn is_in_compat_syscall(&self, stack: StackId) -> bool {
        self.kernel_entries(stack).any(|entry| entry == KernelEntry::CompatSyscall)
    }

    /// What the kernel's frames at the top of `stack` are the start of, leaf first.
    fn kernel_entries(&self, stack: StackId) -> impl Iterator<Item = KernelEntry> {
        let in_kernel = self.walk(stack).take_while(|frame| frame.category.is_kernel());
        in_kernel.map(|frame| frame.kernel_entry)
    }

    pub fn frame(&self, frame: FrameId) -> Frame {
        self.frames.as_slice()[frame.index()]
    }

    /// Every frame, in the order of their ids.
    pub fn frames(&self) -> impl Iterator<Item = Frame> {
        self.frames.as_slice().iter().copied()
    }

    /// The name that is shown. It has a label if the library has other functions of this name.
    pub fn name(&self, function: FunctionId) -> &str {
        self.functions.shown_name(function)
    }

    pub fn library(&self, function: FunctionId) -> &str {
        self.functions.library(function)
    }

    /// The path of a source file, as perf or the debug information has it.
    pub fn file(&self, file: FileId) -> &str {
        match self.redacted_files.get(file.index()) {
            Some(redacted) => redacted,
            None => self.files.get(file.index()),
        }
    }

    /// The path of a file before `--redact` cut it. It serves to find the file, and must never be shown.
    pub fn unredacted_file(&self, file: FileId) -> Option<&str> {
        self.redacted_files.get(file.index()).map(|_| self.files.get(file.index()))
    }

    /// The name and the place of `frame`'s function, if that is JavaScript, Python or Java.
    pub fn script_function(&self, frame: Frame) -> Option<ScriptFunction> {
        ScriptFunction::of(self.name(frame.function), frame.category)
    }

    pub fn stack_count(&self) -> usize {
        self.stacks.len()
    }

    pub fn frame_count(&self) -> usize {
        self.frames.as_slice().len()
    }

    pub fn function_count(&self) -> usize {
        self.functions.len()
    }

    #[cfg(any(test, feature = "cli"))]
    pub fn file_count(&self) -> usize {
        self.files.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::Declaration;

    fn add(stacks: &mut Stacks, path: &str) -> StackId {
        path.split(';').fold(StackId::EMPTY, |caller, name| {
            let frame = stacks.label_frame(name, "app");
            stacks.push(caller, frame)
        })
    }

    fn names(stacks: &Stacks, stack: StackId) -> Vec<&str> {
        stacks.walk(stack).map(|frame| stacks.name(frame.function)).collect()
    }

    #[test]
    fn retain_keeps_the_visited_stacks_whole_and_no_others() {
        let mut stacks = Stacks::default();
        add(&mut stacks, "gone;lost");
        let main = add(&mut stacks, "main");
        let next = Symbol {
            file: Some("iter.rs"),
            line: Some(7),
            declaration: Some(Declaration { file: "iter.rs", ..Declaration::default() }),
            ..Symbol::new("next", "app", Category::User)
        };
        let frame = stacks.intern_frame(&next);
        let mut kept = stacks.push(main, frame);

        stacks.retain(|keep| keep(&mut kept));
        assert_eq!(names(&stacks, kept), ["next", "main"]);
        assert_eq!(stacks.symbol(stacks.leaf(kept)), next);
        assert_eq!((stacks.stack_count(), stacks.function_count()), (3, 3));
    }
}
