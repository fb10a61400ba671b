//! The `neartie layers` command, which shows the likeliest next tokens after each of the model's layers.

use anyhow::{Result, bail};

use super::Usage;
use super::args::Layers;
use super::invocation::Invocation;
use super::progress::working;
use super::prompt::TypedArgs;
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
    let mut invocation = Invocation::start(setup, &input, None)?;
    let lens = Lens::new(invocation.prompt.clone()).finish(&mut invocation.engine, &working())?;
    invocation.print(&report::layers::report(&invocation.request(), &lens, args.top)?, args.output.format())
}
