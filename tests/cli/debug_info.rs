//! Lookups in the debug information of `testdata/elf/app`. Each is made twice: for a perf.data
//! that we read, and for one whose text comes from a shell script that stands in for perf.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use tempfile::TempDir;

use crate::files::write_script;
use crate::harness::{Outcome, command, feed, folder_with, testdata};
use crate::perf_data::writer::{BRANCH_STACK, HOST, KERNEL, RELEASE, USER, Writer};
use crate::processed::Processed;

const BUILD_ID: &str = "00112233";
/// A pid and a tid that no running process is likely to have.
const IDS: &str = "4194303/4194303";
/// Where `app` is mapped. Its symbols have the addresses of its code 0x1000 above the offsets.
const APP_START: u64 = 0x5555_0000_1000;
const KERNEL_START: u64 = 0xffff_ffff_8100_0000;
const KALLSYMS: &str = "ffffffff81000000 T _text\nffffffff81000000 T do_syscall_64\n\
                        ffffffff81000020 T asm_exc_page_fault\n";
const HOUR: Duration = Duration::from_secs(3600);

/// Frames as perf prints them, with the addresses that `objdump -d app` shows.
const IN_NAP: &str = "1455 work+0x0 (APP)";
const AFTER_SYSCALL: &str = "1457 work+0x2 (APP)";
const SYSCALL: &str = "ffffffff81000010 do_syscall_64+0x10 ([kernel.kallsyms])";
const FAULT: &str = "ffffffff81000020 asm_exc_page_fault+0x20 ([kernel.kallsyms])";

/// A folder with `app`, a `perf.data` of it, and what the stand-in for perf prints for that.
struct Recorded {
    folder: TempDir,
    writer: Writer,
    /// The inode that `app` had when it was mapped.
    inode: u64,
    has_build_ids: bool,
    recorded_at: SystemTime,
    /// Whether the perf.data is one that only perf can read.
    needs_perf: bool,
}

impl Recorded {
    fn new() -> Self {
        let mut recorded = Self {
            folder: folder_with(&[("kallsyms", KALLSYMS)]),
            writer: Writer::new(),
            inode: 0,
            has_build_ids: true,
            recorded_at: SystemTime::now() + HOUR,
            needs_perf: false,
        };
        recorded.install("app", "app");
        recorded.inode = recorded.path("app").metadata().unwrap().ino();
        write_script(&recorded.path("perf"), "PATH=/usr/bin:/bin; cat text");
        recorded
    }

    fn without_build_ids() -> Self {
        Self { has_build_ids: false, ..Self::new() }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn install(&self, fixture: &str, name: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), fs::read(testdata("elf").join(fixture)).unwrap()).unwrap();
    }

    /// Runs perf-gecko on one sample for each of `chains`, which are leaf first. The result must be
    /// the same whoever reads the perf.data.
    #[track_caller]
    fn run(&self, args: &[&str], chains: &[&[&str]]) -> Outcome {
        let through_perf = self.run_once(&[args, &["--perf-arg=--ns"]].concat(), chains);
        if self.needs_perf {
            return through_perf;
        }
        let ours = self.run_once(args, chains);
        if args.contains(&"folded") {
            assert_eq!(ours.text(), through_perf.text());
        } else {
            assert_eq!(spelled_stacks(&ours), spelled_stacks(&through_perf));
        }
        assert_eq!(ours.stderr, through_perf.stderr);
        ours
    }

    fn run_once(&self, args: &[&str], chains: &[&[&str]]) -> Outcome {
        let (app, mut writer) = (self.path("app").display().to_string(), self.writer.clone());
        writer.map(APP_START, 0x1000, &app, self.inode);
        writer.map_in_kernel(KERNEL_START, 0x1000, "[kernel.kallsyms]_text");
        if self.has_build_ids {
            writer.build_id(&app, &[0x00, 0x11, 0x22, 0x33]);
        }
        let place = format!("[{APP_START:#x}(0x1000) @ 0 fe:00 {} 0]", self.inode);
        let mut text = format!("app {IDS} 0.500000: PERF_RECORD_MMAP2 {IDS}: {place}: r-xp APP\n");
        for (index, chain) in chains.iter().enumerate() {
            text += &format!("app {IDS} 1.{index:03}000: 1 cycles: \n");
            let (mut addresses, mut latest_marker) = (Vec::new(), 0);
            for frame in *chain {
                text += &format!("\t{frame}\n");
                let printed = u64::from_str_radix(frame.split(' ').next().unwrap(), 16).unwrap();
                let (marker, address) = match printed {
                    KERNEL_START.. => (KERNEL, printed),
                    _ => (USER, APP_START + (printed & 0xfff)),
                };
                addresses.extend(Some(marker).filter(|_| marker != latest_marker));
                addresses.push(address);
                latest_marker = marker;
            }
            text += "\n";
            writer.sample_at(APP_START, &addresses);
        }
        fs::write(self.path("text"), text.replace("APP", &app)).unwrap();
        fs::write(self.path("perf.data"), writer.file_form()).unwrap();
        File::open(self.path("perf.data")).unwrap().set_modified(self.recorded_at).unwrap();

        let mut command = command(&[args, &["perf.data"]].concat());
        command.current_dir(&self.folder).env("PATH", self.path("")).env("HOME", self.path(""));
        command.env("XDG_CACHE_HOME", self.path("xdg"));
        feed(command.env("DEBUGINFOD_CACHE_PATH", self.path("fetched")), b"")
    }

    /// The stack of each sample with its lines, root first, and the warnings.
    fn stacks(&self, chains: &[&[&str]]) -> (Vec<String>, String) {
        let outcome = self.run(&["--format=processed", "--kallsyms=kallsyms"], chains);
        (spelled_stacks(&outcome), outcome.stderr)
    }

    #[track_caller]
    fn assert_stack(&self, chain: &[&str], expected: &str) {
        assert_eq!(self.stacks(&[chain]), (vec![expected.to_owned()], String::new()));
    }

    #[track_caller]
    fn assert_warning(&self, chain: &[&str], expected: &str, words: &str) {
        let (stacks, warnings) = self.stacks(&[chain]);
        assert!(stacks == [expected] && warnings.contains(words), "{stacks:?}\n{warnings}");
    }
}

