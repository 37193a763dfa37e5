//! Where each pane goes.

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};

/// Below this, one pane shows at a time.
const SMALLEST_GRID: (u16, u16) = (64, 14);
/// Below this width, Screen shares a place with Logs and Network.
const NARROWEST_WITH_SCREEN: u16 = 100;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display, strum::VariantArray)]
pub enum Pane {
    #[default]
    Tree,
    Screen,
    Logs,
    Network,
    Perf,
    Script,
}

impl Pane {
    pub fn number(self) -> usize {
        self as usize + 1
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Arrangement {
    #[default]
    Everything,
    /// Tree, Screen and Script.
    Driving,
    /// Logs, Network, Perf and Script.
    Debugging,
}

impl Arrangement {
    pub fn next(self) -> Self {
        match self {
            Self::Everything => Self::Driving,
            Self::Driving => Self::Debugging,
            Self::Debugging => Self::Everything,
        }
    }
}

/// `shape` is the width of the app's screen in cells, for each row of its height. The focused pane
/// is always placed.
pub fn arrange(
    area: Rect,
    arrangement: Arrangement,
    focus: Pane,
    zoomed: bool,
    shape: f32,
) -> Vec<(Pane, Rect)> {
    if zoomed || area.width < SMALLEST_GRID.0 || area.height < SMALLEST_GRID.1 {
        return vec![(focus, area)];
    }
    let screen_width = |height: u16, most: u16| {
        ((f32::from(height.saturating_sub(2)) * shape) as u16 + 2).clamp(14.min(most), most)
    };
    let [top, bottom] =
        Layout::vertical([Fill(1), Length((area.height * 3 / 10).clamp(5, 14))]).areas(area);
    let [script, perf] = Layout::horizontal([Fill(3), Fill(2)]).areas(bottom);
    let streams = |area: Rect| {
        let [logs, network] = Layout::vertical([Fill(1), Fill(1)]).areas(area);
        [(Pane::Logs, logs), (Pane::Network, network)]
    };
    let below = [(Pane::Script, script), (Pane::Perf, perf)];
    let panes = match arrangement {
        Arrangement::Debugging => [streams(top), below].concat(),
        Arrangement::Driving => {
            let [rest, screen] = Layout::horizontal([
                Fill(1),
                Length(screen_width(area.height, area.width * 3 / 5)),
            ])
            .areas(area);
            let [tree, script] = Layout::vertical([Fill(3), Fill(2)]).areas(rest);
            vec![(Pane::Tree, tree), (Pane::Screen, screen), (Pane::Script, script)]
        }
        Arrangement::Everything if area.width < NARROWEST_WITH_SCREEN => {
            let [tree, side] = Layout::horizontal([Fill(1), Fill(1)]).areas(top);
            let side = if focus == Pane::Screen {
                vec![(Pane::Screen, side)]
            } else {
                streams(side).into()
            };
            [vec![(Pane::Tree, tree)], side, below.into()].concat()
        }
        Arrangement::Everything => {
            let [tree, screen, side] = Layout::horizontal([
                Fill(4),
                Length(screen_width(top.height, area.width / 3)),
                Fill(5),
            ])
            .areas(top);
            [[(Pane::Tree, tree), (Pane::Screen, screen)], streams(side), below].concat()
        }
    };
    if panes.iter().any(|(pane, _)| *pane == focus) {
        panes
    } else {
        arrange(area, Arrangement::Everything, focus, zoomed, shape)
    }
}
