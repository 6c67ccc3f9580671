//! Starts each kind of script and follows it to its end.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use super::diagnosis::diagnose;
use super::environment::Environment;
use super::jobs::Jobs;
use super::keeper::{Keeper, Program, Reach};
use super::output::{Live, Logs};
use super::running::{Running, Step};
use super::sandbox::Policy;
use super::sandbox::probe::Probe;
use super::state::{DRIVER, Exchange, State};
use super::terminal::Relay;
use super::{Confinement, Ending, Error, HostOptions, Job, OnOutput, Options, Outcome, Setup};
use crate::support::files::{self, At, FileError};

/// How long children get to follow their shell out, as `tee` does, before they count as a job.
const STRAGGLERS: Duration = Duration::from_millis(50);
/// A background block returns this long after it has printed an address, or other output, or nothing.
const SETTLE_READY: Duration = Duration::from_millis(100);
const SETTLE_OUTPUT: Duration = Duration::from_secs(1);
const SETTLE_MOST: Duration = Duration::from_secs(3);

/// One conversation's shell. Dropping it ends its jobs.
pub struct Shell {
    setup: Setup,
    /// Loaded by the first block.
    state: Mutex<Option<State>>,
    jobs: Jobs,
    holds: OnceCell<Result<(), String>>,
}

/// A script that has been started, and how to wait for it.
struct Watch<'a> {
    running: Running,
    script: &'a str,
    confinement: Confinement,
    started: Instant,
    timeout: Option<Duration>,
    background: bool,
    /// Where the script asks for jobs to be stopped.
    requests: Option<tokio::net::UnixStream>,
    relay: Option<Relay>,
}

impl Shell {
    /// Touches nothing until a script runs.
    pub fn new(setup: Setup) -> Self {
        Self { setup, state: Mutex::default(), jobs: Jobs::default(), holds: OnceCell::new() }
    }

    /// Whether a confined script really is confined, and if not, why. Tried once, at the cost of a block.
    pub async fn confinement_holds(&self) -> Result<(), String> {
        let check = async || {
            self.make_folders()?;
            let probe = Probe::new(&self.setup.folder)?;
            let confinement = Confinement::On { network: false, read_only: false };
            let options = Options {
                confinement,
                timeout: Some(Duration::from_secs(60)),
                output_lines: 10,
                fresh: true,
            };
            self.run(&probe.script(), options, &mut |_| {}, &CancellationToken::new()).await
        };
        let judged = async || Probe::judge(&check().await.map_err(|error: Error| error.to_string())?);
        self.holds.get_or_init(judged).await.clone()
    }

    /// Runs a block in the worktree. If it is to be confined and cannot be, it does not run.
    pub async fn run(
        &self,
        script: &str,
        options: Options,
        on_output: OnOutput<'_>,
        cancel: &CancellationToken,
    ) -> Result<Outcome, Error> {
        let (watch, exchange, directory) = self.start_block(script, options).await?;
        let mut outcome = self.follow(watch, on_output, cancel).await;
        if !options.fresh {
            outcome.directory = Some(self.carry_over(exchange.state())).filter(|now| *now != directory);
        }
        Ok(outcome)
    }

    /// Starts a server or a watcher and returns its first output. The timeout does not apply.
    pub async fn start_background(
        &self,
        script: &str,
        options: Options,
        on_output: OnOutput<'_>,
        cancel: &CancellationToken,
    ) -> Result<Outcome, Error> {
        let (watch, ..) = self.start_block(script, options).await?;
        Ok(self.follow(Watch { background: true, timeout: None, ..watch }, on_output, cancel).await)
    }

    /// Runs a script unconfined, from the user's own environment.
    pub async fn run_host(
        &self,
        script: &str,
        options: HostOptions<'_>,
        on_output: OnOutput<'_>,
        cancel: &CancellationToken,
    ) -> Result<Outcome, Error> {
        let started = Instant::now();
        let (relay, stdin, stdout, output) = match options.terminal.then(Relay::open) {
            Some(Ok((relay, terminal, output))) => (Some(relay), terminal.try_clone()?, terminal, output),
            _ => pipes().map(|(stdin, stdout, output)| (None, stdin, stdout, output))?,
        };
        let environment = Environment::host(&self.setup, &options, relay.is_some());
        let program = bash(script, environment, options.directory)?;
        let fds = [stdin.as_fd(), stdout.as_fd(), stdout.as_fd()];
        let keeper = Keeper::start(&program, &fds, Reach::Group, None).await?;
        drop((stdin, stdout));
        let running = Running::new(keeper, output, options.output_lines, self.logs())?;
        let (confinement, timeout) = (Confinement::Off, options.timeout);
        let watch = Watch {
            running,
            script,
            confinement,
            started,
            timeout,
            background: false,
            requests: None,
            relay,
        };
        Ok(self.follow(watch, on_output, cancel).await)
    }

    /// Where the next block starts.
    pub fn directory(&self) -> PathBuf {
        self.carried().directory(&self.setup)
    }

