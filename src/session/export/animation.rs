//! Exports the chart as an animated GIF. The GIF shows either the temperature moving down and up, or a sentence being
//! sampled token by token.

use anyhow::{Result, ensure};

use super::{Animation, Picture};
use crate::drawing::{Body, Drawing, DrawnSlider, gif};
use crate::exploration::ScreenId;
use crate::sampling::Stage;
use crate::session::action::Action;
use crate::session::screens::explore;
use crate::session::workspace::watching;
use crate::session::{Runner, Session};
use crate::text::format;
use crate::view::chart::Marker;
use crate::view::exhibit::{Exhibit, Extent, View};
use crate::view::strip::StripView;

/// The lowest temperature in the animation. It is above 0, because at 0 the top token's bar would be far longer than
/// the bars at every other temperature.
const COLDEST: f64 = 0.2;
const HOTTEST: f64 = 2.0;
const TEMPERATURE_STEP: f64 = 0.05;
/// The fewest tokens that the animated sentence must have before `.`, `!` or `?` may end it. The sentence ends after
/// `MOST_DRAWS` tokens in any case.
const FEWEST_DRAWS: usize = 5;
const MOST_DRAWS: usize = 16;

/// This constant and the next three give how long each kind of frame is shown, in hundredths of a second.
const SLIDER_FRAME: u16 = 10;
const BEFORE_A_DRAW: u16 = 70;
const AFTER_A_DRAW: u16 = 90;
const REST: u16 = 120;

/// Renders the animation, and returns the bytes of the GIF file. `session` must be a copy of the user's work and
/// screens, because this function changes it.
pub fn gif(mut session: Session, runner: &mut Runner, animation: Animation, picture: &Picture) -> Result<Vec<u8>> {
    runner.check_models(&session)?;
    session.show(ScreenId::Explore);
    runner.finish(&mut session, &|_| ());
    session.outcome()?;
    let (drawings, order) = match animation {
        Animation::Temperature => sweep(&mut session, runner)?,
        Animation::Draws => sentence(&mut session, runner)?,
    };
    let palette = picture.palette();
    gif::encode(&Drawing::slides(&drawings, &picture.title, palette), &order, palette)
}

/// The pictures of an animation, and the sequence in which to show them. Each entry of the sequence has a picture's
/// index and its duration in hundredths of a second.
type Frames = (Vec<Drawing>, Vec<(usize, u16)>);

fn still_drawing(exhibit: &Exhibit) -> Drawing {
    let mut drawing = Drawing::of(exhibit, Extent::Slide);
    drawing.bodies.iter_mut().for_each(Body::hold_still);
    drawing
}

fn sweep(session: &mut Session, runner: &mut Runner) -> Result<Frames> {
    // There is no chart after a reply that has ended, so move the cursor back to the end of the prompt, where there is
    // a chart.
    if session.workspace.is_reply_finished() {
        session.act(Action::ToPrompt);
    }
    let own = session.workspace.sampling().temperature();
    let last = ((HOTTEST - COLDEST) / TEMPERATURE_STEP).round() as usize;
    let temperature = |index: usize| ((COLDEST + index as f64 * TEMPERATURE_STEP) * 100.0).round() / 100.0;
    let mut exhibits = Vec::new();
    for index in 0..=last {
        session.workspace.controls.settings.sampling.set(Stage::Temperature, temperature(index));
        runner.finish(session, &|_| ());
        exhibits.push(session.exhibit(Extent::Slide)?);
    }
    // Give every picture the same axis, long enough for the longest bar at any temperature, so that a bar's length
    // means the same throughout.
    let axis = exhibits.iter().map(|exhibit| exhibit.view.longest_bar()).fold(f64::MIN_POSITIVE, f64::max);
    let drawing = |(index, exhibit): (usize, &mut Exhibit)| {
        exhibit.view.set_axis(axis);
        let mut drawing = still_drawing(exhibit);
        let words = format!("temperature {}", format::setting(temperature(index)));
        drawing.bodies.push(Body::Slider(DrawnSlider { words, position: temperature(index) / HOTTEST }));
        drawing
    };
    // The animation starts at the user's current temperature, because some programs show only the first frame of a GIF.
    let first = (((own - COLDEST) / TEMPERATURE_STEP).round().max(0.0) as usize).min(last);
    let order = (first..last).chain((1..=last).rev()).chain(0..first);
    let order = order.map(|index| (index, if index == 0 || index == last { REST } else { SLIDER_FRAME })).collect();
    Ok((exhibits.iter_mut().enumerate().map(drawing).collect(), order))
}

fn sentence(session: &mut Session, runner: &mut Runner) -> Result<Frames> {
    let workspace = &session.workspace;
    ensure!(
        workspace.capabilities().scores_every_token,
        "drawing a sentence would send a request for each token, so it takes a local model"
    );
    ensure!(
        watching::filled_blank(workspace).is_none(),
        "a prompt with a blank stands for several, so no sentence can be drawn after it"
    );
    session.act(Action::Unpin);
    session.act(Action::ToPrompt);
    let (mut drawings, mut order) = (Vec::new(), Vec::new());
    let mut show = |exhibit: &Exhibit, time| {
        order.push((drawings.len(), time));
        drawings.push(still_drawing(exhibit));
    };
    let mut has_full_stop = false;
    for drawn in 0..=MOST_DRAWS {
        runner.finish(session, &|_| ());
        session.outcome()?;
        let mut exhibit = session.exhibit(Extent::Slide)?;
        exhibit.notes.push(format!("seed {}", session.workspace.settings().seed));
        let workspace = &session.workspace;
        let Some(chart) = workspace.charts.live.as_ref().filter(|_| !workspace.is_reply_finished()) else {
            show(&exhibit, 2 * REST);
            break;
        };
        let is_last = drawn == MOST_DRAWS || has_full_stop;
        let mut chart = chart.clone();
        chart.selected = 1;
        exhibit.view = explore::chart_view(workspace, &chart, Marker::Hidden);
        if let View::Chart { strip, .. } = &mut exhibit.view {
            *strip = Some(StripView::of(&chart, &workspace.spelling_next(), Marker::Hidden));
        }
        show(&exhibit, if is_last { 2 * REST } else { BEFORE_A_DRAW });
        if is_last {
            break;
        }
        // Select the token that was drawn. If it ranks too low to have a row in the chart, selecting it shows it in the
        // last row.
        chart.selected = chart.pick.0;
        exhibit.view = explore::chart_view(workspace, &chart, Marker::Landed);
        show(&exhibit, AFTER_A_DRAW);
        let (token, vocabulary) = (chart.token_at(chart.pick.0), workspace.vocabulary());
        has_full_stop = vocabulary.is_stop(token)
            || (drawn + 1 >= FEWEST_DRAWS && vocabulary.token_text(token).ends_with(['.', '!', '?']));
        session.act(Action::Draw);
    }
    Ok((drawings, order))
}
