//! What was recorded, and so what to ask of `perf script`.

use crate::debug_info::{Unwinder, Unwinding};

/// A record is at most 64 KiB long, and each address in a call chain takes 8 bytes.
const LONGEST_CALLCHAIN: u32 = 8192;

/// `PERF_TYPE_TRACEPOINT`
const TRACEPOINT: &str = "2";

/// The attributes of one event, as `perf evlist -v` or a header prints them:
///
/// ```text
/// cpu-clock: type: 1, size: 128, sample_type: IP|TID|TIME|PERIOD, freq: 1
/// # event : name = cpu-clock, , id = { 84, 85 }, type = 1, sample_type = IP|TID|TIME|PERIOD
/// ```
struct RecordedEvent<'a> {
    name: &'a str,
    attributes: &'a str,
}

impl<'a> RecordedEvent<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let (name, attributes) = match line.strip_prefix("# event : name = ") {
            Some(rest) => rest.split_once(", ")?,
            None if line.starts_with('#') => return None,
            None => line.split_once(": ")?,
        };
        Some(Self { name, attributes })
    }

    fn get(&self, key: &str) -> Option<&'a str> {
        self.attributes.split(", ").find_map(|attribute| {
            let rest = attribute.strip_prefix(key)?;
            rest.strip_prefix(": ").or(rest.strip_prefix(" = "))
        })
    }

    fn has(&self, key: &str, flag: &str) -> bool {
        self.get(key).is_some_and(|flags| flags.split('|').any(|set| set == flag))
    }

    /// The bytes of stack that each sample holds for DWARF unwinding.
    fn copied_stack(&self) -> Option<u32> {
        self.get("sample_stack_user")?.trim().parse().ok()
    }
}

pub struct RecordedEvents<'a>(Vec<RecordedEvent<'a>>);

impl<'a> RecordedEvents<'a> {
    pub fn parse(text: &'a str) -> Self {
        Self(text.lines().filter_map(RecordedEvent::parse).collect())
    }

    /// Whether the build-ids are in the records of memory maps, as with `--buildid-mmap`.
    pub fn has_buildid_mmap(&self) -> bool {
        self.0.iter().any(|event| event.get("build_id").is_some())
    }

    pub fn have_call_chains(&self) -> bool {
        self.0.iter().any(|event| event.has("sample_type", "CALLCHAIN"))
    }

    /// Whether switch records, tracepoints, probes or `offcpu-time` were recorded.
    pub fn may_have_waits_or_calls(&self) -> bool {
        self.0.iter().any(|event| {
            event.get("context_switch").is_some()
                || event.has("sample_type", "RAW")
                || event.name.contains("offcpu-time")
                || event.get("type").is_some_and(|kind| kind.split(' ').next() == Some(TRACEPOINT))
        })
    }

    pub fn unwinding(&self) -> Unwinding {
        let mut unwinding = Unwinding::default();
        for event in self.0.iter().filter(|event| event.has("sample_type", "CALLCHAIN")) {
            let unwinder = if event.has("branch_sample_type", "CALL_STACK") {
                Unwinder::Lbr
            } else if event.copied_stack().is_some() {
                Unwinder::Dwarf
            } else {
                Unwinder::FramePointers
            };
            unwinding.add_event(event.name, unwinder);
        }
        unwinding
    }

    /// The options that make `perf script` print all that these events hold.
    ///
    /// `perf inject --itrace` replaces a hardware trace by ordinary samples, but still lists the
    /// trace's event. So `has_trace` says whether the recording holds the trace itself.
    pub fn script_options(&self, has_trace: bool) -> Vec<String> {
        // `+pid` alone would drop the stacks of tracepoints and the targets of branches.
        let mut fields = String::from("+pid,+ip,+sym,+symoff,+dso");
        // By default perf cuts stacks at 127 frames.
        let mut options = vec![format!("--max-stack={}", self.max_stack())];
        if has_trace && self.has_branch_tracer() {
            // By default perf decodes a trace into instruction samples. We need every branch.
            options.push("--itrace=be".into());
            fields += ",+flags,+addr";
        }
        if self.has_tracepoint_periods() {
            fields += ",+period";
        }
        options.extend(["-F".into(), fields]);
        options
    }

    fn has_branch_tracer(&self) -> bool {
        let is_trace = |name: &str| {
            ["intel_pt", "intel_bts", "cs_etm"].iter().any(|pmu| name.starts_with(pmu))
        };
        self.0.iter().any(|event| is_trace(event.name))
    }

    /// perf prints a tracepoint's period only if asked, and some versions refuse if it has none.
    fn has_tracepoint_periods(&self) -> bool {
        let mut tracepoints =
            self.0.iter().filter(|event| event.has("sample_type", "RAW")).peekable();
        tracepoints.peek().is_some() && tracepoints.all(|event| event.has("sample_type", "PERIOD"))
    }

    /// The most frames that a sample can hold. A larger number would be slow, because perf's DWARF
    /// unwinder clears room for that many frames in each sample.
    fn max_stack(&self) -> u32 {
        let copied = self.0.iter().filter_map(RecordedEvent::copied_stack).max();
        copied.map_or(LONGEST_CALLCHAIN, |bytes| (bytes / 8).max(1024))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn options(events: &str) -> String {
        RecordedEvents::parse(events).script_options(true).join(" ")
    }

    #[test]
    fn only_hardware_traces_are_asked_for_branches() {
        let trace = options("intel_pt//u: type: 8, size: 128\ndummy:u: type: 1");
        assert!(trace.contains("--itrace=be") && trace.ends_with("+flags,+addr"));
        assert!(!options("cycles: size: 128").contains("addr"));
        let injected = RecordedEvents::parse("cs_etm//u: type: 8").script_options(false);
        assert!(!injected.join(" ").contains("addr"));
    }

    #[test]
    fn periods_are_asked_for_if_all_tracepoints_have_them() {
        let with = "kmem:kmalloc: type: 2, sample_type: IP|PERIOD|RAW, freq: 1\n";
        let without =
            "kmem:kfree: type: 2, { sample_period, sample_freq }: 1, sample_type: IP|RAW\n";
        let clock = "cpu-clock: type: 1, sample_type: IP\n";
        assert!(options(&[clock, with].concat()).ends_with("+period"));
        assert!(!options(&[with, without].concat()).contains("+period"));
    }

    #[test]
    fn each_event_has_its_own_unwinding() {
        let events = RecordedEvents::parse(
            "# hostname : box\n\
             # event : name = cpu/a=1,b=2/, , id = { 1, 2 }, sample_type = CALLCHAIN, sample_stack_user = 65528\n\
             # event : name = sched:sched_switch, , id = { 3, 4 }, sample_type = CALLCHAIN|RAW\n\
             cycles: type: 0, sample_type: CALLCHAIN, branch_sample_type: USER|CALL_STACK\n",
        );
        let unwinder = |name: &str| events.unwinding().unwinder(name.as_bytes());
        assert_eq!(
            ["cpu/a=1,b=2/", "sched:sched_switch", "cycles"].map(unwinder),
            [Unwinder::Dwarf, Unwinder::FramePointers, Unwinder::Lbr]
        );
        assert_eq!(events.max_stack(), 8191);
    }
}
