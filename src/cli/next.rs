//! `neartie next`

use anyhow::{Result, bail};

use super::Usage;
use super::args::Next;
use super::progress::working;
use super::session::Session;
use crate::analysis::Job;
use crate::analysis::predict::Predict;
use crate::exploration::Setup;
use crate::report;

pub fn run(args: &Next) -> Result<()> {
    let input = args.prompt.required(&args.typed)?;
    let mut session = Session::start(args.prompt.chat.setup(&args.flags, Setup::fresh(), &input)?, &input, None)?;
    session.announce("1 request");
    let mut predicted = Predict::new(vec![session.prompt.clone()]).finish(&mut session.engine, &working())?;
    let scores = predicted.scores.remove(0);
    let distribution = session.prompt.distribution(scores, &session.setup.settings.sampling, &session.vocabulary);
    if let Some(problem) = distribution.problem() {
        bail!(Usage(problem.into()));
    }
    session.print(&report::next::report(&session.request(), &distribution, args.top)?, args.output.format())
}
