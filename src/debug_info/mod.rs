//! Names, inlined functions and source lines for the frames of a perf.data, from local files.
//!
//! A frame is looked up in these steps:
//!
//! 1. [`chain_walk`] decides whether its address is a return address.
//! 2. [`dsos`] tells which build the process ran, and [`search`] finds that build's files. Without
//!    a build-id, [`provenance`] decides whether the file on this machine can be trusted.
//! 3. [`symtab`] or [`kallsyms`] gives the function. In a stripped file, [`call_frames`] still
//!    gives its start.
//! 4. [`dwarf`] lists the functions that were inlined there, with their lines.
//!
//! Start reading at [`symbolizer`], which takes a frame through the last two. Where `perf script`
//! has read the recording for us, [`printed`] works back from its text to the places in the files.

mod call_frames;
mod calls;
mod chain_walk;
mod dsos;
mod dwarf;
mod elf;
mod kallsyms;
mod origin;
mod printed;
mod problem;
mod provenance;
mod ranges;
mod search;
mod source_function;
mod symbolizer;
mod symtab;
mod units;

pub use call_frames::{CallFrames, Formula, FrameRule};
pub use chain_walk::{AddressKind, ChainWalk, CodeKind, Unwinder};
pub use dsos::{DsoFiles, DsoId, Dsos, FileIdentity, KERNEL};
pub use elf::BuildId;
pub use printed::PrintedFrames;
pub use provenance::Provenance;
pub use ranges::RangeMap;
pub use search::{SearchPaths, as_path, buildid_dir, debuginfod_caches};
pub use symbolizer::{Detail, Expansion, Place, Symbolizer, Unnamed};
