//! What went wrong with a perf.data, or with the files that it names.
