//! Chooses the options of `perf record` from facts. Nothing here looks at the machine.

use std::ffi::OsString;

use super::perf::Access;
use super::processes::Load;
use super::program::{NODE_OPTIONS, Program};
use crate::cli::options::RecordOptions;
use crate::model::CallGraph;

/// Samples a second. An odd rate does not keep step with a program's timers.
const RATE: usize = 999;

/// Under DWARF each sample carries a copy of the stack, so there are fewer. The more CPUs are busy,
/// the lower the rate, down to the second number.
const DWARF_RATES: (usize, usize) = (499, 49);

/// The bytes of the stack that a sample copies for DWARF. perf's default of 8 kB cuts Python's
/// stacks after a dozen calls, and any stack that has a buffer on it.
const STACK_COPY: usize = 32 << 10;

/// The least that is copied at a switch. It holds the few frames that say what a thread waits for.
/// A wake-up gets no more: nginx wakes its clients ten times as often as it waits itself.
const LEAST_STACK_COPY: usize = 2 << 10;

/// The bytes a second that the copies of the samples should stay within, and so should those of the
/// switches.
const COPIED_PER_SECOND: usize = 32 << 20;

/// The buffers of all CPUs together, under DWARF. They hold what is recorded while perf waits for a
/// CPU or for the disk. Frame pointers get a quarter of this.
const BUFFERS: usize = 64 << 20;

/// However many CPUs share [`BUFFERS`], each has at least this much, if the kernel allows it.
const LEAST_BUFFER: usize = 4 << 20;

/// perf's default. `kernel.perf_event_mlock_kb` grants it to every user, whatever `ulimit -l` is.
const PERFS_BUFFER: usize = 512 << 10;

pub struct Facts {
    pub access: Access,
    pub cpus: usize,
    /// `kernel.perf_event_max_sample_rate`, which the kernel lowers by itself if samples are slow.
    pub highest_rate: usize,
    /// The buffer for each CPU that `ulimit -l` allows. `None` if there is no limit.
    pub lockable_bytes: Option<usize>,
    /// The free space where the recording goes, if that is known.
    pub free_bytes: Option<u64>,
    pub load: Load,
    pub programs: Vec<Program>,
    /// What only a restart of the processes would mend.
    pub notes: Vec<String>,
}

