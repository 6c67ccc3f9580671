//! `sh`, `sh background` and `sh host` blocks, the test, and the user's own commands.

use std::time::Duration;

use super::event::{Event, Outcome};
use super::step::{Ask, Done, Next, Permit, Step};
use super::turn::Turn;
use super::{Ending, Error, Result, Session};
use crate::blocks::Action;
use crate::context::Masker;
use crate::prompt;
use crate::shell::{self, Confinement, Diagnosis, HostOptions, Options, Setup, Shell};
use crate::support::text;

impl Session {
    /// Made when first needed, which waits for the worktree.
    pub async fn shell(&self) -> Result<&Shell> {
        if let Some(shell) = self.shell.get() {
            return Ok(shell);
        }
        let layout = self.desk.ready(&self.cancel).await?;
        let setup = Setup {
            home: self.launch.home.clone(),
            conversation: self.thread.id().to_owned(),
            env: layout.environment(),
            roots: layout.roots,
            start: layout.start,
            writable: layout.writable,
            protected: layout.protected,
            key_variables: self.models.key_variables(),
        };
        Ok(self.shell.get_or_init(|| Shell::new(setup)))
    }

    /// The shell, if any script has needed it.
    pub fn shell_in_use(&self) -> Option<&Shell> {
        self.shell.get()
    }

    pub(super) async fn end_jobs(&mut self) {
        if let Some(shell) = self.shell.take() {
            let jobs = shell.jobs().len();
            shell.stop_jobs().await;
            if jobs > 0 {
                self.inform(&format!("Stopped {}.", text::count(jobs, "job")));
            }
        }
    }

    pub(super) async fn shell_block(&mut self, step: &mut Step<'_>) -> Result<Next> {
        let (confined, ask) = self.sandbox(step).await?;
        let network = match self.permit(step, ask).await {
            Ok(permit) => permit == Permit::Confirmed || self.settings.net,
            Err(next) => return Ok(next),
        };
        self.start_block(step).await?;
        let options = self.script_options(confined, network);
        let copied = self.copied_by(&step.proposal.body).await?;
        let mut done = self.run_script(step.proposal.id, &step.proposal.body, options).await?;
        if let Some(caveat) =
            self.git_caveat(&step.proposal.body, &copied).filter(|_| done.outcome == Outcome::Ok)
        {
            done.text = format!("{}\n{caveat}", done.text).trim_start_matches('\n').to_owned();
        }
        Ok(Next::Done(done))
    }

    pub(super) async fn background_block(&mut self, step: &mut Step<'_>) -> Result<Next> {
        let (confined, ask) = self.sandbox(step).await?;
        let ask = if self.settings.yes && self.settings.net { ask } else { Ask::Always };
        if ask == Ask::Always {
            step.proposal.warning.get_or_insert("This keeps running, with the network.".to_owned());
        }
        if let Err(next) = self.permit(step, ask).await {
            return Ok(next);
        }
        self.start_block(step).await?;
        let (options, mut show) = (self.script_options(confined, true), self.output_of(step.proposal.id));
        let outcome = self
            .shell()
            .await?
            .start_background(&step.proposal.body, options, &mut show, &self.cancel)
            .await?;
        Ok(Next::Done(done(&outcome)))
    }

    pub(super) async fn host_block(&mut self, step: &mut Step<'_>) -> Result<Next> {
        self.offer_merge().await?;
        step.proposal.warning =
            Some("This runs in your real folder, unconfined, and cannot be undone.".to_owned());
        let ask = if self.settings.yes && self.settings.no_sandbox { Ask::Never } else { Ask::Always };
        if let Err(next) = self.permit(step, ask).await {
            return Ok(next);
        }
        self.start_block(step).await?;
        let outcome = self.run_on_host(step.proposal.id, &step.proposal.body, false).await?;
        self.follow_user().await?;
        Ok(Next::Done(done(&outcome)))
    }

    /// Runs `--test`. If it fails, returns the result for the model.
    pub(super) async fn run_test(&mut self, command: &str, turn: &Turn) -> Result<Option<String>> {
        if Masker::mask_in(command).is_some() {
            return Err(Error::NeedsUser(
                "the test held a secret, which aish does not save; give --test again".to_owned(),
            ));
        }
        let proposal = self.propose(&Action::Shell, command);
        let failure = self.sandbox_failure().await?;
        let confined = self.wants_sandbox() && failure.is_none();
        if let Some(warning) = failure
            && !self.confirm(&format!("{warning}\nRun the test, {command}?")).await
        {
            return Err(Error::NeedsUser(format!("the test was not run. {warning}")));
        }
        // The test runs the model's code, so it has the network only if the user saw that code.
        let network = self.settings.net || !self.settings.yes && !turn.yes_to_all;
        let options = Options { fresh: true, ..self.script_options(confined, network) };
        self.front.emit(Event::Block(proposal.clone()));
        self.front.emit(Event::Started { id: proposal.id });
        let done = self.run_script(proposal.id, command, options).await?;
        self.checkpoint(&proposal);
        let done = self.announce(proposal.id, done);
        match done.outcome {
            Outcome::Ok => Ok(None),
            Outcome::Interrupted => Err(Error::Interrupted),
            _ => Ok(Some(done.element("test"))),
        }
    }

