//! `--open`, on the loopback interface.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Child;
use std::time::Duration;

use rustix::process::Signal;
use tempfile::TempDir;

use crate::harness::{Outcome, command, feed, fixture, folder_with, run, run_in, testdata, tick};
use crate::processed::Processed;

pub struct Serving {
    child: Option<Child>,
    link: String,
    host: String,
    path: String,
}

impl Serving {
    pub fn start(args: &[&str], environment: &[(&str, &str)]) -> Self {
        let mut command = command(args);
        Self::of(
            command
                .arg("--open")
                .arg(testdata("recordings/basic.txt"))
                .envs(environment.iter().copied()),
        )
    }

    fn of(command: &mut std::process::Command) -> Self {
        let (mut child, mut link) = (command.spawn().unwrap(), String::new());
        drop(child.stdin.take());
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut link).unwrap();
        let url = link
            .split_once("/from-url/http%3A%2F%2F")
            .unwrap()
            .1
            .split('?')
            .next()
            .unwrap()
            .replace("%3A", ":")
            .replace("%2F", "/");
        let (host, path) = url.trim_end_matches(['/', '\n']).split_once('/').unwrap();
        assert!(host.starts_with("127.0.0.1:") && path.len() > 32);
        Self {
            child: Some(child),
            link: link.trim().into(),
            host: host.into(),
            path: format!("/{path}"),
        }
    }

    pub fn url(&self) -> String {
        format!("http://{}{}", self.host, self.path)
    }

    fn send(&self, request: &[u8]) -> String {
        String::from_utf8_lossy(&self.exchange(request)).into()
    }

    fn exchange(&self, request: &[u8]) -> Vec<u8> {
        let (mut stream, mut reply) = (TcpStream::connect(&self.host).unwrap(), Vec::new());
        // A refusal may reset the connection before all is sent.
        _ = stream.write_all(request);
        _ = stream.read_to_end(&mut reply);
        reply
    }

    fn ask(&self, method: &str, path: &str, host: &str) -> String {
        self.send(format!("{method} {path} HTTP/1.1\r\nHost: {host}\r\n\r\n").as_bytes())
    }

    fn get(&self) -> String {
        self.ask("GET", &self.path, &self.host)
    }

    fn stop(mut self) -> Outcome {
        // Once it answers, it has said all that it will.
        self.get();
        let child = self.child.take().unwrap();
        crate::signals::send(&child, Signal::INT);
        child.wait_with_output().unwrap().into()
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        self.child.take().map(|mut child| child.kill().and_then(|()| child.wait()));
    }
}

#[test]
fn the_link_hides_the_waits_unless_they_have_weight() {
    let hides = |args: &[&str], recording: &str| {
        let server = Serving::of(command(args).arg(testdata(recording)));
        server.link.ends_with("/?hideIdleSamples")
    };
    assert!(hides(&["view"], "own/waits.txt"));
    assert!(hides(&["--open"], "own/waits.txt"));
    assert!(!hides(&["view", "--weight=wall"], "own/waits.txt"));
    assert!(!hides(&["view"], "recordings/basic.txt"));
}

#[test]
fn serves_one_profile_to_the_viewer_alone() {
    let server = Serving::start(&[], &[]);
    assert!(server.link.starts_with("https://profiler.firefox.com/from-url/"));
    for reply in [server.get(), server.ask("GET", &server.path, "localhost:9")] {
        let (head, body) = reply.split_once("\r\n\r\n").unwrap();
        assert!(head.contains("Access-Control-Allow-Origin: https://profiler.firefox.com\r\n"));
        assert_eq!(body, run(&[], fixture("recordings/basic")).text());
    }
    for (method, path, host, status) in [
        ("GET", "/", &*server.host, "404"),
        ("GET", "/profile.json", &server.host, "404"),
        ("POST", &server.path, &server.host, "404"),
        ("GET", &server.path, "127.0.0.1.example.com", "403"),
        ("OPTIONS", &server.path, &server.host, "204"),
    ] {
        let reply = server.ask(method, path, host);
        assert!(
            reply.starts_with(&format!("HTTP/1.1 {status}")) && reply.ends_with("\r\n\r\n"),
            "{reply}"
        );
        assert_eq!(reply.contains("Access-Control-Allow-Private-Network"), method == "OPTIONS");
    }
    assert_ne!(server.path, Serving::start(&[], &[]).path);
    run(&["--open", "--port", server.host.split_once(':').unwrap().1], "").fails(1).says("--port");
    assert_eq!(server.stop().code, Some(0));
}

