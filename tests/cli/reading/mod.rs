//! Text that the reader could take for something else.

mod field_subsets;
mod lookalikes;
mod wrong_text;
