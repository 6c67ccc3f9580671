//! Markup for the page and for exports. Nothing here reads or writes anything.

mod code;
pub mod diff;
pub mod html;
pub mod markdown;
pub mod transcript;

use base64::Engine;
use html::{Html, html};
use sha2::{Digest, Sha256};

use crate::conversation::PAGE_START;

const STYLE: &str = concat!(include_str!("../assets/content.css"), include_str!("../assets/page.css"));

/// A whole document that needs no other file, and the policy that lets it load none.
pub struct Document {
    pub html: Html,
    pub policy: String,
}

impl Document {
    pub fn new(title: &str, body: &Html, script: Option<&str>) -> Self {
        let (allowed, script) = match script {
            Some(script) => (
                format!("; script-src {}; connect-src 'self'", pinned(script)),
                Html::trusted(format!("<script type='module'>{script}</script>")),
            ),
            None => Default::default(),
        };
        let policy = format!(
            "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; style-src {}{allowed}",
            pinned(STYLE)
        );
        let html = html!(
            "{}<meta http-equiv='Content-Security-Policy' content='{}'>\
             <meta name='viewport' content='width=device-width'>\
             <title>{}</title><link rel='icon' href='data:image/svg+xml,{}'><style>{}</style>\n{}{}</html>\n",
            Html::trusted(PAGE_START.to_owned()),
            policy,
            title,
            html::encoded(include_str!("../assets/icon.svg")),
            Html::trusted(STYLE.to_owned()),
            *body,
            script,
        );
        Self { html, policy }
    }
}

/// Lets a policy allow this one inline style or script.
fn pinned(source: &str) -> String {
    format!("'sha256-{}'", base64::prelude::BASE64_STANDARD.encode(Sha256::digest(source)))
}