pub struct Plan {
    /// The arguments of `perf record`, but for what is to be recorded.
    pub arguments: Vec<OsString>,
    /// The variables that a command gets besides ours.
    pub environment: Vec<(&'static str, OsString)>,
    /// What the recording will lack, and how to get it.
    pub notes: Vec<String>,
}

impl Plan {
    pub fn new(options: &RecordOptions, facts: &Facts) -> Self {
        let (uses_dwarf, given_copy) = match options.call_graph {
            Some(CallGraph::Dwarf { size }) => (true, size.map(|size| size as usize)),
            Some(_) => (false, None),
            None => (facts.programs.iter().any(Program::needs_dwarf), None),
        };
        let mut notes = facts.notes.clone();
        notes.extend(what_is_missing(facts.access, options.no_waits).map(String::from));

        let mut words =
            vec![sampling(options, facts, uses_dwarf.then(|| given_copy.unwrap_or(STACK_COPY)))];
        if !options.no_waits {
            let copy = uses_dwarf.then(|| given_copy.unwrap_or(stack_copy_at_switch(facts.load)));
            let copies = copy.map(|copy| (copy, given_copy.unwrap_or(LEAST_STACK_COPY)));
            words.push(waits(facts.access, copies));
            if copy == Some(LEAST_STACK_COPY)
                && given_copy.is_none()
                && facts.access != Access::UserCode
            {
                notes.push(format!(
                    "at {} switches a second, the waits are costly to record, and get only their \
                     innermost frames. `--no-waits` leaves them out",
                    facts.load.switches_per_second
                ));
            }
        }
        // Jitdumps and other hosts can share the monotonic clock. Following BPF programs would make
        // perf take a second longer to end.
        let buffer_kb = buffer_bytes(facts, uses_dwarf) >> 10;
        words.push(format!("-m {buffer_kb}K -k monotonic --no-bpf-event -o"));

        let mut arguments: Vec<_> = words.join(" ").split(' ').map(OsString::from).collect();
        arguments.push(options.file().into());
        arguments.extend(options.perf_args.iter().cloned());
        let mut environment = Vec::new();
        if !options.command.is_empty() && options.pids.is_empty() {
            environment = names_of_runtimes(uses_dwarf, |name| std::env::var_os(name));
            notes.extend(facts.programs.iter().find_map(Program::cannot_name_code));
        }
        let mut seen = foldhash::HashSet::default();
        notes.retain(|note| seen.insert(note.clone()));
        Self { arguments, environment, notes }
    }
}

/// The rate is given to the clock alone, since `-F` would sample the tracepoints too. `copy` is the
/// size of the stack's copy, under DWARF.
fn sampling(options: &RecordOptions, facts: &Facts, copy: Option<usize>) -> String {
    let (call_graph, rate) = if let Some(copy) = copy {
        let (highest, lowest) = DWARF_RATES;
        let affordable = COPIED_PER_SECOND / copy / facts.load.busy_cpus.max(1);
        (format!("dwarf,{copy}"), (affordable | 1).clamp(lowest, highest))
    } else {
        ("fp".into(), RATE)
    };
    // Some kernels refuse even an event of the user's side if its call chains may have the kernel's.
    let side = if facts.access == Access::UserCode { "u --user-callchains" } else { "" };
    format!(
        "--call-graph {call_graph} -e cpu-clock/freq={}/{side}",
        options.freq.unwrap_or(rate).min(facts.highest_rate)
    )
}

/// The switch records say when each wait starts and ends. The events add its stack and its waker.
/// Under DWARF, `copies` has the bytes of the stack to copy at a switch and at a wake-up.
fn waits(access: Access, copies: Option<(usize, usize)>) -> String {
    let terms = |bytes: usize| format!("call-graph=dwarf,stack-size={bytes}");
    let events = match (access, copies) {
        (Access::UserCode, _) => String::new(),
        (Access::Kernel, None) => " -e context-switches/period=1/".into(),
        (Access::Kernel, Some((copy, _))) => {
            format!(" -e context-switches/period=1,{}/", terms(copy))
        }
        (Access::Tracepoints, None) => " -e sched:sched_switch -e sched:sched_waking".into(),
        (Access::Tracepoints, Some((at_switch, at_wakeup))) => format!(
            " -e sched:sched_switch/{}/ -e sched:sched_waking/{}/",
            terms(at_switch),
            terms(at_wakeup)
        ),
    };
    format!("--switch-events{events}")
}

fn stack_copy_at_switch(load: Load) -> usize {
    let affordable = COPIED_PER_SECOND / load.switches_per_second.max(1);
    power_of_two_within(affordable.clamp(LEAST_STACK_COPY, STACK_COPY / 2))
}

fn buffer_bytes(facts: &Facts, uses_dwarf: bool) -> usize {
    let for_dwarf = (BUFFERS / facts.cpus).max(LEAST_BUFFER);
    let wanted = if uses_dwarf { for_dwarf } else { for_dwarf / 4 };
    // When the recording is ended to spare the disk, what the buffers hold must still fit on it.
    let fits_disk = facts.free_bytes.and_then(|free| usize::try_from(free / 4).ok());
    let limits = [facts.lockable_bytes, fits_disk.map(|bytes| bytes / facts.cpus)];
    power_of_two_within(limits.into_iter().flatten().fold(wanted, usize::min).max(PERFS_BUFFER))
}

fn power_of_two_within(bytes: usize) -> usize {
    1 << bytes.max(1).ilog2()
}

fn what_is_missing(access: Access, no_waits: bool) -> Option<&'static str> {
    Some(match (access, no_waits) {
        (Access::Tracepoints, _) | (Access::Kernel, true) => return None,
        (Access::Kernel, false) => {
            "who ends each wait is not recorded. That takes root, and tracefs at /sys/kernel/tracing"
        }
        (Access::UserCode, true) => {
            "the time in the kernel is not recorded. That takes root, or \
             `sysctl kernel.perf_event_paranoid=1`"
        }
        (Access::UserCode, false) => {
            "the time in the kernel and the stacks of waits are not recorded. That takes root, or \
             `sysctl kernel.perf_event_paranoid=1`"
        }
    })
}

