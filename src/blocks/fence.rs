//! Where a fenced body ends, given that it may hold fences of its own.

use super::Action;
use super::script::Script;

/// A line of three or more backticks or tildes.
#[derive(Clone, Copy, Debug)]
pub struct Fence {
    pub indent: usize,
    mark: char,
    length: usize,
}

impl Fence {
    /// The fence on this line and its info string.
    pub fn on(line: &str) -> Option<(Self, &str)> {
        let text = line.trim_start_matches([' ', '\t']);
        let mark = text.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
        let info = text.trim_start_matches(mark);
        let length = text.len() - info.len();
        let indent = line[..line.len() - text.len()].chars().map(|c| if c == '\t' { 4 } else { 1 }).sum();
        (length >= 3 && !(mark == '`' && info.contains('`')))
            .then(|| (Self { indent, mark, length }, info.trim()))
    }

    /// Whether this fence is of the kind and length to close `opener`.
    pub fn reaches(self, opener: Self) -> bool {
        self.mark == opener.mark && self.length >= opener.length
    }
}

/// Text in which a fence is only text.
enum Shelter {
    None,
    /// Here-documents and strings.
    Script(Script),
    /// An edit's hunk; the length of its markers while one is open.
    Hunk(Option<usize>),
}

/// An open fence, waiting for the line that closes it.
pub struct Body {
    pub opener: Fence,
    /// Fences with an info string cannot close anything, so each one opens a level.
    depth: usize,
    /// How much further in than the opener a fence may stand and still count.
    slack: usize,
    shelter: Shelter,
    lenient: bool,
}

impl Body {
    /// A `lenient` body lets a fence end an unclosed string or hunk, so that bash or the editor can name the fault.
    pub fn new(opener: Fence, action: Option<&Action>, lenient: bool) -> Self {
        let shelter = match action {
            Some(action) if action.is_script() => Shelter::Script(Script::default()),
            Some(Action::Edit(_)) => Shelter::Hunk(None),
            _ => Shelter::None,
        };
        // In a file's text an indented fence belongs to a list, a comment or a YAML string.
        let slack = if matches!(action, Some(Action::Write(_))) { 0 } else { 3 };
        Self { opener, depth: 0, slack, shelter, lenient }
    }

    /// Takes the next line, and says whether it is the closing fence.
    pub fn closes(&mut self, line: &str) -> bool {
        let sheltered = match &self.shelter {
            Shelter::Script(script) if script.in_here_document() => true,
            _ => self.unbalanced() && !self.lenient,
        };
        let fence = Fence::on(line).filter(|(fence, _)| {
            !sheltered && fence.reaches(self.opener) && fence.indent <= self.opener.indent + self.slack
        });
        match (fence, &mut self.shelter) {
            (Some((_, "")), _) if self.depth == 0 => return true,
            (Some((_, "")), _) => self.depth -= 1,
            (Some(_), _) => self.depth += 1,
            (None, Shelter::Script(script)) => script.read(line),
            (None, Shelter::Hunk(open @ None)) => *open = hunk_marker(line.trim_start(), '<', "SEARCH"),
            (None, Shelter::Hunk(open)) => {
                *open = open.filter(|&length| hunk_marker(line.trim_start(), '>', "REPLACE") != Some(length))
            }
            (None, Shelter::None) => {}
        }
        false
    }

    /// Whether a string or a hunk is still open.
    pub fn unbalanced(&self) -> bool {
        match &self.shelter {
            Shelter::None => false,
            Shelter::Script(script) => script.in_string(),
            Shelter::Hunk(open) => open.is_some(),
        }
    }
}

/// How many times `sign` opens `line`, if that makes a marker and only `word` follows.
pub fn hunk_marker(line: &str, sign: char, word: &str) -> Option<usize> {
    const SHORTEST: usize = 5;
    let rest = line.trim_start_matches(sign);
    let length = line.len() - rest.len();
    (length >= SHORTEST && rest.trim().eq_ignore_ascii_case(word)).then_some(length)
}
