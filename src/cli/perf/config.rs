//! The user's `perf config`: where perf's cache is, and the one setting that must not apply.

use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::PathBuf;
use std::process::Command;

/// With `caller`, perf prints stacks upside down, and `perf script` has no option against that.
const ORDER: &str = "call-graph.order";

/// The output of `perf config --list`: one `section.name=value` on each line.
pub struct Config(String);

impl Config {
    pub fn read(mut output: impl Read) -> io::Result<Self> {
        let mut bytes = Vec::new();
        output.read_to_end(&mut bytes)?;
        Ok(Self(String::from_utf8_lossy(&bytes).into()))
    }

    fn settings(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.lines().filter_map(|line| line.split_once('='))
    }

    fn get(&self, wanted: &str) -> Option<&str> {
        self.settings().find(|&(key, _)| key == wanted).map(|(_, value)| value)
    }

    /// The folder where `perf record` keeps a copy of each file that was hit.
    pub fn buildid_dir(&self) -> Option<PathBuf> {
        let default = || Some(std::env::home_dir()?.join(".debug"));
        self.get("buildid.dir").map(PathBuf::from).or_else(default)
    }

    /// Makes `perf` print stacks leaf first, by giving it a copy of the settings without [`ORDER`].
    /// The copy is a file without a name, which has to stay open until perf has been started.
    pub fn restore_order(&self, perf: &mut Command) -> io::Result<Option<OwnedFd>> {
        if self.get(ORDER).is_none() {
            return Ok(None);
        }
        let mut file = tempfile::tempfile()?;
        file.write_all(self.without_order().as_bytes())?;
        // A duplicate lacks `O_CLOEXEC`, so perf inherits it.
        let inherited = rustix::io::dup(file)?;
        perf.env("PERF_CONFIG", format!("/dev/fd/{}", inherited.as_raw_fd()));
        Ok(Some(inherited))
    }

    /// The other settings, in the syntax of `~/.perfconfig`.
    fn without_order(&self) -> String {
        let entries =
            self.settings().filter(|&(key, _)| key != ORDER).filter_map(|(key, value)| {
                let (section, name) = key.rsplit_once('.')?;
                let value = value.replace('\\', r"\\").replace('"', r#"\""#);
                Some(format!("[{section}]\n{name} = \"{value}\"\n"))
            });
        entries.collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_settings_are_kept() {
        let config = Config("call-graph.order=caller\nbuildid.dir=/a #\"b\"=c\n".into());
        assert_eq!(config.without_order(), "[buildid]\ndir = \"/a #\\\"b\\\"=c\"\n");
        assert_eq!(config.buildid_dir(), Some("/a #\"b\"=c".into()));
    }
}