/// The variables that make Node, Java and Python name their code. Every command gets them all,
/// since `make test` or a script may start any of the three. `current` gives the user's own values.
fn names_of_runtimes(
    uses_dwarf: bool,
    current: impl Fn(&str) -> Option<OsString>,
) -> Vec<(&'static str, OsString)> {
    // Before version 17, Java does not know the last option, and would refuse to start.
    let java = "-XX:+IgnoreUnrecognizedVMOptions -XX:+PreserveFramePointer \
                -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit";
    let mut variables = Vec::new();
    for (name, ours) in [("NODE_OPTIONS", NODE_OPTIONS), ("JAVA_TOOL_OPTIONS", java)] {
        // The user's options come last, so that they win.
        let mut value = OsString::from(ours);
        if let Some(users) = current(name) {
            value.extend([" ".into(), users]);
        }
        variables.push((name, value));
    }
    // Python 3.12 knows only the first, which writes a perf map. From 3.13 on, the second replaces
    // that with a jitdump, which also says how to unwind the code without frame pointers.
    let python = ["PYTHONPERFSUPPORT", "PYTHON_PERF_JIT_SUPPORT"];
    if python.iter().all(|name| current(name).is_none()) {
        let needed = if uses_dwarf { &python[..] } else { &python[..1] };
        variables.extend(needed.iter().map(|&name| (name, "1".into())));
    }
    variables
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A quiet program on 4 CPUs, recorded by root.
    fn facts(has_frame_pointers: bool) -> Facts {
        Facts {
            access: Access::Tracepoints,
            cpus: 4,
            highest_rate: 100_000,
            lockable_bytes: None,
            free_bytes: None,
            load: Load { busy_cpus: 1, switches_per_second: 100 },
            programs: vec![Program { has_frame_pointers, ..Program::default() }],
            notes: Vec::new(),
        }
    }

    fn plan(facts: &Facts) -> (String, Vec<String>) {
        let Plan { arguments, notes, .. } = Plan::new(&RecordOptions::default(), facts);
        (arguments.join(" ".as_ref()).into_string().unwrap(), notes)
    }

    #[test]
    fn frame_pointers_serve_only_if_every_program_has_them() {
        let mut facts = facts(true);
        assert_eq!(
            plan(&facts).0,
            "--call-graph fp -e cpu-clock/freq=999/ --switch-events -e sched:sched_switch \
             -e sched:sched_waking -m 4096K -k monotonic --no-bpf-event -o perf.data"
        );
        facts.programs.push(Program::default());
        assert!(plan(&facts).0.starts_with("--call-graph dwarf,32768 -e cpu-clock/freq=499/"));
    }

    #[test]
    fn a_busier_program_gets_fewer_samples_and_smaller_copies() {
        for (busy_cpus, switches_per_second, rate, copy, warns) in [
            (2, 2000, 499, 16384, false),
            (8, 8000, 129, 4096, false),
            (64, 9000, 49, 2048, true),
            (64, 900_000, 49, 2048, true),
        ] {
            let load = Load { busy_cpus, switches_per_second };
            let (arguments, notes) = plan(&Facts { load, ..facts(false) });
            let events = format!(
                "freq={rate}/ --switch-events -e sched:sched_switch/call-graph=dwarf,stack-size={copy}/"
            );
            assert!(arguments.contains(&events), "{arguments}");
            assert_eq!(notes.concat().contains("--no-waits"), warns);
        }
    }

    #[test]
    fn the_rate_is_one_that_the_kernel_takes() {
        assert!(plan(&Facts { highest_rate: 750, ..facts(true) }).0.contains("freq=750/"));
    }

    #[test]
    fn the_buffer_is_a_power_of_two_that_the_kernel_and_the_disk_allow() {
        for (cpus, lockable_bytes, free_bytes, buffer) in [
            (3, None, None, "-m 16384K"),
            (256, None, None, "-m 4096K"),
            (3, Some((8 << 20) / 3), None, "-m 2048K"),
            (3, Some(0), None, "-m 512K"),
            (2, None, Some(20 << 20), "-m 2048K"),
        ] {
            let (arguments, _) = plan(&Facts { cpus, lockable_bytes, free_bytes, ..facts(false) });
            assert!(arguments.contains(buffer), "{arguments}");
        }
    }

    #[test]
    fn the_users_variables_are_kept() {
        let current = |name: &str| match name {
            "NODE_OPTIONS" => Some("--stack-size=99".into()),
            "PYTHONPERFSUPPORT" => Some("0".into()),
            _ => None,
        };
        let variables = names_of_runtimes(true, current);
        let names: Vec<_> = variables.iter().map(|&(name, _)| name).collect();
        assert_eq!(names, ["NODE_OPTIONS", "JAVA_TOOL_OPTIONS"]);
        assert_eq!(variables[0].1, OsString::from(format!("{NODE_OPTIONS} --stack-size=99")));
    }
}
