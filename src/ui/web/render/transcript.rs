//! A conversation, turn by turn.

use super::code::code;
use super::html::{Html, badge, html};
use super::markdown::markdown;
use crate::blocks::{Piece, Reader};
use crate::context::Masker;
use crate::conversation::{Exchange, Finish, Kind, Record, Thread, Turn, TurnStatus};
use crate::support::text::{self, visible};

/// Masks again, because a person may have written or edited the files.
pub fn transcript(thread: &Thread, masker: &Masker) -> Html {
    let turns: Html =
        thread.turns().iter().zip(1..).map(|(turn, number)| one_turn(turn, number, masker)).collect();
    html!("<div class='transcript'>{}</div>", turns)
}

/// `model · 3,204 in · 212 out · $0.005`; empty for a reply that no model wrote.
pub fn usage(record: &Record) -> String {
    if record.model.is_empty() && record.input_tokens == 0 {
        return String::new();
    }
    let (input, output) = (text::thousands(record.input_tokens), text::thousands(record.output_tokens));
    let figures = format!("{input} in · {output} out · {}", text::cost(record.cost));
    if record.model.is_empty() { figures } else { format!("{} · {figures}", record.model) }
}

fn one_turn(turn: &Turn, number: usize, masker: &Masker) -> Html {
    let status = match turn.status() {
        Some(TurnStatus::Completed) => Html::default(),
        Some(TurnStatus::Stopped) => badge("stopped"),
        Some(TurnStatus::Interrupted) => badge("interrupted"),
        Some(TurnStatus::Failed) => badge("failed"),
        None => badge("unfinished"),
    };
    let steps: Html = turn.exchanges.iter().map(|exchange| step(exchange, masker)).collect();
    let model =
        turn.exchanges.iter().rev().find_map(|exchange| Some(exchange.reply.as_ref()?.record.model.clone()));
    let total = Record { model: model.unwrap_or_default(), ..turn.total() };
    html!(
        "<section class='turn'>{}<footer>Turn {} {} <span>{}</span></footer></section>",
        steps,
        number,
        status,
        usage(&total)
    )
}

fn step(Exchange { message, reply, .. }: &Exchange, masker: &Masker) -> Html {
    let text = masker.mask(&message.text);
    let attached: Html =
        message.media.iter().map(|media| html!("<span class='badge'>{}</span>", media.name)).collect();
    let mut step = match message.kind {
        Kind::Typed => html!("<div class='message'>{}{}</div>", text.trim_end(), attached),
        Kind::Results => results(&text),
    };
    if let Some(reply) = reply {
        step.push(with_blocks(&masker.mask(&reply.text)));
        if reply.record.finish != Finish::Complete {
            step.push(badge("cut short"));
        }
    }
    step
}

/// Blocks end where aish took them to, which may be after a fence that would end them in Markdown.
fn with_blocks(reply: &str) -> Html {
    let mut parts: Vec<(Option<String>, String)> = Vec::new();
    let mut gather = |piece| match (piece, parts.last_mut()) {
        (Piece::Open(action), _) => parts.push((Some(action.header()), String::new())),
        (Piece::Text(more), Some((None, text))) => text.push_str(&more),
        (Piece::Text(text), _) => parts.push((None, text)),
        (Piece::Line(line), last) => last.into_iter().for_each(|(_, body)| body.extend([&line, "\n"])),
    };
    let mut reader = Reader::default();
    reader.push(reply, &mut gather);
    reader.flush(&mut gather);
    parts
        .iter()
        .map(|(header, text)| header.as_ref().map_or_else(|| markdown(text), |header| code(header, text)))
        .collect()
}

/// Each result folded under its heading. Notes for the model are left out.
fn results(message: &str) -> Html {
    let result = |element: &str| {
        let (head, text) = element.split_once("<result block=\"")?.1.split_once('\n')?;
        let (header, attributes) = head.split_once('"')?;
        let header = header.replace("&quot;", "\"").replace("&lt;", "<").replace("&amp;", "&");
        let outcome = attributes.replace("status=", "").replace('=', " ").replace(['"', '>'], "");
        Some(html!(
            "<details class='result {}'><summary>{} <span>{}</span></summary><pre>{}</pre></details>",
            if matches!(outcome.trim(), "exit 0" | "ok") { "good" } else { "bad" },
            header,
            outcome.trim(),
            visible(text.trim_end()),
        ))
    };
    message.split("</result>").filter_map(result).collect()
}

#[test]
fn results_read_back_as_they_were_written() {
    use crate::blocks::result::{element, note};
    let written = [
        element("edit a&b", None, Some("ok"), ""),
        note("aside"),
        element("sh", Some(2), None, "x</result>"),
    ];
    let shown = "<details class='result good'><summary>edit a&#38;b <span>ok</span></summary><pre></pre></details>\
        <details class='result bad'><summary>sh <span>exit 2</span></summary><pre>x&#60;\\/result&#62;</pre></details>";
    assert_eq!(results(&written.join("\n")).into_string(), shown);
}
