//! Turns bytes into the text that a terminal would have been left showing.

use std::collections::VecDeque;

use vte::{Params, Parser, Perform};

/// How far up the cursor can go to redraw.
const ROWS: usize = 100;
/// How far right it can jump, which bounds the padding that a few bytes can ask for.
const COLUMNS: usize = 200;

pub fn render(bytes: &[u8]) -> String {
    let mut screen = Screen { rows: VecDeque::from([Vec::new()]), ..Screen::default() };
    let mut parser = Parser::new();
    let mut in_binary = false;
    for line in bytes.trim_prefix(b"\xef\xbb\xbf").split_inclusive(|byte| *byte == b'\n') {
        let binary = is_binary(line, in_binary);
        if !binary {
            parser.advance(&mut screen, line);
        } else if !in_binary {
            parser.advance(&mut screen, format!("{}\n", crate::prompt!("shell/binary")).as_bytes());
        }
        in_binary = binary;
    }
    while !screen.rows.is_empty() {
        screen.scroll();
    }
    screen.scrolled.truncate(screen.scrolled.trim_end_matches('\n').len());
    screen.scrolled
}

/// A few stray bytes, as in Latin-1 text or `find -print0`, leave a line readable.
fn is_binary(line: &[u8], after_binary: bool) -> bool {
    let is_odd = |c: &char| matches!(*c, '\0'..='\x06' | '\x10'..='\x1a' | '\x1c'..='\x1f' | char::REPLACEMENT_CHARACTER);
    let text = String::from_utf8_lossy(line);
    let odd = text.chars().filter(is_odd).count();
    if after_binary { odd > 0 || line.len() == 1 } else { odd >= 4 && odd * 3 > text.chars().count() }
}

#[derive(Default)]
struct Screen {
    scrolled: String,
    rows: VecDeque<Vec<char>>,
    row: usize,
    column: usize,
    /// A full-screen program is drawing, and will leave nothing behind.
    alternate: bool,
}

impl Screen {
    fn scroll(&mut self) {
        self.scrolled.extend(self.rows.pop_front().unwrap_or_default());
        self.scrolled.push('\n');
    }

    fn new_line(&mut self) {
        self.column = 0;
        if self.row + 1 == self.rows.len() {
            self.rows.push_back(Vec::new());
        }
        if self.rows.len() > ROWS { self.scroll() } else { self.row += 1 }
    }

    fn jump(&mut self, column: usize) {
        self.column = column.min(COLUMNS.max(self.rows[self.row].len()));
    }
}

impl Perform for Screen {
    fn print(&mut self, c: char) {
        if self.alternate || c == '\x7f' {
            return;
        }
        let row = &mut self.rows[self.row];
        if row.len() <= self.column {
            row.resize(self.column + 1, ' ');
        }
        row[self.column] = c;
        self.column += 1;
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            _ if self.alternate => {}
            b'\n' | 0x0b | 0x0c => self.new_line(),
            b'\r' => self.column = 0,
            0x08 => self.column = self.column.saturating_sub(1),
            b'\t' => self.print('\t'),
            0 => self.print(' '),
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, params: &Params, intermediates: &[u8], _ignore: bool, action: char) {
        let first = params.iter().flatten().next().map_or(0, |first| usize::from(*first));
        let count = first.max(1);
        match (intermediates, action) {
            (b"?", 'h' | 'l') if matches!(first, 47 | 1047 | 1049) => self.alternate = action == 'h',
            _ if self.alternate || !intermediates.is_empty() => {}
            (_, 'A' | 'F') => self.row = self.row.saturating_sub(count),
            (_, 'B' | 'E') => self.row = (self.row + count).min(self.rows.len() - 1),
            (_, 'C') => self.jump(self.column + count),
            (_, 'D') => self.column = self.column.saturating_sub(count),
            (_, 'G') => self.jump(count - 1),
            (_, 'K') if first == 0 => self.rows[self.row].truncate(self.column),
            (_, 'K') => self.rows[self.row].clear(),
            (_, 'J') if first == 0 => {
                self.rows.truncate(self.row + 1);
                self.rows[self.row].truncate(self.column);
            }
            _ => {}
        }
        if matches!(action, 'A' | 'B' | 'E' | 'F' | 'K') && !self.alternate {
            self.jump(if matches!(action, 'E' | 'F') { 0 } else { self.column });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::render;

    #[test]
    fn shows_what_a_terminal_would() {
        let cases: [(&[u8], &str); 10] = [
            (b"10%\r50%\r100%\ndone\n", "100%\ndone"),
            (b"\xef\xbb\xbfone\r\n\r\ntwo\r\n", "one\n\ntwo"),
            (b"\x1b[1;31merror\x1b[0m: no\x1b]0;title\x07", "error: no"),
            (b"downloading\r\x1b[Kok", "ok"),
            (b"a: 1%\nb: 1%\n\x1b[2Aa: done\nb: done\n", "a: done\nb: done"),
            (b"N\x08NA\x08A\tx", "NA\tx"),
            (b"before\n\x1b[?1049hvim\n~\n\x1b[?1049lafter", "before\nafter"),
            (b"caf\xe9 au lait\n", "caf\u{fffd} au lait"),
            (b"./one\0./two\0", "./one ./two "),
            (b"before\n\x7fELF\x02\x01\x01\0\0\0\n\x1b]\xff\n\nafter\n", "before\n[binary data]\nafter"),
        ];
        for (bytes, expected) in cases {
            assert_eq!(render(bytes), expected);
        }
    }
}
