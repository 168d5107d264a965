//! Serves one profile to one viewer, on the loopback interface and at a path nobody can guess.
//!
//! The path keeps web pages out. It cannot keep out the machine's other users, who can read it on
//! the browser's command line. So the server also asks the kernel whose socket the client's is.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant};

const REQUEST_LIMIT: usize = 16 << 10;
const REQUEST_TIME: Duration = Duration::from_secs(10);
const STALL_TIME: Duration = Duration::from_secs(60);

/// Beyond this, the oldest connection that has not asked for anything yet makes room.
const CONNECTION_LIMIT: usize = 64;

pub struct Server {
    listener: TcpListener,
    pub port: u16,
    path: String,
}

struct Site {
    path: String,
    origin: String,
    profile: Vec<u8>,
    users: Vec<u32>,
    tell: Box<dyn Fn(Request) + Send + Sync>,
}

/// What became of a request for the profile.
pub enum Request {
    Fetched,
    /// The client is another user's, or the kernel does not say whose it is.
    Refused,
}

impl Server {
    pub fn bind(port: u16) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        let random = || getrandom::u64().map_err(|error| io::Error::other(error.to_string()));
        let path = format!("/{:016x}{:016x}/profile.json", random()?, random()?);
        Ok(Self { port: listener.local_addr()?.port(), listener, path })
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}{}", self.port, self.path)
    }

    /// Lets pages from `origin` fetch `profile`, for as long as the program runs.
    pub fn serve(
        self,
        profile: Vec<u8>,
        origin: String,
        tell: impl Fn(Request) + Send + Sync + 'static,
    ) -> ! {
        let (path, users, tell) = (self.path, own_users(), Box::new(tell));
        let site = Arc::new(Site { path, origin, profile, users, tell });
        let mut connections = VecDeque::<Weak<TcpStream>>::new();
        loop {
            let Ok((stream, _)) = self.listener.accept() else {
                // Out of descriptors, most likely; some will be closed soon.
                thread::sleep(Duration::from_millis(50));
                continue;
            };
            connections.retain(|connection| connection.strong_count() > 0);
            if connections.len() >= CONNECTION_LIMIT {
                // Closing only the reading half ends a wait for a request, but not a download.
                connections
                    .pop_front()
                    .and_then(|oldest| oldest.upgrade()?.shutdown(Shutdown::Read).ok());
            }
            let (stream, site) = (Arc::new(stream), Arc::clone(&site));
            connections.push_back(Arc::downgrade(&stream));
            _ = thread::Builder::new().stack_size(256 << 10).spawn(move || site.answer(&stream));
        }
    }
}

impl Site {
    fn answer(&self, mut stream: &TcpStream) -> io::Result<()> {
        stream.set_write_timeout(Some(STALL_TIME))?;
        let (mut buffer, mut length, began) = ([0; REQUEST_LIMIT], 0, Instant::now());
        let (head, body) = loop {
            stream.set_read_timeout(Some(REQUEST_TIME.saturating_sub(began.elapsed())))?;
            match stream.read(&mut buffer[length..])? {
                0 => return Ok(()),
                count => length += count,
            }
            let mut headers = [httparse::EMPTY_HEADER; 100];
            let mut request = httparse::Request::new(&mut headers);
            match request.parse(&buffer[..length]) {
                Ok(httparse::Status::Complete(_)) => break self.respond(&request, stream),
                Ok(httparse::Status::Partial) if length < REQUEST_LIMIT => {}
                Ok(httparse::Status::Partial) => {
                    break refusal("431 Request Header Fields Too Large");
                }
                Err(_) => break refusal("400 Bad Request"),
            }
        };
        stream.write_all(format!("HTTP/1.1 {head}Connection: close\r\n\r\n").as_bytes())?;
        stream.write_all(body)?;
        if !body.is_empty() {
            (self.tell)(Request::Fetched);
        }
        Ok(())
    }

