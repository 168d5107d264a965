//! The form that Gecko gives each table: the names of its columns, and its rows as lists.

use serde::{Serialize, Serializer};

/// `{"schema": {"prefix": 0, "frame": 1}, "data": [[null, 0], [0, 1]]}`
///
/// A row may stop early; the viewer reads absent cells as null.
#[derive(Serialize)]
pub struct Table<R> {
    #[serde(serialize_with = "numbered")]
    pub schema: &'static [&'static str],
    pub data: R,
}

fn numbered<S: Serializer>(columns: &[&str], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(columns.iter().zip(0_u32..))
}
