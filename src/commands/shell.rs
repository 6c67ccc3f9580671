//! `/jobs`.

use super::{Command, command};
use crate::agent::event::Event;
use crate::agent::{Ending, Result, Session};
use crate::shell::{Job, Shell};
use crate::support::home::tilde;
use crate::support::text;

pub const COMMANDS: &[Command] = &[command!("/jobs", "", 0..=0, Look, jobs, "what blocks left running")];

async fn jobs(session: &mut Session, _: Vec<String>) -> Result<Ending> {
    let row = |job: Job| {
        vec![
            job.id.to_string(),
            text::duration(job.started.elapsed()),
            text::list(job.script.lines(), 1),
            tilde(&job.log),
        ]
    };
    let rows: Vec<_> = session.shell_in_use().map(Shell::jobs).into_iter().flatten().map(row).collect();
    match rows.is_empty() {
        true => session.report("No jobs are running."),
        false => session
            .front
            .emit(Event::Table { header: ["job", "for", "script", "log"].map(str::to_owned).into(), rows }),
    }
    Ok(Ending::Done)
}
