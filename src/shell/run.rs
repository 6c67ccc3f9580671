//! Starts each kind of script.

use std::ffi::OsString;
use std::fs;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use super::environment::Environment;
use super::jobs::Jobs;
use super::keeper::{Keeper, Program, Reach};
use super::output::Logs;
use super::running::Running;
use super::sandbox::Policy;
use super::sandbox::probe::Probe;
use super::standby::{Bash, Recipe, Standby, pipes};
use super::state::{DRIVER, Exchange, State};
use super::terminal::Relay;
use super::watch::Watch;
use super::{Confinement, Error, HostOptions, Job, OnOutput, Options, Outcome, Setup};
use crate::support::files::At;
use crate::support::sync::lock;

/// One conversation's shell. Dropping it ends its jobs.
pub struct Shell {
    setup: Setup,
    /// Loaded by the first block.
    state: Mutex<Option<State>>,
    /// What the last block started from.
    state_before: Mutex<Option<State>>,
    jobs: Jobs,
    standby: Standby,
    holds: OnceCell<Result<(), String>>,
}

impl Shell {
    /// Touches nothing until a script runs.
    pub fn new(setup: Setup) -> Self {
        Self {
            setup,
            state: Mutex::default(),
            state_before: Mutex::default(),
            jobs: Jobs::default(),
            standby: Standby::default(),
            holds: OnceCell::new(),
        }
    }

    /// Whether a confined script really is confined, and if not, why. Tried once, at the cost of a block.
    pub async fn confinement_holds(&self) -> Result<(), String> {
        let attempt = async || {
            self.setup.make_folders()?;
            let probe = Probe::new(&self.setup.folder())?;
            let confinement = Confinement::On { network: false, read_only: false };
            let options = Options {
                confinement,
                timeout: Some(Duration::from_secs(60)),
                output_lines: 10,
                fresh: true,
            };
            self.run(&probe.script(), options, &mut |_| {}, &CancellationToken::new()).await
        };
        let judged = async || Probe::judge(&attempt().await.map_err(|error: Error| error.to_string())?);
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
        let (watch, exchange, recipe) = self.start_block(script, options).await?;
        let mut outcome = watch.follow(&self.jobs, on_output, cancel).await;
        *lock(&self.state_before) = Some(self.carried());
        if !options.fresh {
            outcome.directory =
                Some(self.carry_over(exchange.state())).filter(|now| *now != recipe.program.directory);
            self.standby.prepare(recipe);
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
        Ok(Watch { background: true, timeout: None, ..watch }.follow(&self.jobs, on_output, cancel).await)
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
        check(script)?;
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
        Ok(watch.follow(&self.jobs, on_output, cancel).await)
    }

    /// Takes back the last block's job, directory and variables, so that it can run again as it first did.
    pub async fn rewind(&self, last: &Outcome) {
        let before = lock(&self.state_before).take();
        self.carry_over(before);
        if let Some(job) = &last.job {
            self.stop_job(job.id).await;
        }
    }

    /// Where the next block starts.
    pub fn directory(&self) -> PathBuf {
        self.carried().directory(&self.setup)
    }

    /// What a confined block may touch.
    pub fn policy(&self) -> Policy {
        Policy::new(&self.setup, false, false)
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
    ) -> Result<(Watch<'a>, Exchange, Recipe), Error> {
        let started = Instant::now();
        check(script)?;
        self.setup.make_folders()?;
        let Options { confinement, timeout, output_lines, fresh } = options;
        let mut environment = Environment::block(&self.setup);
        let mut policy = None;
        if let Confinement::On { network, read_only } = confinement {
            environment.confine(&self.setup, network)?;
            policy.insert(Policy::new(&self.setup, network, read_only)).loopback_of =
                self.jobs.offline_keeper();
        }
        let state = if fresh { State::default() } else { self.carried() }.for_block(policy.is_some());
        let recipe = Recipe { program: bash(DRIVER, environment, &state.directory(&self.setup))?, policy };

        let mut bash = self.standby.take(&recipe).await?;
        bash.begin(&state, script)?;
        let Bash { keeper, exchange, output, requests } = bash;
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
        Ok((watch, exchange, recipe))
    }

    fn carried(&self) -> State {
        lock(&self.state).get_or_insert_with(|| State::load(&self.setup)).clone()
    }

    /// Keeps what a block left, and returns where the next one starts.
    fn carry_over(&self, left: Option<State>) -> PathBuf {
        if let Some(left) = left.filter(|left| lock(&self.state).as_ref() != Some(left)) {
            if let Err(error) = left.save(&self.setup) {
                tracing::warn!("the shell's variables will not survive a resume: {error}");
            }
            *lock(&self.state) = Some(left);
        }
        self.directory()
    }

    fn logs(&self) -> Logs {
        Logs { folder: self.setup.logs(), in_use: self.jobs().into_iter().map(|job| job.log).collect() }
    }
}

impl Drop for Shell {
    fn drop(&mut self) {
        self.setup.tidy();
    }
}

fn check(script: &str) -> Result<(), Error> {
    if script.contains('\0') { Err(Error::Nul) } else { Ok(()) }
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