    /// Gives the status line with the headers, and the body.
    fn respond(&self, request: &httparse::Request<'_, '_>, stream: &TcpStream) -> (String, &[u8]) {
        let mut hosts =
            request.headers.iter().filter(|header| header.name.eq_ignore_ascii_case("host"));
        // This guards against DNS rebinding, where a web page points its own domain at 127.0.0.1.
        if !hosts.next().is_some_and(|host| is_loopback(host.value)) || hosts.next().is_some() {
            return refusal("403 Forbidden");
        }
        let allowed =
            format!("Access-Control-Allow-Origin: {}\r\nCache-Control: no-store\r\n", self.origin);
        let kind = if self.profile.starts_with(b"\x1f\x8b") { "gzip" } else { "json" };
        let found = || {
            format!(
                "200 OK\r\n{allowed}Content-Type: application/{kind}\r\nContent-Length: {}\r\n",
                self.profile.len()
            )
        };
        if request.path != Some(&self.path) {
            return refusal("404 Not Found");
        }
        // Only Linux lists its sockets with their owners. It can miss one while others come and go.
        let user = || (0..3).find_map(|_| user_of_client(stream));
        if cfg!(target_os = "linux") && !user().is_some_and(|user| self.users.contains(&user)) {
            (self.tell)(Request::Refused);
            return refusal("403 Forbidden");
        }
        match request.method {
            Some("GET") => (found(), &self.profile),
            Some("HEAD") => (found(), &[]),
            Some("OPTIONS") => {
                let granted = "Access-Control-Allow-Methods: GET, HEAD\r\nAccess-Control-Allow-Private-Network: true";
                (format!("204 No Content\r\n{allowed}{granted}\r\n"), &[])
            }
            _ => refusal("404 Not Found"),
        }
    }
}

fn refusal(status: &str) -> (String, &'static [u8]) {
    (format!("{status}\r\nContent-Length: 0\r\n"), &[])
}

/// Whether a `Host` header names this machine. Its port may be any, since an ssh tunnel can change it.
fn is_loopback(host: &[u8]) -> bool {
    let host = String::from_utf8_lossy(host).to_ascii_lowercase();
    let name = host
        .rsplit_once(':')
        .filter(|(_, port)| port.parse::<u16>().is_ok())
        .map_or(&*host, |(name, _)| name);
    ["127.0.0.1", "localhost", "[::1]"].contains(&name)
}

/// The ids under which the person who started us may connect. After `sudo` or `su`, the browser and
/// the `sshd` of a tunnel still run under the id of the login. Root can read our memory anyway.
fn own_users() -> Vec<u32> {
    let of_login = [std::env::var("SUDO_UID").ok(), fs::read_to_string("/proc/self/loginuid").ok()];
    let of_login = of_login.into_iter().filter_map(|id| id?.parse().ok());
    of_login.chain([rustix::process::getuid().as_raw(), 0]).collect()
}

/// The owner of the socket at the other end of `stream`, from the kernel's lists of sockets.
///
/// ```text
/// sl local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt  uid timeout inode
/// 3: 0100007F:D2A4 0100007F:8F21 01 00000000:00000000 00:00000000 00000000 1000       0 48151
/// ```
fn user_of_client(stream: &TcpStream) -> Option<u32> {
    let as_listed = |address: io::Result<SocketAddr>| match address.ok()? {
        SocketAddr::V4(it) => {
            Some(format!("{:08X}:{:04X}", u32::from_ne_bytes(it.ip().octets()), it.port()))
        }
        SocketAddr::V6(_) => None,
    };
    let (client, server) = (as_listed(stream.peer_addr())?, as_listed(stream.local_addr())?);
    // A client's IPv6 socket reaches us as `::ffff:127.0.0.1`.
    let mapped = format!("{:016}{:08X}", 0, u32::from_ne_bytes([0, 0, 0xff, 0xff]));
    [("/proc/net/tcp", ""), ("/proc/net/tcp6", &*mapped)].into_iter().find_map(|(list, prefix)| {
        let ends = format!(": {prefix}{client} {prefix}{server} ");
        let mut lines = BufReader::new(File::open(list).ok()?).lines().map_while(Result::ok);
        lines.find_map(|line| {
            match line.split_once(&ends)?.1.split_whitespace().collect::<Vec<_>>()[..] {
                // A socket that was closed has no inode, and is listed as root's.
                [_, _, _, _, user, _, inode, ..] if inode != "0" => user.parse().ok(),
                _ => None,
            }
        })
    })
}
