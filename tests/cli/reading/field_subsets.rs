//! Any choice of `-F` gives the same samples, as far as its fields go.

use proptest::collection::hash_set;
use proptest::prelude::*;
use proptest::sample::select;
use std::collections::HashSet;

use crate::properties::config;

const FIELDS: [&str; 24] = [
    "machine_pid",
    "vcpu",
    "comm",
    "pid",
    "tid",
    "cpu",
    "misc",
    "tod",
    "time",
    "period",
    "event",
    "addr",
    "data_src",
    "weight",
    "sym",
    "symoff",
    "dso",
    "uregs",
    "brstack",
    "insn",
    "disasm",
    "phys_addr",
    "data_page_size",
    "ipc",
];

const STACK: [(u64, &str); 2] = [(0x55d0_c0fe_12a4, "add"), (0x55d0_c0fe_1010, "main")];

/// One sample, laid out as `builtin-script.c` does it. `ip` is always among the fields.
fn print(fields: &HashSet<&str>, has_chain: bool) -> String {
    let field = |name: &str, text: String| if fields.contains(name) { text } else { String::new() };
    let fixed = |name: &str, text: &str| field(name, text.into());
    let location = |(address, symbol): (u64, &str)| {
        let symbol = field("sym", format!(" {symbol}{}", fixed("symoff", "+0x2c")));
        format!("{address:>16x}{symbol}{}", fixed("dso", " (/opt/app)"))
    };
    let ids = match (fields.contains("pid"), fields.contains("tid")) {
        (true, true) => "  310/312   ",
        (false, false) => "",
        _ => "  312 ",
    };
    let code = match has_chain {
        true => format!("\n\t{}\n\t{}\n", location(STACK[0]), location(STACK[1])),
        false => format!(" {}", location(STACK[0])),
    };
    [
        field("machine_pid", format!("VM:13376 {}", fixed("vcpu", "VCPU:003 "))),
        field("comm", if has_chain { "web app ".into() } else { format!("{:>16} ", "web app") }),
        ids.into(),
        fixed("cpu", "[002] "),
        fixed("misc", "U     "),
        fixed("tod", "2026-12-25 05:17:16.382752 "),
        fixed("time", "  737.894333: "),
        fixed("period", "    200003 "),
        fixed("event", "cycles:u: "),
        fixed("addr", "    7ffc4f241889"),
        fixed("data_src", "         5080021 |OP N/A|LVL N/A|SNP N/A|TLB N/A|LCK N/A|BLK  N/A"),
        fixed("weight", "              23"),
        code,
        fixed("uregs", " ABI:2    AX:0x34143cc24    SP:0x7ffc9bde3ca0 "),
        fixed("brstack", " 0x402a60/0x402a30/P/-/-/4//-  0x402a4e/0x402a58/M/-/-/9//- "),
        fixed("insn", " insn: 7e dc"),
        fixed("disasm", "\t\tadd %eax, %ecx"),
        fixed("phys_addr", "        1a2b3c4d"),
        fixed("data_page_size", " 4K"),
        fixed("ipc", " \t IPC: 0.52 (100/192) "),
        "\n".into(),
    ]
    .concat()
}

fn check(fields: &HashSet<&str>, has_chain: bool) -> Result<(), String> {
    let text = print(fields, has_chain).repeat(3);
    let mut reader = perf_gecko::Reader::new(text.as_bytes()).unwrap();
    let mut samples = Vec::new();
    while let Some(record) = reader.next_record().unwrap() {
        let sample = record.sample().unwrap();
        let lossy = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let frames: Vec<_> = sample
            .frames()
            .map(|frame| (frame.address, frame.symbol.map(lossy), frame.dso.map(lossy)))
            .collect();
        samples.push((
            lossy(sample.comm()),
            sample.tid(),
            sample.cpu(),
            sample.time_ns(),
            sample.period(),
            lossy(sample.event()),
            frames,
        ));
    }
    let text_of = |name: &str, text: &str| fields.contains(name).then(|| text.to_owned());
    let frames = STACK[..if has_chain { 2 } else { 1 }]
        .iter()
        .map(|&(address, symbol)| (address, text_of("sym", symbol), text_of("dso", "/opt/app")));
    let expected = (
        text_of("comm", "web app").unwrap_or_default(),
        (fields.contains("tid") || fields.contains("pid")).then_some(312),
        fields.contains("cpu").then_some(2),
        fields.contains("time").then_some(737_894_333_000),
        fields.contains("period").then_some(200_003),
        text_of("event", "cycles:u").unwrap_or_default(),
        frames.collect::<Vec<_>>(),
    );
    let is_right = samples == vec![expected; 3] || !reader.warnings().is_empty();
    if is_right {
        Ok(())
    } else {
        Err(format!("{}gave {:?}", print(fields, has_chain), samples.first()))
    }
}

proptest! {
    #![proptest_config(config(3000))]

    #[test]
    fn every_subset_gives_the_same_samples_or_a_warning(fields in hash_set(select(&FIELDS[..]), 0..16), has_chain: bool) {
        prop_assert_eq!(check(&fields, has_chain), Ok(()));
    }
}
