//! Parses a server's address in the various forms in which users paste it, and classifies the address as local, private
//! or public.

use std::net::IpAddr;

use anyhow::{Result, bail, ensure};
use ureq::http::Uri;

pub(super) const AZURE_QUERY: &str = "?api-version=";

const ENDPOINTS: [&str; 8] = [
    "/chat/completions",
    "/completions",
    "/completion",
    "/responses",
    "/models",
    "/api/generate",
    "/api/chat",
    "/api/tags",
];

/// Normalises a server's address to its base URL, without `/v1` or an endpoint's path. No error message quotes `text`,
/// because it may contain a password or a key.
pub fn parse_address(text: &str) -> Result<String> {
    let text = text.trim().split('#').next().unwrap_or_default();
    let (text, query) = text.split_at(text.find('?').unwrap_or(text.len()));
    let is_version = |version: &str| version.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    ensure!(
        !text.contains('@') && (query.is_empty() || query.strip_prefix(AZURE_QUERY).is_some_and(is_version)),
        "a server's address takes no password, and no query but Azure's api-version; put the key into NEARTIE_API_KEY"
    );
    let (scheme, rest) = match text.split_once("://") {
        Some(parts) => parts,
        None => (usual_scheme(text, api_key().is_some())?, text),
    };
    let rest = rest.trim_end_matches('/');
    let rest = ENDPOINTS.iter().find_map(|endpoint| rest.strip_suffix(endpoint)).unwrap_or(rest);
    let address = format!("{}://{}", scheme.to_lowercase(), rest.strip_suffix("/v1").unwrap_or(rest));
    let uri = address.parse::<Uri>().unwrap_or_default();
    ensure!(
        matches!(uri.scheme_str(), Some("http" | "https")) && uri.host().is_some_and(|host| !host.is_empty()),
        "a server's address looks like http://localhost:8080"
    );
    Ok(address + query)
}

/// Chooses `http` or `https` for an address that was given without a scheme. Ports 443 and 8443 get HTTPS. Otherwise an
/// address on this machine gets HTTP. An address on another machine gets HTTPS if it has no port, and HTTP if it has
/// one. That last case fails if an API key is set, so that a guess never sends the key unencrypted over the network.
fn usual_scheme(address: &str, has_key: bool) -> Result<&'static str> {
    let uri: Uri = format!("http://{address}").parse().unwrap_or_default();
    match uri.port_u16() {
        Some(443 | 8443) => Ok("https"),
        _ if uri.host().is_some_and(is_loopback) => Ok("http"),
        None => Ok("https"),
        Some(_) if has_key => {
            bail!("with a key, start the address with https:// or http://")
        }
        Some(_) => Ok("http"),
    }
}

pub(super) fn api_key() -> Option<String> {
    std::env::var("NEARTIE_API_KEY").ok().map(|key| key.trim().to_owned()).filter(|key| !key.is_empty())
}

/// Returns the host and port of an address, such as `localhost:8080` for `http://localhost:8080/api`.
pub fn host_and_port(address: &str) -> &str {
    address.split(['/', '?']).nth(2).unwrap_or(address)
}

fn host_of(address: &str) -> String {
    address.parse::<Uri>().unwrap_or_default().host().unwrap_or_default().into()
}

/// Returns whether requests to this address travel unencrypted to another machine, so that anyone on the network path
/// could read them.
pub(super) fn is_in_clear(address: &str) -> bool {
    address.starts_with("http://") && !is_loopback(&host_of(address))
}

/// Returns whether the address is on this machine or on a private network. This is judged from the IP address or the
/// host name alone.
pub(super) fn is_private(address: &str) -> bool {
    let host = host_of(address);
    match host.trim_matches(['[', ']']).parse() {
        Ok(IpAddr::V4(ip)) => ip.is_loopback() || ip.is_private(),
        Ok(IpAddr::V6(ip)) => ip.is_loopback() || ip.is_unique_local(),
        Err(_) => !host.contains('.') || [".local", ".lan", ".internal"].iter().any(|end| host.ends_with(end)),
    }
}

pub(super) fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machine_gets_a_key_in_clear_and_only_a_private_address_is_the_users_own() {
        let addresses =
            ["http://localhost:1", "http://[::1]:1", "http://10.0.0.2:1", "https://box", "http://example.com"];
        assert_eq!(addresses.map(is_in_clear), [false, false, true, false, true]);
        assert_eq!(addresses.map(is_private), [true, true, true, true, false]);
    }

    #[test]
    fn every_way_to_paste_an_address_gives_the_root() {
        for end in ["", "/", "/v1", "/v1/", "/v1/chat/completions", "/completion", "/api/chat", "/#/chat/1 "] {
            for start in ["localhost:8080", " HTTP://localhost:8080"] {
                assert_eq!(parse_address(&format!("{start}{end}")).unwrap(), "http://localhost:8080");
            }
        }
        assert_eq!(parse_address("example.com/api/v1").unwrap(), "https://example.com/api");
        let schemes = ["box:443", "box:8080", "[::1]:8080"].map(|address| usual_scheme(address, true).ok());
        assert_eq!(
            (schemes, usual_scheme("box:8080", false).ok()),
            ([Some("https"), None, Some("http")], Some("http"))
        );
        for wrong in ["", "ftp://a", "http://", "a b", "http://me:secret@a", "http://a?key=secret"] {
            assert!(!parse_address(wrong).unwrap_err().to_string().contains("secret"));
        }
    }
}
