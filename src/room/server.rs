//! The thread that takes connections, for as long as the room is open.

use std::collections::HashMap;
use std::convert::Infallible;
use std::net::IpAddr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::Result;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::clerk::{SharedCounter, lock};
use super::routes::{PATIENCE, Routes};
use super::{Clerk, Entrance, RoomModel, student_page};
use crate::limits;
use crate::session::workspace::audience::{Poll, RoomNews};
use crate::text::mask;

/// A browser keeps a few connections, and a whole class may share one address.
const MOST_CONNECTIONS: usize = 4000;
const MOST_OF_AN_ADDRESS: usize = 3000;
/// The teacher's screen hears of changes at most so often, however fast answers come.
const NEWS_INTERVAL: Duration = Duration::from_millis(150);
/// When the room closes, phones that wait for news have so long to hear of it.
const FAREWELL: Duration = Duration::from_millis(200);
/// After a refusal, what the client is still sending is read for so long. Closing at once could destroy the refusal.
const LINGER: Duration = Duration::from_secs(2);
/// A client that doesn't read its answers is cut off after so long. A page simply connects again.
const LONGEST_CONNECTION: Duration = Duration::from_secs(600);
const STALLED: &[u8] = b"HTTP/1.1 408 Request Timeout\r\nconnection: close\r\ncontent-length: 37\r\n\r\nThe request took too long to arrive.\n";

/// The room closes when this is dropped.
pub struct Room {
    routes: Arc<Routes>,
    thread: Option<JoinHandle<()>>,
    tell: Arc<dyn Fn(RoomNews) + Send + Sync>,
}

impl Room {
    /// `wake_clerk` is called whenever the clerk has a new request, and `tell` whenever the room's answers have changed.
    pub fn open(
        entrance: Entrance,
        host: RoomModel,
        wake_clerk: impl Fn() + Send + Sync + 'static,
        tell: impl Fn(RoomNews) + Send + Sync + 'static,
    ) -> Result<(Self, Clerk)> {
        // The usual limit on open files is too low for a large class. If it can't be raised, fewer phones can join.
        let _ = rlimit::increase_nofile_limit(2 * MOST_CONNECTIONS as u64);
        mask::prepare();
        let counter = SharedCounter::default();
        let routes = Arc::new(Routes {
            secret: entrance.secret,
            page: student_page::html(&host)?.into(),
            host: host.clone(),
            counter: counter.clone(),
            polls: Mutex::default(),
            version: watch::Sender::new(Some(0)),
            wake_clerk: Box::new(wake_clerk),
        });
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        entrance.listener.set_nonblocking(true)?;
        let listener = runtime.block_on(async { TcpListener::from_std(entrance.listener) })?;
        let tell: Arc<dyn Fn(RoomNews) + Send + Sync> = Arc::new(tell);
        runtime.spawn(take_connections(listener, routes.clone()));
        runtime.spawn(pass_on_news(routes.clone(), tell.clone()));
        let mut versions = routes.version.subscribe();
        let thread = std::thread::spawn(move || {
            runtime.block_on(async {
                // An error means that the room is gone, which is what this waits for.
                let _ = versions.wait_for(Option::is_none).await;
                sleep(FAREWELL).await;
            });
        });
        Ok((Self { routes, thread: Some(thread), tell }, Clerk::new(counter, host)))
    }

    /// Puts this poll to the phones, unless they have it already.
    pub fn ask(&self, poll: Option<Poll>) {
        let mut polls = lock(&self.routes.polls);
        if polls.open != poll {
            // Every answer that a phone was thanked for is counted, also one of the last moment.
            (self.tell)(polls.news());
            polls.ask(poll);
            drop(polls);
            self.routes.version.send_modify(|version| *version = version.map(|version| version + 1));
        }
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        lock(&self.routes.counter).close();
        self.routes.version.send_replace(None);
        if let Some(thread) = self.thread.take() {
            // A thread that has panicked has nothing left to close.
            let _ = thread.join();
        }
    }
}

async fn pass_on_news(routes: Arc<Routes>, tell: Arc<dyn Fn(RoomNews) + Send + Sync>) {
    let mut told = RoomNews::default();
    loop {
        sleep(NEWS_INTERVAL).await;
        // The lock is held while the news is told, so that older news can't overtake that of a change of poll.
        let mut polls = lock(&routes.polls);
        let news = polls.news();
        if news != told {
            told = news.clone();
            tell(news);
        }
    }
}

async fn take_connections(listener: TcpListener, routes: Arc<Routes>) {
    let open: Arc<Mutex<HashMap<IpAddr, usize>>> = Arc::default();
    loop {
        let Ok((stream, peer)) = listener.accept().await else {
            // The system may be out of files, until some connection has closed.
            sleep(NEWS_INTERVAL).await;
            continue;
        };
        let from = peer.ip();
        let mut counts = lock(&open);
        if counts.values().sum::<usize>() >= MOST_CONNECTIONS
            || counts.get(&from).is_some_and(|&own| own >= MOST_OF_AN_ADDRESS)
        {
            continue;
        }
        *counts.entry(from).or_default() += 1;
        let (open, routes) = (open.clone(), routes.clone());
        tokio::spawn(async move {
            // However a connection ends, there is nobody to tell.
            let _ = timeout(LONGEST_CONNECTION, converse(stream, from, &routes)).await;
            lock(&open).retain(|address, count| {
                *count -= usize::from(*address == from);
                *count > 0
            });
        });
    }
}

async fn converse(mut stream: TcpStream, from: IpAddr, routes: &Routes) -> std::io::Result<()> {
    stream.set_nodelay(true)?;
    let requests = AtomicUsize::new(0);
    let service = service_fn(|request| {
        requests.fetch_add(1, Relaxed);
        async move { Ok::<_, Infallible>(routes.answer(request, from).await) }
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(PATIENCE).max_buf_size(limits::ROOM_BODY_BYTES);
    let ended = http.serve_connection(TokioIo::new(&mut stream), service).await;
    // A connection that has only been idle since its last answer is closed without a word.
    if ended.is_err_and(|error| error.is_timeout()) && requests.load(Relaxed) == 0 {
        stream.write_all(STALLED).await?;
    }
    stream.shutdown().await?;
    timeout(LINGER, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await?.map(drop)
}