    /// The jobs that are still running.
    pub fn jobs(&self) -> Vec<Job> {
        self.jobs.running()
    }

    /// Returns whether there was such a job, once it has ended.
    pub async fn stop_job(&self, id: usize) -> bool {
        self.jobs.stop(Some(id)).await
    }

    pub async fn stop_jobs(&self) {
        self.jobs.stop(None).await;
    }

    async fn start_block<'a>(
        &self,
        script: &'a str,
        options: Options,
    ) -> Result<(Watch<'a>, Exchange, PathBuf), Error> {
        let started = Instant::now();
        if script.contains('\0') {
            return Err(Error::Nul);
        }
        self.make_folders()?;
        let Options { confinement, timeout, output_lines, fresh } = options;
        let mut environment = Environment::block(&self.setup);
        let mut policy = None;
        if let Confinement::On { network, read_only } = confinement {
            environment.confine(&self.setup)?;
            policy.insert(Policy::new(&self.setup, network, read_only)).loopback_of =
                self.jobs.offline_keeper();
        }
        let state = if fresh { State::default() } else { self.carried() }.for_block(policy.is_some());
        let directory = state.directory(&self.setup);
        let program = bash(DRIVER, environment, &directory)?;

        let exchange = Exchange::new(&state, script)?;
        let (stdin, stdout, output) = pipes()?;
        let (requests, asker) = UnixStream::pair()?;
        let fds = [stdin.as_fd(), stdout.as_fd(), stdout.as_fd(), exchange.as_fd(), asker.as_fd()];
        let keeper = Keeper::start(&program, &fds, Reach::Descendants, policy).await?;
        let running = Running::new(keeper, output, output_lines, self.logs())?;
        requests.set_nonblocking(true)?;
        let requests = Some(tokio::net::UnixStream::from_std(requests)?);
        let watch = Watch {
            running,
            script,
            confinement,
            started,
            timeout,
            background: false,
            requests,
            relay: None,
        };
        Ok((watch, exchange, directory))
    }

    async fn follow(&self, watch: Watch<'_>, on_output: OnOutput<'_>, cancel: &CancellationToken) -> Outcome {
        let Watch { mut running, script, confinement, started, timeout, background, requests, relay } = watch;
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
        let mut requests = std::pin::pin!(self.jobs.serve(requests));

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
            job: left_running.then(|| self.jobs.adopt(running, script, started, offline)),
            directory: None,
        }
    }

    fn carried(&self) -> State {
        self.state().get_or_insert_with(|| State::load(&self.setup)).clone()
    }

    /// Keeps what a block left, and returns where the next one starts.
    fn carry_over(&self, left: Option<State>) -> PathBuf {
        if let Some(left) = left.filter(|left| self.state().as_ref() != Some(left)) {
            if let Err(error) = left.save(&self.setup) {
                tracing::warn!("the shell's variables will not survive a resume: {error}");
            }
            *self.state() = Some(left);
        }
        self.directory()
    }

    fn state(&self) -> MutexGuard<'_, Option<State>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn logs(&self) -> Logs {
        Logs { folder: self.setup.logs(), in_use: self.jobs().into_iter().map(|job| job.log).collect() }
    }

    /// The sandbox's rules can name only what exists.
    fn make_folders(&self) -> Result<(), FileError> {
        let (home, temp) = (&self.setup.home, self.setup.temp());
        let folders = [&home.config, &home.data, &self.setup.logs(), &self.setup.caches(), &temp];
        folders
            .into_iter()
            .filter(|folder| !folder.exists())
            .try_for_each(|folder| files::private_dir(folder))?;
        let found = fs::symlink_metadata(&temp).at("use", &temp)?;
        if !found.is_dir() || found.uid() != rustix::process::geteuid().as_raw() {
            return Err(io::Error::other("it is not your own folder; remove it or set TMPDIR"))
                .at("use", &temp);
        }
        Ok(())
    }
}

impl Drop for Shell {
    /// The temp folder stays for a resumed conversation only if something is in it.
    fn drop(&mut self) {
        _ = fs::remove_dir(self.setup.temp());
    }
}

/// A closed stdin, and both ends of a pipe for output.
fn pipes() -> io::Result<(OwnedFd, OwnedFd, OwnedFd)> {
    let (reader, writer) = io::pipe()?;
    Ok((File::open("/dev/null")?.into(), writer.into(), reader.into()))
}

fn bash(command: &str, environment: Environment, directory: &Path) -> Result<Program, Error> {
    // Found on aish's own PATH, since blocks can write to parts of the worktree's.
    static BASH: OnceLock<Option<PathBuf>> = OnceLock::new();
    let path = BASH.get_or_init(|| which::which_global("bash").ok()).clone().ok_or(Error::NoBash)?;
    fs::metadata(directory).at("run a command in", directory)?;
    Ok(Program {
        path: path.into(),
        args: ["--noprofile", "--norc", "-c", "--", command, "bash"].map(OsString::from).into(),
        env: environment.in_directory(directory),
        directory: directory.into(),
    })
}
