//! Builds the test programs, and records them with real perf.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::harness::{Outcome, command, feed, testdata};

/// The output of a program that has to be there, and to succeed.
#[track_caller]
pub fn output_of(command: &mut Command) -> String {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("this check cannot run: {command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into()
}

/// A folder to work in, and a perf. The folder is also `$HOME`, so perf's cache starts empty.
pub struct Recorder {
    folder: TempDir,
    search_path: OsString,
}

impl Recorder {
    /// With the system's perf.
    pub fn new() -> Self {
        Self {
            folder: tempfile::tempdir().unwrap(),
            search_path: std::env::var_os("PATH").unwrap(),
        }
    }

    /// With the system's perf, and with the one that `.ci/newer-perf` unpacks.
    pub fn with_each_perf() -> [Self; 2] {
        let newer = std::env::var_os("PERF_GECKO_NEWER_PERF")
            .expect("this check cannot run: PERF_GECKO_NEWER_PERF is not set");
        let system = Self::new();
        let folders = [Path::new(&newer).parent().unwrap().into()]
            .into_iter()
            .chain(std::env::split_paths(&system.search_path));
        let search_path = std::env::join_paths(folders).unwrap();
        [system, Self { search_path, ..Self::new() }]
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Compiles a file of `testdata/programs` to `app`.
    pub fn build(&self, source: &str, options: &str) -> &Self {
        let compiler = match source.rsplit('.').next() {
            Some("c") => "cc -pthread",
            Some("cpp") => "c++",
            _ => "rustc",
        };
        std::fs::copy(testdata("programs").join(source), self.path(source)).unwrap();
        // rustup needs the real `$HOME`.
        output_of(
            Command::new("sh")
                .args(["-c", &format!("{compiler} -g {options} -o app {source}")])
                .current_dir(&self.folder),
        );
        self
    }

    /// Runs a command line that has to succeed.
    #[track_caller]
    pub fn shell(&self, line: &str) -> String {
        output_of(self.prepare(Command::new("sh").args(["-c", line]).stdin(Stdio::null())))
    }

    pub fn prepare<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command
            .current_dir(&self.folder)
            .env("HOME", self.folder.path())
            .env("PATH", &self.search_path)
    }

    /// Runs perf-gecko.
    pub fn run(&self, words: &str) -> Outcome {
        feed(self.prepare(&mut command(&words.split(' ').collect::<Vec<_>>())), b"")
    }
}
