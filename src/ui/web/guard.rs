//! Who may use the server: a request with the token, to a loopback name, from no other site.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use http::header::{self, HeaderName, HeaderValue};

use crate::support::home::{fingerprint, random_token};

pub struct Guard {
    pub token: String,
    port: u16,
}

impl Guard {
    pub fn new(port: u16) -> std::io::Result<Self> {
        Ok(Self { token: random_token()?, port })
    }

    fn refusal(&self, request: &Request) -> Option<(StatusCode, &'static str)> {
        let header = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
        let host = header(header::HOST).unwrap_or_default();
        // Any other name may be a site that has pointed its own address at this machine.
        if !["127.0.0.1", "localhost"].iter().any(|name| host == format!("{name}:{}", self.port)) {
            return Some((StatusCode::FORBIDDEN, "This server answers only to 127.0.0.1 and localhost."));
        }
        if header(header::ORIGIN).is_some_and(|origin| origin.strip_prefix("http://") != Some(host)) {
            return Some((StatusCode::FORBIDDEN, "Other sites may not use this server."));
        }
        let mut query = request.uri().query().unwrap_or_default().split('&');
        let token = query.find_map(|pair| pair.strip_prefix("token=")).unwrap_or_default();
        // Comparing digests takes a time that says nothing about the token.
        (fingerprint(token.as_bytes()) != fingerprint(self.token.as_bytes())).then_some((
            StatusCode::UNAUTHORIZED,
            "Open the address that aish serve printed, with its token.",
        ))
    }
}

pub async fn check(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let mut response = match guard.refusal(&request) {
        Some(refusal) => refusal.into_response(),
        None => next.run(request).await,
    };
    let headers = [
        (header::CACHE_CONTROL, "no-store"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::X_FRAME_OPTIONS, "DENY"),
        (HeaderName::from_static("cross-origin-opener-policy"), "same-origin"),
    ];
    response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}
