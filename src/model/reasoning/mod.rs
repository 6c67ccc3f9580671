//! Tells reasoning from the answer where a server leaves both in the text.
//!
//! A tag marks reasoning where it stands as a delimiter. Inside a sentence, inline code or a fence it is
//! only mentioned. Some chat templates write the opening tag themselves, so a closing tag on its own
//! turns all the text before it into reasoning.

use std::ops::Range;

use super::types::Delta;
use crate::blocks::Reader;

/// Opening and closing tags, in lower case.
const TAGS: &[(&str, &str)] = &[
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("<seed:think>", "</seed:think>"),
    ("[think]", "[/think]"),
    ("◁think▷", "◁/think▷"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|start_thinking|>", "<|end_thinking|>"),
    ("<|channel>thought", "<channel|>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
];

/// Whether a model's name suggests a chat template that opens the reasoning itself.
pub fn may_start_in_thought(model: &str) -> bool {
    let model = model.to_ascii_lowercase();
    ["r1", "qwq", "qwen3", "think", "reason", "glm", "nemotron", "minimax"]
        .iter()
        .any(|word| model.contains(word))
}

type Emit<'a> = dyn FnMut(Delta<'_>) + 'a;

/// Gives the same answer however the text is divided into chunks.
#[derive(Default)]
pub struct Splitter {
    /// Text that cannot be judged until more arrives.
    held: String,
    /// The tag that will end the reasoning under way.
    closer: Option<&'static str>,
    answer: Answer,
    /// Blank lines after reasoning are not part of the answer.
    after_reasoning: bool,
}

enum Verdict {
    Wait,
    Plain,
    Opens {
        length: usize,
        closer: &'static str,
    },
    Closes {
        length: usize,
    },
    /// A closing tag inside a fence.
    Fenced {
        length: usize,
    },
}

impl Splitter {
    pub fn push(&mut self, chunk: &str, emit: &mut Emit<'_>) {
        self.held.push_str(chunk);
        self.scan(false, emit);
    }

    pub fn finish(&mut self, emit: &mut Emit<'_>) {
        self.scan(true, emit);
        // A fence that never closed was a stray one in the reasoning, so a closing tag inside it was real.
        self.answer.fences.flush(&mut drop);
        if let Some(tag) = self.answer.fenced_closer.take().filter(|_| self.answer.fences.in_fence()) {
            let text = std::mem::take(&mut self.answer).text;
            emit(Delta::Restart);
            emit(Delta::Reasoning(&text[..tag.start]));
            *self = Self { held: text[tag.end..].to_owned(), after_reasoning: true, ..Self::default() };
            self.scan(true, emit);
        }
    }

    fn scan(&mut self, ended: bool, emit: &mut Emit<'_>) {
        let held = std::mem::take(&mut self.held);
        let mut rest = held.as_str();
        while let Some(first) = rest.chars().next() {
            let starts_tag = |c| matches!(c, '<' | '[' | '◁');
            let length = match if starts_tag(first) { self.judge(rest, ended) } else { Verdict::Plain } {
                Verdict::Wait => break,
                Verdict::Plain => {
                    let next = rest.char_indices().skip(1).find(|(_, c)| starts_tag(*c));
                    let length = next.map_or(rest.len(), |(at, _)| at);
                    self.pass(&rest[..length], emit);
                    length
                }
                Verdict::Fenced { length } => {
                    let start = self.answer.text.len();
                    self.answer.fenced_closer = Some(start..start + length);
                    self.pass(&rest[..length], emit);
                    length
                }
                Verdict::Opens { length, closer } => {
                    self.closer = Some(closer);
                    length
                }
                Verdict::Closes { length } => {
                    if self.closer.take().is_none() && self.answer.begun {
                        emit(Delta::Restart);
                        emit(Delta::Reasoning(&std::mem::take(&mut self.answer).text));
                    }
                    self.after_reasoning = true;
                    length
                }
            };
            rest = &rest[length..];
        }
        self.held = rest.to_owned();
    }

    fn pass(&mut self, mut text: &str, emit: &mut Emit<'_>) {
        if self.closer.is_some() {
            return emit(Delta::Reasoning(text));
        }
        if self.after_reasoning {
            text = text.trim_start();
            self.after_reasoning = text.is_empty();
        }
        if !text.is_empty() {
            self.answer.push(text);
            emit(Delta::Text(text));
        }
    }

    fn judge(&self, text: &str, ended: bool) -> Verdict {
        for &(opener, closer) in TAGS {
            for tag in [opener, closer] {
                let shared = tag.len().min(text.len());
                let expected = self.closer.is_none_or(|expected| expected == tag);
                if !expected || !text.as_bytes()[..shared].eq_ignore_ascii_case(&tag.as_bytes()[..shared]) {
                    continue;
                }
                // What follows a tag counts too: two characters of it are enough.
                let after = text.get(tag.len()..).unwrap_or_default();
                if !ended && after.chars().nth(1).is_none() {
                    return Verdict::Wait;
                }
                if shared == tag.len() {
                    return self.weigh(tag, (opener, closer), after);
                }
            }
        }
        Verdict::Plain
    }

    /// Whether a whole tag delimits reasoning or is only mentioned.
    fn weigh(&self, tag: &str, (opener, closer): (&str, &'static str), after: &str) -> Verdict {
        let length = tag.len();
        let is_quoted = after.starts_with(['`', '"', '\'']) && !after.starts_with("``");
        match self.closer {
            Some(_) if is_quoted => Verdict::Plain,
            Some(_) => Verdict::Closes { length },
            None if tag == opener && self.answer.may_open(after) => Verdict::Opens { length, closer },
            None if tag == closer && self.answer.may_close(opener, after) => Verdict::Closes { length },
            None if tag == closer && self.answer.fences.in_fence() && ends_line(after) => {
                Verdict::Fenced { length }
            }
            None => Verdict::Plain,
        }
    }
}

/// The answer so far, and where in its Markdown the next character falls.
#[derive(Default)]
struct Answer {
    text: String,
    /// Whether it is more than white space.
    begun: bool,
    line_start: usize,
    /// Whether the line has an odd number of backtick runs.
    in_code: bool,
    /// The reader that finds the blocks, so that both agree on where a fence ends.
    fences: Reader,
    /// Where the last closing tag that ended a line inside a fence is.
    fenced_closer: Option<Range<usize>>,
}

impl Answer {
    fn push(&mut self, text: &str) {
        self.fences.push(text, &mut drop);
        for c in text.chars() {
            self.begun |= !c.is_whitespace();
            self.in_code = c != '\n' && self.in_code ^ (c == '`' && !self.text.ends_with('`'));
            self.text.push(c);
            if c == '\n' {
                self.line_start = self.text.len();
            }
        }
    }

    /// The end of the line so far: enough to see how a tag is used, however long the line.
    fn near(&self) -> &str {
        let line = &self.text[self.line_start..];
        &line[line.floor_char_boundary(line.len().saturating_sub(200))..]
    }

    fn may_open(&self, after: &str) -> bool {
        let stands_alone = match self.near() {
            "" => !continues_sentence(after),
            before => ends_sentence(before) && ends_line(after),
        };
        !self.begun || !self.fences.in_fence() && stands_alone
    }

    fn may_close(&self, opener: &str, after: &str) -> bool {
        let before = self.near();
        if self.fences.in_fence() {
            // Straight after the closing fence, on its line.
            return before.len() >= 3 && before.bytes().all(|byte| byte == b'`');
        }
        let mid_sentence = before.ends_with([' ', '(', '"', '\'', '*']) && !ends_sentence(before);
        !before.to_ascii_lowercase().contains(opener)
            && (ends_line(after) || !self.in_code && !mid_sentence && !continues_sentence(after))
    }
}

fn ends_line(after: &str) -> bool {
    after.starts_with(['\n', '\r'])
}

fn ends_sentence(before: &str) -> bool {
    before.trim_end().chars().next_back().is_none_or(|last| matches!(last, '.' | '!' | '?'))
}

fn continues_sentence(after: &str) -> bool {
    after.starts_with([',', '.', ':', ';', ')'])
        || after.strip_prefix(' ').is_some_and(|rest| rest.starts_with(char::is_lowercase))
}

#[cfg(test)]
mod tests;
