//! Markdown as markup that loads nothing and runs nothing.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd, html::push_html};

use super::code::code;
use super::html::{Html, html};

pub fn markdown(text: &str) -> Html {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let raw = |html: Html| Event::Html(html.into_string().into());
    // The fence's info string, and the code so far.
    let mut open: Option<(String, String)> = None;
    let events = Parser::new_ext(text, options).map(|event| match event {
        Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) => {
            open = Some((info.into_string(), String::new()));
            raw(Html::default())
        }
        Event::Start(Tag::CodeBlock(_) | Tag::HtmlBlock) => {
            open = Some(Default::default());
            raw(Html::default())
        }
        Event::Text(text) | Event::Html(text) if let Some((_, body)) = &mut open => {
            body.push_str(&text);
            raw(Html::default())
        }
        Event::End(TagEnd::CodeBlock | TagEnd::HtmlBlock) => {
            raw(open.take().map_or_default(|(info, body)| code(&info, &body)))
        }
        Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
        Event::Start(Tag::Link { dest_url, .. }) => raw(anchor(&dest_url, "link")),
        Event::Start(Tag::Image { dest_url, .. }) => raw(anchor(&dest_url, "image")),
        Event::End(TagEnd::Link | TagEnd::Image) => raw(html!("</a>")),
        other => other,
    });
    let mut markup = String::new();
    push_html(&mut markup, events);
    html!("<div class='prose'>{}</div>", Html::trusted(markup))
}

/// Only a web address can be followed, and only by a click.
fn anchor(address: &str, class: &str) -> Html {
    if address.starts_with("https://") || address.starts_with("http://") {
        html!("<a class='{0}' href='{1}' title='{1}' target='_blank' rel='noreferrer'>", class, address)
    } else {
        html!("<a class='{}' title='{}'>", class, address)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn markup_images_and_scripts_stay_text() {
        let page = markdown("<b>a</b> ![b](http://x.test/i.png) [c](javascript:d)\n\n```'><i>\n<u>\n```")
            .into_string();
        let expected = "<div class='prose'><p>&lt;b&gt;a&lt;/b&gt; \
            <a class='image' href='http://x.test/i.png' title='http://x.test/i.png' target='_blank' rel='noreferrer'>b</a> \
            <a class='link' title='javascript:d'>c</a></p>\n\
            <figure class='code'><figcaption>&#39;&#62;&#60;i&#62;</figcaption><pre>&#60;u&#62;</pre></figure></div>";
        assert_eq!(page, expected);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn no_text_makes_an_element_or_attribute(
            pieces in prop::collection::vec(prop::sample::select(vec![
                "<", ">", "script", "<img src=x>", "<script>", "![", "[", "](", "]: ", ")", "http://a", "' onload='", "\"",
                "```", "`", "\n", "\n\n", "|", "|-|", "&lt;", "&#39;", "\\", " ", "    ", "<!--",
            ]), 0..24),
        ) {
            let page = markdown(&pieces.concat()).into_string();
            let known = regex::Regex::new(
                "<(/?(div|p|a|figure|figcaption|pre|code|blockquote|table|thead|tbody|tr|th|td)\
                 ( (class|href|title|target|rel)='[^'<>]*')*|br /)>",
            ).unwrap();
            prop_assert!(!known.replace_all(&page, "").contains('<'), "{page}");
        }
    }
}
