//! The `Clerk` answers the requests that students' phones have sent to the room, on the thread that runs the model. It
//! works in short steps, and batches several requests into one forward pass of the model.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use hyper::StatusCode;
use serde_json::Value;
use tokio::sync::oneshot;

use super::RoomModel;
use super::order::{Order, Wanted};
use super::queue::{Client, Turns};
use super::refusal::{Refusal, Served};
use super::views::ViewJob;
use crate::exploration::Setup;
use crate::kernels::Interrupted;
use crate::page::place::{Naming, PlacePlan};
use crate::report::{self, Request};
use crate::sampling::Scores;
use crate::scorer::{Engine, OUTPUTS_A_PASS, Provenance, Query};
use crate::session::tasks::scheduler::surviving_panics;
use crate::text::mask::Mask;
use crate::view::chart::BARS;

/// Students' requests are added to the batch for one forward pass of the model until the batch has this many new
/// tokens. The limit keeps each pass short.
const TOKENS_A_PASS: usize = 96;
/// The most tokens of one student's text that the model reads in one forward pass. A longer text is read over several
/// passes, taking turns with the other students' requests.
const TOKENS_A_TURN: usize = 48;
/// The most requests for a Tree or Compare view that may wait in the queue. These views are computed one at a time.
const MOST_VIEWS: usize = 40;
/// A student's page is sent the display strings of only the top `BARS` tokens. It also gets the ids of the top
/// `KNOWN_IDS` tokens. When a draw picks one of those, the page can name the token by its id, so most draws need only
/// one request.
const NAMING: Naming = Naming { best: BARS, sample_step: f64::INFINITY };
const KNOWN_IDS: usize = 300;

pub struct Waiting {
    pub order: Order,
    pub reply: oneshot::Sender<Served>,
    /// How many tokens of this request's text the model is known to have read, so that their keys and values are
    /// cached.
    read: usize,
    /// The sets of next-token scores that the model has returned so far for this student's request, in the order in
    /// which they were asked for.
    scores: Vec<Arc<Scores>>,
}

/// The queues of students' requests that wait for the model. The HTTP thread adds requests to them, and the thread that
/// runs the model takes the requests out.
#[derive(Default)]
pub struct Counter {
    charts: Turns<Waiting>,
    views: VecDeque<(Client, Waiting)>,
    /// The sender of each request for a chart that has left the queue, and that the model is scoring now.
    in_hand: Vec<Client>,
    is_closed: bool,
}

pub type SharedCounter = Arc<Mutex<Counter>>;

pub fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Counter {
    pub fn add(&mut self, client: Client, order: Order) -> Result<oneshot::Receiver<Served>, Refusal> {
        if self.is_closed {
            return Err(Refusal::closed());
        }
        self.views.retain(|(_, waiting)| !waiting.reply.is_closed());
        let elsewhere =
            self.views.iter().map(|(client, _)| client).chain(&self.in_hand).filter(|&other| *other == client).count();
        self.charts.check(&client, elsewhere)?;
        let (reply, answer) = oneshot::channel();
        let is_view = matches!(order.wanted, Wanted::View(_));
        let waiting = Waiting { order, reply, read: 0, scores: Vec::new() };
        if !is_view {
            self.charts.add(&client, waiting);
        } else if self.views.len() < MOST_VIEWS {
            self.views.push_back((client, waiting));
        } else {
            return Err(Refusal::new(
                StatusCode::SERVICE_UNAVAILABLE,
                "Many maps and races are waiting. Try again in a moment.",
            ));
        }
        Ok(answer)
    }

    /// Drops every waiting request, and refuses new ones from now on. The senders of the dropped requests are told that
    /// the room has closed.
    pub fn close(&mut self) {
        *self = Self { is_closed: true, ..Self::default() };
    }
}

pub struct Clerk {
    counter: SharedCounter,
    host: RoomModel,
    view: Option<(ViewJob, oneshot::Sender<Served>)>,
    /// Whether the latest step of work was on a student's request for a Tree or Compare view, and not on requests for
    /// charts. The two kinds of request take turns while both are waiting.
    is_views_turn: bool,
}

impl Clerk {
    pub(super) fn new(counter: SharedCounter, host: RoomModel) -> Self {
        Self { counter, host, view: None, is_views_turn: false }
    }

    pub fn has_work(&self) -> bool {
        let counter = lock(&self.counter);
        self.view.is_some() || !counter.views.is_empty() || counter.charts.len() > 0
    }

    /// Works on the students' waiting requests for about one forward pass of the model. If more urgent work interrupts
    /// that pass, the requests stay queued for a later call.
    pub fn step(&mut self, engine: &mut Engine) {
        let counter = lock(&self.counter);
        let has_views = self.view.is_some() || !counter.views.is_empty();
        self.is_views_turn = has_views && (!self.is_views_turn || counter.charts.len() == 0);
        drop(counter);
        if self.is_views_turn { self.step_view(engine) } else { self.step_charts(engine) }
    }

