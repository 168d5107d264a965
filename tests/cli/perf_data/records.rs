//! The records of a perf.data that is written by hand: their order, and the names of their addresses.

use tempfile::TempDir;

use super::writer::{JIT, KERNEL, PID, USER, Writer, jitdump, words};
use crate::harness::{Outcome, command, feed, folder_with, testdata};

/// Runs a command in `folder`, which also stands for the recorded machine's files.
fn run(folder: &TempDir, args: &[&str], writer: &Writer) -> Outcome {
    let mut command = command(args);
    feed(command.arg("--symfs=.").current_dir(folder).env("PATH", ""), &writer.file_form())
}

/// The stack of each sample, in the order of the profile.
fn stacks(folder: &TempDir, writer: &Writer) -> Vec<String> {
    run(folder, &["--plain", "--no-inline"], writer).profile().paths()
}

fn with_perf_map(lines: &str) -> (TempDir, Writer) {
    let mut writer = Writer::new();
    writer.map(JIT, 0x1000, "//anon", 0);
    (folder_with(&[(&format!("tmp/perf-{PID}.map"), lines)]), writer)
}

#[test]
fn a_record_may_come_one_round_late() {
    let (folder, mut writer) =
        with_perf_map("70000000 10 first\n0x70000010 0x10 second\r\n70000020 10 third");
    // Each round is longer than what is read at once, so the first is sorted before the last is seen.
    let fill_round = |writer: &mut Writer| {
        (0..9000).for_each(|_| _ = writer.side_band(5, 0, &words(&[0, 0, 0])));
        writer.end_round();
    };
    writer.time = 3_000_000_000;
    fill_round(writer.sample(&[USER, JIT + 0x10]));
    fill_round(&mut writer);
    writer.records.truncate(writer.records.len() - 8);
    writer.time = 2_000_000_000;
    writer.sample(&[USER, JIT]).comm("renamed").end_round();
    writer.time = 4_000_000_000;
    writer.sample(&[USER, JIT + 0x20]);
    let folded = run(&folder, &["folded"], &writer);
    assert_eq!(folded.text(), "app;first 1\nrenamed;second 1\nrenamed;third 1\n");
}

#[test]
fn of_lines_that_overlap_the_last_that_is_known_to_be_written_names_a_sample() {
    let lines = "70000000 100 old\n70000200 10 between\n70000000 80 new\n70000300 10 later\n70000000 40 unused\n";
    let (folder, mut writer) = with_perf_map(lines);
    for offset in [0x20, 0x200, 0x20, 0x300, 0x20, 0x90, 0x400] {
        writer.sample(&[USER, JIT + offset]);
    }
    assert_eq!(stacks(&folder, &writer), ["old", "between", "old", "later", "new", "old", "[jit]"]);
}

pub fn with_jitdump(dump: &[u8]) -> (TempDir, Writer) {
    let (folder, _) = with_perf_map("70000200 10 only_in_the_map\n");
    std::fs::write(folder.path().join("tmp/jit-1.dump"), dump).unwrap();
    (folder, Writer::of_jit_code())
}

#[test]
fn a_jitdump_names_the_code_of_each_moment_with_its_lines() {
    let (folder, writer) = with_jitdump(&jitdump());
    let profile = run(&folder, &["--format=processed"], &writer);
    let samples = crate::processed::Processed::parse(profile.text()).samples(0);
    let leaves: Vec<_> = samples.iter().filter_map(|sample| sample.stack.last()).collect();
    assert_eq!(
        leaves.iter().map(|frame| (frame.name.as_str(), frame.line)).collect::<Vec<_>>(),
        [("old", None), ("new", Some(9)), ("new", Some(7)), ("only_in_the_map", None)]
    );
    assert_eq!(leaves[1].file.as_deref(), Some("a.demo"));
}

#[test]
fn the_kernel_its_modules_and_bpf_are_named_by_a_list_from_another_boot() {
    let kallsyms = "ffffffff81000000 T _text\nffffffff81000100 t alias\nffffffff81000100 T read\n\
                    ffffffff81000200 T write\nffffffffc0001040 t nat_in\t[nf_nat]\n\
                    ffffffffc0001000 t nat_init\t[nf_nat]\n";
    let folder = folder_with(&[("proc/kallsyms", kallsyms)]);
    let (text, module, bpf) = (0xffff_ffff_9a00_0000, 0xffff_ffff_c0aa_0000, 0xffff_ffff_c0bb_0000);
    let mut writer = Writer::new();
    writer.map_in_kernel(text, 0x1000, "[kernel.kallsyms]_text");
    writer.map_in_kernel(module, 0x1000, "/lib/modules/6.1/nf-nat.ko.xz");
    writer.bpf_program(bpf, 0x40, "bpf_prog_1f_filter");
    // The last address is where a call returns to that ends `read`.
    writer.sample(&[KERNEL, bpf + 8, module + 0x48, text + 0x200]).sample(&[KERNEL, text + 0x200]);
    writer.sample(&[KERNEL, text + 0x9000]);
    assert_eq!(
        stacks(&folder, &writer),
        ["read;nat_in;bpf_prog_1f_filter", "write", "[kernel.kallsyms]"]
    );
}

