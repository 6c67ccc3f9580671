//! Bringing the work into the user's folder.

use std::path::PathBuf;

use super::{Error, Result, Session};
use crate::support::text;
use crate::workspace::{Merge, MergeOptions};

impl Session {
    /// Merges, and says what came of it.
    pub async fn merge(&mut self, options: MergeOptions) -> Result<()> {
        self.desk.ready(&self.cancel).await?;
        let names = |paths: &[PathBuf]| text::list(paths.iter().map(|path| path.to_string_lossy()), 8);
        match self.desk.run(move |workspace| workspace.merge(&options)).await? {
            Merge::Nothing { .. } => self.report("Nothing to merge."),
            Merge::Done(merged) => self.report(format!("Merged {}", names(&merged.paths))),
            Merge::Conflicts(paths) => {
                return Err(Error::NeedsUser(format!("conflicts in {}", names(&paths))));
            }
            Merge::HooksChanged(paths) => {
                return Err(Error::NeedsUser(format!("the work changes {}", names(&paths))));
            }
        }
        self.pass_on_news().await
    }
}
