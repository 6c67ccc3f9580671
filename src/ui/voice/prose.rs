//! The part of a reply that is worth hearing.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

/// Longer inline code is a command or an expression, not a name.
const LONGEST_NAME: usize = 30;

/// One line for each paragraph, heading or list item, without code, tables, addresses or markup.
pub(super) fn prose(markdown: &str) -> String {
    let (mut spoken, mut skipping) = (String::new(), false);
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH) {
        match event {
            Event::Start(Tag::CodeBlock(_) | Tag::Table(_)) => skipping = true,
            Event::End(TagEnd::CodeBlock | TagEnd::Table) => skipping = false,
            _ if skipping => {}
            Event::Text(text) => spoken.push_str(&text),
            Event::Code(name) if name.len() <= LONGEST_NAME && !name.contains(' ') => spoken.push_str(&name),
            Event::SoftBreak | Event::HardBreak => spoken.push(' '),
            Event::Start(Tag::Item) | Event::End(TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::Item) => {
                spoken.push('\n');
            }
            _ => {}
        }
    }
    let words = |line: &str| {
        line.split_whitespace().filter(|word| !word.contains("://")).collect::<Vec<_>>().join(" ")
    };
    spoken.lines().map(words).filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}

#[test]
fn code_tables_and_addresses_are_skipped() {
    let reply = "# Done\n\nI fixed **`total`** with `let x = 1;`\nsee [this](http://a.test) http://b.test\n\n\
        ```rust\nfn secret() {}\n```\n\n    indented()\n\n| a |\n|---|\n| b |\n\n- one\n  - two\n\n```\nopen";
    assert_eq!(prose(reply), "Done\nI fixed total with see this\none\ntwo");
}
