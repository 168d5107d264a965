//! `perf-gecko record`: runs `perf record` with the options that suit the program, and then reports.
//!
//! [`processes`] and [`program`] find out what is to be recorded, and [`perf`] what the kernel
//! allows. From those facts alone, [`plan`] chooses perf's options. This file watches over the
//! recording, and decides when it ends.

mod perf;
mod plan;
mod processes;
mod program;
mod workload;

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use self::perf::{Access, Perf};
use self::plan::{Facts, Plan};
use self::processes::{Load, Process};
use self::program::Program;
use self::workload::Workload;
pub use self::workload::become_command_if_asked;
use super::Failure;
use super::console::{Console, print};
use super::options::{RecordOptions, shell_word};
use super::signals::ignores_hangups;
use crate::advice::Runtime;

const DISK_IS_FULL: &str = "the disk is full, so perf could not write the recording. `-o FILE` puts \
    it elsewhere, and `--no-waits` makes it smaller";

/// Why a recording ended.
#[derive(Clone, Copy, PartialEq)]
enum Ending {
    /// The command ended, the processes are gone, or the disk has to be spared.
    Finished,
    /// The time was up, or the user ended it.
    Stopped,
    /// The login is gone, so nobody would see a report.
    HungUp,
}

/// Records, and then calls `report`, unless there is nothing or nobody to report to.
pub fn run(
    options: &RecordOptions,
    console: &Arc<Console>,
    report: impl FnOnce() -> Result<(), Failure>,
) -> Result<(), Failure> {
    let (facts, processes) = find_facts(options).map_err(Failure::Other)?;
    let plan = Plan::new(options, &facts);
    let shown = command_line(options, &plan).map_err(Failure::Other)?;
    if options.dry_run {
        plan.notes.iter().for_each(|note| console.warn(note));
        return print(&format!("{shown}\n"));
    }
    console.warn(&shown);
    plan.notes.iter().for_each(|note| console.warn(note));

    // A JVM writes its map only on request, and the map has only the code of that moment. The first
    // request is for a JVM that ends during the recording, and tells the user early if it fails.
    let jvms = || processes.iter().filter(|it| it.program.runtime == Some(Runtime::Java));
    let failures = jvms().filter_map(|jvm| jvm.process.ask_jvm_for_map().err());
    failures.for_each(|failure| console.warn(&failure));
    let (ending, command_outcome) = record(options, &plan, console).map_err(|message| {
        // perf does not always say why a write has failed.
        let is_disk_full = message.contains("No space left") || facts.free_bytes == Some(0);
        Failure::Other(if is_disk_full { DISK_IS_FULL.into() } else { message })
    })?;
    jvms().for_each(|jvm| _ = jvm.process.ask_jvm_for_map());

    if ending == Ending::HungUp {
        return Ok(());
    }
    // `record -- gzip -c file > file.gz` must not get a report at the end of its output.
    if !options.command.is_empty() {
        _ = rustix::stdio::dup2_stdout(io::stderr());
    }
    match (report(), command_outcome) {
        (Err(Failure::Other(first)), Err(second)) => {
            console.say(&first);
            Err(Failure::Other(second))
        }
        (reported, command_outcome) => command_outcome.map_err(Failure::Other).and(reported),
    }
}

/// A process that runs already, and is to be recorded.
struct Running {
    process: Process,
    program: Program,
}

fn find_facts(options: &RecordOptions) -> Result<(Facts, Vec<Running>), String> {
    let cpus = processes::cpu_count();
    let command = options.command.first().map(|name| Program::of_command(name)).transpose()?;
    let (mut load, mut programs, running) =
        if options.attaches() { look_at_processes(options)? } else { Default::default() };
    if let Some(program) = command.filter(|_| options.pids.is_empty()) {
        load.add_command(cpus);
        programs.push(program);
    }
    let access = match perf::find_access(options) {
        Err(_) if options.dry_run && !perf::is_installed() => Access::Tracepoints,
        found => found?,
    };
    let notes = running.iter().filter_map(|it| it.program.needs_restart(&it.process)).collect();
    let lockable_bytes = processes::lockable_bytes_per_cpu(cpus);
    let free_bytes = free_bytes(options.file());
    let highest_rate = processes::highest_sample_rate();
    Ok((
        Facts { access, cpus, highest_rate, lockable_bytes, free_bytes, load, programs, notes },
        running,
    ))
}

/// Gives the load, the programs that decide how stacks are unwound, and the processes whose
/// runtimes matter.
fn look_at_processes(
    options: &RecordOptions,
) -> Result<(Load, Vec<Program>, Vec<Running>), String> {
    let processes = if options.all_cpus {
        processes::all()
    } else {
        processes::with_descendants(&options.pids)?
    };
    let (load, working) = processes::watch(&processes);
    // A shell that only waits for its child, or a machine's many idle daemons, should not decide.
    let decides = |process: &Process| working.is_empty() || working.contains(&process.pid);
    let mut files = program::Files::default();
    let running: Vec<_> = (processes.into_iter())
        .filter(|process| !options.all_cpus || decides(process))
        .map(|process| Running { program: Program::of_process(&process, &mut files), process })
        .collect();
    let deciding = running.iter().filter(|it| decides(&it.process));
    Ok((load, deciding.map(|it| it.program.clone()).collect(), running))
}

/// The processes of `-p`, with the children that they have just now.
fn family(options: &RecordOptions) -> Result<Vec<u32>, String> {
    Ok(processes::with_descendants(&options.pids)?.iter().map(|process| process.pid).collect())
}

