//! A model hub on loopback, which answers as the real one does unless it is told to fail.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, SHA256, digest};
use serde_json::json;

use crate::sandbox::Sandbox;
use crate::tiny::Tiny;

pub const FIRST_COMMIT: &str = "0123456789012345678901234567890123456789";
pub const SECOND_COMMIT: &str = "abcdefabcdefabcdefabcdefabcdefabcdefabcd";
pub const WEIGHTS: &str = "model.safetensors";

pub type Files = BTreeMap<&'static str, Vec<u8>>;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Fault {
    #[default]
    None,
    /// For every request.
    Status(u16),
    /// For every request that has a token.
    RefusesToken,
    /// For the next request alone, with this header.
    BusyOnce(u16, &'static str),
    /// HEAD answers 200 for this file, and GET sends an error message with this status.
    Refuses(&'static str, u16),
    /// GET sends this file with one bit changed.
    Corrupts(&'static str),
    /// Each GET of the weights is cut after this many bytes.
    CutsAfter(usize),
    /// The next GET of the weights is cut, and the one after it starts from the beginning.
    CutsOnceAndIgnoresRange,
    /// The weights come in twelve pieces over three seconds.
    Trickles,
    /// GET sends nine tenths of the weights, and the rest once the fault is lifted.
    StallsBody,
    /// Nothing is answered until the fault is lifted.
    StallsHead,
    /// `main` becomes the second commit once config.json has been sent.
    MovesMain,
    /// The model has moved to `school/tiny`, by an absolute or a relative redirect.
    Renamed { is_absolute: bool },
    /// The weights are on another server.
    StoresAt(SocketAddr),
    /// HEAD says that the weights have 100 TB.
    HasHugeWeights,
    /// Every request gets the page of a network that wants a sign-in.
    Portal,
}

pub struct Hub {
    pub address: SocketAddr,
    /// The files of the first commit. The second has other weights and another config.
    pub files: Mutex<Files>,
    fault: Mutex<Fault>,
    changed: Condvar,
    /// The head of each request, in lower case.
    requests: Mutex<Vec<String>>,
}

pub fn second_model() -> Tiny {
    let mut tiny = Tiny::gpt2();
    tiny.config["layer_norm_epsilon"] = json!(0.1);
    tiny.tensors[0].2[0] += 1.0;
    tiny
}

/// The hash that the hub gives a file.
pub fn etag(name: &str, content: &[u8]) -> String {
    let hash = match name {
        WEIGHTS => digest(&SHA256, content),
        _ => digest(&SHA1_FOR_LEGACY_USE_ONLY, &[format!("blob {}\0", content.len()).as_bytes(), content].concat()),
    };
    hash.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Hub {
    /// A hub, and a sandbox with an empty cache that knows no other.
    pub fn start(fault: Fault) -> (Arc<Self>, Sandbox) {
        let hub = Self::listen(fault, None);
        let sandbox = hub.sandbox("http");
        (hub, sandbox)
    }

    /// Over TLS. The sandbox has the hub's certificate authority in `school.pem`, but doesn't trust it.
    pub fn start_with_own_authority() -> (Arc<Self>, Sandbox) {
        let key = rcgen::KeyPair::generate().unwrap();
        let mut authority = rcgen::CertificateParams::default();
        authority.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        authority.distinguished_name.push(rcgen::DnType::CommonName, "school");
        let authority = rcgen::CertifiedIssuer::self_signed(authority, rcgen::KeyPair::generate().unwrap()).unwrap();
        let server = rcgen::CertificateParams::new(["127.0.0.1".into()]).unwrap().signed_by(&key, &authority).unwrap();
        Self::start_with_certificate(&server, &key, &authority.pem())
    }

    /// With a certificate that signs itself and is marked CA:TRUE, as `openssl req -x509` makes them.
    pub fn start_self_signed() -> (Arc<Self>, Sandbox) {
        let key = rcgen::KeyPair::generate().unwrap();
        let mut server = rcgen::CertificateParams::new(["127.0.0.1".into()]).unwrap();
        server.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        let server = server.self_signed(&key).unwrap();
        Self::start_with_certificate(&server, &key, &server.pem())
    }

    fn start_with_certificate(
        server: &rcgen::Certificate,
        key: &rcgen::KeyPair,
        authority: &str,
    ) -> (Arc<Self>, Sandbox) {
        #[allow(deprecated, reason = "the program is built with ring alone")]
        let tls = rustls::ServerConfig::builder()
            .with_no_client_auth()
            .with_single_cert(vec![server.der().clone()], key.serialize_der().try_into().unwrap());

        let hub = Self::listen(Fault::None, Some(Arc::new(tls.unwrap())));
        let sandbox = hub.sandbox("https");
        sandbox.write("school.pem", authority);
        (hub, sandbox)
    }

    fn listen(fault: Fault, tls: Option<Arc<rustls::ServerConfig>>) -> Arc<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let hub = Arc::new(Self {
            address: listener.local_addr().unwrap(),
            files: Mutex::new(Tiny::gpt2().files().into()),
            fault: Mutex::new(fault),
            changed: Condvar::new(),
            requests: Mutex::default(),
        });
        let server = hub.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let server = server.clone();
                let tls = tls.clone();
                std::thread::spawn(move || match tls {
                    Some(tls) => {
                        server.answer(rustls::StreamOwned::new(rustls::ServerConnection::new(tls).unwrap(), stream))
                    }
                    None => server.answer(stream),
                });
            }
        });
        hub
    }

    fn sandbox(&self, scheme: &str) -> Sandbox {
        let mut sandbox = Sandbox::new();
        for prefix in
            ["HF_", "HUGGING", "TRANSFORMERS_", "HTTP", "http", "ALL_PROXY", "all_proxy", "NO_PROXY", "no_proxy"]
        {
            sandbox.unset(prefix);
        }
        let home = sandbox.path("hf");
        sandbox.set("HF_ENDPOINT", format!("{scheme}://{}", self.address)).set("HF_HOME", home);
        sandbox
    }

    pub fn set(&self, fault: Fault) {
        *self.fault.lock().unwrap() = fault;
        self.changed.notify_all();
    }

    fn wait_out(&self, stall: Fault) {
        drop(self.changed.wait_while(self.fault.lock().unwrap(), |fault| *fault == stall));
    }

    /// How many requests held these words.
    pub fn count(&self, words: &str) -> usize {
        self.requests.lock().unwrap().iter().filter(|request| request.contains(words)).count()
    }

    fn read_request(&self, stream: &mut impl Read) -> String {
        let lines = BufReader::new(stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let request = lines.collect::<Vec<_>>().join("\n").to_lowercase();
        self.requests.lock().unwrap().push(request.clone());
        request
    }

    fn answer(&self, mut stream: impl Read + Write) -> io::Result<()> {
        let mut request = self.read_request(&mut stream);
        // As a proxy, it is also the other end of the tunnel.
        if request.starts_with("connect ") {
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
            request = self.read_request(&mut stream);
        }
        self.wait_out(Fault::StallsHead);
        let fault = *self.fault.lock().unwrap();
        let Reply { status, headers, body } = self.reply(&request, fault);
        write!(stream, "HTTP/1.1 {status} \r\n{headers}Connection: close\r\nContent-Length: {}\r\n\r\n", body.len())?;
        if request.starts_with("get ") && request.contains(WEIGHTS) {
            self.send_weights(&mut stream, &body, fault)?;
        } else if request.starts_with("get ") {
            stream.write_all(&body)?;
        }
        stream.flush()
    }

    fn reply(&self, request: &str, fault: Fault) -> Reply {
        let path = request.split(' ').nth(1).unwrap_or_default();
        let mut files = self.files.lock().unwrap().clone();
        match fault {
            Fault::Status(status) => return Reply::new(status, "", ""),
            Fault::RefusesToken if request.contains("authorization:") => return Reply::new(401, "", ""),
            Fault::Portal => return Reply::new(200, "", "<html>Sign in</html>"),
            Fault::BusyOnce(status, header) => {
                self.set(Fault::None);
                return Reply::new(status, format!("{header}\r\n"), "");
            }
            Fault::Renamed { is_absolute } if path.starts_with("/class/") => {
                let host = if is_absolute { format!("http://{}", self.address) } else { String::new() };
                return Reply::new(307, format!("Location: {host}{}\r\n", path.replace("/class/", "/school/")), "");
            }
            _ if path.starts_with("/api/models/") => {
                let siblings: Vec<_> = files.keys().map(|name| json!({ "rfilename": name })).collect();
                return Reply::new(200, "", json!({ "siblings": siblings }).to_string());
            }
            _ => {}
        }

        let has_moved = fault == Fault::MovesMain && self.count("get ") > usize::from(request.starts_with("get "));
        let is_second = path.contains(SECOND_COMMIT) || (has_moved && path.contains("/main/"));
        if is_second {
            files = second_model().files().into();
        }
        let commit = format!("X-Repo-Commit: {}\r\n", if is_second { SECOND_COMMIT } else { FIRST_COMMIT });
        let Some((name, mut content)) = files.into_iter().find(|(name, _)| path.ends_with(&format!("/{name}"))) else {
            return Reply::new(404, commit, "");
        };
        let hash = etag(name, &content);
        match fault {
            Fault::StoresAt(storage) if name == WEIGHTS => {
                let file = format!("X-Linked-ETag: \"{hash}\"\r\nX-Linked-Size: {}\r\n", content.len());
                return Reply::new(302, format!("{commit}{file}Location: http://{storage}{path}\r\n"), "");
            }
            Fault::HasHugeWeights if name == WEIGHTS => {
                return Reply::new(200, format!("{commit}ETag: \"{hash}\"\r\nX-Linked-Size: 100000000000000\r\n"), "");
            }
            Fault::Refuses(file, status) if file == name && request.starts_with("get ") => {
                return Reply::new(status, "", r#"{"message":"Forbidden"}"#);
            }
            Fault::Corrupts(file) if file == name => {
                let middle = content.len() / 2;
                content[middle] ^= 1;
            }
            _ => {}
        }
        let headers = format!("{commit}ETag: \"{hash}\"\r\n");
        let range =
            request.lines().find_map(|line| line.strip_prefix("range: bytes=")?.strip_suffix('-')?.parse().ok());
        match range.filter(|_| fault != Fault::CutsOnceAndIgnoresRange) {
            Some(start) => Reply::new(206, headers, content.split_off(start)),
            None => Reply::new(200, headers, content),
        }
    }

    fn send_weights(&self, stream: &mut impl Write, body: &[u8], fault: Fault) -> io::Result<()> {
        let (most, rest) = body.split_at(body.len() * 9 / 10);
        match fault {
            Fault::CutsAfter(bytes) => stream.write_all(&body[..bytes.min(body.len())]),
            Fault::CutsOnceAndIgnoresRange if self.count("range: ") == 0 => stream.write_all(most),
            Fault::Trickles => body.chunks(body.len().div_ceil(12)).try_for_each(|piece| {
                std::thread::sleep(Duration::from_millis(250));
                stream.write_all(piece)
            }),
            _ => {
                stream.write_all(most)?;
                self.wait_out(Fault::StallsBody);
                stream.write_all(rest)
            }
        }
    }
}

struct Reply {
    status: u16,
    /// Each with its line end.
    headers: String,
    body: Vec<u8>,
}

impl Reply {
    fn new(status: u16, headers: impl Into<String>, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: headers.into(), body: body.into() }
    }
}
