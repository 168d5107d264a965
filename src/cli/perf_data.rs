//! A perf.data as an input, and the choice of who reads it: we, or `perf script`.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use super::Failure;
use super::options::Args;
use super::perf_script::{PerfInput, PerfScript, detail};
use super::progress::{Length, Progress};
use super::stoppable::{Stop, Stoppable};
use crate::debug_info::{SearchPaths, buildid_dir, debuginfod_caches};
use crate::perf_data::{Header, Input, PerfDataReader, describe_error};
use crate::record::Source;

/// A perf.data of which the header has been read.
pub struct PerfData {
    header: Header,
    form: Form,
}

enum Form {
    /// `path` is that of the file, or of the directory that `perf record --threads` and `--kcore`
    /// write. There is none if `file` is our standard input or our own copy.
    File { file: File, path: Option<PathBuf> },
    /// `start` is what has been taken from `rest` so far.
    Pipe { start: Vec<u8>, rest: BufReader<Input>, is_live: bool },
}

impl PerfData {
    pub fn of_file(
        file: File,
        path: Option<PathBuf>,
        written_at: Option<SystemTime>,
    ) -> Result<Self, String> {
        let header = Header::of_file(&file, written_at).map_err(describe_error)?;
        Ok(Self { header, form: Form::File { file, path } })
    }

    pub fn of_pipe(
        input: Input,
        is_live: bool,
        written_at: Option<SystemTime>,
    ) -> Result<Self, String> {
        let (mut start, mut rest) = (Vec::new(), BufReader::new(input));
        let header = Header::of_pipe(&mut rest, written_at, &mut start).map_err(describe_error)?;
        Ok(Self { header, form: Form::Pipe { start, rest, is_live } })
    }

    /// Starts to read the records. `name` is what messages call the recording.
    pub fn into_source(
        self,
        name: &str,
        args: &Args,
        jobs: usize,
        stop: &Stop,
        progress: &Arc<Progress>,
    ) -> Result<Box<dyn Source>, Failure> {
        let (paths, detail) = (self.search_paths(args), detail(args));
        let Self { header, form } = self;
        let reason = match header.unreadable_part() {
            Some(part) => format!("{name} has {part}, and reading that"),
            None if !args.perf.extra.is_empty() => "--perf-arg".into(),
            None => {
                let is_live = matches!(form, Form::Pipe { is_live: true, .. });
                let inputs = form.into_inputs(&header, stop, progress);
                let reader = inputs
                    .and_then(|it| PerfDataReader::new(header, it, paths, detail, is_live, jobs));
                let reader = reader
                    .map_err(|error| Failure::Other(format!("cannot read {name}: {error}")))?;
                return Ok(Box::new(reader));
            }
        };

        if let Some(times) = header.sample_times() {
            progress.set_length(Length::Times(times));
        }
        let (input, stop) = match form {
            Form::File { path: Some(path), .. } => (PerfInput::Path(path), stop.clone()),
            Form::File { file, path: None } => (PerfInput::Unnamed(file), stop.clone()),
            Form::Pipe { start, rest, is_live } => {
                // When a signal ends a pipe, perf still has to print what it has been given.
                let stop = if is_live { stop.patient() } else { stop.clone() };
                (PerfInput::Pipe(Box::new(Cursor::new(start).chain(rest))), stop)
            }
        };
        match PerfScript::start(header, input, args, paths, jobs, stop, progress) {
            Ok(script) => Ok(Box::new(script)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Err(Failure::Other(format!(
                "{reason} takes perf, which is not installed or not on PATH. Install it (`linux-perf`, \
                 `linux-tools` or `perf`), or run `perf script -F +pid` where it was recorded"
            ))),
            Err(error) => Err(Failure::Other(format!("cannot run perf on {name}: {error}"))),
        }
    }

    /// Files are looked for where perf looks for them.
    fn search_paths(&self, args: &Args) -> SearchPaths {
        let recorded_kallsyms = match &self.form {
            Form::File { path: Some(path), .. } => Some(path.join("kcore_dir/kallsyms")),
            _ => None,
        };
        let options = &args.perf;
        SearchPaths {
            symfs: options.symfs.clone(),
            vmlinux: options.vmlinux.clone(),
            kallsyms: options.kallsyms.clone().or(recorded_kallsyms.filter(|path| path.is_file())),
            debuginfod_caches: debuginfod_caches(),
            buildid_dir: options
                .symfs
                .as_ref()
                .map(|root| root.join(".debug"))
                .or_else(buildid_dir),
        }
    }
}

impl Form {
    /// The streams of records, without the header.
    fn into_inputs(
        self,
        header: &Header,
        stop: &Stop,
        progress: &Arc<Progress>,
    ) -> io::Result<Vec<Input>> {
        let (mut file, path) = match self {
            Self::File { file, path } => (file, path),
            Self::Pipe { start, rest, .. } => {
                let mut start = Cursor::new(start);
                start.set_position(header.data.start);
                return Ok(vec![Box::new(start.chain(rest))]);
            }
        };
        let length = file.metadata()?.size();
        let size = header.data.end.min(length).saturating_sub(header.data.start);
        file.seek(SeekFrom::Start(header.data.start.min(length)))?;
        let mut parts = vec![(file, size)];
        // `perf record --threads` puts the samples into `data.0`, `data.1` and so on.
        let path = path.filter(|_| header.is_in_directory());
        let first = path.map(|path| if path.is_dir() { path.join("data") } else { path });
        while let Some(part) =
            first.as_ref().map(|it| it.with_extension((parts.len() - 1).to_string()))
            && part.is_file()
        {
            parts.push((File::open(&part)?, part.metadata()?.size()));
        }
        progress.set_length(Length::Bytes(parts.iter().map(|(_, size)| size).sum()));
        let input =
            |(file, size)| progress.count_bytes(Stoppable::new(file, stop.clone()).take(size));
        Ok(parts.into_iter().map(input).collect())
    }
}
