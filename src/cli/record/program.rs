//! What the files of a program tell: its runtime, and whether its code keeps frame pointers.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use gimli::{BaseAddresses, CallFrameInstruction, CieOrFde, EhFrame, UnwindSection, X86_64};
use object::{Architecture, Object, ObjectSection, ReadCache};
use rustix::fs::{Access, access};

use super::processes::Process;
use crate::advice::Runtime;
use crate::cli::options::shell_word;
use crate::symbols::file_name;

/// The first writes a perf map. The second puts the functions in it that are not compiled yet.
pub const NODE_OPTIONS: &str = "--perf-basic-prof --interpreted-frames-native-stack";

/// Even a library that is built with frame pointers has some functions in assembly without them.
/// One in this many is allowed.
const FUNCTIONS_PER_EXCEPTION: usize = 10;

#[derive(Clone, Default)]
pub struct Program {
    pub runtime: Option<Runtime>,
    /// The 11 of Python 3.11.
    pub python_version: Option<u32>,
    /// Whether all its native code keeps frame pointers. If that is not known, it does not.
    pub has_frame_pointers: bool,
}

/// What is known of each file, since a server's processes all run the same ones.
#[derive(Default)]
pub struct Files(HashMap<String, Option<Code>>);

/// What an ELF file says about its code.
#[derive(Clone, Default)]
struct Code {
    /// Go keeps frame pointers, and so does all code for 64-bit Arm.
    always_has_frame_pointers: bool,
    functions: usize,
    /// The functions that have a frame on the stack, but no pointer to it.
    without_frame_pointer: usize,
    /// The dynamic loader.
    interpreter: Option<PathBuf>,
}

impl Program {
    /// Fails if there is no such program.
    pub fn of_command(name: &OsStr) -> Result<Self, String> {
        let path = find_on_path(name)
            .ok_or_else(|| format!("cannot run {}: there is no such program", shell_word(name)))?;
        let path = interpreter_of_script(&path).unwrap_or(path);
        let path = path.canonicalize().unwrap_or(path);
        let code = Code::read(&path);
        // The libraries are not known yet. The loader is part of the C library, and stands for them.
        let loader = code.as_ref().and_then(|code| code.interpreter.as_deref()).map(Code::read);
        Ok(Self::new(&[path.to_string_lossy().into()], code, loader.into_iter()))
    }

    pub fn of_process(process: &Process, files: &mut Files) -> Self {
        let program = std::fs::read_link(process.path("exe")).unwrap_or_default();
        let (program, paths) = (program.to_string_lossy(), process.code_files());
        let mut read = |path: &str, via: PathBuf| {
            files.0.entry(path.into()).or_insert_with(|| Code::read(&via)).clone()
        };
        let code = read(&program, process.path("exe"));
        let libraries = paths.iter().filter(|path| **path != program && path.contains(".so"));
        let libraries = libraries.map(|path| read(path, process.path(&format!("root{path}"))));
        Self::new(&paths, code, libraries)
    }

    /// `paths` are those of all its files, and `code` is that of the program's own.
    fn new(
        paths: &[String],
        code: Option<Code>,
        mut libraries: impl Iterator<Item = Option<Code>>,
    ) -> Self {
        let runtime = paths.iter().find_map(|path| Runtime::of_library(path));
        let python_version = paths.iter().find_map(|path| {
            let (_, minor) = file_name(path).split_once("python3.")?;
            minor.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
        });
        // In the program itself, any function without one may be the user's. In a small Rust program
        // nearly all others are the standard library's, which has them.
        let has_frame_pointers = code.is_some_and(|code| {
            code.always_has_frame_pointers
                || (code.functions > 0
                    && code.without_frame_pointer == 0
                    && libraries.all(|it| it.is_some_and(|it| it.mostly_has_frame_pointers())))
        });
        Self { runtime, python_version, has_frame_pointers }
    }

    /// Node and Java keep frame pointers in the code that they compile, but they lose the stacks
    /// that end in a libc without them, as every wait does. So the same rule serves them. But only
    /// our own unwinder, which is for x86-64, gets past such code under DWARF.
    pub fn needs_dwarf(&self) -> bool {
        let compiles_code = self.runtime.is_some_and(|runtime| runtime != Runtime::Python);
        !self.has_frame_pointers && (cfg!(target_arch = "x86_64") || !compiles_code)
    }

    /// Says so if this is a Python that is too old to name its functions.
    pub fn cannot_name_code(&self) -> Option<String> {
        let needed = if self.has_frame_pointers { 12 } else { 13 };
        let version = self.python_version.filter(|&version| version < needed)?;
        Some(format!(
            "the stacks will lack Python's functions: this is Python 3.{version}, and that takes \
             3.{needed} or later"
        ))
    }

