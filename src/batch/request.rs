//! What is sent for a prompt.

use std::path::Path;

use super::error::{Error, Result};
use super::plan::{Action, Mode};
use super::read::{Batch, Group, Job};
use crate::context::{attach, is_worth_reading};
use crate::conversation::{Chain, Context, Keys, Reply};
use crate::model::{Delta, Message, Model};
use crate::prompt;
use crate::support::user::Level;

/// The most text from other files that goes with a line edit.
const MAX_NEIGHBOUR_BYTES: usize = 64 << 10;

/// A request, exactly as it will be sent: secrets are masked.
#[derive(Clone)]
pub struct Draft {
    /// `None` until the user has one.
    pub model: Option<Model>,
    pub system: String,
    pub messages: Vec<Message>,
    pub temperature: Option<f64>,
    pub max_tokens: Option<u64>,
}

impl Group {
    pub fn with_files(&self) -> &(String, Chain) {
        self.with_files.get_or_init(|| {
            let text = self.system_with(self.jobs.iter());
            let print = Chain::of(&text);
            (text, print)
        })
    }

    /// Generated replies are left out: each would make all the others stale.
    fn system_with<'a>(&self, jobs: impl Iterator<Item = &'a Job>) -> String {
        let file = |job: &Job| {
            let exchange = job.exchange();
            let fixed = exchange.reply.as_ref().filter(|_| job.prompt.keys.skip && exchange.is_combined());
            let text = paragraphs([&exchange.message.text, fixed.map_or("", |reply| &reply.text)]);
            prompt!("batch/file", name = exchange.path.file_name().unwrap_or_default().display(), text = text)
        };
        match jobs.map(file).collect::<Vec<_>>().join("\n") {
            files if files.is_empty() => self.system.clone(),
            files => paragraphs([&self.system, &prompt!("batch/folder", files = files)]),
        }
    }

    pub fn system_for(&self, keys: &Keys) -> &str {
        match keys.context {
            Context::None => "",
            Context::Folder if !keys.isolated => &self.with_files().0,
            _ => &self.system,
        }
    }
}

fn paragraphs(parts: [&str; 2]) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}

fn with_passages(prompt: String, passages: &str) -> String {
    if passages.is_empty() { prompt } else { prompt!("batch/passages", passages = passages, prompt = prompt) }
}

impl Batch {
    /// The request for each prompt that would run, given the replies as they are now.
    pub fn drafts(&self, mode: Mode) -> impl Iterator<Item = (&Path, Result<Draft>)> {
        self.groups.iter().flat_map(move |group| {
            let running = self.plan(group, mode).into_iter().filter(|(_, item)| item.runs);
            running.map(move |(at, item)| {
                (item.path, self.draft(group, at, group.jobs[at].action(item.status, mode)))
            })
        })
    }

    pub(super) fn draft(&self, group: &Group, at: usize, action: Action) -> Result<Draft> {
        let job = &group.jobs[at];
        let passages = job.passages.as_ref().map_err(|why| Error::Plugin(why.clone()))?;
        let history = if job.has_history() { &group.jobs[..at] } else { &[] };
        let keys = &job.prompt.keys;
        let mut draft = self.start(self.model(job).cloned(), group.system_for(keys), keys, group, history)?;
        draft.messages.push(self.message(job, passages, group)?);
        if let (Action::Continue, Some(reply)) = (action, &job.exchange().reply) {
            draft.messages.push(Message::assistant(self.services.masker.mask(&reply.text)));
            draft.messages.push(Message::user(prompt!("batch/continue")));
        }
        Ok(draft)
    }

    /// The request for one more turn, after the prompts of the folder that [`around`](Self::around) read.
    pub async fn turn(&self, text: &str) -> Result<Draft> {
        let group = self.only_group()?;
        let text = self.fill_in(group, text)?;
        self.extra(group, group.system_for(&group.scope.keys), &text, text.clone()).await
    }

