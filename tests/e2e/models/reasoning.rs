//! The ways in which Chat Completions servers mark reasoning, or fail to.

use serde_json::json;

use super::wire::document;
use super::{ran, streamed};
use crate::harness::{Reply, World, lacks};

const BLOCK: &str = "```sh\necho pondered\n```\n";

#[track_caller]
fn answers_no(model: &str, reply: Reply) {
    let world = World::new();
    world.model.script([reply, "Fine.".into()]);
    let output = world.aish(&["--json", "-y", "-m", model, "hello"]).run().success();
    assert!(!ran(&output));
    assert_eq!(streamed(&output, "text").trim_end(), "No.");
    world.aish(&["-r", "again"]).run().success();
    lacks(&world.model.last().raw, "pondered");
}

#[test]
fn every_field_for_reasoning_is_known() {
    let deltas = [
        json!({"reasoning": BLOCK, "content": null}),
        json!({"reasoning_text": BLOCK}),
        json!({"content": [{"type": "thinking", "thinking": [{"type": "text", "text": BLOCK}]}]}),
        json!({"content": BLOCK, "extra_content": {"google": {"thought": true}}}),
    ];
    let reply = Reply::with(|_, stream| {
        deltas.into_iter().fold(stream, |stream, delta| stream.delta(delta)).text("No.").finish("stop")
    });
    answers_no("openai:scripted", reply);
}

#[test]
fn a_lone_closing_tag_voids_what_came_before() {
    answers_no("openai:scripted", format!("Perhaps\n{BLOCK}</think>\n\nNo.").into());
}

#[test]
fn a_result_imagined_in_unmarked_reasoning_does_not_end_the_reply() {
    let reply = Reply::with(|_, stream| {
        stream.text(&format!("Perhaps\n{BLOCK}<result exit=\"0\">\nok\n</result>\n"));
        // Longer than aish listens to other models after cutting them off.
        std::thread::sleep(std::time::Duration::from_millis(1500));
        stream.text("</think>\n\nNo.").finish("stop");
    });
    answers_no("openai:deepseek-r1", reply);
}

#[test]
fn a_server_that_does_not_stream_is_understood() {
    let message = json!({"content": "No.", "reasoning_content": BLOCK});
    answers_no(
        "openai:scripted",
        document(json!({"choices": [{"message": message, "finish_reason": "stop"}]})),
    );
}

#[test]
fn a_byte_order_mark_and_an_unended_last_line_do_no_harm() {
    let body = "\u{feff}data:{\"choices\":[{\"delta\":{\"content\":\"No.\"},\"finish_reason\":\"stop\"}]}";
    answers_no("openai:scripted", Reply::with(move |_, stream| _ = stream.raw(body.as_bytes())));
}
