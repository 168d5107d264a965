//! `libs` and `shared`: the tables of a processed profile, with a list for each column.
//!
//! The viewer fails to load a profile that lacks a column, even one that is all null.

use serde::ser::{Serialize, SerializeMap, Serializer};

use super::tables::{FrameRow, FrameTable, FuncRow, Tables};
use crate::output::json::Streamed;

/// The `type` of a resource that is a library.
const LIBRARY: u8 = 1;

#[derive(serde::Serialize)]
#[serde(rename_all = "camelCase")]
struct Lib<'a> {
    name: &'a str,
    path: &'a str,
    debug_name: &'a str,
    debug_path: &'a str,
    arch: &'static str,
    breakpad_id: &'static str,
    code_id: (),
}

#[derive(serde::Serialize)]
#[serde(rename_all = "camelCase")]
struct Shared<'a, S> {
    string_array: S,
    sources: Table<'a>,
    source_location_table: Table<'a>,
    resource_table: Table<'a>,
    native_symbols: Table<'a>,
    func_table: Table<'a>,
    frame_table: Table<'a>,
    stack_table: Table<'a>,
}

/// The number of rows, and for each column its name and the function that gives a row's cell.
struct Table<'a> {
    length: usize,
    columns: Vec<(&'static str, CellOfRow<'a>)>,
}

type CellOfRow<'a> = Box<dyn Fn(usize) -> Cell<'a> + 'a>;

#[derive(Clone, Copy, serde::Serialize)]
#[serde(untagged)]
enum Cell<'a> {
    Null,
    Flag(bool),
    Number(i64),
    Text(&'a str),
}

impl<'a> Table<'a> {
    fn new(length: usize) -> Self {
        Self { length, columns: Vec::new() }
    }

    fn column(mut self, name: &'static str, cell: impl Fn(usize) -> Cell<'a> + 'a) -> Self {
        self.columns.push((name, Box::new(cell)));
        self
    }

    fn numbers<T: Into<Option<u32>>>(
        self,
        name: &'static str,
        cell: impl Fn(usize) -> T + 'a,
    ) -> Self {
        self.column(name, move |row| {
            cell(row).into().map_or(Cell::Null, |n| Cell::Number(n.into()))
        })
    }

    /// Columns that have the same cell in every row.
    fn constant(self, names: &[&'static str], cell: Cell<'a>) -> Self {
        names.iter().fold(self, |table, name| table.column(name, move |_| cell))
    }
}

impl Serialize for Table<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut table = serializer.serialize_map(None)?;
        table.serialize_entry("length", &self.length)?;
        for (name, cell) in &self.columns {
            table.serialize_entry(name, &Streamed::new((0..self.length).map(cell)))?;
        }
        table.end()
    }
}

pub fn libs<'a>(frames: &'a FrameTable<'_>) -> impl Serialize + 'a {
    Streamed::new(frames.resources.as_slice().iter().map(|&name| {
        let name = frames.strings.get(name as usize);
        let (path, debug_name, debug_path) = (name, name, name);
        Lib { name, path, debug_name, debug_path, arch: "", breakpad_id: "", code_id: () }
    }))
}

/// `contents` has the text of each source file that is embedded.
pub fn shared<'a>(tables: &'a Tables<'_>, contents: &'a [Option<String>]) -> impl Serialize + 'a {
    let Tables { frames, stacks, .. } = tables;
    let FrameTable { strings, funcs, .. } = frames;
    let (resources, sources) = (frames.resources.as_slice(), frames.sources.as_slice());
    let symbols = frames.native_symbols.as_slice();
    Shared {
        string_array: Streamed::new((0..strings.len()).map(|index| strings.get(index))),
        sources: Table::new(sources.len())
            .numbers("filename", |row| sources[row].path)
            .column("content", |row| contents[row].as_deref().map_or(Cell::Null, Cell::Text))
            .constant(&["startLine", "startColumn"], Cell::Number(1))
            .constant(&["id", "sourceMapURL"], Cell::Null),
        source_location_table: Table::new(0).constant(&["source", "line", "column"], Cell::Null),
        resource_table: Table::new(resources.len())
            .numbers("name", |row| resources[row])
            .numbers("lib", |row| row as u32)
            .constant(&["type"], Cell::Number(LIBRARY.into()))
            .constant(&["host"], Cell::Null),
        native_symbols: Table::new(symbols.len())
            .numbers("name", |row| funcs[symbols[row] as usize].name)
            .numbers("libIndex", |row| funcs[symbols[row] as usize].resource)
            .constant(&["address"], Cell::Number(0))
            .constant(&["functionSize"], Cell::Null),
        func_table: func_table(funcs),
        frame_table: frame_table(&frames.rows),
        stack_table: Table::new(stacks.len())
            .numbers("prefixOffset", |row| stacks[row].prefix_offset)
            .numbers("frame", |row| stacks[row].frame),
    }
}

fn func_table(funcs: &[FuncRow]) -> Table<'_> {
    Table::new(funcs.len())
        .numbers("name", |row| funcs[row].name)
        .numbers("resource", |row| funcs[row].resource)
        .numbers("source", |row| funcs[row].source)
        .column("isJS", |row| Cell::Flag(funcs[row].is_script))
        .numbers("lineNumber", |row| funcs[row].line)
        .numbers("columnNumber", |row| funcs[row].column)
        .constant(&["relevantForJS"], Cell::Flag(false))
        .constant(&["originalLocation"], Cell::Null)
}

fn frame_table(frames: &[FrameRow]) -> Table<'_> {
    Table::new(frames.len())
        .numbers("func", |row| frames[row].func)
        .numbers("line", |row| frames[row].line)
        .numbers("inlineDepth", |row| frames[row].inlining.map_or(0, |it| it.depth))
        .numbers("nativeSymbol", |row| frames[row].inlining.map(|it| it.native_symbol))
        .numbers("category", |row| u32::from(frames[row].category))
        .numbers("subcategory", |row| u32::from(frames[row].subcategory))
        .constant(&["address"], Cell::Number(-1))
        .constant(&["innerWindowID"], Cell::Number(0))
        .constant(&["column", "originalLocation"], Cell::Null)
}
