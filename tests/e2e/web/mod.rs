//! `aish serve`, over HTTP and in a browser, and the export.

mod access;
mod browser;
mod conversations;
mod export;
mod prompts;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Child;

use serde_json::Value;

use crate::harness::{World, has};

/// A running `aish serve`, killed when dropped.
struct Server {
    child: Child,
    url: String,
    host: String,
    token: String,
}

struct Answer {
    status: u16,
    head: String,
    body: String,
}

impl Server {
    fn start(world: &World, args: &[&str]) -> Self {
        let mut child = world.aish(&[&["serve"], args].concat()).command().spawn().unwrap();
        let url = BufReader::new(child.stdout.take().unwrap())
            .lines()
            .next()
            .expect("it printed no address")
            .unwrap();
        let (host, token) = url.strip_prefix("http://").unwrap().split_once("/?token=").unwrap();
        Self { child, host: host.to_owned(), token: token.to_owned(), url }
    }

    /// Sends HTTP/1.0, so that the answer is never chunked.
    fn connect(&self, method: &str, target: &str, headers: &str, body: &str) -> TcpStream {
        let mut socket = TcpStream::connect(&self.host).unwrap();
        let framing = format!("Content-Type: application/json\r\nContent-Length: {}", body.len());
        let request = format!("{method} {target} HTTP/1.0\r\n{headers}\r\n{framing}\r\n\r\n{body}");
        socket.write_all(request.as_bytes()).unwrap();
        socket
    }

    fn begin(&self, method: &str, route: &str, body: &str) -> TcpStream {
        let target = format!("{route}{}token={}", if route.contains('?') { '&' } else { '?' }, self.token);
        self.connect(method, &target, &format!("Host: {0}\r\nOrigin: http://{0}", self.host), body)
    }

    fn get(&self, route: &str) -> Answer {
        Answer::read(self.begin("GET", route, ""))
    }

    fn post(&self, route: &str, body: Value) -> Answer {
        Answer::read(self.begin("POST", route, &body.to_string()))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

impl Answer {
    fn read(mut socket: TcpStream) -> Self {
        let mut text = String::new();
        socket.read_to_string(&mut text).unwrap();
        let (head, body) = text.split_once("\r\n\r\n").unwrap();
        Self { status: head[9..12].parse().unwrap(), head: head.to_owned(), body: body.to_owned() }
    }

    #[track_caller]
    fn is(self, status: u16, text: &str) -> String {
        assert_eq!(self.status, status, "{}", self.body);
        has(&self.body, text);
        self.body
    }

    #[track_caller]
    fn ok(self) -> String {
        self.is(200, "")
    }
}

/// The first group of each match.
fn all(page: &str, pattern: &str) -> Vec<String> {
    regex::Regex::new(pattern).unwrap().captures_iter(page).map(|found| found[1].to_owned()).collect()
}

/// Runs one turn, and returns its conversation's id.
fn converse(world: &World, message: &str, script: &str) -> String {
    world.model.script([crate::harness::sh(script), "Done.".into()]);
    let events = world.aish(&["-y", "--json", message]).run().success().events();
    events.last().unwrap()["thread"].as_str().unwrap().to_owned()
}
