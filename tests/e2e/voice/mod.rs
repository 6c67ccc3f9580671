//! `/r` and `--talk`. Scripts stand in for the microphone and the loudspeaker.

use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;

use crate::harness::{Reply, Terminal, World, eventually, has, test_tools};

const NOISE: &str = "printf 'loud noise'; exec sleep 1000";

/// A world whose PATH has no audio programs but these scripts.
fn with_programs(scripts: &[(&str, &str)]) -> World {
    let mut world = World::new();
    let bin = world.root.join("bin");
    std::fs::create_dir(&bin).unwrap();
    for program in ["bash", "cat", "git", "head", "sleep"] {
        std::os::unix::fs::symlink(which::which(program).unwrap(), bin.join(program)).unwrap();
    }
    for (name, script) in scripts {
        world.write(bin.join(name), format!("#!/usr/bin/env bash\n{script}\n"));
        std::fs::set_permissions(bin.join(name), PermissionsExt::from_mode(0o755)).unwrap();
    }
    world.env.insert("PATH".into(), bin.into());
    world
}

fn transcript(text: &str) -> Reply {
    let body = serde_json::json!({"text": text}).to_string();
    Reply::with(move |_, stream| {
        _ = stream.head(200, &["Content-Type: application/json"]).raw(body.as_bytes())
    })
}

fn record(terminal: &mut Terminal) -> &mut Terminal {
    terminal.enter("/r").expect("Enter finishes").keys("\r")
}

#[test]
fn a_transcript_waits_on_the_prompt_line_to_be_edited() {
    let world = with_programs(&[("parecord", "echo no server >&2; exit 1"), ("arecord", NOISE)]);
    world.model.script([transcript(" List the\n files\n"), "Done.".into()]);
    let mut terminal = world.aish(&[]).terminal();
    record(&mut terminal).expect("❯ List the files");
    let [upload] = &world.model.requests()[..] else { panic!("more than the recording was sent") };
    assert_eq!(upload.path, "/v1/audio/transcriptions");
    for part in ["whisper-1", "WAVEfmt", "data\n\0\0\0loud noise"] {
        has(&upload.raw, part);
    }
    terminal.line(" please").expect("Done.");
    has(&world.model.last().last_message(), "List the files please");
}

#[test]
fn auto_send_sends_it_at_once_and_never_as_a_command() {
    let world = with_programs(&[("rec", NOISE)]);
    world.model.script([transcript("!touch misheard"), "Done.".into()]);
    record(&mut world.aish(&["--voice-auto-send"]).terminal()).expect("Done.");
    has(&world.model.last().last_message(), "!touch misheard");
}

#[test]
fn a_failed_transcription_keeps_the_recording() {
    let world = with_programs(&[("rec", NOISE)]);
    world.model.script([Reply::error(400, "not now"), transcript("second try")]);
    record(&mut world.aish(&[]).terminal()).expect("not now").answer("y").expect("❯ second try");
    has(&world.model.last().raw, "loud noise");
}

#[test]
fn silence_and_a_cancelled_recording_are_never_sent() {
    let world = with_programs(&[("rec", "head -c 3200 /dev/zero; exec sleep 1000")]);
    let mut terminal = world.aish(&[]).terminal();
    record(&mut terminal).expect("the recording is silent");
    terminal.enter("/r").expect("Ctrl-C cancels").keys("\x03").enter("/exit").wait();
    assert!(world.model.requests().is_empty());
}

#[test]
fn what_is_missing_is_named() {
    let bare = with_programs(&[]);
    bare.aish(&[]).terminal().enter("/r").expect("needs a program that records").expect("sox");
    let no_key = bare.aish(&["-m", "replay:tour"]).without("OPENAI_API_KEY").without("OPENAI_BASE_URL");
    no_key.terminal().enter("/r").expect("needs a transcription service");
    bare.model.script(["Done."]);
    bare.aish(&["--talk", "go"]).run().success().says("install espeak-ng").says("Done.");

    let deaf = with_programs(&[("arecord", "echo no such device >&2; exit 1")]);
    deaf.aish(&[]).terminal().enter("/r").expect("no microphone").expect("arecord: no such device");
}

#[test]
fn talk_speaks_each_reply_without_its_code() {
    let say = "{ cat \"$2\"; echo '|'; } >> $HOME/spoken";
    let world = with_programs(&[("say", say)]);
    world.model.script(["Looking.\n```sh\ntrue\n```", "-v is **set**:\n```rust\nlet v;\n```\nDone."]);
    world.aish(&["-y", "--talk", "go"]).run().success();
    assert_eq!(world.read(world.home.join("spoken")), "Looking.|\n-v is set:\nDone.|\n");

    world.model.script(["Unspoken.", "Spoken."]);
    let mut terminal = world.aish(&[]).terminal();
    terminal.enter("one").expect("Unspoken.").enter("--talk").enter("two");
    eventually("it speaks", || world.read(world.home.join("spoken")).ends_with("Done.|\nSpoken.|\n"));
}

#[test]
fn a_talk_model_makes_the_sound_and_a_player_plays_it() {
    let world = with_programs(&[("paplay", "cat \"$1\" > $HOME/played")]);
    let sound =
        Reply::with(|_, stream| _ = stream.head(200, &["Content-Type: audio/wav"]).raw(b"RIFF sound"));
    world.model.script(["Hello.".into(), sound]);
    world.aish(&["--talk", "--talk-model", "openai:tts-1", "go"]).run().success();
    assert_eq!(world.model.last().body["input"], "Hello.");
    assert_eq!(world.read(world.home.join("played")), "RIFF sound");
}

#[test]
#[ignore = "needs whisper-server, espeak-ng and sox"]
fn spoken_words_reach_the_prompt_line_through_whisper() {
    let world = with_programs(&[("rec", "cat $HOME/speech.raw; exec sleep 1000")]);
    let speak = "espeak-ng -s 130 -v en-us -w speech.wav 'Please open the window and close the door.'\n\
        sox speech.wav -t raw -e signed -b 16 -L -r 16000 -c 1 speech.raw pad 0.5 0.5";
    let path = std::env::var_os("PATH").unwrap();
    world.program("/bin/sh", &["-ec", speak]).env("PATH", path).folder(&world.home).run().success();

    let whisper = test_tools().join("whisper");
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let options = format!(
        "-m tiny.bin -t 1 --host 127.0.0.1 --port {} --inference-path /v1/audio/transcriptions",
        address.port()
    );
    let options: Vec<_> = options.split(' ').collect();
    let _server = world.program(whisper.join("bin/whisper-server"), &options).folder(&whisper).spawn();
    eventually("the server listens", || TcpStream::connect(address).is_ok());

    let config = format!("voice-model = 'whisper:tiny'\n[providers.whisper]\nurl = 'http://{address}/v1'\n");
    world.write(world.data.join("config.toml"), config);
    record(&mut world.aish(&[]).terminal()).expect("❯ Please open the window and close the door");
}
