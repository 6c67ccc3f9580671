//! Follows a script until it ends, is cut short, or becomes a job.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use super::diagnosis::diagnose;
use super::jobs::Jobs;
use super::output::Live;
use super::running::{Running, Step};
use super::terminal::Relay;
use super::{Confinement, Ending, OnOutput, Outcome};

/// How long children get to follow their shell out, as `tee` does, before they count as a job.
const STRAGGLERS: Duration = Duration::from_millis(50);
/// A background block returns this long after it has printed an address, or other output, or nothing.
const SETTLE_READY: Duration = Duration::from_millis(100);
const SETTLE_OUTPUT: Duration = Duration::from_secs(1);
const SETTLE_MOST: Duration = Duration::from_secs(3);

/// A script that has been started, and how to wait for it.
pub struct Watch<'a> {
    pub running: Running,
    pub script: &'a str,
    pub confinement: Confinement,
    pub started: Instant,
    pub timeout: Option<Duration>,
    pub background: bool,
    /// Where the script asks for jobs to be stopped.
    pub requests: Option<tokio::net::UnixStream>,
    pub relay: Option<Relay>,
}

impl Watch<'_> {
    pub async fn follow(self, jobs: &Jobs, on_output: OnOutput<'_>, cancel: &CancellationToken) -> Outcome {
        let Self { mut running, script, confinement, started, timeout, background, requests, relay } = self;
        let mut live = Live::new(on_output);
        let show = |live: &mut Live, bytes: &[u8]| match &relay {
            Some(relay) => relay.show(bytes),
            None => live.push(bytes),
        };
        let mut cut_short = std::pin::pin!(async {
            let keys = async { relay.as_ref()?.forward().await.ok().or(Some(())) };
            tokio::select! {
                () = cancel.cancelled() => Ending::Interrupted,
                Some(()) = keys => Ending::Interrupted,
                () = tokio::time::sleep(timeout.unwrap_or_default()), if timeout.is_some() => Ending::Timeout,
            }
        });
        let mut requests = std::pin::pin!(jobs.serve(requests));

        let (mut ending, mut stopping) = (None, false);
        // When to stop waiting and leave what still runs as a job.
        let mut leave_at = background.then(|| started + SETTLE_MOST);
        let left_running = loop {
            tokio::select! {
                why = &mut cut_short, if ending.is_none() => {
                    (ending, stopping, leave_at) = (Some(why), true, None);
                    running.keeper.stop();
                }
                () = &mut requests => {}
                () = tokio::time::sleep_until(leave_at.unwrap_or(started).into()), if leave_at.is_some() => break true,
                step = running.step() => match step {
                    Step::Output(bytes) => {
                        show(&mut live, bytes);
                        if background && ending.is_none() {
                            let ready = memchr::memmem::find(bytes, b"://").is_some();
                            let settled = Instant::now() + if ready { SETTLE_READY } else { SETTLE_OUTPUT };
                            leave_at = Some(settled.min(started + SETTLE_MOST));
                        }
                    }
                    Step::Tick => live.tick(),
                    Step::Exited(exit) => {
                        // On a lent terminal, Ctrl-C goes to the script rather than to aish.
                        let by_key = relay.is_some() && exit.status == 128 + libc::SIGINT;
                        ending.get_or_insert(if by_key { Ending::Interrupted } else { Ending::Exit(exit.status) });
                        if exit.alone {
                            break false;
                        } else if !stopping && !background {
                            leave_at = Some(Instant::now() + STRAGGLERS);
                        }
                    }
                    Step::Gone => break false,
                },
            }
        };
        running.drain(|bytes| show(&mut live, bytes));
        live.tick();

        let ending =
            ending.unwrap_or(if left_running { Ending::Running } else { Ending::Exit(128 + libc::SIGKILL) });
        let trimmed = running.trimmer.finish();
        let log = if trimmed.cut { running.log.path().map(PathBuf::from) } else { None };
        let offline = matches!(confinement, Confinement::On { network: false, .. });
        Outcome {
            ending,
            duration: started.elapsed(),
            diagnosis: diagnose(confinement, script, ending, &trimmed.text),
            text: trimmed.text,
            log,
            job: left_running.then(|| jobs.adopt(running, script, started, offline)),
            directory: None,
        }
    }
}
