//! A running block's output, made harmless: colours pass, and no other escape sequence does.

use super::Look;
use crate::support::text;

const LONGEST_COLOURS: usize = 200;
const CONCEAL: u16 = 8;
const INDENT: &str = "  ";
/// What programs fill when they write to a pipe. An indent must not push the ends of those lines onto the next row.
const USUAL_WIDTH: usize = 80;

#[derive(Default)]
pub struct Output {
    parser: vte::Parser,
    line: Line,
}

impl Output {
    pub fn push(&mut self, look: Look, text: &str) -> String {
        self.line.look = look;
        for piece in text.split_inclusive('\n') {
            let line = piece.strip_suffix('\n');
            self.parser.advance(&mut self.line, line.unwrap_or(piece).as_bytes());
            if line.is_some() {
                // A sequence that was never closed must not swallow the lines after it.
                self.parser = vte::Parser::new();
                self.line.end();
            }
        }
        self.line.unpaint();
        std::mem::take(&mut self.line.out)
    }
}

#[derive(Default)]
struct Line {
    look: Look,
    out: String,
    /// The colour sequences in force. They are written before text and ended after it.
    colours: String,
    painted: bool,
    started: bool,
    /// After a carriage return, the next text replaces the line, as in a progress bar.
    returned: bool,
}

impl Line {
    fn unpaint(&mut self) {
        if std::mem::take(&mut self.painted) {
            self.out += "\x1b[0m";
        }
    }

    fn end(&mut self) {
        self.unpaint();
        self.out.push('\n');
        (self.started, self.returned) = (false, false);
    }
}

impl vte::Perform for Line {
    fn print(&mut self, c: char) {
        if std::mem::take(&mut self.returned) && std::mem::take(&mut self.started) {
            self.unpaint();
            self.out += if self.look.redraws { "\r\x1b[K" } else { "\n" };
        }
        if !std::mem::replace(&mut self.started, true) && self.look.width >= INDENT.len() + USUAL_WIDTH {
            self.out += INDENT;
        }
        if !self.painted && !self.colours.is_empty() {
            self.out += &self.colours;
            self.painted = true;
        }
        self.out += &text::visible(c.encode_utf8(&mut [0; 4]));
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            b'\r' => self.returned = true,
            b'\t' => self.print('\t'),
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, params: &vte::Params, intermediates: &[u8], ignore: bool, action: char) {
        if action != 'm' || ignore || !intermediates.is_empty() || !self.look.styled {
            return;
        }
        self.unpaint();
        let first = params.iter().next().and_then(|param| param.first().copied()).unwrap_or(0);
        if first == 0 || self.colours.len() > LONGEST_COLOURS {
            self.colours.clear();
        }
        if first != CONCEAL && (first != 0 || params.len() > 1) {
            let join = |param: &[u16]| param.iter().map(u16::to_string).collect::<Vec<_>>().join(":");
            self.colours += &format!("\x1b[{}m", params.iter().map(join).collect::<Vec<_>>().join(";"));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TERMINAL: Look = Look { width: 100, styled: true, redraws: true };

    #[test]
    fn only_colours_pass() {
        let mut output = Output::default();
        let pieces = [
            "\x1b[2J\x1b]0;title\x07\x1b[3",
            "1mred\x1b[m\x1b[6n\x1b[>4;2m\x08\r\n\x1b]52;never closed\nnext\n",
        ];
        let shown: String = pieces.iter().map(|piece| output.push(TERMINAL, piece)).collect();
        assert_eq!(shown, "  \x1b[31mred\x1b[0m\n\n  next\n");
    }

    #[test]
    fn a_full_line_fits_a_terminal_of_eighty_columns() {
        let rule = "=".repeat(80);
        assert_eq!(Output::default().push(Look { width: 80, ..TERMINAL }, &rule), rule);
    }

    #[test]
    fn a_progress_bar_replaces_its_own_line_only() {
        assert_eq!(Output::default().push(TERMINAL, "\r1%\r2%\n"), "  1%\r\x1b[K  2%\n");
        assert_eq!(Output::default().push(Look::PLAIN, "\x1b[1m1%\r2%\n"), "  1%\n  2%\n");
    }
}
