//! Files as people really save them read the same as clean ones.

use std::io::Write;

use crate::harness::{cases, fixture, run, tick};

fn profile(input: &[u8]) -> Vec<u8> {
    let mut json = Vec::new();
    perf_gecko::convert(input, &mut json, &Default::default()).unwrap();
    json
}

fn each_line(text: &str, change: impl Fn(&str) -> String) -> Vec<u8> {
    text.lines().map(change).collect::<String>().into()
}

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(unit).collect()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

const BANNER: &str = "Welcome to Ubuntu 22.04 LTS (GNU/Linux 5.15.0 x86_64)\n\n  \
    System load:  0.08              Processes:             123\n\
    12 updates can be applied immediately.\nLast login: Fri Dec 25 05:55:46 2026 from 192.0.2.1\n\
    me@web-1:~$ sudo perf script -F +pid\n";

const WARNING: &str =
    "Warning:\nProcessed 4404 events and lost 7 chunks!\n\nCheck IO/CPU overload!\n\n";

#[test]
fn every_case_survives_every_way_of_saving_it() {
    for case in cases() {
        let text =
            String::from_utf8_lossy(&fixture(&case)).trim_end_matches('\n').to_owned() + "\n";
        let clean = profile(text.as_bytes());
        let crlf = String::from_utf8(each_line(&text, |line| format!("{line}\r\n"))).unwrap();
        let (front, back) = text.as_bytes().split_at(text.len() / 2);
        let variants = [
            ("BOM", format!("\u{feff}{text}").into()),
            ("UTF-16 LE", utf16(&format!("\u{feff}{crlf}"), u16::to_le_bytes)),
            ("UTF-16 BE", utf16(&format!("\u{feff}{text}"), u16::to_be_bytes)),
            ("UTF-16 without BOM", utf16(&text, u16::to_le_bytes)),
            ("terminal log", format!("$ perf script\r\n\x1b[?2004l\r{crlf}").into()),
            ("CR LF", crlf.into()),
            ("CR", text.replace('\n', "\r").into()),
            ("tabs expanded", text.replace('\t', "        ").into()),
            ("trimmed", each_line(&text, |line| format!("{}\n", line.trim()))),
            (
                "no empty lines",
                each_line(
                    &text,
                    |line| if line.is_empty() { line.into() } else { format!("{line}\n") },
                ),
            ),
            ("no final newline", text.trim_end().into()),
            ("banner and prompt", format!("{BANNER}{text}me@web-1:~$ exit\nlogout\n").into()),
            ("gzip in two members", [gzip(front), gzip(back)].concat()),
        ];
        for (name, variant) in variants {
            assert!(profile(&variant) == clean, "{case}: {name}");
        }
    }
}

#[test]
fn a_warning_can_land_on_any_byte() {
    let one_line = "             app 1/1   100.002000: 1000000 cpu-clock:            401010 f+0x10 (/opt/app)\n";
    let text = tick("app 1/1", 0, "main;work")
        + &tick("app 1/1", 1000, "main")
        + one_line
        + &tick("app 1/1", 3000, "main");
    let clean = profile(text.as_bytes());
    for at in 0..text.len() {
        let torn = [&text[..at], WARNING, &text[at..]].concat();
        assert!(profile(torn.as_bytes()) == clean, "at {at}:\n{torn}");
    }
    run(&["--strict"], text + WARNING).says("lost 7 chunks").profile();
}

#[test]
fn a_cut_off_end_invents_no_function_and_no_event() {
    let text = tick("app 1/1", 0, "main;work") + &tick("app 1/1", 1000, "main;work");
    for end in text.len() / 2..text.len() {
        let outcome = run(&[], &text[..end]);
        let profile = outcome.profile();
        assert!(
            profile
                .paths()
                .iter()
                .all(|path| ["main;work", "work", "[no stack]"].contains(&path.as_str())),
            "{end}"
        );
        assert!(profile.threads.len() == 1 && profile.threads[0].markers.is_empty(), "{end}");
    }
    run(&[], &text[..text.len() - 6]).says("cut off at line 7");
}

#[test]
fn a_cut_off_start_is_reported_and_no_sample() {
    let text = tick("app 1/1", 0, "main;lost") + &tick("app 1/1", 1000, "main;work");
    let outcome = run(&[], text.split_once('\n').unwrap().1);
    assert_eq!(outcome.says("skipped 2 lines").profile().paths(), ["main;work"]);
}

#[test]
fn frames_under_a_damaged_head_go_to_no_other_sample() {
    let damaged = tick("app 1/1", 1000, "main;lost").replace("1/1 100", "1/1 1?0");
    for text in [
        tick("app 1/1", 0, "main") + &damaged,
        tick("app 1/1", 0, "main").replace("\n\n", "\n") + &damaged,
    ] {
        assert_eq!(run(&[], text).says("skipped 3 lines").profile().paths(), ["main"]);
    }
}

#[test]
fn a_truncated_gzip_gives_what_it_holds() {
    let packed = gzip(&fixture("recordings/basic"));
    assert!(
        run(&[], &packed[..packed.len() - 100]).says("cut off").profile().samples().count() > 40
    );
}

#[test]
fn a_prompt_or_a_message_is_no_part_of_a_function_name() {
    let text = tick("app 1/1", 0, "main;work");
    let (start, end) = text.split_at(text.find("in+0x10").unwrap());
    assert_eq!(
        run(&[], format!("{start}me@web-1:~$\n")).says("cut off at line 3").profile().paths(),
        ["work"]
    );
    let message = "Failed to open /tmp/perf-9083.map, continuing without symbols\n";
    assert_eq!(run(&[], [start, message, end].concat()).profile().paths(), ["main;work"]);
}

#[test]
fn zeros_after_a_gzip_are_padding() {
    let text = fixture("recordings/basic");
    let mut packed = Vec::new();
    std::io::copy(
        &mut flate2::read::GzEncoder::new(&text[..], flate2::Compression::fast()),
        &mut packed,
    )
    .unwrap();
    for zeros in [1, 10_240] {
        assert!(
            run(&["--strict"], [&packed[..], &vec![0; zeros]].concat()).text().as_bytes()
                == profile(&text)
        );
    }
}
