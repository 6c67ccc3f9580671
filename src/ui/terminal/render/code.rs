//! Colour for code: comments, strings, numbers and keywords.
//!
//! One small scanner and a table serve every language, at no cost in start-up time or memory.

use super::style::{self, Span, Style};

struct Language {
    names: &'static str,
    line_comment: &'static str,
    /// Openers and closers of what may span lines.
    long: &'static [(&'static str, &'static str, Style)],
    quotes: &'static str,
    keywords: &'static str,
}

const C_COMMENT: (&str, &str, Style) = ("/*", "*/", style::DIM);
const TRIPLE_QUOTE: (&str, &str, Style) = ("\"\"\"", "\"\"\"", style::STRING);

const LANGUAGES: &[Language] = &[
    Language {
        names: "sh bash shell zsh console dockerfile make makefile",
        line_comment: "#",
        long: &[],
        quotes: "\"'",
        keywords: "case do done elif else esac export fi for function if in local return then until while",
    },
    Language {
        names: "rust rs",
        line_comment: "//",
        long: &[C_COMMENT],
        quotes: "\"",
        keywords: "as async await break const continue crate dyn else enum false fn for if impl in let loop \
            match mod move mut pub ref return self static struct super trait true type unsafe use where while",
    },
    Language {
        names: "python py ruby rb julia jl elixir r",
        line_comment: "#",
        long: &[TRIPLE_QUOTE, ("'''", "'''", style::STRING)],
        quotes: "\"'",
        keywords: "False None True and as assert async await begin break class continue def del do elif else \
            elseif elsif end except false finally for from function if import in is lambda module nil not or \
            pass raise return struct true try using while with yield",
    },
    Language {
        names: "javascript js jsx mjs typescript ts tsx go golang",
        line_comment: "//",
        long: &[C_COMMENT, ("`", "`", style::STRING)],
        quotes: "\"'",
        keywords: "async await break case catch chan class const continue default defer else enum export \
            extends false finally for from func function go if import in interface let new nil null of package \
            range return select struct switch this throw true try type typeof undefined var while yield",
    },
    Language {
        names: "c h cpp c++ cc csharp cs java kotlin kt swift scala dart php zig css",
        line_comment: "//",
        long: &[C_COMMENT, TRIPLE_QUOTE],
        quotes: "\"'",
        keywords: "auto bool break case catch char class const continue default do double else enum extends \
            false final float for fun func function if import int interface let long namespace new null \
            override package private protected public return static struct switch template this throw true \
            try typedef using val var void when while",
    },
    Language {
        names: "json jsonc toml yaml yml ini",
        line_comment: "#",
        long: &[TRIPLE_QUOTE],
        quotes: "\"'",
        keywords: "false null true",
    },
    Language {
        names: "sql",
        line_comment: "--",
        long: &[C_COMMENT],
        quotes: "'",
        keywords: "ALTER AND AS BY CREATE DELETE DROP FROM GROUP HAVING IN INDEX INSERT INTO JOIN LEFT LIMIT \
            NOT NULL ON OR ORDER SELECT SET TABLE UPDATE VALUES WHERE WITH",
    },
    Language {
        names: "html xml svg vue",
        line_comment: "",
        long: &[("<!--", "-->", style::DIM)],
        quotes: "\"",
        keywords: "",
    },
];

pub struct Highlighter {
    language: Option<&'static Language>,
    is_diff: bool,
    /// The closer that an earlier line left us waiting for.
    inside: Option<(&'static str, Style)>,
}

impl Highlighter {
    /// `info` is what follows a fence's marks.
    pub fn new(info: &str) -> Self {
        let name = info.split([' ', ',']).next().unwrap_or_default().to_lowercase();
        let language = LANGUAGES.iter().find(|language| language.names.split(' ').any(|known| known == name));
        Self { language, is_diff: name == "diff" || name == "patch", inside: None }
    }

    /// The spans hold exactly the text of `line`.
    pub fn line(&mut self, line: &str) -> Vec<Span> {
        let Some(language) = self.language else {
            let style = match line.chars().next().filter(|_| self.is_diff) {
                Some('+') => style::ADDED,
                Some('-') => style::REMOVED,
                Some('@') => style::DIM,
                _ => style::PLAIN,
            };
            return vec![Span::new(style, line)];
        };
        let mut spans = Vec::new();
        let mut at = 0;
        while at < line.len() {
            let (style, length) = self.token(language, line[..at].chars().next_back(), &line[at..]);
            style::extend(&mut spans, style, &line[at..at + length]);
            at += length;
        }
        spans
    }

    fn token(&mut self, language: &Language, before: Option<char>, rest: &str) -> (Style, usize) {
        if let Some((closer, style)) = self.inside {
            let end = rest.find(closer).inspect(|_| self.inside = None);
            return (style, end.map_or(rest.len(), |end| end + closer.len()));
        }
        if let Some(&(opener, closer, style)) = language.long.iter().find(|long| rest.starts_with(long.0)) {
            self.inside = Some((closer, style));
            return (style, opener.len());
        }
        let comment = language.line_comment;
        if !comment.is_empty() && rest.starts_with(comment) && before.is_none_or(char::is_whitespace) {
            return (style::DIM, rest.len());
        }
        let first = rest.chars().next().unwrap_or(' ');
        if language.quotes.contains(first) && before != Some('\\') {
            let mut escaped = true;
            let end = rest.find(|c| {
                let closes = !escaped && c == first;
                escaped = !escaped && c == '\\';
                closes
            });
            return (style::STRING, end.map_or(rest.len(), |end| end + 1));
        }
        let word = &rest[..rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len())];
        let stands_alone = !before.is_some_and(|c| "-./".contains(c));
        if word.is_empty() {
            (style::PLAIN, first.len_utf8())
        } else if stands_alone && first.is_ascii_digit() {
            (style::ACCENT, word.len())
        } else if stands_alone && language.keywords.split(' ').any(|keyword| keyword == word) {
            (style::KEYWORD, word.len())
        } else {
            (style::PLAIN, word.len())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_are_coloured_across_lines() {
        let mut rust = Highlighter::new("Rust,ignore");
        let styled = |spans: Vec<Span>| {
            spans.into_iter().filter(|span| span.style != style::PLAIN).collect::<Vec<_>>()
        };
        let first = [(style::KEYWORD, "let"), (style::STRING, r#""a\"//""#), (style::DIM, "/* if")];
        assert_eq!(
            styled(rust.line(r#"let é = "a\"//"; /* if"#)),
            first.map(|(style, text)| Span::new(style, text))
        );
        assert_eq!(
            styled(rust.line("fn */ 42")),
            [Span::new(style::DIM, "fn */"), Span::new(style::ACCENT, "42")]
        );
    }
}
