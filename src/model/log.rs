//! What `--log-level` shows of each try. Headers, where the keys go, never come here.

use tokio::time::Instant;
use tracing::{debug, trace};

use super::error::Failure;
use super::types::{Finish, Request, Usage};
use super::wire::Target;
use crate::support::text;

pub struct Log<'a> {
    target: &'a Target,
    sent: Instant,
}

impl<'a> Log<'a> {
    /// `debug` shows the newest message, and `trace` the rest too.
    pub fn request(target: &'a Target, request: &Request<'_>) -> Self {
        debug!(
            server = %target.host(),
            messages = request.messages.len(),
            estimated_tokens = request.tokens(),
            max_tokens = request.max_output_tokens,
            temperature = request.temperature,
            effort = request.effort.map(tracing::field::debug),
            "request to {}",
            target.spec()
        );
        trace!("system: {:?}", request.system);
        if let Some((newest, earlier)) = request.messages.split_last() {
            for message in earlier {
                trace!("{:?}: {:?}", message.role, message.text);
            }
            debug!("{:?}: {:?}", newest.role, newest.text);
        }
        Self { target, sent: Instant::now() }
    }

    pub fn end(self, ended: &Result<Finish, Failure>, first_text: Option<Instant>, usage: Usage) {
        let (target, took) = (self.target, self.sent.elapsed());
        match ended {
            Ok(finish) => debug!(
                first_text = first_text.map(|at| text::duration(at - self.sent)),
                input = usage.input,
                cached = usage.cached,
                output = usage.output,
                ?finish,
                "reply from {} in {}",
                target.spec(),
                text::duration(took)
            ),
            Err(failure) => {
                debug!(
                    "{} failed after {}: {}",
                    target.spec(),
                    text::duration(took),
                    target.tidy(failure.clone())
                );
            }
        }
    }
}
