//! What the Gecko and the processed format have in common: categories, markers, most of `meta`, and
//! the empty rows that show where a thread sleeps.

mod markers;
mod meta;
mod rows;
mod schema;

pub use markers::{MarkerData, MarkerNames, is_on_track, marker_category};
pub use meta::{COLORS, CommonMeta, Palette, category_number};
pub use rows::{Number, milliseconds, with_gaps};
pub use schema::Schemas;
