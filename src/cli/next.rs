//! `neartie next`

use anyhow::Result;

use super::args::Next;
use super::session::Session;
use crate::exploration::Setup;
use crate::report;

pub fn run(args: &Next) -> Result<()> {
    let mut session = Session::start(args.flags.over(Setup::fresh(), false)?, &args.prompt.required(&args.typed)?)?;
    let scores = session.engine.next(&session.prompt)?;
    let distribution = session.prompt.distribution(scores, &session.setup.settings.sampling);
    super::print(
        report::next::report(&session.request(), &distribution, args.top)?.render(args.output.format())?.as_bytes(),
    )
}
