//! Times `parse_line`, the reader and the whole conversion, on one thread. Each input comes in two
//! sizes, a factor of ten apart, so that a time that is not linear shows as a drop in throughput.

mod generate;

use std::hint::black_box;
use std::io;

use criterion::{BenchmarkId, Criterion, Throughput};
use perf_gecko::{Error, Line, Options, Reader, convert, parse_line};

fn count_frames(text: &str) -> Result<usize, Error> {
    let (mut reader, mut frames) = (Reader::new(text.as_bytes())?, 0);
    while let Some(record) = reader.next_record()? {
        frames += record.sample().map_or(0, |sample| sample.frames().len());
    }
    Ok(frames)
}

fn count_frame_lines(text: &str) -> usize {
    text.lines().filter(|line| matches!(parse_line(line.as_bytes()), Line::Frame(_))).count()
}

fn measure(criterion: &mut Criterion, shape: &str, generate: fn(u64) -> String, size: u64) {
    let mut group = criterion.benchmark_group(shape);
    for size in [size, size * 10] {
        let text = generate(size);
        group.sample_size(10).throughput(Throughput::Bytes(text.len() as u64));
        group.bench_function(BenchmarkId::new("parse_line", size), |bencher| {
            bencher.iter(|| count_frame_lines(black_box(&text)));
        });
        group.bench_function(BenchmarkId::new("read", size), |bencher| {
            bencher.iter(|| count_frames(black_box(&text)).expect("the text is perf's"));
        });
        for (name, options) in
            [("convert", Options::default()), ("thin", Options::default().max_samples(2000))]
        {
            group.bench_function(BenchmarkId::new(name, size), |bencher| {
                bencher.iter(|| {
                    convert(black_box(text.as_bytes()), io::sink(), &options)
                        .expect("the text has samples")
                });
            });
        }
    }
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    measure(&mut criterion, "call chains", generate::call_chains, 10_000);
    measure(&mut criterion, "system calls", generate::system_calls, 30_000);
    criterion.final_summary();
}