fn spelled_stacks(outcome: &Outcome) -> Vec<String> {
    let spell = |frame: &crate::processed::Frame| match frame.line {
        Some(line) => format!("{}:{line}", frame.name),
        None => frame.name.clone(),
    };
    let samples = Processed::parse(outcome.text()).samples(0);
    let stacks = samples.iter().map(|sample| sample.stack.iter().map(spell).collect::<Vec<_>>());
    stacks.map(|stack| stack.join(" ")).collect()
}

#[test]
fn a_function_that_the_linker_dropped_is_in_no_stack() {
    Recorded::new().assert_stack(&[IN_NAP, "1498 main+0x13 (APP)"], "main:42 work:22 nap:19");
}

#[test]
fn folded_functions_show_the_name_the_frames_and_the_lines_of_one_twin() {
    for symbol in ["red", "paint_blue"] {
        Recorded::new().assert_stack(&[&format!("1449 {symbol}+0x7 (APP)")], "red:14 stir_red:13");
    }
}

#[test]
fn only_a_system_call_leaves_a_return_address_as_the_first_user_frame() {
    let recorded = Recorded::new();
    recorded.assert_stack(&[SYSCALL, AFTER_SYSCALL], "work:22 nap:19 do_syscall_64");
    recorded.assert_stack(&[FAULT, AFTER_SYSCALL], "work:23 count:20 asm_exc_page_fault");
}

#[test]
fn an_lbr_leaf_has_no_inlined_frames_and_no_line() {
    let mut recorded = Recorded { needs_perf: true, ..Recorded::new() };
    // The second word is `branch_sample_type`, with the bit of the call stack.
    (recorded.writer.attr[3], recorded.writer.attr[9]) =
        (recorded.writer.attr[3] | BRANCH_STACK, 1 << 11);
    recorded.assert_stack(&[IN_NAP, "1493 main+0xe (APP)"], "main:42 work");
}

#[test]
fn functions_are_one_or_two_by_their_declarations() {
    let chains: [&[&str]; 6] = [
        &["1463 lambdas+0x0 (APP)"],
        &["146e lambdas+0xb (APP)"],
        &["1479 lambdas+0x16 (APP)"],
        &["1434 _ZL5weighi+0x0 (APP)"],
        &["14bf flush+0x0 (APP)"],
        &["14d8 flush+0x0 (APP)"],
    ];
    let recorded = Recorded::new();
    assert_eq!(
        recorded.run(&["folded"], &chains).text(),
        "app;flush [at disk.c] 1\n\
         app;flush [at net.c] 1\n\
         app;lambdas;lambdas::{lambda}::operator() [at app.cpp:29] 1\n\
         app;lambdas;lambdas::{lambda}::operator() [at app.cpp:30] 1\n\
         app;lambdas;weigh(int) 1\n\
         app;weigh(int) 1\n"
    );
    let focused =
        |pattern| recorded.run(&["folded", "--focus", pattern], &chains).text().to_owned();
    assert_eq!(focused("flush [at net.c]"), "app;flush [at net.c] 1\n");
    assert_eq!(focused("flush").lines().count(), 2);
}

