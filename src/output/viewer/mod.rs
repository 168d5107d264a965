//! What the Gecko and the processed format have in common: categories, markers, most of `meta`, and
//! the empty rows that show where a thread sleeps.

mod categories;
mod gaps;
mod markers;
mod meta;
mod schema;
mod time;

pub use categories::{COLORS, Palette, category_number};
pub use gaps::with_gaps;
pub use markers::{MarkerData, MarkerNames, is_on_track, marker_category};
pub use meta::CommonMeta;
pub use schema::{Field, SchemaHead, Schemas};
pub use time::{Number, milliseconds};