#[test]
fn bad_clients_neither_block_nor_crash_it() {
    let server = Serving::start(&[], &[]);
    let _idle: Vec<_> = (0..100).map(|_| TcpStream::connect(&server.host).unwrap()).collect();
    assert!(server.send(b"\x16\x03\x01\0\r\n\r\n").starts_with("HTTP/1.1 400"));
    assert!(!server.send(format!("GET /{}", "a".repeat(1 << 20)).as_bytes()).contains("200"));
    assert!(server.get().starts_with("HTTP/1.1 200"));
}

#[test]
fn starts_the_browser_or_says_how_to_tunnel() {
    let folder = tempfile::tempdir().unwrap();
    let (browser, opened) = (folder.path().join("browser"), folder.path().join("browser.link"));
    crate::files::write_script(&browser, r#"printf %s "$1" > "$0.new" && mv "$0.new" "$0.link""#);
    // An editor sets `$BROWSER` where there is no display.
    let local = [("BROWSER", browser.to_str().unwrap())];

    let login =
        [("SSH_CONNECTION", "192.0.2.1 50000 192.0.2.7 2222"), ("USER", "me"), ("SUDO_USER", "")];
    let server = Serving::start(&[], &[&[("BROWSER", ""), ("DISPLAY", ":0")], &login[..]].concat());
    let port = server.host.split_once(':').unwrap().1.to_owned();
    server.stop().says(&format!("ssh -L {port}:127.0.0.1:{port} -N -p 2222 me@192.0.2.7"));
    assert!(!opened.exists());

    let server = Serving::start(&["--viewer", "http://localhost:4242/app/"], &local);
    assert!(server.get().contains("Allow-Origin: http://localhost:4242\r\n"));
    let wait = |_| {
        std::fs::read_to_string(&opened)
            .inspect_err(|_| std::thread::sleep(Duration::from_millis(10)))
            .ok()
    };
    assert_eq!((0..3000).find_map(wait).as_ref(), Some(&server.link));
    assert!(server.link.starts_with("http://localhost:4242/app/from-url/"));
}

#[test]
fn view_serves_a_processed_profile_with_its_source() {
    let text =
        "app 1/1 1.000000: 1000 cpu-clock: \n\t401010 main+0x10 (/opt/app)\n  /build/app.c:1\n\n";
    let folder = folder_with(&[("perf.txt", text), ("app.c", "int main() {}")]);
    for (args, files) in [(&["view", "perf.txt"][..], 1), (&["view", "perf.txt", "--no-source"], 0)]
    {
        let reply = Serving::of(command(args).current_dir(&folder)).get();
        assert_eq!(
            Processed::parse(reply.split_once("\r\n\r\n").unwrap().1).embedded().len(),
            files
        );
    }
}

#[test]
fn view_serves_a_finished_profile_as_it_is() {
    let folder = folder_with(&[]);
    for args in [&[][..], &["-z"], &["--format=processed"]] {
        let profile = run(args, fixture("recordings/basic")).stdout;
        std::fs::write(folder.path().join("saved"), &profile).unwrap();
        let server = Serving::of(command(&["view", "saved"]).current_dir(&folder));
        let request = format!("GET {} HTTP/1.1\r\nHost: localhost\r\n\r\n", server.path);
        assert!(server.exchange(request.as_bytes()).ends_with(&profile));
    }
    run_in(&folder, &["view", "saved", "--redact"], "").fails(2).says("finished profile");
}

#[test]
fn a_finished_profile_is_written_as_the_outputs_name_says() {
    let (folder, input) = (folder_with(&[]), fixture("recordings/basic"));
    let read = |name: &str| std::fs::read(folder.path().join(name)).unwrap();
    run_in(&folder, &["-o", "p.json"], &input).text();
    for (from, to) in [("p.json", "q.json.gz"), ("q.json.gz", "r.json")] {
        Serving::of(command(&["view", from, "-o", to]).current_dir(&folder)).stop().text();
    }
    assert!(read("q.json.gz").starts_with(b"\x1f\x8b") && read("r.json") == read("p.json"));

    for name in ["p.json", "q.json.gz"] {
        let whole = read(name);
        run(&["view"], &whole[..whole.len() - 100]).fails(1).says("cut short");
    }
}

#[test]
fn view_shows_a_partial_read_and_then_exits_with_1() {
    let folder = folder_with(&[]);
    let data = crate::perf_data::writer::Writer::for_perf().file_form();
    std::fs::write(folder.path().join("perf.data"), data).unwrap();
    let script = "echo 'a 1/1 1.000000: cycles:'; exit 3";
    crate::files::write_script(&folder.path().join("perf"), script);
    let mut view = command(&["view", "perf.data"]);
    let server = Serving::of(view.current_dir(&folder).env("PATH", folder.path()));
    assert!(server.get().starts_with("HTTP/1.1 200"));
    assert_eq!(server.stop().says("`perf script` failed").code, Some(1));
}

/// `view` on a recording from a pipe, with `folder` for its temporary files.
fn view_piped(folder: &TempDir, args: &[&str]) -> Serving {
    let (reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(tick("app 1/1", 0, "main").as_bytes()).unwrap();
    drop(writer);
    let mut view = command(&[&["view"], args].concat());
    Serving::of(view.stdin(reader).current_dir(folder).env("TMPDIR", folder.path()))
}

fn files_in(folder: &TempDir) -> Vec<PathBuf> {
    folder.path().read_dir().unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn a_piped_recording_that_no_viewer_has_fetched_is_saved_however_view_ends() {
    for signal in [Signal::INT, Signal::TERM, Signal::KILL] {
        let folder = folder_with(&[]);
        let mut server = view_piped(&folder, &[]);
        // Neither of these gives anyone the profile.
        server.ask("HEAD", &server.path, &server.host);
        server.ask("GET", "/", &server.host);
        let child = server.child.take().unwrap();
        crate::signals::send(&child, signal);
        let outcome = Outcome::from(child.wait_with_output().unwrap());
        let [saved] = &files_in(&folder)[..] else { panic!("{}", outcome.stderr) };
        assert!(outcome.stderr.trim_end().contains(saved.to_str().unwrap()));
        assert_eq!(outcome.stderr.contains("the profile is in"), signal != Signal::KILL);
        assert_eq!(saved.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        assert_eq!(Processed::parse(&std::fs::read_to_string(saved).unwrap()).samples(0).len(), 1);
    }
}

#[test]
fn no_copy_is_left_of_a_profile_that_exists_elsewhere() {
    let folder = folder_with(&[]);
    assert!(!view_piped(&folder, &[]).stop().stderr.contains("the profile is in"));
    let _of_a_file = Serving::start(&[], &[("TMPDIR", folder.path().to_str().unwrap())]);
    let _with_output = view_piped(&folder, &["-o", "out.json"]);
    assert_eq!(files_in(&folder), [folder.path().join("out.json")]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_piped_recording_is_saved_if_the_output_cannot_be_written() {
    let folder = folder_with(&[]);
    let mut view = command(&["view", "-o", "/dev/full"]);
    let outcome = feed(view.env("TMPDIR", folder.path()), &fixture("recordings/basic"));
    outcome.fails(1).says("No space left").says(files_in(&folder)[0].to_str().unwrap());
}

#[test]
fn a_mistyped_option_does_not_cost_a_piped_recording() {
    let (folder, input) = (folder_with(&[]), fixture("recordings/basic"));
    view_piped(&folder, &["--focus", "main"]).stop();
    assert!(files_in(&folder).is_empty());
    let outcome = feed(command(&["view", "--focus", "mian"]).env("TMPDIR", folder.path()), &input);
    let copy = &files_in(&folder)[0];
    outcome.fails(1).says("mian").says(copy.to_str().unwrap());
    assert!(std::fs::read(copy).unwrap() == input);
}

#[test]
#[ignore = "needs root, to act as other users"]
fn only_the_user_who_started_it_gets_the_profile() {
    if !rustix::process::getuid().is_root() {
        return;
    }
    let server = Serving::start(&[], &[("SUDO_UID", "4001")]);
    let port = server.host.split_once(':').unwrap().1;
    let get_as = |user: u32, address: &str| {
        let request = format!(r"GET {} HTTP/1.1\r\nHost: localhost\r\n\r\n", server.path);
        let script = format!("exec 3<>/dev/tcp/{address}/{port}; printf '{request}' >&3; cat <&3");
        let mut client = std::process::Command::new("bash");
        let reply = client.args(["-c", &script]).uid(user).output().unwrap().stdout;
        String::from_utf8(reply).unwrap()
    };
    let has_ipv6 = std::path::Path::new("/proc/net/tcp6").exists();
    for address in ["127.0.0.1"].into_iter().chain(has_ipv6.then_some("::ffff:127.0.0.1")) {
        assert!(get_as(4001, address).starts_with("HTTP/1.1 200"));
        let refusal = get_as(4002, address);
        assert!(refusal.starts_with("HTTP/1.1 403") && refusal.ends_with("\r\n\r\n"), "{refusal}");
    }
    server.stop().says("did not come from your user");
}
