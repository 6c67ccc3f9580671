//! What must hold for every provider, run against each wire format.

use std::time::Duration;

use serde_json::json;

use super::wire::{Part, Service, Wire};
use super::{done, ran, streamed};
use crate::harness::{KEY, Reply, has, lacks};

const BLOCK: &str = "```sh\necho ran >> count; cat count\n```\n";

macro_rules! suite {
    ($($check:ident),* $(,)?) => {
        $(mod $check {
            use super::Wire;
            #[test] fn chat() { super::$check(Wire::Chat) }
            #[test] fn responses() { super::$check(Wire::Responses) }
            #[test] fn anthropic() { super::$check(Wire::Anthropic) }
            #[test] fn ollama() { super::$check(Wire::Ollama) }
            #[test] fn bedrock() { super::$check(Wire::Bedrock) }
        })*
    };
}

suite!(
    a_stream_split_at_every_byte_gives_text_reasoning_and_usage,
    nothing_runs_from_reasoning,
    nothing_runs_from_a_reply_that_the_limit_cut,
    passing_statuses_are_retried,
    broken_streams_are_retried_and_the_block_runs_once,
    a_stall_is_retried,
    a_stream_that_never_finishes_is_a_failure,
    the_fallback_answers_when_the_service_stays_down,
    retry_after_is_counted_down_and_can_be_interrupted,
    refusals_are_not_retried_and_the_message_is_kept,
    overflow_is_told_apart,
    images_reach_the_model,
    a_pdf_is_sent_or_refused_by_name,
);

fn a_stream_split_at_every_byte_gives_text_reasoning_and_usage(wire: Wire) {
    let service = Service::new(wire);
    let bytes =
        service.bytes(&[Part::Reasoning("Hm, é."), Part::Text("Grüße, "), Part::Text("世界 🦀"), Part::Stop]);
    // One HTTP chunk for each byte, so that the client sees them apart however the packets fall.
    service.script([Reply::with(move |_, stream| {
        stream.head(200, &["Transfer-Encoding: chunked"]);
        let chunks: Vec<u8> =
            bytes.iter().flat_map(|byte| [b'1', b'\r', b'\n', *byte, b'\r', b'\n']).collect();
        stream.raw(&chunks).raw(b"0\r\n\r\n");
    })]);
    let output = service.ask(&["--think"]).run().success();
    assert_eq!(streamed(&output, "reasoning"), "Hm, é.");
    assert_eq!(streamed(&output, "text").trim_end(), "Grüße, 世界 🦀");
    let cached = if wire == Wire::Ollama { 0 } else { 40 };
    assert_eq!(done(&output)["usage"], json!({"input": 100, "cached": cached, "output": 10}));
}

fn nothing_runs_from_reasoning(wire: Wire) {
    let service = Service::new(wire);
    let tagged =
        [Part::Text("<th"), Part::Text("ink>\n"), Part::Text(BLOCK), Part::Text("</thi"), Part::Text("nk>")];
    service
        .script([service
            .reply(&[&[Part::Reasoning(BLOCK)], &tagged[..], &[Part::Text("No."), Part::Stop]].concat())]);
    let output = service.ask(&[]).run().success();
    assert!(!ran(&output));
    assert_eq!(streamed(&output, "text").trim_end(), "No.");
}

fn nothing_runs_from_a_reply_that_the_limit_cut(wire: Wire) {
    let service = Service::new(wire);
    service.script([
        service.reply(&[Part::Text(BLOCK), Part::Text("And th"), Part::Length]),
        service.says("Sorry."),
    ]);
    let output = service.ask(&[]).run();
    assert!(!ran(&output));
    has(&service.requests()[1].raw, "limit");
}

fn passing_statuses_are_retried(wire: Wire) {
    let service = Service::new(wire);
    let refusals = [408, 429, 503, 529].map(|status| service.refuses(status, "Busy", &[]));
    service.script(refusals.into_iter().chain([service.says("Here.")]));
    let output = service.ask(&[]).run().success().says("Try 5 of 5");
    assert_eq!(streamed(&output, "text").trim_end(), "Here.");
}

fn broken_streams_are_retried_and_the_block_runs_once(wire: Wire) {
    let service = Service::new(wire);
    let bytes = service.bytes(&[Part::Text(BLOCK)]);
    service.script([
        Reply::with(|_, _| {}),
        Reply::with(move |_, stream| {
            _ = rustix::net::sockopt::set_socket_linger(&stream.raw(&bytes).socket, Some(Duration::ZERO));
        }),
        service.reply(&[Part::Text(BLOCK), Part::Overloaded]),
        service.reply(&[Part::Text(BLOCK)]),
        service.says(BLOCK),
        service.says("Done."),
    ]);
    let output = service.ask(&[]).run().success().says("Overloaded");
    assert_eq!(streamed(&output, "output"), "ran\n");
    assert_eq!(output.events().iter().filter(|event| event["type"] == "started").count(), 1);
    assert_eq!(service.requests().len(), 6);
}

fn a_stall_is_retried(wire: Wire) {
    let service = Service::with(wire, "stall-seconds = 1.5");
    let answers = [(); 4].map(|()| service.says("Here."));
    service.script([service.stalls(&[Part::Text("Void")])].into_iter().chain(answers));
    let output = service.ask(&[]).run().success().says("no answer for 1.5 s");
    assert_eq!(streamed(&output, "text").trim_end(), "Here.");
}

