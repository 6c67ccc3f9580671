//! How results and notes are written into a message.

use std::borrow::Cow;

/// One block's result. Nothing in `header` or `text` can close the element or forge another.
pub fn element(header: &str, exit: Option<i32>, status: Option<&str>, text: &str) -> String {
    let header = header.replace('&', "&amp;").replace('"', "&quot;").replace('<', "&lt;");
    let exit = exit.map_or_default(|exit| format!(" exit=\"{exit}\""));
    let status = status.map_or_default(|status| format!(" status=\"{status}\""));
    let text = defused(text.trim_end_matches('\n'));
    let gap = if text.is_empty() { "" } else { "\n" };
    format!("<result block=\"{header}\"{exit}{status}>\n{text}{gap}</result>")
}

/// Something that aish itself tells the model.
pub fn note(text: &str) -> String {
    format!("<note>{}</note>", defused(text))
}

fn defused(text: &str) -> Cow<'_, str> {
    let tags = ["</result>", "</note>"];
    tags.into_iter().fold(Cow::Borrowed(text), |text, tag| {
        if text.contains(tag) { text.replace(tag, &tag.replace("</", "<\\/")).into() } else { text }
    })
}