#[test]
fn a_false_address_costs_only_itself_and_an_empty_chain_has_the_samples_own() {
    let (folder, mut writer) = with_perf_map("70000000 10 leaf\n70000010 10 caller\n");
    writer.sample(&[USER, JIT, JIT + 0x18, u64::MAX, JIT]).sample_at(JIT + 0x10, &[]);
    assert_eq!(stacks(&folder, &writer), ["caller;leaf", "caller"]);
}

#[test]
fn a_stripped_program_has_a_row_for_each_function() {
    let (folder, mut writer) = (folder_with(&[]), Writer::new());
    std::fs::copy(testdata("elf/app.stripped"), folder.path().join("app")).unwrap();
    writer.map(0x1000, 0x1000, "/app", 1);
    // By `objdump -d app`, `work` starts at 0x1455 and `main` at 0x1485.
    writer.sample(&[USER, 0x1455, 0x1498]).sample(&[USER, 0x1457, 0x1498]).sample(&[USER, 0x1498]);
    let folded = |option| run(&folder, &["folded", option], &writer).text().to_owned();
    assert_eq!(folded("-q"), "app;app+0x1485 1\napp;app+0x1485;app+0x1455 2\n");
    assert_eq!(folded("--addresses").lines().count(), 3);

    // In the next build the same functions lie elsewhere, so `diff` compares the file as a whole.
    std::fs::write(folder.path().join("old"), writer.file_form()).unwrap();
    let diff = run(&folder, &["diff", "--folded", "old", "-"], writer.sample(&[USER, 0x1498]));
    assert!(diff.text().contains("[app]") && !diff.text().contains("+0x"), "{}", diff.text());
}

#[test]
fn a_newline_does_not_cost_a_thread_its_name() {
    let (folder, mut writer) = with_perf_map("70000000 10 leaf\n");
    writer.comm("worker\n").sample(&[USER, JIT]);
    assert_eq!(run(&folder, &["folded", "--strict"], &writer).text(), "worker;leaf 1\n");
}

#[test]
fn samples_that_were_lost_at_the_very_end_are_counted_once() {
    let (folder, mut writer) = with_perf_map("70000000 10 leaf\n");
    writer.sample(&[USER, JIT]).side_band(2, 0, &words(&[0, 5]));
    // perf appends the total without a time.
    writer.records.extend(words(&[32 << 48 | 13, 12, 0, 0]));
    run(&folder, &["folded"], &writer).says("lost 12 samples");
}

#[test]
fn an_event_is_what_its_attributes_say_whatever_it_is_called() {
    let (folder, mut writer) = with_perf_map("70000000 10 leaf\n");
    // This type makes it `cpu-clock`. The feature has one name, after a count and an empty attribute.
    writer.attr[0] |= 1;
    writer.feature(12, [&words(&[1, 8 << 32])[..], b"ticks\0\0\0"].concat());
    writer.sample(&[USER, JIT]).side_band(2, 0, &words(&[0, 5]));
    let outcome = run(&folder, &["report"], &writer);
    assert!(outcome.text().contains("of ticks") && outcome.text().contains("of CPU time"));
    outcome.says("lost 5 samples, first at time 1.001003");
}

#[test]
fn a_program_may_have_a_name_like_the_kernels_or_like_anonymous_memory() {
    for path in ["/opt/vmlinux", "/opt/bpf_prog_bench", "/opt/SYSVtool"] {
        let (folder, mut writer) = (folder_with(&[(&path[1..], "")]), Writer::new());
        std::fs::copy(testdata("elf/app"), folder.path().join(&path[1..])).unwrap();
        writer.build_id(path, &[0x00, 0x11, 0x22, 0x33]).map(0x1000, 0x1000, path, 1);
        assert_eq!(stacks(&folder, writer.sample(&[USER, 0x1455, 0x1498])), ["main;work"]);
    }
}

#[test]
fn a_run_whose_program_is_gone_gives_diff_no_verdict() {
    let folder = folder_with(&[]);
    std::fs::copy(testdata("elf/app"), folder.path().join("app")).unwrap();
    let recording = |build_id: &[u8]| {
        let mut writer = Writer::new();
        writer.build_id("/app", build_id).map(0x1000, 0x1000, "/app", 1);
        (0..500).for_each(|_| _ = writer.sample(&[USER, 0x1455]));
        writer
    };
    std::fs::write(folder.path().join("old"), recording(&[9; 4]).file_form()).unwrap();
    let new = recording(&[0x00, 0x11, 0x22, 0x33]);
    let outcome = run(&folder, &["diff", "--json", "--fail-over=5", "old", "-"], &new);
    outcome.fails(1).says("no verdict").says("is another build");
}

#[test]
fn an_address_means_what_was_mapped_there_last() {
    let (folder, mut writer) = with_perf_map("70000450 10 compiled\n");
    std::fs::copy(testdata("elf/app"), folder.path().join("plugin")).unwrap();
    writer.sample(&[USER, JIT + 0x455]).map(JIT, 0x1000, "/plugin", 1).sample(&[USER, JIT + 0x455]);
    assert_eq!(stacks(&folder, &writer), ["compiled", "work"]);
}
