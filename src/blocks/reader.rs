//! Reads a reply line by line, so that how the stream was split cannot matter.

use std::path::Path;

use super::fence::{Body, Fence};
use super::{Action, Block, Flaw};

/// How aish starts a result. A model that writes this is making one up.
const RESULT_TAG: &str = "<result block=";

/// After a block, a line that starts with one of these plays the part of the user or of the shell.
const INVENTIONS: [&str; 15] = [
    "<result",
    "</result",
    "<note>",
    "<output>",
    "<tool_response",
    "<|",
    "user:",
    "human:",
    "assistant:",
    "observation:",
    "output:",
    "output (",
    "result:",
    "exit code:",
    "exit status:",
];

/// A part of the reply that is ready to be shown.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece {
    Text(String),
    /// A block opens.
    Open(Action),
    /// A line of its body, without the newline.
    Line(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reply {
    /// What is worth keeping: everything before an invented result. Read again, it has the same blocks.
    pub text: String,
    pub blocks: Vec<Block>,
    pub invented: bool,
}

pub fn parse(text: &str) -> Reply {
    let read = |lenient| {
        let mut reader = Reader { lenient, ..Reader::default() };
        reader.push(text, &mut drop);
        reader.flush(&mut drop);
        reader
    };
    let strict = read(false);
    if !strict.open.as_ref().is_some_and(|open| open.body.unbalanced()) {
        return strict.into_reply();
    }
    let lenient = read(true).into_reply();
    // What made the reading lenient may lie in the part that was cut off.
    if lenient.text.len() < text.len() { Reply { invented: true, ..parse(&lenient.text) } } else { lenient }
}

/// The body of a reply's first fence, whatever its language, read as text for the file `path`.
pub fn first_code(reply: &str, path: &str) -> Result<String, Flaw> {
    let mut lines = reply.split_inclusive('\n');
    let (fence, _) = lines.find_map(Fence::on).ok_or(Flaw::Unfinished)?;
    let block = Block { action: Action::Write(path.to_owned()), body: String::new(), flaw: None };
    let open = Open { body: Body::new(fence, Some(&block.action), false), block: Some(block), start: 0 };
    let mut reader = Reader { open: Some(open), ..Reader::default() };
    lines.for_each(|line| reader.push(line, &mut drop));
    reader.flush(&mut drop);
    let block = reader.into_reply().blocks.into_iter().next().ok_or(Flaw::Unfinished)?;
    block.flaw.map_or(Ok(block.body), Err)
}

struct Open {
    body: Body,
    /// `None` for a fence that is only text.
    block: Option<Block>,
    /// Where in the reply the fence starts.
    start: usize,
}

#[derive(Default)]
pub struct Reader {
    reply: Reply,
    /// The line that is still arriving, and how much of it has been shown.
    line: String,
    shown: usize,
    open: Option<Open>,
    in_list: bool,
    /// The fence of the `write` that just ended, until the next fence shows whether it really did.
    last_write: Option<Fence>,
    lenient: bool,
}

impl Reader {
    pub fn push(&mut self, text: &str, show: &mut dyn FnMut(Piece)) {
        for part in text.split_inclusive('\n') {
            if self.reply.invented {
                return;
            }
            self.line.push_str(part);
            if part.ends_with('\n') {
                self.flush(show);
            }
        }
        if self.shown > 0 || self.is_plain_text() {
            self.show_rest(show);
        }
    }

    /// Ends the current line. Call it once more when the stream ends.
    pub fn flush(&mut self, show: &mut dyn FnMut(Piece)) {
        if self.line.is_empty() {
            return;
        }
        let whole = std::mem::take(&mut self.line);
        let line = whole.trim_suffix('\n');
        let line = line.trim_suffix('\r');
        let is_text = match self.open.take() {
            Some(open) => self.inside(open, line, show),
            None => self.outside(line, show),
        };
        if !self.reply.invented {
            self.reply.text.push_str(&whole);
            if is_text {
                show(Piece::Text(whole[self.shown..].to_owned()));
            }
        }
        self.shown = 0;
    }

    /// Whether the model has begun to make up a result, so that the rest of the stream is worthless.
    pub fn invented(&self) -> bool {
        self.reply.invented
    }

    /// Whether the next line stands inside a fence.
    pub fn in_fence(&self) -> bool {
        self.open.is_some()
    }

    /// Whether the unfinished line is certain to be shown as it is. After a block none is, until it ends.
    fn is_plain_text(&self) -> bool {
        // Only its start is looked at, or a long line of spaces would be read again with each chunk.
        let start = self.line[..self.line.floor_char_boundary(256)].trim_start();
        let undecided = |mark: &str| mark.starts_with(start) || start.starts_with(mark);
        self.reply.blocks.is_empty()
            && self.open.as_ref().is_none_or(|open| open.block.is_none())
            && !["```", "~~~", RESULT_TAG].into_iter().any(undecided)
    }

    fn show_rest(&mut self, show: &mut dyn FnMut(Piece)) {
        if self.shown < self.line.len() {
            show(Piece::Text(self.line[self.shown..].to_owned()));
            self.shown = self.line.len();
        }
    }

    /// Takes a line in a fence, and says whether it is text.
    fn inside(&mut self, mut open: Open, line: &str, show: &mut dyn FnMut(Piece)) -> bool {
        let is_text = open.block.is_none();
        if is_text && !self.reply.blocks.is_empty() && line.trim_start().starts_with(RESULT_TAG) {
            self.cut(open.start, line);
            return false;
        }
        let spaces = line.bytes().take(open.body.opener.indent).take_while(|byte| *byte == b' ').count();
        let line = if is_text { line } else { &line[spaces..] };
        if !open.body.closes(line) {
            if let Some(block) = &mut open.block {
                block.body.extend([line, "\n"]);
                show(Piece::Line(line.to_owned()));
            }
            self.open = Some(open);
        } else if let Some(block) = open.block {
            self.last_write = matches!(block.action, Action::Write(_)).then_some(open.body.opener);
            self.reply.blocks.push(block);
        } else {
            self.last_write = None;
        }
        is_text
    }

    /// Takes a line between fences, and says whether it is text.
    fn outside(&mut self, line: &str, show: &mut dyn FnMut(Piece)) -> bool {
        let start = self.reply.text.len();
        if self.invents(line) {
            self.cut(start, line);
            return false;
        }
        if line.starts_with(|c: char| !c.is_whitespace()) || is_list_item(line) {
            self.in_list = is_list_item(line);
        }
        // Four spaces in, outside a list, even a fence is just an indented line of code.
        let Some((fence, info)) = Fence::on(line).filter(|(fence, _)| self.in_list || fence.indent < 4)
        else {
            return true;
        };
        self.last_write = self.last_write.filter(|write| info.is_empty() && fence.reaches(*write));
        if self.last_write.is_some()
            && let Some(write) = self.reply.blocks.last_mut().filter(|write| may_hold_fences(write))
        {
            write.flaw = Some(Flaw::Ambiguous);
        }
        let block = Action::from_info(info).filter(|_| !self.in_list).map(|(action, first_line)| {
            show(Piece::Open(action.clone()));
            let mut body = first_line.to_owned();
            if !body.is_empty() {
                show(Piece::Line(body.clone()));
                body.push('\n');
            }
            Block { action, body, flaw: None }
        });
        let is_text = block.is_none();
        let body = Body::new(fence, block.as_ref().map(|block| &block.action), self.lenient);
        self.open = Some(Open { body, block, start });
        is_text
    }

    fn invents(&self, line: &str) -> bool {
        let line = line.trim_start();
        if self.reply.blocks.is_empty() {
            return line.starts_with(RESULT_TAG);
        }
        let label = line.trim_start_matches(['*', '#', ' ']).replace("**", "").to_ascii_lowercase();
        INVENTIONS.iter().any(|start| label.starts_with(start))
            || line.split('`').step_by(2).any(|prose| prose.contains(RESULT_TAG))
            || Fence::on(&label).is_some_and(|(_, info)| matches!(info, "output" | "result"))
    }

    /// Ends the reply at `at`, because of `line`.
    fn cut(&mut self, at: usize, line: &str) {
        self.reply.invented = true;
        // The "result" may be the rest of a file whose own fence was taken for the end of its block.
        let write = self.last_write.take().and(self.reply.blocks.last_mut());
        match write.filter(|write| write.flaw.is_some() || seems_cut_short(write)) {
            Some(write) => {
                write.flaw = Some(Flaw::Ambiguous);
                // Without the line, a resumed turn would take the file for whole.
                self.reply.text.push_str(line);
            }
            None => self.reply.text.truncate(at),
        }
    }

    fn into_reply(mut self) -> Reply {
        match self.open {
            Some(Open { block: Some(block), .. }) => {
                self.reply.blocks.push(Block { flaw: Some(Flaw::Unfinished), ..block });
            }
            // A spare bare fence after a `write`: one of the fences before it was in the file.
            Some(_) if self.last_write.is_some() => {
                if let Some(write) = self.reply.blocks.last_mut() {
                    write.flaw = Some(Flaw::Ambiguous);
                }
            }
            _ => {}
        }
        self.reply
    }
}

fn is_list_item(line: &str) -> bool {
    let line = line.trim_start();
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let marks: &[&str] = if after_number.len() < line.len() { &[". ", ") "] } else { &["- ", "* ", "+ "] };
    marks.iter().any(|mark| after_number.starts_with(mark))
}

/// Whether a bare fence could be the next line of this file. In program text that takes an open string or comment.
fn may_hold_fences(write: &Block) -> bool {
    const PROGRAM_TEXT: [&str; 24] = [
        "c", "cc", "cpp", "cs", "css", "csv", "go", "h", "java", "jl", "js", "json", "jsx", "kt", "py", "rs",
        "sql", "swift", "toml", "ts", "tsx", "yaml", "yml", "lock",
    ];
    let Action::Write(path) = &write.action else { return false };
    let extension = Path::new(path).extension().unwrap_or_default();
    let occurs = |text: &str| write.body.matches(text).count();
    !PROGRAM_TEXT.iter().any(|known| extension.eq_ignore_ascii_case(known))
        || ["\"", "'''", "`"].into_iter().any(|quote| occurs(quote) % 2 == 1)
        || occurs("/*") > occurs("*/")
}

/// Whether the file stops as text does just before an example: on a blank line or a colon.
fn seems_cut_short(write: &Block) -> bool {
    may_hold_fences(write) && (write.body.ends_with("\n\n") || write.body.ends_with(":\n"))
}
