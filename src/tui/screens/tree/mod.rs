//! The keys and layout of the Tree screen. It shows the map of paths, and in the detailed view also the gap at each
//! token of the text.

mod parts;

use crossterm::event::KeyCode::{Char, Delete, Left, Right};
use ratatui::layout::{Margin, Rect, Size};

use self::parts::Rows;
use super::screen::{TerminalScreen, Ui};
use crate::session::action::Action;
use crate::session::screens::greedy;
use crate::session::screens::tree::follows_sliders;
use crate::session::way::Way;
use crate::session::workspace::state::Workspace;
use crate::text::format::counted;
use crate::tui::binding::{Binding, bind};
use crate::tui::widgets::canvas::{Canvas, Cut};
use crate::tui::widgets::plain_bars::MARGIN;
use crate::tui::widgets::{text, timeline};
use crate::view::map::MapView;
use crate::view::map_layout::{Map, MapRoom};

pub const SCREEN: TerminalScreen = TerminalScreen {
    keys,
    footer: &[
        Action::Select(1),
        Action::Across(Way::Forward),
        Action::Open,
        Action::Edit,
        Action::NextTie,
        Action::Undo,
        Action::Fold,
        Action::DeleteBranch,
        Action::Grow,
        Action::Save,
    ],
    draw,
};

fn keys() -> Vec<Binding> {
    vec![
        bind(
            [(Left, Action::Across(Way::Back)), (Right, Action::Across(Way::Forward))],
            "forks",
            "to the last, the next fork",
        )
        .named(["go back a fork", "go through the next fork"]),
        bind([(Char('G'), Action::Grow)], "keep all", "grow the map, and keep all of it"),
        bind([(Char('F'), Action::Fold)], "fold", "fold, unfold"),
        bind([(Char('D'), Action::DeleteBranch), (Delete, Action::DeleteBranch)], "delete", "delete the branch"),
    ]
}

fn draw(canvas: &mut Canvas, ui: &Ui, area: Rect) {
    let workspace = ui.workspace;
    let theme = canvas.theme;
    ui.map_area.set(Some((canvas.buffer.area.as_size(), area)));
    let areas = Areas::of(area, canvas.is_plain());
    let paths = ui.screens.tree.paths(workspace);
    let rows = Rows::of(areas.paths, workspace);
    let spelling = workspace.spelling();
    let map = Map::new(&paths, &spelling, room(rows.map));
    let view = MapView::of(&map, &paths, follows_sliders(workspace));
    if canvas.is_plain() {
        let rest = canvas.put(areas.legend, view.more_rows(), theme.accent);
        canvas.put_right(rest, view.legend, theme.dim);
    } else {
        text::panel(canvas, areas.text, &ui.text(), 0);
        let greedy = greedy::greedy(workspace);
        timeline::draw(canvas, areas.timeline, (&paths, &map.line), &spelling, &ui.sliders(), greedy);
        parts::tie_list(canvas, areas.tie_list, &paths, &map.line, &spelling);
        let panel = canvas.panel(areas.panel, "Paths");
        if map.rows > 1 {
            canvas.label_right(panel.top, view.legend, theme.dim);
        }
        let notes = [Some(view.more_rows()), view.selection.clone(), Some(counted(paths.tree.len(), "node"))];
        let notes: Vec<String> = notes.into_iter().flatten().filter(|note| !note.is_empty()).collect();
        canvas.label_right(panel.bottom, &notes.join(" · "), theme.dim);
    }
    if workspace.document.has_text() {
        rows.draw(canvas, workspace, &paths.text(&map.line[..map.start]), &view);
    }
}

/// The smallest number of rows that the window needs around the Tree screen: one each for the header, a slider, the
/// summary sentence and the footer.
const ROWS_AROUND: u16 = 4;

/// The areas into which the Tree screen is divided. The plain view uses only `paths` and `legend`, and leaves the other
/// areas empty.
#[derive(Default)]
struct Areas {
    text: Rect,
    timeline: Rect,
    tie_list: Rect,
    panel: Rect,
    paths: Rect,
    legend: Rect,
}

impl Areas {
    fn of(mut area: Rect, is_plain: bool) -> Self {
        if is_plain {
            area = area.skip_columns(MARGIN);
            area.take_right(1);
            let legend = area.take_bottom(1);
            return Self { paths: area, legend, ..Self::default() };
        }
        let text = area.take_top(if area.lines() >= 28 { 4 } else { 0 });
        let timeline = area.take_top(if area.lines() >= 45 { 11 } else { 7 }.min(area.lines().saturating_sub(5)));
        let tie_list = area.take_right(if area.cells() >= 110 { 32 } else { 0 });
        Self { text, timeline, tie_list, panel: area, paths: area.inner(Margin::new(2, 1)), legend: Rect::default() }
    }
}

fn room(area: Rect) -> MapRoom {
    MapRoom { cells: area.cells().max(1), rows: area.lines().max(1) }
}

/// Returns the space that the map has now, and the most space that it could get in a window of this size. `drawn` is
/// the size of the window when the map was last rendered, with the Tree screen's area in that window.
pub fn map_rooms(workspace: &Workspace, size: Size, drawn: Option<(Size, Rect)>) -> (MapRoom, MapRoom) {
    let room_in = |area| room(Rows::of(Areas::of(area, !workspace.desk.details).paths, workspace).map);
    let largest = room_in(Rect::new(0, 0, size.width, size.height.saturating_sub(ROWS_AROUND)));
    match drawn {
        Some((then, area)) if then == size => (room_in(area), largest),
        _ => (largest, largest),
    }
}
