//! All that can be told from the names in a frame.
//!
//! [`Namer::describe`] turns a frame as perf printed it into a [`Symbol`]: the function's readable
//! name, its library, its [`Category`] and its [`Owner`]. It runs once for each distinct frame. The
//! other modules match names against a user's [`Pattern`], shorten them for tables, or know the
//! functions of the kernel and the runtimes that mean something to an analysis.

mod abbreviate;
mod category;
mod demangle;
mod dso;
mod glibc;
mod kernel;
mod known_functions;
mod label;
mod naming;
mod owner;
mod pattern;
pub mod redact;
mod run_names;
mod runtime;
mod signature;
#[cfg(feature = "cli")]
mod stable;
mod standard_library;
mod symbol;

pub use abbreviate::abbreviations;
pub use category::{Category, Subcategory};
pub use dso::{DsoKind, file_name, library_stem};
pub use glibc::glibc_library;
pub use kernel::{KernelEntry, is_scheduler_or_tracer};
#[cfg(feature = "cli")]
pub use known_functions::is_background_compiler;
pub use known_functions::{
    is_c_library, is_clone, is_entry_point, is_go_runtime, is_interpreter_glue, is_outermost,
    is_thread_start, is_trampoline, may_start_coroutine, takes_lock,
};
pub use label::{is_same_place, with_full_label, with_label};
pub use naming::{Namer, Naming, is_kernel_address, is_kernel_code, safe_name};
pub use owner::Owner;
pub use pattern::{Marks, Pattern, PatternSet, short_pattern};
pub use runtime::ScriptFunction;
pub use signature::without_compiler_suffix;
pub use standard_library::is_toolchain_source;
pub use symbol::Symbol;
#[cfg(feature = "cli")]
pub use {
    dso::{module_name, path_ends, unique_end},
    stable::{LineAndColumn, StableName, stable_library},
};
