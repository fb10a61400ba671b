//! The room's HTTP server, which accepts connections on its own thread for as long as the room is open.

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

/// The most connections that may be open in total, followed by the most from one IP address. Both limits are high,
/// because each browser keeps a few connections open and a whole class may share one address.
const MOST_CONNECTIONS: usize = 4000;
const MOST_OF_AN_ADDRESS: usize = 3000;
/// How often the server checks for new students and new answers to pass on to the teacher's screen. This limits the
/// rate of updates, however fast answers arrive.
const NEWS_INTERVAL: Duration = Duration::from_millis(150);
/// How long the server keeps running after the room closes, so that phones with a waiting request can be told of the
/// closing.
const FAREWELL: Duration = Duration::from_millis(200);
/// How long the server keeps reading and discarding a client's data before it closes the connection. Closing with
/// unread data could reset the connection, and the client would lose the error response that it was just sent.
const LINGER: Duration = Duration::from_secs(2);
/// The longest that any connection stays open. This cuts off a client that never reads its responses, while a student's
/// page simply reconnects.
const LONGEST_CONNECTION: Duration = Duration::from_secs(600);
const STALLED: &[u8] = b"HTTP/1.1 408 Request Timeout\r\nconnection: close\r\ncontent-length: 37\r\n\r\nThe request took too long to arrive.\n";

/// A handle to the room's running server. Dropping the handle closes the room.
pub struct Room {
    routes: Arc<Routes>,
    thread: Option<JoinHandle<()>>,
    tell: Arc<dyn Fn(RoomNews) + Send + Sync>,
}

impl Room {
    /// Starts the room's server on a new thread. Returns its handle, and the `Clerk`, which the caller must run to have
    /// the model answer the students' requests. The server calls `wake_clerk` whenever it queues such a request, and
    /// `tell` whenever the number of students or their answers to a poll have changed.
    pub fn open(
        entrance: Entrance,
        host: RoomModel,
        wake_clerk: impl Fn() + Send + Sync + 'static,
        tell: impl Fn(RoomNews) + Send + Sync + 'static,
    ) -> Result<(Self, Clerk)> {
        // Raise the limit on open files, because the usual limit is too low for a large class. If this fails, fewer
        // phones can join.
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
                // Wait until the room closes. An error means that the room has been dropped, which counts as closing
                // too.
                let _ = versions.wait_for(Option::is_none).await;
                sleep(FAREWELL).await;
            });
        });
        Ok((Self { routes, thread: Some(thread), tell }, Clerk::new(counter, host)))
    }

    /// Sets the poll that the phones show, or closes the open poll if `poll` is `None`. Does nothing if the poll hasn't
    /// changed.
    pub fn ask(&self, poll: Option<Poll>) {
        let mut polls = lock(&self.routes.polls);
        if polls.open != poll {
            // Report the old poll's answers once more before replacing it, so that an answer that was accepted at the
            // last moment is still counted.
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
            // Ignore the error from `join`. It means that the server's thread panicked, and then there is nothing left
            // to shut down.
            let _ = thread.join();
        }
    }
}

async fn pass_on_news(routes: Arc<Routes>, tell: Arc<dyn Fn(RoomNews) + Send + Sync>) {
    let mut told = RoomNews::default();
    loop {
        sleep(NEWS_INTERVAL).await;
        // Keep the lock while calling `tell`, which reports the students' answers to the teacher's screen. Otherwise
        // this update could arrive after the newer one that `Room::ask` sends when the poll changes.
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
            // `accept` can fail because the system has run out of file descriptors, so wait for some connections to
            // close and try again.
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
            // Ignore the result, because there is nobody to whom a connection's error or timeout could be reported.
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
    // Send a timeout response only if the client never completed a request. A connection that has merely been idle
    // since its last response is closed silently.
    if ended.is_err_and(|error| error.is_timeout()) && requests.load(Relaxed) == 0 {
        stream.write_all(STALLED).await?;
    }
    stream.shutdown().await?;
    timeout(LINGER, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await?.map(drop)
}
