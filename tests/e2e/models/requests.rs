//! What each service is sent.

use serde_json::{Value, json};

use super::wire::{Part, Service, Wire};
use super::{configure, done, ran};
use crate::harness::{KEY, Model, Reply, Request, World, has, lacks, sh};

/// The second request of a turn.
fn sent(wire: Wire, flags: &[&str]) -> Request {
    let service = Service::new(wire);
    service.script([service.says("```sh\ntrue\n```"), service.says("Done.")]);
    service.ask(flags).run().success();
    service.requests().pop().unwrap()
}

fn keys(object: &Value) -> Vec<&str> {
    object.as_object().unwrap().keys().map(String::as_str).collect()
}

#[test]
fn chat_sends_only_what_was_asked_for() {
    let plain = sent(Wire::Chat, &[]);
    assert_eq!(plain.headers["authorization"], format!("Bearer {KEY}"));
    assert_eq!(keys(&plain.body), ["model", "stream", "stream_options", "messages"]);
    let body = sent(Wire::Chat, &["--effort", "high", "--max-completion-tokens", "99"]).body;
    assert_eq!((&body["reasoning_effort"], &body["max_tokens"]), (&json!("high"), &json!(99)));
}

#[test]
fn responses_are_not_stored_by_the_service() {
    let Request { path, body, .. } = sent(Wire::Responses, &["--think"]);
    assert_eq!(path, "/responses");
    assert_eq!(body["store"], false);
    assert_eq!(body["reasoning"], json!({"effort": "medium", "summary": "auto"}));
    assert_eq!(body["input"][1]["role"], "assistant");
}

#[test]
fn a_response_that_fills_its_limit_is_cut_short_whatever_the_server_calls_it() {
    let service = Service::new(Wire::Responses);
    service.script([service.says("```sh\ntrue\n```")]);
    assert!(!ran(&service.ask(&["--max-completion-tokens", "10"]).run()));
}

#[test]
fn anthropic_gets_cache_points_and_the_reasoning_that_its_model_takes() {
    let Request { path, headers, body, raw, .. } = sent(Wire::Anthropic, &["--think"]);
    assert_eq!((path.as_str(), headers["x-api-key"].as_str()), ("/v1/messages", KEY));
    assert_eq!(raw.matches("cache_control").count(), 3);
    assert_eq!(body["messages"][2]["content"][0]["cache_control"]["type"], "ephemeral");
    assert_eq!(
        (&body["thinking"]["type"], &body["output_config"]["effort"]),
        (&json!("adaptive"), &json!("medium"))
    );
    let older = sent(Wire::Anthropic, &["--think", "-m", "test:claude-haiku-4-5"]).body;
    assert_eq!(older["thinking"], json!({"type": "enabled", "budget_tokens": 8192}));
}

#[test]
fn ollama_gets_a_window_and_may_not_truncate() {
    let body = sent(Wire::Ollama, &[]).body;
    assert_eq!(body["options"], json!({"num_ctx": 32768}));
    assert_eq!([&body["truncate"], &body["shift"], &body["think"]], [false; 3]);
}

#[test]
fn bedrock_takes_an_api_key_and_cache_points() {
    let Request { path, headers, body, .. } = sent(Wire::Bedrock, &["--think"]);
    assert_eq!(path, "/model/claude-sonnet-5-5/converse-stream");
    assert_eq!(headers["authorization"], format!("Bearer {KEY}"));
    assert_eq!(body["system"][1], json!({"cachePoint": {"type": "default"}}));
    assert_eq!(body["messages"][2]["content"][1], body["system"][1]);
    assert_eq!(body["additionalModelRequestFields"]["thinking"]["type"], "adaptive");
}

#[test]
fn bedrock_picks_up_renewed_credentials_without_a_restart() {
    let service = Service::new(Wire::Bedrock);
    let file = service.world.home.join(".aws/credentials");
    let profile =
        |id: &str| format!("[default]\naws_access_key_id = {id}\naws_secret_access_key = made-up\n");
    service.world.write(&file, profile("OLDKEY"));
    let (block, renewed) = (service.bytes(&[Part::Text("```sh\ntrue\n```"), Part::Stop]), profile("NEWKEY"));
    service.script([
        Reply::with(move |_, stream| {
            std::fs::write(file, renewed).unwrap();
            stream.raw(&block);
        }),
        service.refuses(403, "The security token included in the request is expired", &[]),
        service.says("Done."),
    ]);
    service.ask(&[]).without("TEST_KEY").run().success();
    let requests = service.requests();
    has(&requests[0].headers["authorization"], "AWS4-HMAC-SHA256 Credential=OLDKEY/");
    has(&requests[2].headers["authorization"], "Credential=NEWKEY/");
    has(&requests[2].headers["authorization"], "/eu-west-1/bedrock/");
}

#[test]
fn aws_secrets_reach_neither_the_log_nor_an_error() {
    let service = Service::new(Wire::Bedrock);
    let words =
        "Bad signature.\n\nThe Canonical String for this request:\nx-amz-security-token:made-up-token";
    service.script([service.refuses(403, words, &[])]);
    let call = service.ask(&["--log-level", "trace"]).without("TEST_KEY").env("AWS_ACCESS_KEY_ID", "ID");
    let call = call.env("AWS_SECRET_ACCESS_KEY", "made-up-secret").env("AWS_SESSION_TOKEN", "made-up-token");
    lacks(&format!("{:?}", call.run().exits(1).says("Bad signature.")), "made-up");
}