    fn step_view(&mut self, engine: &mut Engine) {
        let next = || {
            let (_, Waiting { order, reply, .. }) = lock(&self.counter).views.pop_front()?;
            let Wanted::View(screen) = order.wanted else { return None };
            Some((ViewJob::new(&order, screen, &self.host), reply))
        };
        let Some((mut job, reply)) = self.view.take().or_else(next) else { return };
        if reply.is_closed() {
            return job.abandon(engine);
        }
        match surviving_panics(|| Ok(job.step(engine))) {
            Ok(None) => self.view = Some((job, reply)),
            Ok(Some(served)) => _ = reply.send(served),
            Err(error) => _ = reply.send(Err(failure(&error))),
        }
    }

    fn step_charts(&mut self, engine: &mut Engine) {
        let (mut batch, mut queries, mut tokens) = (Vec::new(), Vec::new(), 0);
        let mut counter = lock(&self.counter);
        while tokens < TOKENS_A_PASS
            && queries.len() < OUTPUTS_A_PASS
            && let Some((client, mut waiting)) = counter.charts.next()
        {
            // Skip a request whose sender no longer waits for the response, because the student has typed more or has
            // left.
            if waiting.reply.is_closed() {
                continue;
            }
            waiting.read = waiting.read.max(engine.cached_tokens(&waiting.order.text));
            let (own, cost) = waiting.next_queries();
            counter.in_hand.push(client.clone());
            batch.push((client, waiting, own.len()));
            queries.extend(own);
            tokens += cost;
        }
        drop(counter);
        let mut answers = surviving_panics(|| engine.predict(&queries)).map(|answers| answers.concat().into_iter());
        let mut unfinished = Vec::new();
        for (client, mut waiting, asked) in batch {
            let served = match &mut answers {
                Ok(answers) => waiting.take_in(answers.take(asked).collect(), &self.host),
                Err(error) if error.is::<Interrupted>() => None,
                Err(error) => Some(Err(failure(error))),
            };
            match served {
                Some(served) => _ = waiting.reply.send(served),
                None => unfinished.push((client, waiting)),
            }
        }
        let mut counter = lock(&self.counter);
        counter.in_hand.clear();
        if !counter.is_closed {
            unfinished.into_iter().for_each(|(client, waiting)| counter.charts.put_back(&client, waiting));
        }
    }
}

/// Returns a generic error for a request that the model couldn't score. The cause isn't sent to the student, because it
/// may name a file on this computer.
fn failure(_cause: &anyhow::Error) -> Refusal {
    Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, "The model couldn't score this text.")
}

impl Waiting {
    fn plan(&self) -> PlacePlan {
        PlacePlan::new(self.order.text.clone(), &self.order.watching)
    }

    /// Whether the text of this student's request has more unread tokens than the model may read for one request in one
    /// forward pass.
    fn is_far_behind(&self) -> bool {
        self.order.text.ids.len() > self.read + TOKENS_A_TURN
    }

    /// Returns what the model must score for this student's request in its next forward pass, and about how many new
    /// tokens the model must read for that.
    fn next_queries(&self) -> (Vec<Query>, usize) {
        let Order { text, take, wanted, .. } = &self.order;
        let unread = text.ids.len().saturating_sub(self.read).max(1);
        if self.is_far_behind() {
            (vec![Query::next(text.cut(self.read + TOKENS_A_TURN))], TOKENS_A_TURN)
        } else if take.is_some() || *wanted == Wanted::Next {
            (vec![Query::next(text.clone())], unread)
        } else {
            let queries: Vec<Query> = self.plan().queries().skip(self.scores.len()).take(OUTPUTS_A_PASS / 4).collect();
            let cost = unread + queries.len() - 1;
            (queries, cost)
        }
    }

    /// Processes the scores that the model's latest forward pass returned for this student's request. Returns the
    /// response to send, or `None` if the request needs another pass.
    fn take_in(&mut self, scores: Vec<Arc<Scores>>, host: &RoomModel) -> Option<Served> {
        if self.is_far_behind() {
            self.read += TOKENS_A_TURN;
            return None;
        }
        self.read = self.order.text.ids.len();
        if let Some(rank) = self.order.take.take() {
            if rank > scores[0].len() {
                return Some(Err(Refusal::bad_request("the model has no such token")));
            }
            self.order.text = self.order.text.then(&[scores[0].at_rank(rank)]);
            return self.order.if_ended(host);
        }
        self.scores.extend(scores);
        if self.order.wanted == Wanted::Next {
            return Some(next(&self.order, self.scores[0].clone(), host).map_err(Refusal::bad_request));
        }
        let plan = self.plan();
        (self.scores.len() == plan.queries().count()).then(|| {
            let place = plan.place(&self.scores, &self.order.spelling, NAMING);
            Ok(self.order.answer(place, self.scores[0].top(KNOWN_IDS)))
        })
    }
}

fn next(order: &Order, scores: Arc<Scores>, host: &RoomModel) -> Result<Value> {
    let vocabulary = &order.spelling.vocabulary;
    let request = Request {
        setup: Setup { settings: order.settings.clone(), mask: Mask::Off, ..Setup::for_screen() },
        prompt: order.text.clone(),
        vocabulary,
        provenance: Provenance::of(&order.text.source.scorer, Some(&host.model), &host.model.hash),
    };
    let report =
        report::next::report(&request, &order.text.distribution(scores, &order.settings.sampling, vocabulary), BARS)?;
    // Send only these two fields of the report, because the other fields would reveal the model's folder on this
    // computer.
    Ok(report.fields(&["prompt_ids", "candidates"]))
}
