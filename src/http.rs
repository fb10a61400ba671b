//! The HTTP set-up that the hub and servers share.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use ureq::Agent;
use ureq::config::ConfigBuilder;
use ureq::http::HeaderMap;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::AgentScope;

/// With the system's certificates. It follows no redirect, as a key must stay with its host.
pub fn config() -> ConfigBuilder<AgentScope> {
    #[allow(deprecated, reason = "the other provider, aws-lc, adds a minute to the build")]
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    Agent::config_builder()
        .tls_config(tls.build())
        .user_agent(concat!("neartie/", env!("CARGO_PKG_VERSION")))
        .accept_encoding("identity")
        .http_status_as_error(false)
        .max_redirects(0)
}

pub fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// From `Retry-After`, in seconds or as a date, from OpenAI's `Retry-After-Ms`, or from the `t=` of the hub's `RateLimit`.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let seconds = |text: &str| Duration::try_from_secs_f64(text.parse().ok()?).ok();
    if let Some(thousand_times) = header(headers, "retry-after-ms").and_then(seconds) {
        return Some(thousand_times / 1000);
    }
    let rate_limit = || header(headers, "ratelimit")?.split(';').find_map(|part| part.trim().strip_prefix("t="));
    let value = header(headers, "retry-after").or_else(rate_limit)?;
    seconds(value).or_else(|| httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).ok())
}
