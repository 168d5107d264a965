//! The link into the viewer, and how it gets to a browser.

use std::env;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::str::FromStr;

use super::console::Console;

/// Where the Firefox Profiler is hosted.
#[derive(Clone)]
pub struct Viewer {
    /// Without a slash at the end.
    url: String,
    /// The scheme, host and port, as a browser sends them in `Origin`.
    pub origin: String,
}

impl Default for Viewer {
    fn default() -> Self {
        let url = "https://profiler.firefox.com";
        Self { url: url.into(), origin: url.into() }
    }
}

impl FromStr for Viewer {
    type Err = String;

    fn from_str(url: &str) -> Result<Self, String> {
        let read = || {
            let (scheme, rest) = url.split_once("://")?;
            let default_port = match scheme {
                "http" => ":80",
                "https" => ":443",
                _ => return None,
            };
            let host = rest.split('/').next().filter(|host| !host.is_empty() && is_plain(host))?;
            let origin = format!("{scheme}://{}", host.strip_suffix(default_port).unwrap_or(host));
            let is_clean =
                rest.bytes().all(|byte| byte.is_ascii_graphic() && !b"?#".contains(&byte));
            if !is_clean {
                return None;
            }
            Some(Self {
                url: url.trim_end_matches('/').into(),
                origin: origin.to_ascii_lowercase(),
            })
        };
        read().ok_or("expected a URL such as http://localhost:4242".into())
    }
}

/// Whether a host or user name can go into a header or a command line as it is.
fn is_plain(name: &str) -> bool {
    !name.starts_with('-')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:[]".contains(&byte))
}

impl Viewer {
    pub fn link(&self, profile_url: &str) -> String {
        // The profile's URL is ours, and holds no other reserved characters.
        format!("{}/from-url/{}/", self.url, profile_url.replace(':', "%3A").replace('/', "%2F"))
    }
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// Starts the user's browser on `link`, or says how to reach `port` from where the browser is.
pub fn show(link: &str, port: u16, console: &Console) {
    let is_remote = ["SSH_CONNECTION", "SSH_CLIENT", "SSH_TTY"]
        .into_iter()
        .any(|name| variable(name).is_some());
    let has_display =
        cfg!(target_os = "macos") || variable("DISPLAY").or(variable("WAYLAND_DISPLAY")).is_some();
    let is_local = has_display && !is_remote;
    if !is_local {
        console.say(&format!(
            "on the machine with your browser, run this and open the link:\n{}",
            tunnel(port)
        ));
    }
    // An editor that works over ssh sets `$BROWSER` to a helper, which also forwards the port.
    let opener = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
    let browsers = match variable("BROWSER") {
        Some(browsers) => browsers,
        None if is_local => opener.into(),
        None => return,
    };
    if !browsers.split(':').any(|browser| start(browser, link)) {
        console
            .warn(&format!("cannot start `{browsers}`. Open the link yourself, or set $BROWSER"));
    }
}

/// By convention an entry of `$BROWSER` may have arguments, and `%s` for the link. No shell sees it.
fn start(browser: &str, link: &str) -> bool {
    let is_file = std::path::Path::new(browser).is_file();
    let words = if is_file { vec![browser] } else { browser.split_whitespace().collect() };
    let [program, arguments @ ..] = &words[..] else { return false };
    let mut command = Command::new(program);
    command.args(arguments.iter().map(|argument| argument.replace("%s", link)));
    if !browser.contains("%s") {
        command.arg(link);
    }
    // In a group of its own, the browser outlives the Ctrl-C that ends the server.
    command.process_group(0);
    let browser = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    // Without a wait, it would stay a zombie for as long as the server runs.
    browser.map(|mut browser| std::thread::Builder::new().spawn(move || browser.wait())).is_ok()
}

/// The `ssh -L` command that forwards `port` from the user's own machine to this one.
fn tunnel(port: u16) -> String {
    // This variable has the client's address and port, and then the server's.
    let connection = variable("SSH_CONNECTION").unwrap_or_default();
    let mut server = connection.split_whitespace().skip(2).map(String::from);
    let own_name =
        || Some(std::fs::read_to_string("/proc/sys/kernel/hostname").ok()?.trim().to_owned());
    let host =
        server.next().or_else(own_name).filter(|host| is_plain(host)).unwrap_or("HOST".into());
    let ssh_port =
        server.next().and_then(|port| port.parse::<u16>().ok()).filter(|&port| port != 22);
    let ssh_port = ssh_port.map_or(String::new(), |port| format!(" -p {port}"));
    let user = variable("SUDO_USER").or(variable("USER")).filter(|user| is_plain(user));
    let user = user.map_or(String::new(), |user| user + "@");
    format!("ssh -L {port}:127.0.0.1:{port} -N{ssh_port} {user}{host}")
}
