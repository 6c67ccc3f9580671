//! The palette. It names only the terminal's own colours, so that it suits light and dark themes.

use std::fmt::Write;

use crossterm::style::{Attribute, Attributes, Color, ContentStyle};
use unicode_width::UnicodeWidthStr;

use super::Look;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Style {
    colour: Option<Color>,
    attributes: Attributes,
}

pub const PLAIN: Style = Style { colour: None, attributes: Attributes::none() };
pub const BOLD: Style = PLAIN.with(Attribute::Bold);
pub const DIM: Style = PLAIN.with(Attribute::Dim);
pub const REASONING: Style = DIM.with(Attribute::Italic);
pub const ACCENT: Style = PLAIN.coloured(Color::DarkCyan);
pub const WARNING: Style = PLAIN.coloured(Color::DarkYellow);
pub const ERROR: Style = PLAIN.coloured(Color::DarkRed);
pub const ADDED: Style = PLAIN.coloured(Color::DarkGreen);
pub const REMOVED: Style = PLAIN.coloured(Color::DarkRed);
pub const KEYWORD: Style = PLAIN.coloured(Color::DarkMagenta);
pub const STRING: Style = PLAIN.coloured(Color::DarkGreen);

impl Style {
    pub const fn with(self, attribute: Attribute) -> Self {
        Self { attributes: self.attributes.with(attribute), ..self }
    }

    pub const fn coloured(self, colour: Color) -> Self {
        Self { colour: Some(colour), ..self }
    }

    /// `inner` inside this style, as code is inside a heading.
    pub fn and(self, inner: Self) -> Self {
        Self { colour: inner.colour.or(self.colour), attributes: self.attributes | inner.attributes }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Span {
    pub style: Style,
    pub text: String,
}

impl Span {
    pub fn new(style: Style, text: impl Into<String>) -> Self {
        Self { style, text: text.into() }
    }
}

/// Appends to the last span if the style is the same.
pub fn extend(spans: &mut Vec<Span>, style: Style, text: &str) {
    match spans.last_mut() {
        Some(last) if last.style == style => last.text.push_str(text),
        _ if text.is_empty() => {}
        _ => spans.push(Span::new(style, text)),
    }
}

pub fn width(spans: &[Span]) -> usize {
    spans.iter().map(|span| span.text.width()).sum()
}

impl Look {
    /// `text` must be free of control characters already. The style ends with it.
    pub fn paint(self, style: Style, text: &str) -> String {
        let mut painted = String::new();
        self.paint_into(&mut painted, style, text);
        painted
    }

    pub fn paint_all(self, spans: &[Span]) -> String {
        let mut painted = String::new();
        spans.iter().for_each(|span| self.paint_into(&mut painted, span.style, &span.text));
        painted
    }

    fn paint_into(self, painted: &mut String, style: Style, text: &str) {
        if !self.styled || style == PLAIN || text.is_empty() {
            return painted.push_str(text);
        }
        let Style { colour, attributes } = style;
        let style = ContentStyle { foreground_color: colour, attributes, ..ContentStyle::default() };
        _ = write!(painted, "{}", style.apply(text));
    }
}
