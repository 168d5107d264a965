//! Asks perf what a recording holds, decides how many perfs are to print it, and starts them.

use std::io::{self, Read, Write};
use std::process::Stdio;
use std::thread;

use super::children::Children;
use super::config::Config;
use super::events::RecordedEvents;
use super::file_form::{ANOTHER_APPENDED, Feature, FileHeader};
use super::invocation::{PerfData, PerfOptions, perf};
use super::pipe_form::PipeRecords;
use super::planning::plan;
use super::relay::Relay;
use super::running::RunningPerfs;
use super::spans::{NO_SYMBOLS, Plan};
use crate::cli::Failure;
use crate::cli::progress::Length;
use crate::cli::stoppable::Stop;
use crate::debug_info::{DebugInfo, Dsos, SearchPaths, debuginfod_caches};
use crate::scan::split_once;
use crate::settings::Filter;

/// By default perf leaves out the header, the nanoseconds and all side-band records.
const SHOW_HEADER: &str = "--header";
const SHOW_MAPS: &str = "--show-mmap-events";
pub(super) const SHOW_RECORDS: [&str; 4] =
    ["--ns", "--show-task-events", "--show-switch-events", "--show-lost-events"];

/// Inlined frames are found much faster without perf. Mangled names are what symbol tables hold,
/// and they keep the parameters that perf's demangler drops.
const PLAIN_FRAMES: [&str; 2] = ["--no-inline", "--no-demangle"];

/// For the samples outside `--time`.
const WITHOUT_STACKS: [&str; 3] = ["-F", "+pid,-ip,-sym,-symoff,-dso", NO_SYMBOLS];

/// What the command wants of perf.
pub struct PerfRequest<'a> {
    pub options: &'a PerfOptions,
    pub most_perfs: usize,
    /// A filter outside whose `--time` perf may leave out the stacks, if the recording allows.
    pub time_filter: Option<&'a Filter>,
}

/// What starting perf gives.
pub struct Script {
    pub perfs: RunningPerfs,
    pub text: Relay,
    pub debug_info: Option<DebugInfo>,
    pub length: Option<Length>,
}

impl Script {
    /// `name` is what messages call the recording.
    pub fn start(
        name: &str,
        data: PerfData,
        request: &PerfRequest<'_>,
        stop: Stop,
    ) -> Result<Self, Failure> {
        Self::try_start(data, request, Children::new(stop)).map_err(|error| {
            Failure::Other(match error.kind() {
                io::ErrorKind::NotFound => format!(
                    "{name} is a perf.data, and reading one takes perf, which is not installed or not \
                     on PATH. Install it (`linux-perf`, `linux-tools` or `perf`), or run \
                     `perf script -F +pid` where it was recorded"
                ),
                _ => format!("cannot run perf on {name}: {error}"),
            })
        })
    }

    fn try_start(
        mut data: PerfData,
        request: &PerfRequest<'_>,
        children: Children,
    ) -> io::Result<Self> {
        let options = request.options;
        let header = data.file_header()?;
        if header.as_ref().is_some_and(FileHeader::has_another_appended) {
            return Err(io::Error::other(ANOTHER_APPENDED));
        }
        // This runs while perf lists the events.
        let (_config_perf, config) = children.start(perf("config").arg("--list"))?;
        let records = data.take_pipe().map(PipeRecords::new).transpose()?;
        let events = match &records {
            Some(records) => header_of(records.description(), &children)?,
            None => children.output_of(data.command("evlist", options)?.arg("-v"))?,
        };
        let events = String::from_utf8_lossy(&events);
        let events = RecordedEvents::parse(&events);
        let config = Config::read(config)?;

        let has_trace = header.as_ref().is_some_and(|header| header.has(Feature::Auxtrace))
            || records.as_ref().is_some_and(PipeRecords::has_hardware_trace);
        let plan = match &header {
            // With `--time`, perf starts to decode a hardware trace in other places.
            Some(header) if !has_trace => plan(&data, header, &events, request, &children)?,
            _ => None,
        };
        let plan = plan.unwrap_or_else(Plan::one_perf);
        let length = match plan.sample_count {
            Some(count) => Some(Length::Samples(count)),
            None => header.as_ref().and_then(FileHeader::sample_times).map(Length::Times),
        };

        // Without that list in the header, `perf buildid-list` gives the ids of today's files.
        let needs_build_id_list = !events.has_buildid_mmap()
            && header.as_ref().is_some_and(|header| header.has(Feature::BuildId));
        let (mut commands, mut config_files) = (Vec::new(), Vec::new());
        for (index, &prints_stacks) in plan.prints_stacks.iter().enumerate() {
            let mut command = data.command("script", options)?;
            command.arg(SHOW_HEADER).args(SHOW_RECORDS).arg(SHOW_MAPS).args(PLAIN_FRAMES);
            if prints_stacks {
                command.args(events.script_options(has_trace)).args(options.script_arguments());
            } else {
                command.args(WITHOUT_STACKS);
            }
            command.args(plan.time_option(index));
            // The header gives the date without its time zone.
            command.env("TZ", "UTC");
            config_files.push(config.restore_order(&mut command)?);
            commands.push(command);
        }
        let (mut perfs, text) = RunningPerfs::start(children, commands, &plan.spans, header)?;
        if let Some(records) = records {
            perfs.feed(records)?;
        }

        let mut dsos = Dsos::new(search_paths(options, &config), data.written_at());
        if needs_build_id_list {
            let list = perfs.children.output_of(&mut data.command("buildid-list", options)?)?;
            for (id, path) in
                list.split(|&byte| byte == b'\n').filter_map(|line| split_once(line, b" "))
            {
                dsos.add_build_id(path.trim_ascii_start(), id);
            }
        }
        let debug_info = Some(DebugInfo::new(dsos, events.unwinding(), !options.no_inline));
        Ok(Self { perfs, text, debug_info, length })
    }
}

/// Debug information is looked for where perf looks for symbols.
fn search_paths(options: &PerfOptions, config: &Config) -> SearchPaths {
    SearchPaths {
        symfs: options.symfs.clone(),
        vmlinux: options.vmlinux.clone(),
        has_kernel_symbols: options.names_kernel_symbols(),
        debuginfod_caches: debuginfod_caches(),
        buildid_dir: match &options.symfs {
            Some(root) => Some(root.join(".debug")),
            None => config.buildid_dir(),
        },
    }
}

/// perf's header for the start of a pipe. `perf evlist` would not name its tracepoints.
fn header_of(description: &[u8], children: &Children) -> io::Result<Vec<u8>> {
    let mut command = perf("script");
    command.args(["--input=-", SHOW_HEADER]).stdin(Stdio::piped());
    let (mut process, mut text) = children.start(&mut command)?;
    let mut input = process.0.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let description = description.to_vec();
    thread::Builder::new().spawn(move || input.write_all(&description))?;
    let mut header = Vec::new();
    text.read_to_end(&mut header)?;
    Ok(header)
}
