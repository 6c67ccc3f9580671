use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{Answer, Server, all, converse};
use crate::harness::{World, eventually, has, lacks};

#[test]
fn every_request_needs_the_token_its_own_host_and_no_other_origin() {
    let world = World::new();
    let server = Server::start(&world, &[]);
    assert!(server.url.starts_with("http://127.0.0.1:") && server.token.len() == 32, "{}", server.url);
    assert_ne!(server.token, Server::start(&world, &[]).token);

    let (token, own) = (format!("?token={}", server.token), format!("Host: {}", server.host));
    let refused = [
        ("", own.clone(), 401),
        ("?token=", own.clone(), 401),
        (&token[..token.len() - 1], own.clone(), 401),
        (&token, own.replace("127.0.0.1", "shop.example"), 403),
        (&token, "Accept: */*".to_owned(), 403),
        (&token, format!("{own}\r\nOrigin: http://shop.example"), 403),
        (&token, format!("{own}\r\nOrigin: http://127.0.0.1"), 403),
        (&token, format!("{own}\r\nOrigin: null"), 403),
    ];
    let edit =
        json!({"path": "README.md", "side": "prompt", "text": "Changed", "seen": "# Shop"}).to_string();
    for (method, route) in [("GET", "/"), ("GET", "/export/folder"), ("GET", "/nowhere"), ("POST", "/save")] {
        for (query, headers, status) in &refused {
            let body = if method == "POST" { &edit } else { "" };
            lacks(
                &Answer::read(server.connect(method, &format!("{route}{query}"), headers, body))
                    .is(*status, ""),
                "Shop",
            );
        }
    }
    assert_eq!(world.read("README.md"), "# Shop\n");
    Answer::read(server.connect(
        "POST",
        &format!("/save{token}"),
        &own.replace("127.0.0.1", "localhost"),
        &edit,
    ))
    .ok();
    assert_eq!(world.read("README.md"), "Changed\n");
}

#[test]
fn the_page_is_whole_and_may_load_nothing() {
    let world = World::new();
    let page = Server::start(&world, &[]).get("/");
    has(&page.head, "content-security-policy: default-src 'none'");
    has(&page.head, "x-frame-options: DENY");
    lacks(&page.head, "unsafe");
    assert_eq!(all(&page.ok(), "(?:src|href)=['\"]([^#][a-z]*)"), ["data"]);
}

#[test]
fn nothing_outside_the_folder_is_read_or_written() {
    let world = World::new();
    world.write("private.md", "Classified");
    world.write("book/one.md", "One");
    world.write("book/part/two.md", "Two");
    world.write("book/.env", "WORD=Classified");
    world.sh("cd book; ln -s ../private.md link.md; ln -s .. up; ln -s ../private.md one.md.ailly.md; ln -s ../.. part/.replaced");
    let server = Server::start(&world, &["book"]);
    let absolute = world.project.join("private.md");
    for path in
        ["../private.md", absolute.to_str().unwrap(), "link.md", "up/private.md", ".env", "one.md", ""]
    {
        lacks(&server.get(&format!("/view/prompt?path={path}")).body, "Classified");
        for side in ["prompt", "reply"] {
            server
                .post("/save", json!({"path": path, "side": side, "text": "Changed", "seen": "Classified"}));
        }
        assert_ne!(server.post("/generate", json!({"path": path, "count": 9})).status, 200, "{path}");
    }
    server.post("/save", json!({"path": "part/two.md", "side": "prompt", "text": "Changed", "seen": "Old"}));
    lacks(&server.get("/export/folder").body, "Classified");
    assert_eq!(world.read("private.md"), "Classified");
    assert_eq!(world.sh("ls"), "README.md\nbook\nprivate.md\n");
    assert!(world.model.requests().is_empty());
}

#[test]
fn another_projects_conversation_is_not_served() {
    let world = World::new();
    let id = converse(&world, "elsewhere", "touch a");
    world.sh("mkdir ../other");
    let server = Server::start(&world, &["../other"]);
    server.get("/list/conversations").is(200, "No conversations yet");
    for route in ["/view/conversation", "/view/changes", "/view/checkpoints", "/export/conversation"] {
        server.get(&format!("{route}?id={id}")).is(404, "no such conversation");
    }
    server.post("/merge", json!({"id": id, "version": ""})).is(404, "no such conversation");
}

#[test]
fn open_starts_the_browser_without_showing_the_token_to_other_users() {
    let mut world = World::new();
    for name in ["open", "xdg-open"] {
        let opener = world.home.join(name);
        world.write(
            &opener,
            "#!/bin/sh\n{ echo \"$@\"; ls -l \"$1\"; cat \"$1\"; } > $HOME/part; mv $HOME/part $HOME/opened",
        );
        std::fs::set_permissions(opener, PermissionsExt::from_mode(0o755)).unwrap();
    }
    world
        .env
        .insert("PATH".into(), format!("{}:{}", world.home.display(), std::env::var("PATH").unwrap()).into());
    let server = Server::start(&world, &["--open"]);
    eventually("the browser starts", || world.home.join("opened").exists());
    let opened = world.read(world.home.join("opened"));
    let (arguments, file) = opened.split_once('\n').unwrap();
    lacks(arguments, &server.token);
    has(file, "-rw-------");
    has(file, &server.url);
}

#[test]
fn a_wrong_folder_or_a_busy_port_is_named() {
    let world = World::new();
    world.aish(&["serve", "nowhere"]).run().exits(2).says("nowhere is not a folder");
    let port = world.model.url.rsplit(':').next().unwrap();
    world.aish(&["serve", "--port", port]).run().exits(2).says("try another --port");
}
