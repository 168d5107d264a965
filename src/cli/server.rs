//! Serves one profile to one viewer, on the loopback interface and at a path nobody can guess.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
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
    pub fn serve(self, profile: Vec<u8>, origin: &str) -> ! {
        let site = Arc::new(Site { path: self.path, origin: origin.into(), profile });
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
                Ok(httparse::Status::Complete(_)) => break self.respond(&request),
                Ok(httparse::Status::Partial) if length < REQUEST_LIMIT => {}
                Ok(httparse::Status::Partial) => {
                    break refusal("431 Request Header Fields Too Large");
                }
                Err(_) => break refusal("400 Bad Request"),
            }
        };
        stream.write_all(format!("HTTP/1.1 {head}Connection: close\r\n\r\n").as_bytes())?;
        stream.write_all(body)
    }

    /// Gives the status line with the headers, and the body.
    fn respond(&self, request: &httparse::Request<'_, '_>) -> (String, &[u8]) {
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
