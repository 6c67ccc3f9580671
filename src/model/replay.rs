//! `replay:FOLDER` answers with a saved conversation's replies, in order.

use std::sync::Once;

use futures_util::{StreamExt, stream};

use super::error::{Error, Failure, Fault};
use super::types::{Finish, Request, Role};
use super::wire::{Piece, Pieces, Provider, Target};
use crate::conversation::{self, Store};
use crate::support::front_matter;
use crate::support::home::{self, Home};
use crate::support::user::{Level, User};

const TOUR: [&str; 6] = [
    include_str!("../../conversations/tour/0001.md.ailly.md"),
    include_str!("../../conversations/tour/0002.md.ailly.md"),
    include_str!("../../conversations/tour/0003.md.ailly.md"),
    include_str!("../../conversations/tour/0004.md.ailly.md"),
    include_str!("../../conversations/tour/0005.md.ailly.md"),
    include_str!("../../conversations/tour/0006.md.ailly.md"),
];

pub fn is_built_in(name: &str) -> bool {
    name.eq_ignore_ascii_case("tour")
}

pub struct Replay {
    replies: Vec<(String, Finish)>,
    announced: Once,
}

impl Replay {
    pub fn new(name: &str, home: &Home) -> Result<Self, Error> {
        let replies = match is_built_in(name) {
            true => TOUR.map(|file| (front_matter::split(file).1.trim().to_owned(), Finish::Stop)).into(),
            false => read(name, home).map_err(|why| {
                Error::Setup(format!(
                    "cannot replay {name}: {why}; name a conversation's folder, or use replay:tour"
                ))
            })?,
        };
        Ok(Self { replies, announced: Once::new() })
    }

    /// Counted from the conversation itself, so that `/retry` and resuming need no state of their own.
    /// Replies from before the replay began, by another model, do not count.
    fn position(&self, request: &Request<'_>) -> usize {
        fn first_line(text: &str) -> Option<&str> {
            text.trim().lines().next()
        }
        let opening = self.replies.first().and_then(|(text, _)| first_line(text));
        let given = request.messages.iter().filter(|message| message.role == Role::Assistant);
        given.skip_while(|message| first_line(&message.text) != opening).count()
    }
}

fn read(folder: &str, home: &Home) -> Result<Vec<(String, Finish)>, Box<dyn std::error::Error>> {
    if !home::expand_tilde(folder).is_dir() {
        return Err("it is not a folder".into());
    }
    let store = Store::new(home);
    let mut thread = store.read(&store.find(folder)?)?;
    if let Some(problem) = thread.take_problems().into_iter().next() {
        return Err(problem.into());
    }
    let saved = thread.exchanges().iter().filter_map(|exchange| exchange.reply.as_ref());
    let replies: Vec<_> = saved
        .filter(|reply| !reply.text.trim().is_empty())
        .map(|reply| {
            // Blocks that did not run then, because the reply was cut short, do not run now.
            let is_whole = reply.record.finish == conversation::Finish::Complete;
            (reply.text.clone(), if is_whole { Finish::Stop } else { Finish::Length })
        })
        .collect();
    if replies.is_empty() { Err("it holds no replies".into()) } else { Ok(replies) }
}

#[async_trait::async_trait]
impl Provider for Replay {
    async fn prepare(&self, target: &Target, user: &dyn User) -> Result<(), Error> {
        self.announced.call_once(|| {
            let label = format!(
                "Replay of {}: the replies are saved, whatever you type. In a turn, blocks really run.",
                target.model
            );
            user.notice(Level::Info, &label);
        });
        Ok(())
    }

    async fn stream(&self, _: &Target, _: Option<&str>, request: &Request<'_>) -> Result<Pieces, Failure> {
        let (text, finish) = self
            .replies
            .get(self.position(request))
            .ok_or_else(|| Failure::new(Fault::Rejected, "the replay is over"))?;
        let lines: Vec<Piece> = text.split_inclusive('\n').map(|line| Piece::Text(line.to_owned())).collect();
        Ok(stream::iter(lines.into_iter().chain([Piece::Finish(*finish)]).map(Ok)).boxed())
    }
}
