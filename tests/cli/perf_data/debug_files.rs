//! Where debug information is found, and when it must not be used.

use super::{BARE_STACK, HOT_STACK, RECORD, heaviest_stack, record_inlined};
use crate::recorder::Recorder;

const CONVERT: &str = "--format=processed perf.data";
const SPLIT_OFF: &str = "objcopy --only-keep-debug app app.debug && strip -g app && objcopy --add-gnu-debuglink=app.debug app";

#[test]
#[ignore = "needs perf and compilers; .ci/run runs it"]
fn debug_information_is_found_in_every_form() {
    for (options, then) in [
        ("-gdwarf-4", "true"),
        ("", "objcopy --compress-debug-sections=zlib app"),
        ("", "objcopy --compress-debug-sections=zlib-gnu app"),
        ("", "objcopy --compress-debug-sections=zstd app"),
        ("", SPLIT_OFF),
        ("-Wl,--build-id=none", SPLIT_OFF),
        ("", "cp app twin && dwz -m shared app twin"),
        ("-gsplit-dwarf", "true"),
        ("-gsplit-dwarf -gdwarf-4", "dwp -e app && rm *.dwo"),
    ] {
        let recorder = Recorder::new();
        record_inlined(&recorder, options, then);
        let outcome = recorder.run(CONVERT);
        assert_eq!(
            (heaviest_stack(&outcome).as_str(), outcome.stderr.as_str()),
            (HOT_STACK, ""),
            "{options}, {then}"
        );
    }
}

#[test]
#[ignore = "needs perf and compilers; .ci/run runs it"]
fn perfs_cache_outlives_a_rebuild_and_symfs_finds_a_copy() {
    for recorder in Recorder::with_each_perf() {
        record_inlined(&recorder, "", "true");
        recorder.shell(r#"mkdir -p "copy$PWD" && cp app "copy$PWD" && sed -i 1G inlined.c && cc -g -O1 -o app inlined.c"#);
        assert_eq!(heaviest_stack(&recorder.run(CONVERT)), HOT_STACK);
        recorder.shell("rm -r .debug app");
        assert!(
            heaviest_stack(&recorder.run(&format!("{CONVERT} --symfs copy"))).ends_with(HOT_STACK)
        );
    }
}

#[test]
#[ignore = "needs perf and compilers; .ci/run runs it"]
fn a_file_that_is_not_the_recorded_build_gives_no_lines() {
    // The code stays the same, and only its lines move.
    let rebuild = "sed -i 1G inlined.c && cc -g -O2 -fno-omit-frame-pointer";
    let stale_link = format!(
        "{SPLIT_OFF} && {rebuild} -o other inlined.c && objcopy --only-keep-debug other app.debug"
    );
    for (options, before, after, warning) in [
        ("", "true", format!("{rebuild} -o app inlined.c"), "is another build"),
        (
            "-Wl,--build-id=none",
            "true",
            format!("{rebuild} -Wl,--build-id=none -o app inlined.c"),
            "is another build",
        ),
        ("", "true", "rm app".into(), "is missing"),
        ("", "strip -g app", "true".into(), "lacks debug information"),
        ("", &stale_link, "true".into(), "lacks debug information"),
        ("-gsplit-dwarf", "true", "rm *.dwo".into(), "lacks its .dwo"),
        ("", "cp app twin && dwz -m shared app twin", "rm shared".into(), "dwz file"),
    ] {
        let recorder = Recorder::new();
        record_inlined(&recorder, options, before);
        recorder.shell(&format!("rm -rf .debug && sleep 0.05 && {after}"));
        let outcome = recorder.run(CONVERT);
        let stack = heaviest_stack(outcome.says("/app (").says(warning));
        assert!(stack == BARE_STACK || stack.ends_with("[app]"), "{before}, {after}: {stack}");
    }
}

#[test]
#[ignore = "needs perf and compilers; .ci/run runs it"]
fn a_damaged_file_causes_no_panic() {
    let recorder = Recorder::new();
    recorder
        .build("overloads.cpp", "-O2")
        .shell(&format!("{RECORD} -N -g ./app 1 && cp app whole"));
    let samples = recorder.run("report --json perf.data").json()["samples"].take();
    for section in ["info", "abbrev", "line", "rnglists", "aranges", "str"] {
        for stride in [3, 1009] {
            recorder.shell(&format!("objcopy --dump-section .debug_{section}=bytes whole app"));
            let mut bytes = std::fs::read(recorder.path("bytes")).unwrap();
            bytes
                .iter_mut()
                .enumerate()
                .skip(17)
                .step_by(stride)
                .for_each(|(at, byte)| *byte = (at * 151) as u8);
            std::fs::write(recorder.path("bytes"), bytes).unwrap();
            recorder.shell(&format!("objcopy --update-section .debug_{section}=bytes whole app"));
            assert_eq!(
                recorder.run("report --json perf.data").json()["samples"],
                samples,
                "{section}"
            );
        }
    }
}

#[test]
#[ignore = "needs perf and compilers; .ci/run runs it"]
fn source_that_was_edited_after_the_recording_is_left_out() {
    let recorder = Recorder::new();
    record_inlined(&recorder, "", "true");
    assert!(!recorder.run("--source perf.data").stderr.contains("changed"));
    recorder.shell("touch -d '+1 second' inlined.c");
    for command in ["--source perf.data", "report --focus hot perf.data"] {
        recorder.run(command).says("inlined.c): changed after the recording");
    }
}
