//! `local:` up to the start of the server, with a scripted hub and package manager.

use std::path::PathBuf;

use aish::support::home::fingerprint;
use serde_json::json;

use super::wire::document;
use crate::harness::{Call, Reply, World, has};

const WEIGHTS: &[u8] = b"GGUF and then a great many numbers";
const FAKE_SERVER: &str = "#!/bin/sh\necho \"given $*\"; exit 1\n";

/// A world with a PATH of its own, which has no package manager and no llama-server.
pub fn bare_machine() -> (World, PathBuf) {
    let mut world = World::new();
    let bin = world.root.join("bin");
    world.sh("mkdir ../bin; for tool in bash git mkdir cp ln; do ln -s \"$(command -v $tool)\" ../bin; done");
    world.env.extend([
        ("PATH".into(), bin.clone().into()),
        ("HF_ENDPOINT".into(), world.model.url.clone().into()),
    ]);
    super::configure(&world, "[providers.local]\nretry-seconds = 0");
    (world, bin)
}

pub fn install(path: PathBuf, script: &str) {
    std::fs::write(&path, script).unwrap();
    std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
}

pub fn listing(paths: &[&str], content: &[u8]) -> Reply {
    let large = json!({"oid": fingerprint(content), "size": content.len()});
    document(paths.iter().map(|path| json!({"type": "file", "path": path, "lfs": large})).collect())
}

pub fn bytes(status: u16, body: impl Into<Vec<u8>>) -> Reply {
    let body = body.into();
    Reply::with(move |_, stream| _ = stream.head(status, &[]).raw(&body))
}

fn with_fake_server() -> World {
    let (world, bin) = bare_machine();
    install(bin.join("llama-server"), FAKE_SERVER);
    world
}

fn ask(world: &World, quantisation: &str) -> Call {
    world.aish(&["-m", &format!("local:maker/tiny{quantisation}"), "hello"])
}

#[test]
fn a_download_resumes_and_is_not_repeated() {
    let world = with_fake_server();
    let files = || listing(&["tiny-Q8_0.gguf", "tiny-Q4_K_M.gguf"], WEIGHTS);
    world.model.script([files(), bytes(200, &WEIGHTS[..10]), files(), bytes(206, &WEIGHTS[10..])]);
    ask(&world, "").run().exits(1).says("tiny-Q4_K_M.gguf --host 127.0.0.1").says("stopped while loading");
    let last = world.model.last();
    assert_eq!(
        (last.path.as_str(), last.headers["range"].as_str()),
        ("/maker/tiny/resolve/main/tiny-Q4_K_M.gguf", "bytes=10-")
    );
    assert_eq!(world.read(world.data.join("cache/models/maker/tiny/tiny-Q4_K_M.gguf")).as_bytes(), WEIGHTS);

    ask(&world, "").run().says("stopped while loading");
    assert_eq!(world.model.requests().len(), 4);
}

#[test]
fn a_server_that_cannot_resume_starts_again() {
    let world = with_fake_server();
    let files = || listing(&["tiny.gguf"], WEIGHTS);
    world.model.script([files(), bytes(200, &WEIGHTS[..10]), files(), bytes(200, WEIGHTS)]);
    ask(&world, "").run().says("stopped while loading");
}

#[test]
fn a_damaged_download_is_never_loaded() {
    let world = with_fake_server();
    world.model.script([listing(&["tiny.gguf"], WEIGHTS), bytes(200, WEIGHTS.to_ascii_uppercase())]);
    ask(&world, "").run().exits(1).says("does not match its checksum");
    assert!(!world.exists(world.data.join("cache/models/maker/tiny/tiny.gguf")));
}

#[test]
fn all_parts_and_the_image_projector_are_fetched() {
    let world = with_fake_server();
    let paths = [
        "f/t-F16-00002-of-00002.gguf",
        "f/t-F16-00001-of-00002.gguf",
        "t-BF16.gguf",
        "mmproj-BF16.gguf",
        "mmproj-F16.gguf",
    ];
    world.model.script([listing(&paths, WEIGHTS)]);
    world.model.otherwise(|_| bytes(200, WEIGHTS));
    ask(&world, ":f16").run().says("t-F16-00001-of-00002.gguf --host").says("/mmproj-F16.gguf");
    assert_eq!(world.model.requests().len(), 4);
}

#[test]
fn a_repository_without_the_file_says_what_it_has() {
    let world = with_fake_server();
    world.model.script([
        listing(&["tiny-Q2_K.gguf"], WEIGHTS),
        listing(&["../outside.gguf"], WEIGHTS),
        Reply::error(401, "Gated"),
    ]);
    ask(&world, ":q8_0").run().exits(2).says("tiny-Q2_K.gguf");
    ask(&world, "").run().exits(2).says("holds no GGUF file");
    ask(&world, "").run().exits(1).says("Gated").says("HF_TOKEN");
}

#[test]
fn llama_cpp_is_installed_only_after_its_command_is_shown_and_accepted() {
    let (world, bin) = bare_machine();
    world.write("tiny.gguf", WEIGHTS);
    let call = || world.aish(&["-y", "-m", "local:tiny.gguf", "hello"]);
    call().run().exits(1).says("no package manager here has it");

    install(world.root.join("server"), FAKE_SERVER);
    let script = format!(
        "#!/bin/sh\nmkdir -p \"$4/bin\"; cp {}/server \"$4/bin/llama-server\"\n",
        world.root.display()
    );
    install(bin.join("micromamba"), &script);
    call().run().exits(3).says("micromamba create");
    assert_eq!(call().terminal().expect("micromamba create").answer("n").wait(), 3);
    assert!(!world.exists(world.data.join("cache/llama.cpp")));

    call().terminal().answer("y").expect("given --model");
    has(&call().run().stderr, "given --model");
}