    /// Says with which option `process` would have had to start, if it lacks one.
    pub fn needs_restart(&self, process: &Process) -> Option<String> {
        const FRAME_POINTERS: &str = "-XX:+PreserveFramePointer";
        let was_given =
            |option| ["cmdline", "environ"].iter().any(|it| process.read(it).contains(option));
        let (lack, option) = match self.runtime? {
            Runtime::Java if was_given(FRAME_POINTERS) => return None,
            Runtime::Java => ("Java's methods will lack their callers", FRAME_POINTERS),
            _ if process.names_its_code() => return None,
            Runtime::Node => ("Node's functions will have no names", NODE_OPTIONS),
            Runtime::DotNet => (".NET's methods will have no names", "DOTNET_PerfMapEnabled=1"),
            Runtime::Python if self.cannot_name_code().is_some() => return self.cannot_name_code(),
            Runtime::Python => (
                "the stacks will lack Python's functions",
                if self.has_frame_pointers { "-X perf" } else { "-X perf_jit" },
            ),
            Runtime::Go => return None,
        };
        Some(format!("{lack}, unless you restart it with `{option}`"))
    }
}

impl Code {
    /// `None` if the file cannot be read, or is no ELF file.
    fn read(path: &Path) -> Option<Self> {
        let cache = ReadCache::new(File::open(path).ok()?);
        let file = object::File::parse(&cache).ok()?;
        let section = |name| file.section_by_name(name);
        let mut code = Self::default();
        if section(".go.buildinfo").is_some() || file.architecture() == Architecture::Aarch64 {
            return Some(Self { always_has_frame_pointers: true, ..code });
        }
        let interpreter = section(".interp").and_then(|it| it.data().ok()?.strip_suffix(b"\0"));
        code.interpreter = interpreter.map(|path| OsStr::from_bytes(path).into());
        if file.architecture() != Architecture::X86_64 {
            return None;
        }
        code.count_functions(section(".eh_frame")?.data().ok()?).ok()?;
        Some(code)
    }

    /// The unwinding table says for each function which register its frame is measured from.
    fn count_functions(&mut self, table: &[u8]) -> gimli::Result<()> {
        let table = EhFrame::new(table, gimli::LittleEndian);
        let bases = BaseAddresses::default().set_eh_frame(0);
        let mut entries = table.entries(&bases);
        while let Some(entry) = entries.next()? {
            let CieOrFde::Fde(function) = entry else { continue };
            let function = function.parse(EhFrame::cie_from_offset)?;
            let mut instructions = function.instructions(&table, &bases);
            let (mut has_frame, mut has_pointer) = (false, false);
            while let Some(instruction) = instructions.next()? {
                match instruction {
                    CallFrameInstruction::DefCfaOffset { .. } => has_frame = true,
                    // An expression describes the linker's stubs, and a stack that is aligned anew.
                    CallFrameInstruction::DefCfaExpression { .. }
                    | CallFrameInstruction::DefCfaRegister { register: X86_64::RBP }
                    | CallFrameInstruction::DefCfa { register: X86_64::RBP, .. } => {
                        has_pointer = true;
                    }
                    _ => {}
                }
            }
            self.functions += 1;
            self.without_frame_pointer += usize::from(has_frame && !has_pointer);
        }
        Ok(())
    }

    fn mostly_has_frame_pointers(&self) -> bool {
        self.without_frame_pointer * FUNCTIONS_PER_EXCEPTION <= self.functions
    }
}

/// The file that a shell would run for `name`.
fn find_on_path(name: &OsStr) -> Option<PathBuf> {
    if name.as_bytes().contains(&b'/') {
        return Some(PathBuf::from(name)).filter(|path| path.is_file());
    }
    let folders = std::env::var_os("PATH").unwrap_or("/bin:/usr/bin".into());
    let mut paths = std::env::split_paths(&folders).map(|folder| folder.join(name));
    paths.find(|path| path.is_file() && access(path, Access::EXEC_OK).is_ok())
}

/// The file of `node`, for a script that starts with `#!/usr/bin/env node`.
fn interpreter_of_script(path: &Path) -> Option<PathBuf> {
    const LONGEST_FIRST_LINE: u64 = 256;
    let line =
        BufReader::new(File::open(path).ok()?.take(LONGEST_FIRST_LINE)).lines().next()?.ok()?;
    let mut words = line.strip_prefix("#!")?.split_whitespace();
    let name = words.find(|word| file_name(word) != "env" && !word.starts_with('-'))?;
    find_on_path(name.as_ref())
}
