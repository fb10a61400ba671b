//! Opens the socket on which the room's server listens, and builds the URL that students open. The URL contains a
//! random secret.

use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener, UdpSocket};
use std::str::FromStr;

use anyhow::{Context, Result, anyhow};
use hyper::Uri;

/// The 32 characters from which the secret in the room's URL is made, so each character carries five bits. Letters that
/// are easily misread are left out.
const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
const SECRET_CHARACTERS: usize = 14;

/// The IP address and port on which the room's server listens. If the user gives no port, any free port is used.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Listen(SocketAddr);

impl Listen {
    pub const THIS_COMPUTER: Self = Self(SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 0));
    pub const NETWORK: Self = Self(SocketAddr::new(IpAddr::V4(Ipv4Addr::UNSPECIFIED), 0));
}

impl FromStr for Listen {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim().replacen("localhost", "127.0.0.1", 1);
        let address = text.parse().or_else(|_| text.parse().map(|ip| SocketAddr::new(ip, 0)));
        address
            .map(Self)
            .map_err(|_| "give an IP address, with or without a port: 0.0.0.0:8080 opens the room to the network")
    }
}

/// The public URL of a reverse proxy that forwards the students' requests to the room.
#[derive(Clone, Debug)]
pub struct PublicUrl(String);

impl FromStr for PublicUrl {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim().trim_end_matches('/');
        let is_plain = |uri: Uri| {
            matches!(uri.scheme_str(), Some("http" | "https")) && uri.host().is_some_and(|host| !host.is_empty())
        };
        if text.len() <= 200 && text.is_ascii() && !text.contains(['?', '#', '@']) && text.parse().is_ok_and(is_plain) {
            Ok(Self(text.into()))
        } else {
            Err("give an address such as https://cs.example.edu/room, without a query, a fragment or a password")
        }
    }
}

/// The room's listening socket and its URL, before a server has been started to accept connections on the socket.
pub struct Entrance {
    pub(super) listener: TcpListener,
    pub(super) secret: String,
    /// The URL that students open. It ends in a random secret, which keeps strangers out of the room, and a slash.
    pub address: String,
    /// The local IP address and port to which the socket is bound.
    pub local: SocketAddr,
    /// Whether other devices can reach the room. This is false if the room listens only on a loopback address and has
    /// no public URL.
    pub is_open_to_others: bool,
}

impl Entrance {
    pub fn bind(Listen(wanted): Listen, public_url: Option<&PublicUrl>) -> Result<Self> {
        let listener = TcpListener::bind(wanted).map_err(|error| match error.kind() {
            ErrorKind::AddrInUse => anyhow!(
                "port {} is in use; choose another with --listen, or leave the port out to take any free one",
                wanted.port()
            ),
            _ => anyhow!("can't listen on {wanted}: {error}"),
        })?;
        let local = listener.local_addr()?;
        let base = match public_url {
            Some(PublicUrl(url)) => url.clone(),
            None if local.ip().is_unspecified() => format!("http://{}", SocketAddr::new(own_address()?, local.port())),
            None => format!("http://{local}"),
        };
        let mut random = [0; SECRET_CHARACTERS];
        getrandom::fill(&mut random).context("can't make a secret for the room")?;
        let secret: String =
            random.iter().map(|&byte| char::from(ALPHABET[usize::from(byte) % ALPHABET.len()])).collect();
        let is_open_to_others = public_url.is_some() || !local.ip().is_loopback();
        Ok(Self { listener, address: format!("{base}/{secret}/"), secret, local, is_open_to_others })
    }
}

/// Returns this computer's IP address on its network, by connecting a UDP socket and reading the socket's local
/// address. Connecting only asks the system for a route, and sends nothing.
fn own_address() -> Result<IpAddr> {
    let route = || {
        let socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))?;
        // The address 192.0.2.1 is reserved for documentation, so no real computer has it.
        socket.connect((Ipv4Addr::new(192, 0, 2, 1), 9))?;
        socket.local_addr()
    };
    Ok(route().context("can't tell this computer's address on the network; name it, as in --listen 192.168.1.20")?.ip())
}
