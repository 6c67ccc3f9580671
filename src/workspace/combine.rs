//! The three-way merge of one path.

use git2::{MergeFileInput, MergeFileOptions};

use super::Workspace;
use super::error::Result;
use super::files::entry::{Entry, Id, Kind, LARGE_BYTES, is_folder};
use super::files::folder::now;
use crate::support::files::is_binary;

const OURS: &str = "aish worktree";
const THEIRS: &str = "user's folder";

#[derive(Debug, PartialEq)]
pub enum Combined {
    Clean(Option<Entry>),
    /// With the text and its conflict markers, if both sides are text.
    Conflict(Option<Entry>),
}

impl Workspace {
    /// Both sides' changes to `base`. New content goes to the conversation's store.
    pub(super) fn combine(
        &self,
        base: Option<Entry>,
        ours: Option<Entry>,
        theirs: Option<Entry>,
    ) -> Result<Combined> {
        if let Some(agreed) = pick(base, ours, theirs) {
            return Ok(Combined::Clean(agreed));
        }
        let (Some(ours), Some(theirs)) = (ours, theirs) else {
            // A folder has no content of its own to lose.
            return Ok(if is_folder(base) {
                Combined::Clean(ours.or(theirs))
            } else {
                Combined::Conflict(None)
            });
        };
        let base = base.filter(|base| base.kind == ours.kind || base.kind == theirs.kind);
        let mode = base.and_then(|base| pick(base.mode, ours.mode, theirs.mode)).unwrap_or(theirs.mode);
        if ours.same_content(&theirs) {
            return Ok(Combined::Clean(Some(Entry { mode, ..theirs })));
        }
        if let Some(base) = base.filter(|base| base.same_content(&ours) || base.same_content(&theirs)) {
            let changed = if base.same_content(&ours) { theirs } else { ours };
            let keeps_mode = changed.kind != base.kind;
            return Ok(Combined::Clean(Some(if keeps_mode { changed } else { Entry { mode, ..changed } })));
        }
        let text =
            |entry: &Entry| -> Result<_> { Ok(self.content(entry)?.filter(|_| entry.kind == Kind::File)) };
        let original = base.as_ref().map_or(Ok(Some(Vec::new())), text)?;
        let (Some(original), Some(our_text), Some(their_text)) = (original, text(&ours)?, text(&theirs)?)
        else {
            return Ok(Combined::Conflict(None));
        };
        let Some((bytes, clean)) = merge_text(&original, &our_text, &their_text) else {
            return Ok(Combined::Conflict(None));
        };
        let merged = Some(self.add_file(&bytes, mode)?);
        Ok(if clean { Combined::Clean(merged) } else { Combined::Conflict(merged) })
    }

    pub(super) fn add_file(&self, bytes: &[u8], mode: u16) -> Result<Entry> {
        let id = Id::of(bytes);
        self.thread.store.put(id, bytes)?;
        Ok(Entry { kind: Kind::File, mode, id, size: bytes.len() as u64, modified: now() })
    }
}

/// The side that changed. `None` if both did, differently.
fn pick<T: PartialEq>(base: T, ours: T, theirs: T) -> Option<T> {
    if ours == base || ours == theirs { Some(theirs) } else { (theirs == base).then_some(ours) }
}

/// The merged text, and whether it is free of conflicts. `None` unless all three are text.
pub fn merge_text(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<(Vec<u8>, bool)> {
    if [base, ours, theirs].into_iter().any(is_binary) {
        return None;
    }
    let [base, ours, theirs] = [base, ours, theirs].map(|bytes| {
        let mut input = MergeFileInput::new();
        input.content(bytes);
        input
    });
    let mut options = MergeFileOptions::new();
    options.our_label(OURS).ok()?.their_label(THEIRS).ok()?;
    let merged = git2::merge_file(&base, &ours, &theirs, Some(&mut options)).ok()?;
    let bytes = merged.content();
    (bytes.len() as u64 <= LARGE_BYTES).then(|| (bytes.to_vec(), merged.is_automergeable()))
}

/// How many lines are conflict markers that aish wrote.
pub fn count_markers(text: &[u8]) -> usize {
    let markers = [format!("<<<<<<< {OURS}"), format!(">>>>>>> {THEIRS}")];
    let starts = markers.iter().flat_map(|marker| memchr::memmem::find_iter(text, marker));
    starts.filter(|start| *start == 0 || text[start - 1] == b'\n').count()
}
