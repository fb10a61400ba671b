//! `neartie layers`

use anyhow::{Result, bail};

use super::Usage;
use super::args::Layers;
use super::progress::working;
use super::prompt::TypedArgs;
use super::session::Session;
use crate::analysis::Job;
use crate::analysis::layers::Lens;
use crate::exploration::Setup;
use crate::report;

pub fn run(args: &Layers) -> Result<()> {
    let input = args.prompt.required(&TypedArgs::default())?;
    let setup = args.prompt.chat.setup(&args.flags, Setup::fresh(), &input)?;
    if let Some(why) = input.scorer(&setup.spec).capabilities().hidden_layers {
        bail!(Usage(why.into()));
    }
    let mut session = Session::start(setup, &input, None)?;
    let lens = Lens::new(session.prompt.clone()).finish(&mut session.engine, &working())?;
    session.print(&report::layers::report(&session.request(), &lens, args.top)?, args.output.format())
}