/// Starts perf on the processes of `-p` with their children, or on the whole machine.
///
/// perf records the processes that it is given, and those that they fork once it has attached. A
/// child that is forked in between, such as PostgreSQL's for a new connection, would be missing. So
/// if a new child has appeared, perf is started again with the new list. That is done only once,
/// because a server that forks for each request always has new children.
fn attach(options: &RecordOptions, plan: &Plan) -> Result<Perf, String> {
    let listed = family(options)?;
    let perf = Perf::start(&plan.arguments, listed.clone())?;
    let present = family(options).unwrap_or_default();
    // `--perf-arg=--threads` makes the output a folder, which we do not dare to remove.
    let file = options.file();
    if present.iter().all(|pid| listed.contains(pid)) || file.is_dir() {
        return Ok(perf);
    }
    perf.finish()?;
    // The second perf would move this file to perf.data.old, over the user's earlier recording.
    if file.is_file() {
        std::fs::remove_file(file)
            .map_err(|error| format!("cannot remove {}: {error}", file.display()))?;
    }
    Perf::start(&plan.arguments, present)
}

/// The line that makes the same recording in a shell. We run perf with these options, but start
/// and time the command ourselves: see [`Perf`] and [`Workload`].
fn command_line(options: &RecordOptions, plan: &Plan) -> Result<String, String> {
    let variables = plan.environment.iter();
    let mut words: Vec<_> =
        variables.map(|(name, value)| format!("{name}={}", shell_word(value))).collect();
    words.push("perf record".into());
    words.extend(plan.arguments.iter().map(perf_word));
    if options.attaches() {
        words.extend(perf::target(&family(options)?));
    }
    match (options.duration.map(|it| it.as_secs_f64()), options.command.is_empty()) {
        (None, true) => {}
        (None, false) => words.push("--".into()),
        (Some(seconds), true) => words.push(format!("-- sleep {seconds}")),
        (Some(seconds), false) => words.push(format!("-- timeout {seconds}")),
    }
    words.extend(options.command.iter().map(shell_word));
    Ok(words.join(" "))
}

/// After a command's name, `=` means nothing to a shell, so `cpu-clock/freq=999/` needs no quotes.
fn perf_word(word: &OsString) -> String {
    let without_equals = word.to_string_lossy().replace('=', "");
    if shell_word(&without_equals) == without_equals {
        word.to_string_lossy().into()
    } else {
        shell_word(word)
    }
}

/// Makes the recording. Gives why it ended, and whether the user's command failed.
fn record(
    options: &RecordOptions,
    plan: &Plan,
    console: &Console,
) -> Result<(Ending, Result<(), String>), String> {
    // The command comes first, so that it inherits which signals the shell has us ignore.
    let mut workload = match &options.command[..] {
        [] => None,
        command => Some(Workload::hold(command, &plan.environment)?),
    };
    let outlasts_login = ignores_hangups();
    let hangup = if outlasts_login { None } else { Some(SIGHUP) };
    let mut signals = Signals::new([SIGINT, SIGTERM].into_iter().chain(hangup))
        .map_err(|error| format!("cannot watch for signals: {error}"))?;

    let mut perf = match &workload {
        Some(workload) if !options.attaches() => {
            Perf::start(&plan.arguments, vec![workload.pid()])?
        }
        _ => attach(options, plan)?,
    };
    match (&workload, options.duration) {
        (Some(workload), _) => workload.release(),
        (None, Some(duration)) => console.warn(&format!("recording for {duration:?}")),
        (None, None) => console.warn("recording until Ctrl-C"),
    }

    let started = Instant::now();
    let ending = loop {
        if is_stderr_closed_soon() && !outlasts_login {
            break Ending::HungUp;
        }
        // Ctrl-C reaches the command too, and it is for the command to say whether that is the end.
        match signals.pending().find(|&signal| signal != SIGINT || workload.is_none()) {
            Some(SIGHUP) => break Ending::HungUp,
            Some(_) => break Ending::Stopped,
            None => {}
        }
        if workload.as_mut().is_some_and(Workload::has_ended) || perf.has_ended() {
            break Ending::Finished;
        }
        if options.duration.is_some_and(|duration| started.elapsed() >= duration) {
            break Ending::Stopped;
        }
        if has_used_half_of_disk(options.file()) {
            console.say("the recording has taken half of the disk's free space, so it ends here");
            break Ending::Finished;
        }
    };
    let finished = perf.finish();
    // A recording that fails is no reason to end the user's command.
    let must_end = matches!(ending, Ending::Stopped | Ending::HungUp);
    let command_outcome = workload.map_or(Ok(()), |workload| workload.finish(must_end));
    finished.map(|()| (ending, command_outcome))
}

/// Waits a moment, and gives whether the reader of our standard error has gone. Without a terminal,
/// that is the only sign of a Ctrl-C at the other end of ssh, or of a dropped login.
fn is_stderr_closed_soon() -> bool {
    const MOMENT: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };
    let stderr = io::stderr();
    poll(&mut [PollFd::new(&stderr, PollFlags::empty())], Some(&MOMENT)) == Ok(1)
}

/// On a full disk perf cannot finish its file, and the server that is being recorded suffers too.
fn has_used_half_of_disk(file: &Path) -> bool {
    file.metadata().is_ok_and(|metadata| free_bytes(file).is_some_and(|free| metadata.len() > free))
}

/// The space that is left in the folder of `file`. Some network file systems state no size at all.
fn free_bytes(file: &Path) -> Option<u64> {
    let disk = rustix::fs::statvfs(std::path::absolute(file).ok()?.parent()?).ok()?;
    (disk.f_blocks > 0).then(|| disk.f_bavail.saturating_mul(disk.f_frsize))
}
