//! What was wrong with the text.