    /// `:CMD`. The model hears of it with the next message.
    pub async fn run_for_user(&mut self, script: &str) -> Result<Ending> {
        self.follow_user().await?;
        self.desk.run(|workspace| workspace.disarm_git()).await?;
        let proposal = self.propose(&Action::Shell, script);
        let outcome = self.run_on_host(proposal.id, script, true).await?;
        self.checkpoint(&proposal);
        let done = self.announce(proposal.id, done(&outcome));
        let exit = done.exit.map_or("none".to_owned(), |exit| exit.to_string());
        self.note(&prompt!("agent/user-ran", command = script, output = done.text, exit = exit))?;
        if self.mention_unmerged().await? {
            // Or there would be no conversation to find this work by.
            self.thread.persist()?;
        }
        Ok(match done.outcome {
            Outcome::Ok => Ending::Done,
            Outcome::Interrupted => Ending::Interrupted,
            _ => Ending::Failed,
        })
    }

    /// Whether a block will be confined, and so whether a yes given beforehand counts.
    async fn sandbox(&self, step: &mut Step<'_>) -> Result<(bool, Ask)> {
        step.proposal.warning = self.sandbox_failure().await?;
        Ok(match step.proposal.warning {
            Some(_) => (false, Ask::Always),
            None => (self.wants_sandbox(), Ask::Usually),
        })
    }

    /// Only the sandbox can make the worktree read-only, so a plan has it regardless.
    fn wants_sandbox(&self) -> bool {
        !self.settings.dry_run && (!self.settings.no_sandbox || self.settings.plan)
    }

    /// A warning, if the sandbox is wanted and does not take hold.
    async fn sandbox_failure(&self) -> Result<Option<String>> {
        if !self.wants_sandbox() {
            return Ok(None);
        }
        let advice = if self.settings.plan { "" } else { " -y asks until you pass --no-sandbox." };
        let reason = self.shell().await?.confinement_holds().await.err();
        Ok(reason.map(|reason| format!("This is not confined: {reason}.{advice}")))
    }

    fn script_options(&self, confined: bool, network: bool) -> Options {
        let confinement = Confinement::On { network, read_only: self.settings.plan };
        Options {
            confinement: if confined { confinement } else { Confinement::Off },
            timeout: Some(Duration::from_secs(self.settings.timeout.into())),
            output_lines: self.settings.output_lines as usize,
            fresh: false,
        }
    }

    fn output_of(&self, id: u64) -> impl FnMut(&str) + Send + use<> {
        let front = self.front.clone();
        move |text| front.emit(Event::Output { id, text: text.to_owned() })
    }

    /// Runs a script in the worktree, and again with the network if it wanted that and the user agrees.
    async fn run_script(&self, id: u64, script: &str, options: Options) -> Result<Done> {
        let (shell, mut show) = (self.shell().await?, self.output_of(id));
        let mut outcome = shell.run(script, options, &mut show, &self.cancel).await?;
        if outcome.diagnosis == Some(Diagnosis::Network)
            && self.confirm("That block seems to need the network. Run it again with it?").await
        {
            shell.rewind(&outcome).await;
            self.front.emit(Event::Started { id });
            let options = Options { confinement: self.script_options(true, true).confinement, ..options };
            outcome = shell.run(script, options, &mut show, &self.cancel).await?;
        }
        Ok(done(&outcome))
    }

    /// If the user interrupts, the turn stops once the result in hand is saved.
    async fn confirm(&self, question: &str) -> bool {
        matches!(self.ask(question).await, Ok(Some(true)))
    }

    /// The user's own command runs in the worktree; the model's runs in the real folder.
    async fn run_on_host(&self, id: u64, script: &str, by_user: bool) -> Result<shell::Outcome> {
        let (shell, layout) = (self.shell().await?, self.desk.ready(&self.cancel).await?);
        let Options { timeout, output_lines, .. } = self.script_options(false, true);
        let terminal = self.front.lend_terminal();
        let options = HostOptions {
            directory: if by_user { &layout.start } else { &self.projects.start },
            terminal: terminal.is_some(),
            pagers: by_user,
            timeout: timeout.filter(|_| !by_user),
            output_lines,
        };
        Ok(shell.run_host(script, options, &mut self.output_of(id), &self.cancel).await?)
    }
}

fn done(outcome: &shell::Outcome) -> Done {
    let (result, exit, summary) = match outcome.ending {
        shell::Ending::Exit(0) => (Outcome::Ok, Some(0), "exit 0".to_owned()),
        shell::Ending::Exit(exit) => (Outcome::Failed, Some(exit), format!("exit {exit}")),
        shell::Ending::Timeout => (Outcome::Failed, None, "timed out".to_owned()),
        shell::Ending::Interrupted => (Outcome::Interrupted, None, "interrupted".to_owned()),
        shell::Ending::Running => (Outcome::Ok, None, "running".to_owned()),
    };
    let output = Some(outcome.text.trim_end_matches('\n').to_owned()).filter(|text| !text.is_empty());
    let text = output.into_iter().chain(outcome.notes()).collect::<Vec<_>>().join("\n");
    let job = outcome.job.as_ref().map_or_default(|job| format!(" · job {} goes on · /jobs", job.id));
    Done {
        outcome: result,
        exit,
        summary: format!("{summary} · {}{job}", text::duration(outcome.duration)),
        text,
    }
}
