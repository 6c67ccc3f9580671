//! Markup that only this program wrote: whatever goes into it is escaped, unless it is markup already.

use std::fmt::{self, Display, Write};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Html(String);

/// Like `format!`, with each argument escaped unless it is [`Html`]. Quote attributes with `'` or `"`.
macro_rules! html {
    ($template:literal $(, $value:expr)* $(,)?) => {
        // Through `concat!`, a template cannot capture a variable and so skip the escaping.
        $crate::ui::web::render::html::Html::trusted(format!(
            concat!($template) $(, $crate::ui::web::render::html::Markup::markup(&$value))*
        ))
    };
}
pub(in crate::ui::web) use html;

impl Html {
    pub fn trusted(markup: String) -> Self {
        Self(markup)
    }

    pub fn push(&mut self, more: Self) {
        self.0.push_str(&more.0);
    }

    pub fn into_string(self) -> String {
        self.0
    }
}

impl FromIterator<Self> for Html {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        Self(parts.into_iter().map(|part| part.0).collect())
    }
}

pub trait Markup {
    fn markup(&self) -> impl Display;
}

impl Markup for Html {
    fn markup(&self) -> impl Display {
        &self.0
    }
}

impl<T: Display> Markup for T {
    fn markup(&self) -> impl Display {
        fmt::from_fn(move |out| write!(Escaping(out), "{self}"))
    }
}

struct Escaping<W>(W);

impl<W: Write> Write for Escaping<W> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        text.chars().try_for_each(|c| match c {
            '&' | '<' | '>' | '"' | '\'' => write!(self.0, "&#{};", u32::from(c)),
            _ => self.0.write_char(c),
        })
    }
}

/// A value in an address's query.
pub fn encoded(value: &str) -> String {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_./".contains(&byte);
    value
        .bytes()
        .map(|byte| if plain(byte) { char::from(byte).into() } else { format!("%{byte:02X}") })
        .collect()
}

/// A word with a colour, which the style sheet picks by the word.
pub fn badge(word: &str) -> Html {
    html!("<span class='badge' data-state='{0}'>{0}</span>", word)
}
