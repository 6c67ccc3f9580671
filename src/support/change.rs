//! One file, before and after: what an edit proposes and what `/diff` shows.

use std::path::PathBuf;
use std::time::Duration;

use serde::ser::{Serialize, SerializeStruct, Serializer};
use similar::TextDiff;

use super::text::size;

/// Past this, a diff is coarser than it could be, but still right.
pub const DIFF_TIME: Duration = Duration::from_millis(500);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FileChange {
    /// As the user would name it, from the project's root.
    pub path: PathBuf,
    pub moved_from: Option<PathBuf>,
    /// `None` when the file is new.
    pub before: Option<Vec<u8>>,
    /// `None` when the file is deleted.
    pub after: Option<Vec<u8>>,
    /// What the bytes do not show, such as "now executable" or "too large to show".
    pub remark: Option<String>,
}

impl FileChange {
    /// Both sides, with a missing one empty.
    pub fn sides(&self) -> (&[u8], &[u8]) {
        (self.before.as_deref().unwrap_or_default(), self.after.as_deref().unwrap_or_default())
    }

    pub fn is_binary(&self) -> bool {
        let (before, after) = self.sides();
        super::files::is_binary(before) || super::files::is_binary(after)
    }

    /// The same change in UTF-8, if it is to text that only looks binary, as UTF-16 does.
    pub fn decoded(&self) -> Option<Self> {
        let [before, after] =
            <[_; 2]>::from(self.sides()).map(|side| super::files::decode(side).map(String::into_bytes));
        Some(Self { before: Some(before?), after: Some(after?), ..Self::default() })
            .filter(|text| !text.is_binary())
    }

    /// What a diff of the lines cannot show.
    pub fn notes(&self) -> Vec<String> {
        let (before, after) = self.sides();
        let mut notes = Vec::new();
        match (&self.before, &self.after) {
            (None, Some(_)) => notes.push("new".to_owned()),
            (Some(_), None) => notes.push("deleted".to_owned()),
            _ => {}
        }
        notes.extend(self.moved_from.iter().map(|path| format!("moved from {}", path.display())));
        if self.is_binary() {
            notes.push(format!("binary, {} to {}", size(before.len() as u64), size(after.len() as u64)));
        }
        notes.extend(self.remark.clone());
        notes
    }

    /// The hunks of a unified diff; empty for a binary file.
    pub fn unified(&self) -> String {
        if self.is_binary() {
            return String::new();
        }
        let (before, after) = self.sides();
        TextDiff::configure().timeout(DIFF_TIME).diff_lines(before, after).unified_diff().to_string()
    }
}

impl Serialize for FileChange {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let status = match (&self.before, &self.after) {
            (None, _) => "added",
            (_, None) => "deleted",
            _ => "changed",
        };
        let mut fields = serializer.serialize_struct("FileChange", 5)?;
        fields.serialize_field("path", &self.path.to_string_lossy())?;
        fields.serialize_field("status", status)?;
        fields.serialize_field("moved_from", &self.moved_from.as_ref().map(|path| path.to_string_lossy()))?;
        fields.serialize_field("remark", &self.remark)?;
        fields.serialize_field("diff", &self.unified())?;
        fields.end()
    }
}
