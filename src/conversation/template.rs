//! Mustache-style variables, for prompts rather than for HTML: nothing is escaped, and double
//! braces that name no variable stay as they are, since prompts often quote code.

use std::sync::{Arc, LazyLock};

use serde_json::{Map, Value, json};

use crate::prompt;

/// How deeply sections, and variables within variables, may nest.
const MAX_DEPTH: usize = 32;

/// How much text may be read and written for one prompt. Variables that repeat each other grow fast.
const MAX_WORK: usize = 256 << 20;

/// What a tag costs of that, so that empty ones are bounded too.
const TAG_WORK: usize = 64;

/// The variables that Ailly's folders take for granted.
static BUILT_IN: LazyLock<Value> = LazyLock::new(|| {
    json!({"output": {
        "explain": prompt!("conversation/output/explain"),
        "verbatim": prompt!("conversation/output/verbatim"),
        "prose": prompt!("conversation/output/prose"),
        "markdown": prompt!("conversation/output/markdown"),
        "python": prompt!("conversation/output/python"),
    }})
});

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum TooMuch {
    #[error("its variables nest more than {MAX_DEPTH} deep; does one refer to itself?")]
    Deep,
    #[error("its variables expand to more than {} MiB", MAX_WORK >> 20)]
    Large,
}

/// Layers of variables, the later winning.
#[derive(Clone, Debug, Default)]
pub struct View {
    layers: Vec<Arc<Value>>,
    pub is_off: bool,
}

impl View {
    pub fn push(&mut self, values: Map<String, Value>) {
        self.layers.push(Arc::new(Value::Object(values)));
    }

    /// Adds the layers of `other` on top.
    pub fn extend(&mut self, other: &Self) {
        self.layers.extend(other.layers.iter().cloned());
    }

    /// Fills in the variables, and adds the tags that name none to `unknown`.
    pub fn render(&self, text: String, unknown: &mut Vec<String>) -> Result<String, TooMuch> {
        if self.is_off || !text.contains("{{") {
            return Ok(text);
        }
        let stack = [&*BUILT_IN].into_iter().chain(self.layers.iter().map(|layer| &**layer)).collect();
        let mut renderer = Renderer { stack, items: 0, output: String::new(), unknown, work: 0 };
        renderer.render(&text, 0)?;
        Ok(renderer.output)
    }
}

struct Tag<'a> {
    /// `#`, `^`, `/`, `!`, or a space for a variable.
    sigil: char,
    name: &'a str,
    start: usize,
    end: usize,
}

impl<'a> Tag<'a> {
    fn next(text: &'a str, from: usize) -> Option<Self> {
        let first = from + text[from..].find("{{")?;
        let close = first + text[first..].find("}}")?;
        let open = first + text[first..close].rfind("{{")?;
        let inner = text[open + 2..close].trim();
        let (sigil, name) = match inner.split_at_checked(1) {
            Some(("&", name)) => (' ', name),
            // Without the space it is more likely code, such as `{{!hidden}}`.
            Some(("!", name)) if name.starts_with(char::is_whitespace) => ('!', name),
            Some((sigil @ ("#" | "^" | "/"), name)) => (sigil.chars().next()?, name),
            _ => (' ', inner),
        };
        let triple =
            usize::from(open > first && text[..open].ends_with('{') && text[close + 2..].starts_with('}'));
        Some(Self { sigil, name: name.trim(), start: open - triple, end: close + 2 + triple })
    }

    /// Takes in the whole line, if the tag is alone on it.
    fn standalone(mut self, text: &str) -> Self {
        let before = text[..self.start].trim_end_matches([' ', '\t']);
        let after = text[self.end..].trim_start_matches([' ', '\t']);
        if (before.is_empty() || before.ends_with('\n')) && (after.is_empty() || after.starts_with('\n')) {
            (self.start, self.end) = (before.len(), text.len() - after.len().saturating_sub(1));
        }
        self
    }
}

struct Renderer<'a> {
    stack: Vec<&'a Value>,
    /// How many of the stack's values are the items of open sections.
    items: usize,
    output: String,
    unknown: &'a mut Vec<String>,
    work: usize,
}

impl<'a> Renderer<'a> {
    fn render(&mut self, text: &str, depth: usize) -> Result<(), TooMuch> {
        if depth > MAX_DEPTH {
            return Err(TooMuch::Deep);
        }
        self.spend(text.len() + TAG_WORK)?;
        let mut done = 0;
        while let Some(tag) = Tag::next(text, done) {
            self.spend(TAG_WORK)?;
            done = match (tag.sigil, self.look_up(tag.name)) {
                ('!', _) => self.pass(text, done, &tag.standalone(text)),
                (' ', Some(value)) => {
                    self.pass(text, done, &tag);
                    self.value(value, depth)?;
                    tag.end
                }
                ('#' | '^', Some(value)) if let Some(closer) = self.closer(text, &tag)? => {
                    let (inverted, closer) = (tag.sigil == '^', closer.standalone(text));
                    let start = self.pass(text, done, &tag.standalone(text));
                    self.section(&text[start..closer.start.max(start)], value, inverted, depth)?;
                    closer.end
                }
                _ => {
                    self.output.push_str(&text[done..tag.end]);
                    self.note_unknown(&text[tag.start..tag.end]);
                    tag.end
                }
            };
        }
        self.output.push_str(&text[done..]);
        Ok(())
    }

    /// Copies the text before a tag, and returns where the tag ends.
    fn pass(&mut self, text: &str, done: usize, tag: &Tag) -> usize {
        self.output.push_str(&text[done..tag.start.max(done)]);
        tag.end
    }

