//! Lookups in the debug information of `testdata/elf/app`. A shell script stands in for perf.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use tempfile::TempDir;

use crate::files::write_script;
use crate::harness::{Outcome, command, feed, folder_with, testdata};
use crate::processed::Processed;

const BUILD_ID: &str = "00112233";
/// A pid and a tid that no running process is likely to have.
const IDS: &str = "4194303/4194303";
const HOUR: Duration = Duration::from_secs(3600);

/// Frames as perf prints them, with the addresses that `objdump -d app` shows.
const IN_NAP: &str = "1455 work+0x0 (APP)";
const AFTER_SYSCALL: &str = "1457 work+0x2 (APP)";
const SYSCALL: &str = "ffffffff81000010 do_syscall_64+0x10 ([kernel.kallsyms])";
const FAULT: &str = "ffffffff81000020 asm_exc_page_fault+0x20 ([kernel.kallsyms])";

/// A folder with `app`, a `perf.data` of it, and what the stand-in for perf says about that.
struct Recorded {
    folder: TempDir,
    /// The lines before the samples.
    preamble: String,
    attributes: &'static str,
    has_build_ids: bool,
    recorded_at: SystemTime,
}

impl Recorded {
    fn new() -> Self {
        let uname = rustix::system::uname();
        let (host, release) =
            (uname.nodename().to_str().unwrap(), uname.release().to_str().unwrap());
        let recorded = Self {
            folder: folder_with(&[]),
            preamble: format!("# hostname : {host}\n# os release : {release}\n"),
            attributes: "",
            has_build_ids: true,
            recorded_at: SystemTime::now() + HOUR,
        };
        recorded.install("app", "app");
        let answers = "PATH=/usr/bin:/bin; [ ! -f says-$1 ] || cat says-$1";
        write_script(&recorded.path("perf"), answers);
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

    /// Adds the record of the process mapping `app`'s code.
    fn map(&mut self, inode: u64) {
        let place = format!("[0x555500001000(0x1000) @ 0 fe:00 {inode} 0]");
        self.preamble +=
            &format!("app {IDS} 0.500000: PERF_RECORD_MMAP2 {IDS}: {place}: r-xp APP\n");
    }

    /// Runs perf-gecko on one sample for each of `chains`, which are leaf first.
    fn run(&self, args: &[&str], chains: &[&[&str]]) -> Outcome {
        let mut text = self.preamble.clone();
        for (index, chain) in chains.iter().enumerate() {
            text += &format!("app {IDS} 1.{index:06}: 1 cycles: \n");
            chain.iter().for_each(|frame| text += &format!("\t{frame}\n"));
            text += "\n";
        }
        let events = format!("cycles: sample_type: CALLCHAIN{}\n", self.attributes);
        let build_ids = format!("{BUILD_ID} APP\n{} [kernel.kallsyms]\n", "5a".repeat(20));
        for (subcommand, answer) in
            [("script", text), ("evlist", events), ("buildid-list", build_ids)]
        {
            let answer = answer.replace("APP", self.path("app").to_str().unwrap());
            fs::write(self.path(&format!("says-{subcommand}")), answer).unwrap();
        }
        // The header, eight bytes of records, and the place of an empty list of build-ids.
        let features = u64::from(self.has_build_ids) << 2;
        let words = [104, 0, 0, 0, 104, 8, 0, 0, features, 0, 0, 0, 0, 128, 0];
        let data = [b"PERFILE2", &words.map(u64::to_le_bytes).concat()[..]].concat();
        fs::write(self.path("perf.data"), data).unwrap();
        File::open(self.path("perf.data")).unwrap().set_modified(self.recorded_at).unwrap();

        let mut command = command(&[args, &["perf.data"]].concat());
        command.current_dir(&self.folder).env("PATH", self.path("")).env("HOME", self.path(""));
        command.env("XDG_CACHE_HOME", self.path("xdg"));
        feed(command.env("DEBUGINFOD_CACHE_PATH", self.path("fetched")), b"")
    }

    /// The stack of each sample with its lines, root first, and the warnings.
    fn stacks(&self, chains: &[&[&str]]) -> (Vec<String>, String) {
        let outcome = self.run(&["--format=processed"], chains);
        let spell = |frame: &crate::processed::Frame| match frame.line {
            Some(line) => format!("{}:{line}", frame.name),
            None => frame.name.clone(),
        };
        let samples = Processed::parse(outcome.text()).samples(0);
        let stacks =
            samples.iter().map(|sample| sample.stack.iter().map(spell).collect::<Vec<_>>());
        (stacks.map(|stack| stack.join(" ")).collect(), outcome.stderr)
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
    let recorded = Recorded { attributes: ", branch_sample_type: CALL_STACK", ..Recorded::new() };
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
        let mut recorded = Recorded::new();
        recorded.install("app.stripped", "app");
        recorded.install("app", &place);
        recorded.map(1);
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
    let inode = recorded.path("app").metadata().unwrap().ino();
    recorded.map(inode);
    recorded.assert_stack(&[IN_NAP], "work:22 nap:19");

    let mut other_file = Recorded::without_build_ids();
    other_file.map(inode);
    other_file.assert_warning(&[IN_NAP], "work", "may be another build");

    // The file arrived after the recording, but with an old mtime.
    File::open(recorded.path("app")).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    recorded.recorded_at = SystemTime::now() - HOUR;
    recorded.assert_warning(&[IN_NAP], "work", "changed after the recording");

    let mut foreign = Recorded::without_build_ids();
    foreign.preamble += "# hostname : web-7\n";
    foreign.assert_warning(&[IN_NAP], "work", "function names may be wrong");
    foreign.run(&["folded", "--no-inline"], &[&[IN_NAP]]).says("function names may be wrong");
    assert_eq!(foreign.run(&["folded", "--symfs=/"], &[&[IN_NAP]]).text(), "app;work;nap 1\n");
}

#[test]
fn another_kernel_does_not_get_the_names_of_this_one() {
    let mut recorded = Recorded::without_build_ids();
    recorded.assert_stack(&[SYSCALL], "do_syscall_64");
    recorded.preamble += "# hostname : web-7\n";
    recorded.assert_warning(&[SYSCALL], "do_syscall_64", "--kallsyms");

    for preamble in ["# os release : 2.6.9-other\n", ""] {
        recorded.preamble = preamble.into();
        let folded = |option| recorded.run(&["folded", option], &[&[SYSCALL], &[SYSCALL]]);
        for outcome in [folded("--weight=count"), folded("--no-inline")] {
            assert_eq!(outcome.says("--kallsyms").text(), "app;[kernel.kallsyms] 2\n");
            assert!(!outcome.stderr.contains("kptr_restrict"), "{}", outcome.stderr);
        }
        assert_eq!(folded("--kallsyms=copy").text(), "app;do_syscall_64 2\n");
    }
}

#[test]
fn the_missing_program_behind_empty_dwarf_stacks_is_named() {
    let mut recorded = Recorded { attributes: ", sample_stack_user: 8192", ..Recorded::new() };
    recorded.map(1);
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
