//! Whose names and lines are shown, on real recordings.

use super::{HOT_STACK, RECORD, heaviest_stack, record_inlined};
use crate::harness::binary;
use crate::recorder::Recorder;

#[test]
#[ignore = "needs perf, cc and root; .ci/run runs it"]
fn each_container_has_its_own_file_at_a_path() {
    for recorder in Recorder::with_each_perf() {
        recorder.build("inlined.c", "-O2 -fno-omit-frame-pointer");
        let folded = recorder.shell(&format!(
            "sed -i 's/400000/4000000000/' inlined.c; sed 's/mix/blend/' inlined.c >other.c
             mkdir inlined other srv
             for image in inlined other; do
                 cc -g -O2 -fno-omit-frame-pointer $image.c -o $image/app
                 unshare -m sh -c \"mount --bind $image srv && exec $PWD/srv/app\" >/dev/null 2>&1 &
                 until [ \"$(cat /proc/$!/comm)\" = app ]; do sleep 0.1; done
                 pids=\"$pids $!\"
             done
             {RECORD} -g -o - -p $(echo $pids | tr ' ' ,) -- sleep 0.5 | '{}' folded 2>&1
             kill $pids",
            binary()
        ));
        assert!(
            folded.contains("inlined.c];mix ") && folded.contains("other.c];blend "),
            "{folded}"
        );
        assert!(!folded.contains("perf-gecko:"), "{folded}");
    }
}

#[test]
#[ignore = "needs perf and compilers; .ci/run runs it"]
fn a_stripped_program_is_named_from_debuginfods_cache() {
    let split_off = "mkdir -p .cache/debuginfod_client/$ID && \
        objcopy --only-keep-debug app .cache/debuginfod_client/$ID/debuginfo && strip app";
    let id = "81".repeat(20);
    for recorder in Recorder::with_each_perf() {
        for linking in ["-fpie -pie", "-fno-pie -no-pie"] {
            let options = format!("{linking} -Wl,--build-id=0x{id}");
            record_inlined(&recorder, &options, &format!("rm -rf .debug; ID={id}; {split_off}"));
            assert_eq!(heaviest_stack(&recorder.run("--format=processed perf.data")), HOT_STACK);
            recorder.shell(&format!("{RECORD} ./app"));
            let leaf = heaviest_stack(&recorder.run("--format=processed perf.data"));
            assert_eq!(leaf, "hot:23 scramble:17* mix:12*");
        }
    }
}

#[test]
#[ignore = "needs perf and compilers; .ci/run runs it"]
fn a_later_recording_does_not_make_a_program_look_replaced() {
    let recorder = Recorder::new();
    recorder.build("inlined.c", "-O2 -fno-omit-frame-pointer");
    recorder.shell(&format!("{RECORD} -g -o - ./app >pipe.data && {RECORD} -g ./app"));
    let outcome = recorder.run("--format=processed pipe.data");
    assert_eq!((heaviest_stack(&outcome).as_str(), outcome.stderr.as_str()), (HOT_STACK, ""));
}

#[test]
#[ignore = "needs perf and compilers; .ci/run runs it"]
fn a_function_is_one_across_a_diff_whether_gcc_inlined_or_called_it() {
    let recorder = Recorder::new();
    let source = "static volatile unsigned long sink;
        namespace { template <class T> HOW void weigh(T x) { while (x--) sink = sink * 31; } }
        int main() { weigh(200000000ul); }";
    std::fs::write(recorder.path("app.cpp"), source).unwrap();
    for (side, how) in [("old", "always_inline"), ("new", "noinline")] {
        recorder.shell(&format!(
            "c++ -g -O2 '-DHOW=inline __attribute__(({how}))' app.cpp -o app && {RECORD} -o {side} ./app"
        ));
    }
    let stacks = recorder.run("diff --folded old new");
    let weighing: Vec<_> =
        stacks.text().split([';', '\n']).filter(|name| name.contains("weigh")).collect();
    let name = |row: &str| row.rsplitn(3, ' ').last().map(String::from);
    assert!(
        !weighing.is_empty() && weighing.iter().all(|row| name(row) == name(weighing[0])),
        "{weighing:?}"
    );
}

#[test]
#[ignore = "needs perf and compilers; .ci/run runs it"]
fn inlining_without_end_is_damage() {
    let recorder = Recorder::new();
    let levels = (1..=1100).map(|level| format!("INLINE f{level}(void) {{ f{}(); }}\n", level - 1));
    let source = format!(
        "#define INLINE static inline __attribute__((always_inline)) void\n\
         INLINE f0(void) {{ for (volatile int i = 0; i < 100000000; i++); }}\n\
         {}int main(void) {{ f1100(); }}",
        levels.collect::<String>()
    );
    std::fs::write(recorder.path("deep.c"), source).unwrap();
    recorder.shell(&format!("cc -g -O1 deep.c -o app && {RECORD} ./app"));
    assert!(recorder.run("folded perf.data").says("is damaged").text().contains("app;main "));
}

#[test]
#[ignore = "needs perf and compilers; .ci/run runs it"]
fn advice_on_debug_information_suits_the_program() {
    let recorder = Recorder::new();
    recorder.build("iterators.rs", "-O -C strip=debuginfo").shell(&format!("{RECORD} ./app"));
    recorder.run("folded perf.data").says("Set `debug = true`");
    // Nobody can rebuild the distribution's shell with `-g`.
    recorder.shell(&format!("{RECORD} sh -c 'i=0; while [ $((i += 1)) -lt 100000 ]; do :; done'"));
    assert!(!recorder.run("folded perf.data").stderr.contains("lacks debug information"));
}
