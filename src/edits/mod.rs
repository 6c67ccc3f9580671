//! The `write`, `edit` and `read` blocks.
//!
//! ```ignore
//! let files = Files { scope: Scope { roots, cwd }, masker, is_hidden: &|_| false };
//! let plan = edits::plan(Kind::Edit, "src/cart.rs", body, &files)?; // touches nothing
//! show(&plan.change);
//! let result = plan.apply()?;             // or `plan.apply_saved(&bytes)` after a diff tool
//! let reading = edits::read("src/cart.rs:10-40", &files, 64_000);
//! ```
//!
//! Every error's text, and every result, is written for the model.

mod document;
mod hints;
mod hunks;
mod matching;
mod placeholder;
mod read;

use std::path::Path;

use document::Document;
pub use read::{Reading, read};

use crate::context::{Masker, PathError, Place, Scope};
use crate::prompt;
use crate::support::change::FileChange;
use crate::support::text::unquoted;

/// Each line of a file takes about a hundred bytes while it is being edited.
const MAX_LINES: usize = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Write,
    Edit,
}

/// Why a block left its file as it was.
#[derive(Debug, thiserror::Error)]
#[error("{}", prompt!("edits/refused", problem = _0))]
pub struct Refusal(pub Problem);

impl<P: Into<Problem>> From<P> for Refusal {
    fn from(problem: P) -> Self {
        Self(problem.into())
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("{}", prompt!("edits/no-path"))]
    NoPath,
    #[error(transparent)]
    Path(#[from] PathError),
    #[error("{}", prompt!("edits/malformed", line = line))]
    Malformed { line: usize },
    #[error("{}", prompt!("edits/empty-search", hunk = hunk))]
    EmptySearch { hunk: usize },
    #[error("{}", prompt!("edits/no-match", hunk = hunk, hint = hint))]
    NoMatch { hunk: usize, hint: String },
    #[error("{}", prompt!("edits/ambiguous", hunk = hunk, places = places))]
    Ambiguous { hunk: usize, places: String },
    #[error("{}", prompt!("edits/placeholder", line = _0))]
    Placeholder(String),
    #[error("{}", prompt!("edits/mask", mask = _0))]
    Mask(String),
    #[error("{}", prompt!("edits/hidden", path = _0))]
    Hidden(String),
    #[error("{}", prompt!("edits/withheld", path = _0))]
    Withheld(String),
    #[error("{}", prompt!("edits/binary", path = _0))]
    Binary(String),
    #[error("{}", prompt!("edits/too-many-lines", path = _0, most = MAX_LINES))]
    TooManyLines(String),
    #[error("{}", prompt!("edits/encoding"))]
    Encoding,
    #[error("{}", prompt!("edits/changed", path = _0))]
    Changed(String),
    #[error("{}", prompt!("edits/read-range", path = path, count = count, line = line))]
    PastTheEnd { path: String, count: usize, line: usize },
}

/// What these blocks can reach.
pub struct Files<'a> {
    pub scope: Scope,
    pub masker: &'a Masker,
    /// A project that is the home folder holds files that the sandbox hides, such as credentials.
    pub is_hidden: &'a dyn Fn(&Path) -> bool,
}

impl Files<'_> {
    fn read(&self, place: &Place) -> Result<Option<Vec<u8>>, Problem> {
        if (self.is_hidden)(&place.absolute()) {
            return Err(Problem::Hidden(place.label()));
        }
        match place.read()? {
            Some(_) if self.scope.is_withheld(place) => Err(Problem::Withheld(place.label())),
            bytes => Ok(bytes),
        }
    }
}

/// A change that has been worked out and not yet made.
#[derive(Clone, Debug)]
pub struct Plan {
    pub change: FileChange,
    pub place: Place,
    remarks: Vec<String>,
}

/// What a block makes of a file.
#[derive(Debug)]
pub struct Rewritten {
    pub bytes: Vec<u8>,
    /// For the model: where that may not be what it meant.
    pub remarks: Vec<String>,
}

/// Works out what a block would do to the file called `path`.
pub fn plan(kind: Kind, path: &str, body: &str, files: &Files<'_>) -> Result<Plan, Refusal> {
    let Files { scope, masker, .. } = files;
    let path = unquoted(path);
    if path.is_empty() || path.ends_with('/') {
        return Err(Problem::NoPath.into());
    }
    let place = match kind {
        Kind::Write => scope.locate_new(path)?,
        Kind::Edit => scope.locate_existing(path)?,
    };
    let before = files.read(&place)?;
    let Rewritten { bytes, remarks } =
        match (rewrite(kind, path, before.as_deref().unwrap_or_default(), body, masker), &before) {
            (Err(Problem::NoMatch { .. }), None) => return Err(PathError::Missing(path.to_owned()).into()),
            (after, _) => after?,
        };
    let change = FileChange { path: place.name.clone(), before, after: Some(bytes), ..FileChange::default() };
    Ok(Plan { change, place, remarks })
}

impl Plan {
    /// Makes the change, unless the file has changed since it was planned.
    pub fn apply(&self) -> Result<String, Refusal> {
        self.apply_saved(self.change.sides().1)
    }

    /// Applies what the user saved in place of the planned content, and tells the model how it differs.
    pub fn apply_saved(&self, saved: &[u8]) -> Result<String, Refusal> {
        let path = self.place.label();
        if self.place.read()? != self.change.before {
            return Err(Problem::Changed(path).into());
        }
        let verb = match &self.change.before {
            None => "Created",
            Some(before) if before == saved => "No change to",
            Some(_) => "Changed",
        };
        if self.change.before.as_deref() != Some(saved) {
            self.place.write(saved)?;
        }
        if saved == self.change.sides().1 {
            let applied = prompt!("edits/applied", verb = verb, path = path);
            return Ok([&[applied], &self.remarks[..]].concat().join("\n"));
        }
        let (before, after) = (self.change.after.clone(), Some(saved.to_vec()));
        let diff = FileChange { before, after, ..FileChange::default() }.unified();
        Ok(prompt!("edits/saved", path = path, diff = diff))
    }
}

/// Applies a block to the bytes `before`. `path` names them.
pub fn rewrite(
    kind: Kind,
    path: &str,
    before: &[u8],
    body: &str,
    masker: &Masker,
) -> Result<Rewritten, Problem> {
    if memchr::memchr_iter(b'\n', before).nth(MAX_LINES).is_some() {
        return Err(Problem::TooManyLines(path.to_owned()));
    }
    let mut document = match (Document::decode(before), kind) {
        (Some(document), _) => document,
        (None, Kind::Write) => Document::default(),
        (None, Kind::Edit) => return Err(Problem::Binary(path.to_owned())),
    };
    let original = document.text();
    masker.learn_from(path, &original);
    let body = masker.restore(body, &original).map_err(Problem::Mask)?;
    let mut remarks = Vec::new();
    match kind {
        Kind::Write => {
            document.replace_all(&body.trim_start_matches('\u{feff}').lines().collect::<Vec<_>>())?
        }
        Kind::Edit => {
            for hunk in hunks::parse(&body)? {
                matching::apply(&hunk, &mut document, masker, &mut remarks)?;
            }
        }
    }
    Ok(Rewritten { bytes: document.encode(), remarks })
}
