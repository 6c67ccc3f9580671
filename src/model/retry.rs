//! When to try a failed request again.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::error::{Failure, Fault};
use crate::support::text;
use crate::support::user::{Progress, User};

const TRIES: u32 = 5;
/// A server that asks for a longer wait than this is down.
const MAX_WAIT: Duration = Duration::from_secs(600);

pub struct Tries {
    /// What the waits add up to, unless the server asks for others.
    allowance: Duration,
    made: u32,
}

impl Tries {
    pub fn new(allowance: Duration) -> Self {
        Self { allowance, made: 0 }
    }

    pub fn one() -> Self {
        Self { allowance: Duration::ZERO, made: TRIES - 1 }
    }

    /// Counts down to the next try, or gives the failure back if there is to be none.
    pub async fn wait(&mut self, mut failure: Failure, user: &dyn User) -> Result<(), Failure> {
        self.made += 1;
        let asked = failure.retry_after;
        if let Some(asked) = asked.filter(|asked| *asked > MAX_WAIT) {
            failure.words += &format!(", and asks for a wait of {}", text::duration(asked));
            return Err(failure);
        }
        if failure.fault != Fault::Down || self.made == TRIES {
            return Err(failure);
        }
        // The waits double and add up to the allowance. Jitter keeps parallel requests from returning together.
        let share = f64::from(1 << (self.made - 1)) / f64::from((1 << (TRIES - 1)) - 1);
        let backoff = self.allowance.mul_f64(share * (0.85 + fastrand::f64() * 0.3));
        let until = Instant::now() + asked.unwrap_or(backoff);
        let _clear = ClearProgress(user);
        loop {
            let left = until.saturating_duration_since(Instant::now());
            let seconds = left.as_secs_f64().ceil();
            let label = format!("Try {} of {TRIES} in {seconds} s: {failure}", self.made + 1);
            user.progress(Some(Progress { label, fraction: None }));
            sleep(left.min(Duration::from_secs(1))).await;
            if Instant::now() >= until {
                return Ok(());
            }
        }
    }
}

/// Takes the progress line away, also when the work is cancelled.
pub struct ClearProgress<'a>(pub &'a dyn User);

impl Drop for ClearProgress<'_> {
    fn drop(&mut self) {
        self.0.progress(None);
    }
}
