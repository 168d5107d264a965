//! Text that the reader could take for something else.