    /// The request for a line edit of `file`. `message` wraps the user's words.
    pub(super) async fn edit_turn(
        &self,
        file: &Path,
        text: &str,
        message: impl FnOnce(&str) -> String,
    ) -> Result<Draft> {
        let group = self.only_group()?;
        let keys = &group.scope.keys;
        let mut room = MAX_NEIGHBOUR_BYTES;
        let mut fits = |job: &&Job| {
            room.checked_sub(job.exchange().message.text.len()).map(|left| room = left).is_some()
        };
        // Nobody chose these files, and a link may lead to one that is ignored.
        let is_neighbour =
            |path: &Path| path != file && is_worth_reading(&path.to_string_lossy()) && !path.is_symlink();
        let system = match keys.context {
            Context::Folder if !keys.isolated => group.system_with(
                group.jobs.iter().filter(|job| is_neighbour(&job.exchange().path)).filter(&mut fits),
            ),
            _ => group.system_for(keys).to_owned(),
        };
        let text = self.fill_in(group, text)?;
        self.extra(group, &system, &text, message(&text)).await
    }

    /// Sends a request whose reply is not saved.
    pub async fn ask(&self, draft: &Draft, on_delta: &(dyn Fn(Delta) + Sync)) -> Result<Reply> {
        let model = match &draft.model {
            Some(model) => model.clone(),
            None => self.services.ask_for_model().await?,
        };
        self.services.send(draft, &model, on_delta).await
    }

    fn only_group(&self) -> Result<&Group> {
        let hidden = || Error::Usage("that folder is hidden or ignored; pass it as --root".to_owned());
        self.groups.first().ok_or_else(hidden)
    }

    fn fill_in(&self, group: &Group, text: &str) -> Result<String> {
        let mut unknown = Vec::new();
        let text = group.scope.view().render(text.to_owned(), &mut unknown);
        if !unknown.is_empty() {
            let notice = format!("--prompt: {} names no variable, and is sent as it is.", unknown.join(", "));
            self.services.user.notice(Level::Info, &notice);
        }
        text.map_err(|cause| Error::Usage(format!("--prompt: {cause}")))
    }

    async fn extra(&self, group: &Group, system: &str, query: &str, message: String) -> Result<Draft> {
        let keys = &group.scope.keys;
        let model = match self.services.spec(keys) {
            Some(spec) => Some(self.resolve(&spec, keys, &group.path)?),
            None => self.services.default_model().await?,
        };
        let has_history = keys.context == Context::Conversation && !keys.isolated;
        let mut draft =
            self.start(model, system, keys, group, if has_history { &group.jobs } else { &[] })?;
        let passages = match &self.plugin {
            Some(plugin) => plugin.passages_for(query, &self.source, &self.services).await?,
            None => String::new(),
        };
        draft.messages.push(Message::user(self.services.masker.mask(&with_passages(message, &passages))));
        Ok(draft)
    }

    fn start(
        &self,
        model: Option<Model>,
        system: &str,
        keys: &Keys,
        group: &Group,
        history: &[Job],
    ) -> Result<Draft> {
        let mask = |text| self.services.masker.mask(text);
        let mut messages = Vec::with_capacity(history.len() * 2 + 1);
        for job in history {
            messages.push(self.message(job, "", group)?);
            messages.extend(job.exchange().reply.as_ref().map(|reply| Message::assistant(mask(&reply.text))));
        }
        let (temperature, max_tokens) = (keys.temperature, self.services.max_tokens(keys));
        Ok(Draft { model, system: mask(system).into_owned(), messages, temperature, max_tokens })
    }

    fn message(&self, job: &Job, passages: &str, group: &Group) -> Result<Message> {
        let saved = &job.exchange().message;
        let mut message =
            Message::user(self.services.masker.mask(&with_passages(saved.for_model(), passages)));
        for attachment in saved.media.iter().rev() {
            attach::add_to(&mut message, attachment, attachment.read(&group.path)?, &self.services.masker);
        }
        Ok(message)
    }
}
