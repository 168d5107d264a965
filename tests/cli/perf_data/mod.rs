//! A perf.data as the input.
