//! Inlined frames and source lines for the samples of a perf.data, from local debug information.
//!
//! perf finds these by asking `addr2line` about one address at a time, which takes far longer than
//! all its other work. So perf prints only the real functions, and [`DebugInfo`] adds the rest.
//!
//! A printed frame names a dso, a symbol and an offset. It is looked up in these steps:
//!
//! 1. [`unwinding`] decides whether its address is a return address.
//! 2. [`mappings`] and [`dsos`] tell which file the process ran, and which build that was.
//! 3. [`search`] finds that build's debug file. Without a build-id, [`provenance`] decides whether
//!    the file on this machine can be trusted.
//! 4. [`symtab`] turns the symbol and the offset into an address in that file.
//! 5. [`dwarf`] lists the functions at that address, and [`debug_file`] names them.

mod calls;
mod debug_file;
mod dsos;
mod dwarf;
mod elf;
mod expand;
mod lines;
mod mappings;
mod origin;
mod problem;
mod provenance;
mod ranges;
mod recent;
mod scopes;
mod search;
mod symtab;
mod units;
mod unwinding;
mod warnings;

pub use dsos::Dsos;
pub use expand::DebugInfo;
pub use search::{SearchPaths, debuginfod_caches};
pub use unwinding::{Unwinder, Unwinding};
