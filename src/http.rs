//! The HTTP client's configuration, and helpers for its responses. Both downloads from the hub and requests to model
//! servers use them.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rustls::CertificateError;
use ureq::Agent;
use ureq::config::ConfigBuilder;
use ureq::http::HeaderMap;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::AgentScope;

/// Returns the base configuration for an HTTP client, which trusts the system's TLS certificates. The client follows no
/// redirects, so that an API key is never forwarded to another host.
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

/// If `error` is a failure to verify a server's TLS certificate, returns a message that gives the cause and how to fix
/// it. Returns `None` for any other error.
pub fn certificate_problem(error: &ureq::Error) -> Option<String> {
    let cause = match error {
        ureq::Error::Rustls(cause) => cause,
        ureq::Error::Io(io) => io.get_ref()?.downcast_ref()?,
        _ => return None,
    };
    let way_out = match cause {
        rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer | CertificateError::BadSignature)
        | rustls::Error::General(_) => {
            "install the system's certificates (ca-certificates), or set SSL_CERT_FILE to the one that your network uses"
        }
        rustls::Error::InvalidCertificate(why) if why.to_string().contains("CaUsedAsEndEntity") => {
            "it is marked as an authority's (CA:TRUE), which a server's own can't be, whoever trusts it; \
             make it again with basicConstraints=CA:FALSE"
        }
        rustls::Error::InvalidCertificate(_) => "check the address and this machine's clock, or have it replaced",
        _ => return None,
    };
    Some(format!("certificate can't be verified ({cause}); {way_out}"))
}

pub fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// Returns how long a server asks the client to wait before it retries. The time comes from OpenAI's `Retry-After-Ms`
/// header, from `Retry-After` (in seconds or as a date), or from the `t=` part of the hub's `RateLimit` header.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let seconds = |text: &str| Duration::try_from_secs_f64(text.parse().ok()?).ok();
    if let Some(thousand_times) = header(headers, "retry-after-ms").and_then(seconds) {
        return Some(thousand_times / 1000);
    }
    let rate_limit = || header(headers, "ratelimit")?.split(';').find_map(|part| part.trim().strip_prefix("t="));
    let value = header(headers, "retry-after").or_else(rate_limit)?;
    seconds(value).or_else(|| httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).ok())
}
