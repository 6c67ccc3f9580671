use std::io::{BufRead, BufReader, Read};
use std::sync::mpsc;

use serde_json::{Value, json};

use super::{Server, all};
use crate::harness::{Reply, World, has, lacks};

fn book() -> World {
    let world = World::plain();
    world.write(".aillyrc", "Write a book.");
    world.write("1.md", "First");
    world.write("2.md", "Second");
    world.write("part/deep/3.md", "Third");
    world.model.otherwise(|request| format!("**{}** reply", request.last_message()).into());
    world
}

fn states(server: &Server) -> Vec<String> {
    all(&server.get("/list/prompts").ok(), "data-state='([a-z]+)'")
}

fn save(server: &Server, path: &str, side: &str, seen: &str, text: &str) -> super::Answer {
    server.post("/save", json!({"path": path, "side": side, "seen": seen, "text": text}))
}

#[test]
fn the_price_comes_first_and_the_tree_follows_every_change() {
    let world = book();
    world.write(world.data.join("config.toml"), "[prices.'openai:scripted']\ninput = 10\noutput = 50\n");
    let server = Server::start(&world, &[]);
    assert_eq!(
        all(&server.get("/list/prompts").ok(), "class='name'>([^<]+)"),
        ["1.md", "2.md", "part", "deep", "3.md"]
    );
    assert_eq!(states(&server), ["missing"; 3]);

    has(&server.post("/plan", json!({})).is(200, "Generate 3 replies?"), "1,800 out · $0.096");
    server.post("/generate", json!({"count": 2})).is(409, "more to generate than you were shown");
    assert!(world.model.requests().is_empty());
    server.post("/generate", json!({"count": 3})).is(200, "Generated 3 replies · $0.00");
    assert_eq!(states(&server), ["fresh"; 3]);
    has(&server.get("/view/prompt?path=2.md").is(200, "<strong>Second</strong> reply"), "100 in · 10 out");
    server.post("/plan", json!({})).is(200, "Nothing is missing or stale");

    save(&server, "1.md", "reply", "**First** reply", "Mine").ok();
    save(&server, "part/deep/3.md", "prompt", "Third", "Third, again").ok();
    assert_eq!(states(&server), ["edited", "stale", "stale"]);
    server.post("/generate", json!({"path": "2.md", "count": 1})).ok();
    assert_eq!(states(&server), ["edited", "fresh", "stale"]);
    assert_eq!(world.model.last().messages()[2].1, "Mine");
}

#[test]
fn a_reply_streams_and_hanging_up_stops_the_run() {
    let world = book();
    let (ended, end) = mpsc::channel();
    world.model.script([Reply::with(move |_, stream| {
        _ = stream.text("Once").socket.read(&mut [0]);
        ended.send(()).unwrap();
    })]);
    let server = Server::start(&world, &[]);
    let mut lines =
        BufReader::new(server.begin("POST", "/generate", r#"{"path": "1.md", "count": 1}"#)).lines();
    let text =
        lines.find_map(|line| Some(serde_json::from_str::<Value>(&line.unwrap()).ok()?.get("text")?.clone()));
    assert_eq!(text.unwrap(), "Once");
    drop(lines);
    end.recv().unwrap();
    assert_eq!(states(&server), ["missing"; 3]);
}

#[test]
fn a_failure_names_its_prompt_and_a_damaged_file_its_line() {
    let world = book();
    world.model.script([Reply::error(400, "too rude")]);
    let server = Server::start(&world, &[]);
    has(
        &server.post("/generate", json!({"path": "1.md", "count": 1})).is(200, "too rude"),
        "\"failed\":true",
    );
    world.write("2.md", "---\nskip: [\n---\nSecond");
    server.get("/list/prompts").is(400, "2.md, line");
}

#[test]
fn saving_over_a_newer_file_is_refused_and_both_are_kept() {
    let world = book();
    let server = Server::start(&world, &[]);
    world.write("1.md", "Theirs");
    save(&server, "1.md", "prompt", "First", "Mine").is(409, ".replaced");
    assert_eq!(
        (world.read("1.md"), world.sh("cat .replaced/*1.md").trim().into()),
        ("Theirs".into(), "Mine".to_owned())
    );
}

#[test]
fn saving_keeps_front_matter_and_line_endings() {
    let world = book();
    world.write("1.md", "---\r\nisolated: true # mine\r\n---\r\nOne\r\nTwo\r\n");
    let server = Server::start(&world, &[]);
    save(&server, "1.md", "prompt", "One\nTwo", "One\nThree").ok();
    assert_eq!(world.read("1.md"), "---\r\nisolated: true # mine\r\n---\r\nOne\r\nThree\r\n");
}

#[test]
fn names_and_text_never_become_markup() {
    let world = World::plain();
    let name = "'><i>&é #.md";
    world.write(format!("<i>/{name}"), "</textarea><i>");
    world.write(format!("<i>/{name}.ailly.md"), "---\nmodel: <i>\n---\n<i> ![x](http://127.0.0.1/x.png)");
    let server = Server::start(&world, &[]);
    let list = server.get("/list/prompts").ok();
    let view =
        server.get(&format!("/view/{}", all(&list, "href='#([^']+)")[0])).is(200, "&#60;/textarea&#62;");
    for page in [list, view, server.get("/export/folder").ok()] {
        lacks(&page, "<i>");
        lacks(&page, "<img");
    }
}