#[test]
fn bedrock_without_credentials_says_so_at_once() {
    let service = Service::new(Wire::Bedrock);
    let output = service.ask(&[]).without("TEST_KEY").run().exits(1).says("no usable AWS credentials");
    lacks(&output.stdout, "Try 2");
}

#[test]
fn a_conversation_moves_between_providers() {
    let service = Service::new(Wire::Anthropic);
    service.script(["From the first.".into(), service.says("From the second.")]);
    let mut terminal = service.world.aish(&["-m", "openai:first"]).terminal();
    terminal.enter("one").expect("From the first.");
    terminal.enter("-m test:second").enter("two").expect("From the second.");
    let body = &service.requests()[1].body;
    assert_eq!(
        (&body["model"], &body["messages"][1]["content"]),
        (&json!("second"), &json!("From the first."))
    );
}

#[test]
fn each_compatible_service_gets_its_own_key_and_no_other() {
    let world = World::new();
    let names = ["openrouter", "gemini", "groq", "deepseek", "mistral", "vllm", "lmstudio"];
    configure(
        &world,
        &names.map(|name| format!("[providers.{name}]\nurl = '{}'\n", world.model.url)).concat(),
    );
    world.model.otherwise(|_| "Hi.".into());
    for name in names {
        let call = world.aish(&["-m", &format!("{name}:any"), "hello"]).env("OPENAI_ORG_ID", "org-private");
        let call = names.iter().fold(call, |call, name| {
            call.env(&format!("{}_API_KEY", name.to_uppercase()), format!("key-of-{name}"))
        });
        call.run().success();
        let headers = world.model.last().headers;
        let expected = (name != "lmstudio").then(|| format!("Bearer key-of-{name}"));
        assert_eq!(headers.get("authorization"), expected.as_ref());
        lacks(&format!("{headers:?}"), "org-private");
    }
}

#[test]
fn a_key_does_not_follow_a_redirect_to_another_server() {
    let (service, other) = (Service::new(Wire::Anthropic), Model::start());
    let location = format!("Location: {}/v1/messages", other.url);
    service.script([Reply::with(move |_, stream| _ = stream.head(307, &[&location]))]);
    service.ask(&[]).run().exits(1).says("307");
    assert!(other.requests().is_empty());
}

#[test]
fn a_proxy_is_used_except_for_this_machine() {
    let (world, proxy) = (World::new(), Model::start());
    proxy.script(["Through the proxy."]);
    world.model.script(["Direct."]);
    let call = || world.aish(&["hello"]).env("HTTP_PROXY", &proxy.url);
    call().run().success().says("Direct.");
    call().env("OPENAI_BASE_URL", "http://model.invalid/v1").run().success().says("Through the proxy.");
    assert_eq!(proxy.last().path, "http://model.invalid/v1/chat/completions");
}

#[test]
fn cost_comes_from_the_table_or_the_user_or_is_unknown() {
    let world = World::new();
    world.model.otherwise(|_| "Hi.".into());
    let cost = |model| done(&world.aish(&["--json", "-m", model, "hello"]).run().success())["cost"].as_f64();
    assert_eq!(cost("openai:scripted"), None);
    assert!(cost("gpt").unwrap() > 0.0);
    configure(&world, "[prices.'openai:scripted']\ninput = 1e4\ncached = 5e3\noutput = 2e4");
    assert_eq!(cost("openai:scripted"), Some(1.0));
}

#[test]
fn max_cost_stops_a_turn_before_the_next_request() {
    let world = World::new();
    configure(&world, "[prices.'openai:scripted']\ninput = 1e4\noutput = 0");
    world.model.otherwise(|_| sh("true"));
    world.aish(&["-y", "--max-cost", "1.5", "hello"]).run().exits(3);
    assert_eq!(world.model.requests().len(), 2);
}

#[test]
fn a_temperature_is_left_out_where_reasoning_forbids_it() {
    for wire in [Wire::Anthropic, Wire::Responses, Wire::Bedrock] {
        let service = Service::new(wire);
        service
            .world
            .write(service.world.data.join("assistants/default.md"), "---\ntemperature: 0.5\n---\nHi");
        service.script([service.says("One."), service.says("Two.")]);
        service.ask(&[]).run().success();
        service.ask(&["--think"]).run().success();
        has(&service.requests()[0].raw, "\"temperature\":0.5");
        lacks(&service.requests()[1].raw, "temperature");
    }
}

#[test]
fn the_debug_log_shows_each_try_and_its_timing_without_keys() {
    let world = World::new();
    configure(&world, "[providers.openai]\nretry-seconds = 0\n");
    world.model.script([
        Reply::error(500, &format!("no luck for {KEY}")),
        "Hi.".into(),
        "Hi.".into(),
        "Hi.".into(),
    ]);
    let log = world.aish(&["--log-level", "debug", "my key is", KEY]).run().success().stderr;
    assert_eq!(log.matches("request to openai:scripted server=http://127.0.0.1:").count(), 2, "{log}");
    for part in [
        "User: \"my key is",
        "failed after",
        "no luck for [key]",
        "reply from openai:scripted in ",
        "output=10",
    ] {
        has(&log, part);
    }
    lacks(&log, KEY);
    lacks(&log, "system: ");
    has(&world.aish(&["--log-level", "trace", "hello"]).run().success().stderr, "system: ");
    lacks(&world.aish(&["hello"]).run().success().stderr, "request to");
}
