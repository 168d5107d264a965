//! Inlined frames and source lines, from the debug information of the recorded files.
