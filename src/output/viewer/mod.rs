//! What the Gecko and the processed format have in common: categories, markers, most of `meta`, and
//! the empty rows that show where a thread sleeps.

mod markers;
mod meta;
mod rows;
mod schema;

pub use markers::{MarkerData, MarkerNames, is_on_track, marker_category};
pub use meta::CommonMeta;
pub use meta::{COLORS, Palette, category_number};
pub use rows::with_gaps;
pub use rows::{Number, milliseconds};
pub use schema::{Field, SchemaHead, Schemas};
