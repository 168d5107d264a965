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
mod label;
mod library;
mod locks;
mod naming;
mod outermost;
mod owner;
mod pattern;
mod plumbing;
pub mod redact;
mod run_names;
mod runtime;
mod safe_name;
mod script_function;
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
pub use label::{is_same_place, with_full_label, with_label};
pub use library::{is_kernel_address, is_kernel_code};
pub use locks::{is_go_runtime, takes_lock};
pub use naming::{Namer, Naming};
pub use outermost::{
    is_clone, is_entry_point, is_outermost, is_thread_start, is_trampoline, may_start_coroutine,
};
pub use owner::Owner;
pub use pattern::{Marks, Pattern, PatternSet, short_pattern};
pub use plumbing::{is_c_library, is_interpreter_glue};
pub use safe_name::safe_name;
pub use script_function::ScriptFunction;
pub use signature::without_compiler_suffix;
pub use standard_library::is_toolchain_source;
pub use symbol::Symbol;
#[cfg(feature = "cli")]
pub use {
    dso::{module_name, path_ends, unique_end},
    stable::{LineAndColumn, StableName, stable_library},
};
