//! Code in colour, and a fenced block under its heading.

use std::ops::Range;

use super::html::{Html, html};
use crate::support::text::visible;
use crate::ui::terminal::{Highlighter, style};

pub fn code(header: &str, body: &str) -> Html {
    let caption = if header.is_empty() {
        Html::default()
    } else {
        html!("<figcaption>{}</figcaption>", visible(header))
    };
    let body = visible(body.trim_end_matches('\n'));
    let mut highlighter = match header.split_once(' ') {
        Some(("write" | "edit", path)) => for_file(path),
        Some(("tool", _)) => Highlighter::new("json"),
        _ => Highlighter::new(header),
    };
    let lines = match header.starts_with("edit ") {
        true => hunks(&body, &mut highlighter),
        false => body.split_inclusive('\n').map(|line| coloured(&mut highlighter, line, &[])).collect(),
    };
    html!("<figure class='code'>{}<pre>{}</pre></figure>", caption, lines)
}

pub fn for_file(path: &str) -> Highlighter {
    Highlighter::new(path.rsplit(['.', '/']).next().unwrap_or_default())
}

/// One line, with the bytes in `marks`, which are in order, picked out.
pub fn coloured(highlighter: &mut Highlighter, line: &str, marks: &[Range<usize>]) -> Html {
    let classes = [
        (style::KEYWORD, "keyword"),
        (style::STRING, "string"),
        (style::DIM, "comment"),
        (style::ACCENT, "number"),
    ];
    let (mut markup, mut at, mut marks) = (Html::default(), 0, marks.iter().peekable());
    for span in highlighter.line(line) {
        let (class, end) = (classes.iter().find(|(style, _)| *style == span.style), at + span.text.len());
        while at < end {
            while marks.next_if(|mark| mark.end <= at).is_some() {}
            let is_marked = marks.peek().is_some_and(|mark| mark.start <= at);
            let stop =
                marks.peek().map_or(end, |mark| end.min(if is_marked { mark.end } else { mark.start }));
            let text = &line[at..stop];
            let text = if is_marked { html!("<mark>{}</mark>", text) } else { html!("{}", text) };
            markup.push(class.map(|(_, class)| html!("<i class='{}'>{}</i>", class, text)).unwrap_or(text));
            at = stop;
        }
    }
    markup
}

/// Tints the two sides of each hunk. Every line is still shown, so a malformed edit can be read too.
fn hunks(body: &str, highlighter: &mut Highlighter) -> Html {
    let mut side = "marker";
    let line = |line: &str| {
        let markers = [("<<<<<<<", "removed"), ("=======", "added"), (">>>>>>>", "marker")];
        let opens = markers.into_iter().find(|(marker, _)| line.starts_with(marker));
        side = opens.map_or(side, |(_, side)| side);
        html!(
            "<span class='{}'>{}\n</span>",
            if opens.is_some() { "marker" } else { side },
            coloured(highlighter, line, &[])
        )
    };
    body.lines().map(line).collect()
}

#[test]
fn marks_and_colours_overlap() {
    let line = coloured(&mut for_file("src/a.rs"), "let é = \"<ab\";", &[1..1, 4..6, 11..15]).into_string();
    let shown = "<i class='keyword'>l</i><i class='keyword'>et</i> <mark>é</mark> = <i class='string'>&#34;&#60;</i>\
        <i class='string'><mark>ab&#34;</mark></i><mark>;</mark>";
    assert_eq!(line, shown);
}
