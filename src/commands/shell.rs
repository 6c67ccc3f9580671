//! `/jobs`.

use super::{Command, command};
use crate::agent::event::Event;
use crate::agent::{Ending, Error, Result, Session};
use crate::shell::{Job, Limits, Shell, Trimmer};
use crate::support::files::At;
use crate::support::home::tilde;
use crate::support::text;

pub const COMMANDS: &[Command] =
    &[command!("/jobs", "[stop] [N]", 0..=2, Look, jobs, "list running jobs, show one's log, or stop them")];

/// How much of a log `/jobs N` shows.
const LOG_LINES: usize = 40;

async fn jobs(session: &mut Session, arguments: Vec<String>) -> Result<Ending> {
    let shell = session.shell_in_use();
    let jobs = shell.map_or_default(Shell::jobs);
    let find = |id: &str| {
        let unknown = || Error::Usage(format!("no job {id} is running; usage: /jobs [stop] [N]"));
        jobs.iter().find(|job| id.parse() == Ok(job.id)).ok_or_else(unknown)
    };
    match (shell, &arguments.iter().map(String::as_str).collect::<Vec<_>>()[..]) {
        (_, [] | ["stop"]) if jobs.is_empty() => session.report("No jobs are running."),
        (_, []) => {
            let header = ["job", "for", "script", "log"].map(str::to_owned).into();
            session.front.emit(Event::Table { header, rows: jobs.iter().map(row).collect() });
        }
        (Some(shell), ["stop"]) => {
            shell.stop_jobs().await;
            session.report(format!("Stopped {}.", text::count(jobs.len(), "job")));
        }
        (Some(shell), ["stop", id]) => {
            shell.stop_job(find(id)?.id).await;
            session.report(format!("Stopped job {id}."));
        }
        (_, words) => {
            let log = &find(&words.trim_prefix(&["stop"]).join(" "))?.log;
            let shown = Trimmer::trim(&std::fs::read(log).at("read", log)?, Limits::block(LOG_LINES)).text;
            session.report(if shown.is_empty() { "No output yet." } else { &shown });
        }
    }
    Ok(Ending::Done)
}

fn row(job: &Job) -> Vec<String> {
    let script = text::list(job.script.lines(), 1);
    vec![job.id.to_string(), text::duration(job.started.elapsed()), script, tilde(&job.log)]
}
