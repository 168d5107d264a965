//! The top level of a processed profile.

use std::cell::RefCell;
use std::io::{self, Write};

use serde::ser::{SerializeStruct, Serializer};

use super::counters::Counter;
use super::info_panel::InfoSection;
use super::shared::{libs, shared};
use super::tables::Tables;
use crate::model::Stacks;
use crate::output::json;
use crate::output::viewer::{CommonMeta, Field, SchemaHead};
use crate::source_files::SourceFiles;

const PROCESSED_VERSION: u32 = 66;

#[derive(serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Meta<'a> {
    preprocessed_profile_version: u32,
    #[serde(flatten)]
    common: CommonMeta<'a>,
    /// Keeps the viewer from asking Mozilla's servers for symbols.
    symbolicated: bool,
    symbolication_not_supported: bool,
    source_code_is_not_on_searchfox: bool,
    /// Removes the switch between script and native frames.
    uses_only_one_stack_type: bool,
    /// False lets the viewer order the threads of a process by name.
    keep_profile_thread_order: bool,

    initial_visible_threads: Vec<usize>,
    /// Only one track is selected, because with several the viewer shows counts in place of weights.
    pub initial_selected_threads: [usize; 1],
    pub extra: Vec<InfoSection>,
    pub marker_schema: Vec<SchemaJson<'a>>,
}

#[derive(serde::Serialize)]
pub struct SchemaJson<'a> {
    #[serde(flatten)]
    pub head: &'a SchemaHead,
    pub fields: &'a [Field],
}

impl<'a> Meta<'a> {
    /// The first `visible_count` threads are visible, and the first of them is selected.
    pub fn new(common: CommonMeta<'a>, stacks: &Stacks, visible_count: usize) -> Self {
        Self {
            preprocessed_profile_version: PROCESSED_VERSION,
            common,
            symbolicated: true,
            symbolication_not_supported: true,
            source_code_is_not_on_searchfox: true,
            uses_only_one_stack_type: !stacks.frames().any(|frame| frame.category.is_script()),
            keep_profile_thread_order: false,
            initial_visible_threads: (0..visible_count).collect(),
            initial_selected_threads: [0],
            extra: Vec::new(),
            marker_schema: Vec::new(),
        }
    }
}

/// Writes a profile. `threads` fill `tables` as they are written, so the tables come last.
pub fn write_document(
    meta: &Meta<'_>,
    threads: impl serde::Serialize,
    counters: &[Counter],
    tables: &RefCell<Tables<'_>>,
    source_files: Option<&mut SourceFiles>,
    out: impl Write,
) -> io::Result<()> {
    let mut out = io::BufWriter::with_capacity(64 << 10, out);
    let mut serializer = json::serializer(&mut out);
    let mut document = serializer.serialize_struct("Profile", 5)?;
    document.serialize_field("meta", meta)?;
    document.serialize_field("threads", &threads)?;
    if !counters.is_empty() {
        document.serialize_field("counters", counters)?;
    }
    let tables = tables.borrow();
    let contents = match source_files {
        Some(files) => files.read(&tables.frames.wanted_sources()),
        None => vec![None; tables.frames.sources.len()],
    };
    document.serialize_field("libs", &libs(&tables.frames))?;
    document.serialize_field("shared", &shared(&tables, &contents))?;
    document.end()?;
    writeln!(out)?;
    out.flush()
}