#[test]
fn static_functions_in_text_are_told_apart_by_their_source_files() {
    let sample =
        |frame, line| format!("app 1/1 1.000000: 1 cycles:\n\t{frame} (/opt/app)\n  {line}\n\n");
    let text = [
        sample("1100 flush+0x0", "disk.c:4"),
        sample("1200 flush+0x0", "net.c:4"),
        // These lines are of code that was inlined into the second.
        sample("1208 flush+0x8", "list.h:20"),
        sample("1210 flush+0x10", "table.c:7"),
    ];
    let outcome = feed(&mut command(&["folded"]), text.concat().as_bytes());
    assert_eq!(outcome.text(), "app;flush [at disk.c] 1\napp;flush [at net.c] 3\n");
}

#[test]
fn a_stripped_program_is_named_from_its_debug_file_wherever_that_is_kept() {
    for place in [
        format!("fetched/{BUILD_ID}/debuginfo"),
        format!("xdg/debuginfod_client/{BUILD_ID}/debuginfo"),
        format!(".cache/debuginfod_client/{BUILD_ID}/debuginfo"),
        ".debug/app".into(),
    ] {
        let recorded = Recorded::new();
        recorded.install("app.stripped", "app");
        recorded.install("app", &place);
        // perf 6.1 prints offsets into the file, and 6.12 addresses in the process.
        for chain in [["455", "498"], ["555500001455", "555500001498"]] {
            let frames = chain.map(|address| format!("{address} [unknown] (APP)"));
            recorded.assert_stack(&[&frames[0], &frames[1]], "main:42 work:22 nap:19");
        }
    }
}

#[test]
fn without_a_build_id_only_the_file_that_ran_is_trusted() {
    let mut recorded = Recorded::without_build_ids();
    recorded.assert_stack(&[IN_NAP], "work:22 nap:19");

    let other_file = Recorded { inode: recorded.inode, ..Recorded::without_build_ids() };
    other_file.assert_warning(&[IN_NAP], "[app]", "may be another build");

    // The file arrived after the recording, but with an old mtime.
    File::open(recorded.path("app")).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    recorded.recorded_at = SystemTime::now() - HOUR;
    recorded.assert_warning(&[IN_NAP], "[app]", "changed after the recording");

    let mut foreign = Recorded::without_build_ids();
    foreign.writer.text(HOST, "web-7");
    foreign.assert_warning(&[IN_NAP], "[app]", "no function names");
    let bare = foreign.run(&["folded", "--no-inline"], &[&[IN_NAP]]);
    assert_eq!(bare.says("no function names").text(), "app;[app] 1\n");
    assert_eq!(foreign.run(&["folded", "--symfs=/"], &[&[IN_NAP]]).text(), "app;work;nap 1\n");
}

#[test]
fn another_kernel_does_not_get_the_names_of_this_one() {
    let through_perf = Recorded { needs_perf: true, ..Recorded::new() };
    assert_eq!(through_perf.run(&["folded"], &[&[SYSCALL]]).text(), "app;do_syscall_64 1\n");

    for (feature, text) in [(HOST, "web-7"), (RELEASE, "2.6.9-other")] {
        let mut recorded = Recorded::new();
        recorded.writer.text(feature, text);
        let folded = |option| recorded.run(&["folded", option], &[&[SYSCALL], &[SYSCALL]]);
        for outcome in [folded("--weight=count"), folded("--no-inline")] {
            assert_eq!(outcome.says("--kallsyms").text(), "app;[kernel.kallsyms] 2\n");
            assert!(!outcome.stderr.contains("kptr_restrict"), "{}", outcome.stderr);
        }
        assert_eq!(folded("--kallsyms=kallsyms").text(), "app;do_syscall_64 2\n");
    }
}

#[test]
fn the_missing_program_behind_empty_dwarf_stacks_is_named() {
    let mut recorded = Recorded { needs_perf: true, ..Recorded::new() };
    // This is the field of a copy of the stack.
    recorded.writer.attr[3] |= 0x2000;
    assert!(!recorded.run(&["folded"], &[&[]]).stderr.contains("is missing"));
    fs::remove_file(recorded.path("app")).unwrap();
    recorded.run(&["folded"], &[&[]]).says("/app (100% of the samples) is missing");
}

#[test]
fn a_section_that_claims_five_gigabytes_is_damage() {
    let recorded = Recorded::new();
    let mut elf = fs::read(recorded.path("app")).unwrap();
    let number =
        |elf: &[u8], at: usize| u32::from_le_bytes(elf[at..at + 4].try_into().unwrap()) as usize;
    // The largest section is `.debug_info`. It is marked as compressed, and given zlib's header.
    let headers = (number(&elf, 0x28)..elf.len()).step_by(64);
    let header = headers.max_by_key(|&header| number(&elf, header + 32)).unwrap();
    elf[header + 9] |= 8;
    let start = number(&elf, header + 24);
    elf[start..start + 24].copy_from_slice(&[1, 5 << 30, 1].map(u64::to_le_bytes).concat());
    fs::write(recorded.path("app"), elf).unwrap();
    recorded.assert_warning(&[IN_NAP], "work", "is damaged");
}
