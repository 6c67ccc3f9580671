//! Text for a terminal, from text that nobody vouches for. Nothing here does any I/O.

pub mod block;
pub mod code;
pub mod diff;
mod inline;
pub mod layout;
pub mod markdown;
pub mod output;
pub mod style;
pub mod table;

/// What the place being written to can show.
#[derive(Clone, Copy, Debug, Default)]
pub struct Look {
    pub width: usize,
    pub styled: bool,
    /// Whether the current line can be erased.
    pub redraws: bool,
}

impl Look {
    /// A file or a pipe.
    pub const PLAIN: Self = Self { width: usize::MAX, styled: false, redraws: false };

    #[cfg(test)]
    pub fn columns(width: usize) -> Self {
        Self { width, ..Self::PLAIN }
    }
}