    fn note_unknown(&mut self, tag: &str) {
        if self.unknown.len() < 20
            && tag.len() < 80
            && !tag.contains('\n')
            && !self.unknown.iter().any(|it| it == tag)
        {
            self.unknown.push(tag.to_owned());
        }
    }

    fn look_up(&self, name: &str) -> Option<&'a Value> {
        if name == "." {
            return self.stack.last().copied().filter(|_| self.items > 0);
        }
        let step =
            |value: &'a Value, key: &str| value.get(key).or_else(|| value.get(key.parse::<usize>().ok()?));
        self.stack
            .iter()
            .rev()
            .find_map(|layer| layer.get(name).or_else(|| name.split('.').try_fold(*layer, step)))
    }

    fn closer<'t>(&mut self, text: &'t str, opener: &Tag) -> Result<Option<Tag<'t>>, TooMuch> {
        let (mut from, mut open) = (opener.end, 1);
        while let Some(tag) = Tag::next(text, from) {
            self.spend(tag.end - from + TAG_WORK)?;
            from = tag.end;
            match tag.sigil {
                '#' | '^' if tag.name == opener.name => open += 1,
                '/' if tag.name == opener.name && open == 1 => return Ok(Some(tag)),
                '/' if tag.name == opener.name => open -= 1,
                _ => {}
            }
        }
        self.spend(text.len() - from).map(|()| None)
    }

    fn section(&mut self, body: &str, value: &'a Value, inverted: bool, depth: usize) -> Result<(), TooMuch> {
        let items = match value {
            Value::Array(items) => items.as_slice(),
            Value::Null | Value::Bool(false) => &[],
            value if value == "" || value == 0 => &[],
            value => std::slice::from_ref(value),
        };
        if inverted {
            return if items.is_empty() { self.render(body, depth + 1) } else { Ok(()) };
        }
        for item in items {
            self.stack.push(item);
            self.items += 1;
            self.render(body, depth + 1)?;
            self.items -= 1;
            self.stack.pop();
        }
        Ok(())
    }

    fn value(&mut self, value: &Value, depth: usize) -> Result<(), TooMuch> {
        match value {
            Value::Null => Ok(()),
            Value::String(text) => self.render(text, depth + 1),
            Value::Array(items) => items.iter().enumerate().try_for_each(|(at, item)| {
                self.output.push_str(if at == 0 { "" } else { ", " });
                self.spend(TAG_WORK)?;
                self.value(item, depth)
            }),
            other => {
                let text = other.to_string();
                self.output.push_str(&text);
                self.spend(text.len())
            }
        }
    }

    fn spend(&mut self, work: usize) -> Result<(), TooMuch> {
        self.work += work;
        if self.work > MAX_WORK { Err(TooMuch::Large) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn render(text: &str, values: Value) -> Result<(String, Vec<String>), TooMuch> {
        let (mut view, mut unknown) = (View::default(), Vec::new());
        view.push(values.as_object().unwrap().clone());
        Ok((view.render(text.to_owned(), &mut unknown)?, unknown))
    }

    fn sample() -> Value {
        json!({"a": "<b> & c", "yes": true, "no": false, "n": 3, "deep": {"b": "{{a}}!"}, "list": [1, 2], "none": [],
               "people": [{"name": "Ann"}, {"name": "Bo"}]})
    }

    #[test]
    fn variables_and_sections() {
        for (template, expected) in [
            ("{{a}} {{{a}}} {{& a}} {{ n }} {{yes}}", "<b> & c <b> & c <b> & c 3 true"),
            ("{{deep.b}} {{list}} {{list.1}}", "<b> & c! 1, 2 2"),
            ("{{#list}}[{{.}}]{{/list}}{{#no}}x{{/no}}{{^none}}empty{{/none}}", "[1][2]empty"),
            ("A\n{{#people}}\n- {{name}} {{n}}\n{{/people}}\n{{! aside }}\nB", "A\n- Ann 3\n- Bo 3\nB"),
            ("{{#yes}}{{#yes}}x{{/yes}}y{{/yes}}", "xy"),
            (r#"{"k": {{n}}}"#, r#"{"k": 3}"#),
        ] {
            assert_eq!(render(template, sample()).unwrap(), (expected.to_owned(), vec![]));
        }
    }

    #[test]
    fn braces_that_name_nothing_stay() {
        let code = "${{ secrets.X }} style={{color: 1}} {{#if x}}{{.}}{{/if}} {{!x}} {{#yes}} {{";
        let (text, unknown) = render(code, sample()).unwrap();
        assert_eq!(text, code);
        assert_eq!(unknown[0], "{{ secrets.X }}");
    }

    #[test]
    fn runaway_variables_are_refused() {
        assert_eq!(render("{{a}}", json!({"a": "{{a}}"})), Err(TooMuch::Deep));
        let values = json!({"a": "{{b}}".repeat(1000), "b": "x".repeat(1 << 20)});
        assert_eq!(render("{{a}}", values), Err(TooMuch::Large));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), cases: 2000, ..Default::default() })]

        #[test]
        fn text_is_untouched_without_variables(text in r"(\{\{|\}\}|[{}#^/&. \né]|x){0,16}") {
            prop_assert_eq!(render(&text, sample()).unwrap().0, text);
        }

        #[test]
        fn any_mix_of_tags_renders(text in r"(\{\{[#^/!]? ?(yes|no|list|a)\}\}|[{} \né]){0,12}") {
            prop_assert!(render(&text, sample()).is_ok());
        }
    }
}