fn a_stream_that_never_finishes_is_a_failure(wire: Wire) {
    let service = Service::new(wire);
    service.script([(); 9].map(|()| service.reply(&[Part::Text(BLOCK)])));
    let output = service.ask(&[]).run().exits(1).says("broke off").says("/retry");
    assert!(!ran(&output));
    assert_eq!(service.requests().len(), 5);
}

fn the_fallback_answers_when_the_service_stays_down(wire: Wire) {
    let service = Service::new(wire);
    let down = || service.refuses(500, "Broken", &[]);
    let later = [BLOCK.into(), down(), BLOCK.into(), service.says("Back.")];
    service.script([(); 5].map(|()| down()).into_iter().chain(later));
    service.ask(&["--fallback", "openai:spare"]).run().success().says("Using openai:spare").says("Back.");
    let spare: Vec<bool> =
        service.requests().iter().map(|request| request.body["model"] == "spare").collect();
    assert_eq!(spare, [false, false, false, false, false, true, false, true, false]);
}

fn retry_after_is_counted_down_and_can_be_interrupted(wire: Wire) {
    let service = Service::new(wire);
    service.script([service.refuses(429, "Slow down", &["Retry-After: 499"])]);
    let mut terminal = service.world.aish(&["hello"]).terminal();
    terminal.expect("Try 2 of 5 in 4").keys("\x03");
    assert_eq!(terminal.wait(), 130);
    assert_eq!(service.requests().len(), 1);
}

fn refusals_are_not_retried_and_the_message_is_kept(wire: Wire) {
    let service = Service::new(wire);
    let key_advice = if wire == Wire::Bedrock { "AWS credentials" } else { "/set-key test" };
    let model_advice = if wire == Wire::Ollama { "ollama pull" } else { "-m" };
    for (status, words, advice) in [
        (401, format!("Incorrect key {KEY}"), key_advice),
        (402, "No money left".to_owned(), "Add credit"),
        (404, "No such model".to_owned(), model_advice),
    ] {
        let before = service.requests().len();
        service.script([service.refuses(status, &words, &[])]);
        let output = service.ask(&["--log-level", "trace", "--fallback", "openai:spare"]).run().exits(1);
        let output = output.says(&words.replace(KEY, "[key]")).says(advice);
        lacks(&format!("{}{}", output.stdout, output.stderr), KEY);
        assert_eq!(service.requests().len(), before + 1);
    }
    assert_eq!(service.world.sh(&format!("grep -rl {KEY} \"$AISH_HOME\" || true")), "");
    service.script([service.says("Here.")]);
    service.world.aish(&["/retry"]).run().success().says("Here.");
    has(&service.requests()[3].raw, "hello");
}

fn overflow_is_told_apart(wire: Wire) {
    let service = Service::new(wire);
    let words = match wire {
        Wire::Chat => "This model's maximum context length is 4096 tokens.",
        Wire::Responses => "Your input exceeds the context window of this model.",
        Wire::Anthropic => "prompt is too long: 5000 tokens > 4096 maximum",
        Wire::Ollama => "the input length exceeds the context length",
        Wire::Bedrock => "Input is too long for requested model.",
    };
    service.script([(); 9].map(|()| service.refuses(400, words, &[])));
    let output = service.ask(&[]).run().says("/compact");
    assert_ne!(output.status, 0);
    lacks(&output.stdout, "Try 2");
}

fn images_reach_the_model(wire: Wire) {
    let service = Service::new(wire);
    service.world.write("dot.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x06\0\0\0");
    service.script([service.says("A dot.")]);
    service.world.aish(&["describe @dot.png"]).run().success();
    let place = match wire {
        Wire::Chat => "/messages/1/content/1/image_url/url",
        Wire::Responses => "/input/0/content/1/image_url",
        Wire::Anthropic => "/messages/0/content/0/source/data",
        Wire::Ollama => "/messages/1/images/0",
        Wire::Bedrock => "/messages/0/content/0/image/source/bytes",
    };
    let body = &service.requests()[0].body;
    has(
        body.pointer(place).and_then(|image| image.as_str()).unwrap_or_else(|| panic!("{body}")),
        "iVBORw0KGgo",
    );
}

fn a_pdf_is_sent_or_refused_by_name(wire: Wire) {
    let service = Service::new(wire);
    service.world.write("paper.pdf", "%PDF-1.4\n%%EOF\n");
    service.script([service.says("A paper.")]);
    let output = service.world.aish(&["describe @paper.pdf"]).run();
    let place = match wire {
        Wire::Chat => "/messages/1/content/1/file/file_data",
        Wire::Responses => "/input/0/content/1/file_data",
        Wire::Anthropic => "/messages/0/content/0/source/data",
        Wire::Ollama => return drop(output.exits(1).says("not PDFs, such as paper.pdf")),
        Wire::Bedrock => "/messages/0/content/0/document/source/bytes",
    };
    output.success();
    has(service.requests()[0].body.pointer(place).unwrap().as_str().unwrap(), "JVBERi0xLjQK");
}
