//! Against the protocol's own reference servers.

use std::net::{TcpListener, TcpStream};

use super::{calls, define};
use crate::harness::{World, eventually, has, test_tools};

fn script(server: &str) -> String {
    format!("{}/mcp/node_modules/@modelcontextprotocol/{server}/dist/index.js", test_tools().display())
}

fn try_everything(world: &World, server: &str) {
    define(world, "helper", &format!("allow: '*'\nmcpServers:\n  everything: {server}"));
    let [echo, sum, invalid, image, structured, resource] = calls(
        world,
        &["@helper"],
        [
            ("echo", r#"{"message": "héllo"}"#),
            ("get-sum", r#"{"a": 2, "b": 40}"#),
            ("get-sum", r#"{"a": "two"}"#),
            ("get-tiny-image", "{}"),
            ("get-structured-content", r#"{"location": "Chicago"}"#),
            ("get-resource-reference", "{}"),
        ],
    );
    has(&world.model.last().system(), "get-sum(a, b): Returns the sum");
    has(&echo, "Echo: héllo");
    has(&sum, "is 42");
    has(&invalid, "missing properties 'b'");
    has(&image, "[image/png, 4.0 KB, not shown]");
    has(&structured, "temperature");
    has(&resource, "plaintext resource");

    let slow = ("trigger-long-running-operation", r#"{"duration": 600, "steps": 600}"#);
    has(&calls(world, &["--timeout", "3", "@helper"], [slow])[0], "gave no answer");
}

#[test]
#[ignore = "needs Node and server-everything"]
fn everything_over_stdio() {
    try_everything(&World::new(), &format!("{{command: node, args: ['{}']}}", script("server-everything")));
}

#[test]
#[ignore = "needs Node and server-everything"]
fn everything_over_streamable_http() {
    let world = World::new();
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    // The server has no setting for its address, and would listen on every interface.
    let loopback = "import net from 'net'; const listen = net.Server.prototype.listen;\
        net.Server.prototype.listen = function (port, done) { return listen.call(this, +port, '127.0.0.1', done) }";
    let args = [
        "--import",
        &format!("data:text/javascript,{loopback}"),
        &script("server-everything"),
        "streamableHttp",
    ];
    let _server = world.program("node", &args).env("PORT", address.port().to_string()).spawn();
    eventually("the server listens", || TcpStream::connect(address).is_ok());
    try_everything(&world, &format!("{{type: http, url: 'http://{address}/mcp'}}"));
}

#[test]
#[ignore = "needs Node and server-filesystem"]
fn filesystem_works_on_the_worktree() {
    let world = World::new();
    let server = format!("{{command: node, args: ['{}', .]}}", script("server-filesystem"));
    define(&world, "helper", &format!("allow: '*'\nmcpServers:\n  files: {server}"));
    let outside = format!(r#"{{"path": "{}/README.md", "content": "x"}}"#, world.project.display());
    let [read, _, refused] = calls(
        &world,
        &["@helper"],
        [
            ("read_text_file", r#"{"path": "README.md"}"#),
            ("write_file", r#"{"path": "new.txt", "content": "from the server"}"#),
            ("write_file", &outside),
        ],
    );
    has(&read, "# Shop");
    has(&refused, "Access denied");
    assert!(!world.exists("new.txt"));
    world.aish(&["MERGE"]).run().success();
    assert_eq!(world.read("new.txt"), "from the server");
}
