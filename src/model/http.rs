//! The HTTP clients that all of aish shares, each built when first used.

use std::net::IpAddr;
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use reqwest::{Client, ClientBuilder, Response, Url, redirect};

use super::error::{Failure, Fault};
use super::services::variable;

const MAX_ERROR_BYTES: usize = 64 << 10;

/// A client for `url`. It follows redirects within one origin only, so keys stay where they were sent.
pub fn client(url: &str) -> Result<Client, Failure> {
    static CLIENTS: [OnceLock<Client>; 4] = [const { OnceLock::new() }; 4];
    let (direct, secure) = (is_loopback(url), needs_roots(url));
    let slot = &CLIENTS[usize::from(direct) * 2 + usize::from(secure)];
    if let Some(client) = slot.get() {
        return Ok(client.clone());
    }
    let same_origin = redirect::Policy::custom(|next| match next.previous() {
        [first, rest @ ..] if first.origin() == next.url().origin() && rest.len() < 5 => next.follow(),
        _ => next.stop(),
    });
    let client = builder(direct, secure).redirect(same_origin).build().map_err(unusable)?;
    Ok(slot.get_or_init(|| client).clone())
}

/// A client that follows a download to another host, without the `Authorization` header.
pub(super) fn downloader(url: &str) -> Result<Client, Failure> {
    let direct = is_loopback(url);
    builder(direct, !direct || needs_roots(url))
        .read_timeout(Duration::from_secs(60))
        .build()
        .map_err(unusable)
}

fn builder(direct: bool, secure: bool) -> ClientBuilder {
    // An error means that it is installed already.
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds with a C compiler alone")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = Client::builder()
        .user_agent(concat!("aish/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(15));
    let builder = if direct { builder.no_proxy() } else { builder };
    // Reading the system's roots takes longer than all the rest of start-up.
    if secure { builder } else { builder.tls_certs_only([]) }
}

fn unusable(error: reqwest::Error) -> Failure {
    Failure { fault: Fault::Certificate, ..Failure::transport(&error) }
}

fn needs_roots(url: &str) -> bool {
    let is_secure = |url: &str| url.get(..6).is_some_and(|scheme| scheme.eq_ignore_ascii_case("https:"));
    let proxies = ["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"];
    is_secure(url) || !is_loopback(url) && proxies.into_iter().filter_map(variable).any(|url| is_secure(&url))
}

pub(super) fn is_loopback(url: &str) -> bool {
    let Ok(url) = Url::parse(url) else { return false };
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback() || ip.is_unspecified())
}

/// The response, if it is a success.
pub(super) async fn accepted(sent: reqwest::Result<Response>) -> Result<Response, Failure> {
    let mut response = sent.map_err(|error| Failure::transport(&error))?;
    if response.status().is_success() {
        return Ok(response);
    }
    let mut body = Vec::new();
    while body.len() < MAX_ERROR_BYTES
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend_from_slice(&chunk);
    }
    let failure = Failure::response(response.status().as_u16(), &String::from_utf8_lossy(&body));
    Err(Failure { retry_after: retry_after(|name| response.headers().get(name)?.to_str().ok()), ..failure })
}

/// The wait that a response's headers ask for.
pub(super) fn retry_after<'a>(header: impl Fn(&str) -> Option<&'a str>) -> Option<Duration> {
    let number =
        |name: &str, unit: f64| Duration::try_from_secs_f64(header(name)?.parse::<f64>().ok()? * unit).ok();
    number("retry-after-ms", 0.001).or_else(|| number("retry-after", 1.0)).or_else(|| {
        let date = httpdate::parse_http_date(header("retry-after")?).ok()?;
        Some(date.duration_since(SystemTime::now()).unwrap_or_default())
    })
}
