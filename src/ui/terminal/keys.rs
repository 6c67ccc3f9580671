//! Keys from the terminal's bytes, and the typing that was set aside for the next prompt.

use bstr::ByteSlice;

use super::tty::Tty;

const PASTE_START: &[u8] = b"\x1b[200~";
const PASTE_END: &[u8] = b"\x1b[201~";

#[derive(Debug, PartialEq, Eq)]
pub enum Key {
    Char(char),
    Paste(String),
    Enter,
    Backspace,
    ClearLine,
    /// Ctrl-C or Ctrl-D.
    Interrupt,
    Escape,
    Other,
}

/// A line built from keys, with the little editing that works blind.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Typed {
    pub text: String,
    /// Whether it starts with a paste.
    pub pasted: bool,
}

impl Typed {
    pub fn push(&mut self, key: Key) {
        if self.text.is_empty() {
            self.pasted = matches!(key, Key::Paste(_));
        }
        match key {
            Key::Char(c) => self.text.push(c),
            Key::Paste(text) => self.text.push_str(&text),
            // An Enter by itself is the habit of typing one after `y`.
            Key::Enter if !self.text.is_empty() => self.text.push('\n'),
            Key::Backspace => _ = self.text.pop(),
            Key::ClearLine => self.text.clear(),
            Key::Enter | Key::Interrupt | Key::Escape | Key::Other => {}
        }
    }
}

/// Whether a line is what is left of "yes" once its first key has answered.
pub fn ends_yes(line: &str) -> bool {
    line.eq_ignore_ascii_case("es")
}

#[derive(Default)]
pub struct Keyboard {
    unread: Vec<u8>,
    /// How much of an unfinished paste has been searched for its end.
    searched: usize,
    pub aside: Typed,
    /// Whether a `y` has answered a question since the last prompt.
    pub said_yes: bool,
}

impl Keyboard {
    /// The next whole key, without waiting.
    pub fn next(&mut self, tty: &Tty) -> Option<Key> {
        tty.read_pending(&mut self.unread);
        self.decode()
    }

    /// The first byte of the next key, without waiting or taking it.
    pub fn peek(&mut self, tty: &Tty) -> Option<u8> {
        tty.read_pending(&mut self.unread);
        self.unread.first().copied()
    }

    /// Keeps all that has been typed so far for the next prompt. Says whether there was any text.
    pub fn set_aside(&mut self, tty: &Tty) -> bool {
        let before = self.aside.text.len();
        while let Some(key) = self.next(tty) {
            self.aside.push(key);
        }
        self.aside.text.len() != before
    }

    /// What was set aside, and any keys that came in one burst with an answer.
    pub fn take_aside(&mut self) -> Typed {
        while let Some(key) = self.decode() {
            self.aside.push(key);
        }
        std::mem::take(&mut self.aside)
    }

    fn decode(&mut self) -> Option<Key> {
        let (key, length) = match self.unread.as_slice() {
            [] => return None,
            bytes if bytes.starts_with(PASTE_START) => {
                let from = self.searched.saturating_sub(PASTE_END.len());
                self.searched = bytes.len();
                let end = from + bytes[from..].find(PASTE_END)?;
                let text = bytes[PASTE_START.len()..end].to_str_lossy().replace("\r\n", "\n");
                let text =
                    text.replace('\r', "\n").replace(|c: char| c.is_control() && !"\n\t".contains(c), "");
                (Key::Paste(text), end + PASTE_END.len())
            }
            [0x1b, b'[' | b'O', rest @ ..] => {
                (Key::Other, 3 + rest.iter().position(|byte| !(0x20..0x40).contains(byte))?)
            }
            [0x1b, b' '..=b'~', ..] => (Key::Other, 2),
            [0x1b] => (Key::Escape, 1),
            [b'\r' | b'\n', ..] => (Key::Enter, 1),
            [0x7f | 0x08, ..] => (Key::Backspace, 1),
            [0x15, ..] => (Key::ClearLine, 1),
            [0x03 | 0x04, ..] => (Key::Interrupt, 1),
            bytes => match bstr::decode_utf8(bytes) {
                (Some(c), length) if !c.is_control() => (Key::Char(c), length),
                (None, length) if length == bytes.len() && bytes[0] >= 0xc2 => return None,
                (_, length) => (Key::Other, length),
            },
        };
        self.unread.drain(..length);
        self.searched = 0;
        Some(key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keys(chunks: &[&[u8]]) -> Vec<Key> {
        let mut keyboard = Keyboard::default();
        let mut keys = Vec::new();
        for chunk in chunks {
            keyboard.unread.extend(*chunk);
            keys.extend(std::iter::from_fn(|| keyboard.decode()));
        }
        keys
    }

    #[test]
    fn a_paste_is_one_key_however_it_arrives() {
        let pasted = keys(&[b"\x1b[20", b"0~y\r\n", b"yes\x1b[2", b"01~n"]);
        assert_eq!(pasted, [Key::Paste("y\nyes".to_owned()), Key::Char('n')]);
    }

    #[test]
    fn the_letter_in_an_escape_sequence_is_not_a_key() {
        assert_eq!(keys(&[b"\x1b[A\x1bOA\x1b[1;5A\x1by"]), [Key::Other, Key::Other, Key::Other, Key::Other]);
    }

    #[test]
    fn a_character_may_be_split_between_reads() {
        assert_eq!(keys(&[b"\xe6\x97", b"\xa5\xff!"]), [Key::Char('日'), Key::Other, Key::Char('!')]);
    }
}
