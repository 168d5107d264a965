//! Names and whole stacks for real programs, where `perf script` has none.

use super::writer::{USER, Writer};
use super::{RECORD, heaviest_stack};
use crate::recorder::Recorder;

/// The share of the samples whose stack has all of `parts`, in this order.
fn share(recorder: &Recorder, parts: &[&str]) -> f64 {
    let (folded, mut matching, mut all) =
        (recorder.run("folded --weight=count --no-inline perf.data"), 0.0, 0.0);
    for (stack, count) in folded.text().lines().filter_map(|line| line.rsplit_once(' ')) {
        let count: f64 = count.parse().unwrap();
        let rest = parts.iter().try_fold(stack, |rest, part| Some(rest.split_once(part)?.1));
        (matching, all) = (matching + if rest.is_some() { count } else { 0.0 }, all + count);
    }
    matching / all
}

#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs perf and compilers; .ci/run runs it"]
fn dwarf_stacks_are_whole_through_signals_the_vdso_and_many_processes() {
    for recorder in Recorder::with_each_perf() {
        recorder.build("signal.c", "-O2");
        // In the pipe form, the vDSO has no build-id.
        for output in ["-o perf.data sh -c './app; ./app'", "-o - ./app >perf.data"] {
            recorder.shell(&format!("rm -f perf.data; {RECORD} --call-graph dwarf,16384 {output}"));
            let in_handler = share(&recorder, &["main;interrupted;", ";handler"]);
            let in_clock = share(&recorder, &["main;watch_clock"]);
            assert!(in_handler > 0.1 && in_clock > 0.1 && in_handler + in_clock > 0.95, "{output}");
        }
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs perf and compilers; .ci/run runs it"]
fn a_32_bit_program_is_unwound() {
    let recorder = Recorder::new();
    let source = r#"static volatile int sink;
        __attribute__((noipa)) void spin(void) { for (int i = 0; i < 200000000; i++) sink++; }
        __attribute__((noipa)) void outer(void) { volatile char pad[99]; spin(); pad[1] = 0; }
        void _start(void) { outer(); __asm__ volatile("int $0x80" : : "a"(1), "b"(0)); }"#;
    std::fs::write(recorder.path("app.c"), source).unwrap();
    recorder.shell(&format!(
        "cc -m32 -O2 -nostdlib -static app.c -o app && {RECORD} --call-graph dwarf ./app"
    ));
    assert!(share(&recorder, &["_start;outer;spin"]) > 0.95);
}

#[test]
#[ignore = "needs perf, compilers and xz; .ci/run runs it"]
fn a_stripped_program_is_named_from_its_mini_debug_info() {
    let recorder = Recorder::new();
    recorder.build("inlined.c", "-O2 -fno-omit-frame-pointer").shell(&format!(
        "objcopy --only-keep-debug app mini && strip -g mini && xz mini && strip app &&
         objcopy --add-section .gnu_debugdata=mini.xz app && {RECORD} -g ./app"
    ));
    assert_eq!(heaviest_stack(&recorder.run("--format=processed perf.data")), super::BARE_STACK);
}

#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs perf and compilers; .ci/run runs it"]
fn a_stub_of_the_plt_is_named_after_its_function() {
    let recorder = Recorder::new();
    let source = "#include <stdlib.h>\nint main(int count) { return labs(count) + abs(count); }";
    std::fs::write(recorder.path("app.c"), source).unwrap();
    for options in ["", "-fcf-protection -Wl,-z,ibtplt,-z,now"] {
        // Few samples land in a stub, so they are put at the places that objdump names.
        let listing =
            recorder.shell(&format!("cc -w -fno-builtin {options} app.c -o app && objdump -d app"));
        let mut writer = Writer::new();
        writer.map(0, 0x2000, recorder.path("app").to_str().unwrap(), 0);
        for (address, _) in
            listing.lines().filter_map(|line| line.strip_suffix("@plt>:")?.split_once(' '))
        {
            writer.sample(&[USER, u64::from_str_radix(address, 16).unwrap() + 5]);
        }
        std::fs::write(recorder.path("perf.data"), writer.file_form()).unwrap();
        let expected = "app;__cxa_finalize@plt 1\napp;abs@plt 1\napp;labs@plt 1\n";
        assert_eq!(recorder.run("folded --symfs=/ perf.data").text(), expected, "{options}");
    }
}

#[test]
#[ignore = "needs perf and Go; .ci/run runs it"]
fn go_has_its_names_when_stripped_and_whole_stacks_under_dwarf() {
    let recorder = Recorder::new();
    let source = "package main\nvar sink int\n//go:noinline\nfunc spin() { for i := 0; i < 3e8; i++ { sink += i } }\n\
                  func main() { spin() }";
    std::fs::write(recorder.path("app.go"), source).unwrap();
    for (linking, chains) in [("-ldflags=-s", "-g"), ("", "--call-graph dwarf")] {
        recorder
            .shell(&format!("CGO_ENABLED=0 go build {linking} app.go && {RECORD} {chains} ./app"));
        assert!(
            share(&recorder, &["runtime.goexit", "runtime.main;", "main.spin"]) > 0.8,
            "{chains}"
        );
    }
}

#[test]
#[ignore = "needs perf and Node.js; .ci/run runs it"]
fn nodes_jitdump_is_read_without_perf_inject() {
    let recorder = Recorder::new();
    let script = "function spin() { let s = 0; for (let i = 0; i < 5e8; i++) s = s * 31 + i | 0; return s } spin()";
    recorder.shell(&format!("{RECORD} -k 1 -g node --perf-prof -e '{script}'"));
    assert!(share(&recorder, &["node::Start", ";spin"]) > 0.5);
}
