//! A dialog's buttons stay on the screen however long the dialog is. Its lists give up room first, and then it scrolls
//! behind the buttons.

use eframe::egui::{Context, Id, Key, Modifiers, Rect, Sense, Ui, UiBuilder, pos2, vec2};

use super::Next;
use crate::ui::{
    style::{
        icon,
        theme::{MAIN_BUTTON_HEIGHT, palette},
    },
    widgets::{Button, from_left, from_right},
};

const LOWEST_LIST: f32 = 110.0;
/// No list can shrink by more than this before it reaches its minimum height.
const MOST_SHRINKAGE: f32 = 240.0;
const GAP: f32 = 8.0;

/// What is known of the open dialog's size.
#[derive(Clone, Copy, Default)]
struct Fit {
    room: f32,
    /// How much shorter each list is than its preferred height.
    shrinkage: f32,
    /// How long the dialog was when its end was last on the screen.
    length_read: f32,
}

fn with_fit<R>(context: &Context, change: impl FnOnce(&mut Fit) -> R) -> R {
    context.data_mut(|data| change(data.get_temp_mut_or_default(Id::unique("dialog's fit"))))
}

pub fn forget(context: &Context) {
    with_fit(context, |fit| *fit = Fit::default());
}

/// The lists only ever shrink while the room stays the same, so they cannot flicker.
pub fn note_overflow(ui: &Ui, overflow: f32, room: f32) {
    let has_changed = with_fit(ui.ctx(), |fit| {
        let shrinkage =
            if fit.room == room { (fit.shrinkage + overflow.max(0.0).ceil()).min(MOST_SHRINKAGE) } else { 0.0 };
        (std::mem::replace(&mut fit.room, room), std::mem::replace(&mut fit.shrinkage, shrinkage)) != (room, shrinkage)
    });
    if has_changed {
        ui.ctx().request_repaint();
    }
}

/// Returns the height for a list whose preferred height is `wanted`.
pub fn list_height(ui: &Ui, wanted: f32) -> f32 {
    (wanted - with_fit(ui.ctx(), |fit| fit.shrinkage)).max(LOWEST_LIST.min(wanted))
}

/// Draws the dialog's main button and Cancel. Runs `act` if the main button is clicked.
pub fn buttons(ui: &mut Ui, main: Button, act: impl FnOnce() -> Next) -> Next {
    draw(ui, main, false, act)
}

/// Like `buttons`, but the main button is disabled until everything above it has been on the screen.
pub fn approving_buttons(ui: &mut Ui, main: Button, act: impl FnOnce() -> Next) -> Next {
    draw(ui, main, true, act)
}

fn draw(ui: &mut Ui, main: Button, must_be_read: bool, act: impl FnOnce() -> Next) -> Next {
    let (_, at_end) = ui.allocate_space(vec2(ui.available_width(), MAIN_BUTTON_HEIGHT));
    let visible = ui.clip_rect();
    let hidden = (at_end.bottom() - visible.bottom()).max(0.0);
    let (row, is_cut) = (at_end.translate(vec2(0.0, -hidden)), hidden > 1.0);
    if is_cut {
        let cover = Rect::from_min_max(pos2(visible.left(), row.top() - GAP), pos2(row.right(), visible.bottom()));
        ui.interact(cover, ui.scope_id().with("footer"), Sense::CLICK);
        ui.painter().rect_filled(cover, 0, ui.visuals().window_fill);
        ui.painter().hline(row.x_range(), cover.top(), palette(ui).hairline());
    }
    let length = at_end.bottom() - ui.min_rect().top();
    let is_read = !must_be_read
        || with_fit(ui.ctx(), |fit| {
            // A dialog that has grown has more to read.
            fit.length_read = if is_cut { fit.length_read } else { length };
            length <= fit.length_read + 1.0
        });
    let mut footer = ui.new_child(UiBuilder::new().max_rect(row));
    let (is_main, is_cancel, wants_more) = from_right(&mut footer, |ui| {
        let main = ui.add(if is_read { main } else { main.enabled(false) }.large(96.0));
        // The key that goes to Approve and Run goes to a dialog's main button too.
        if ui.input_mut(|input| input.consume_key(Modifiers::COMMAND, Key::R)) && main.sense.is_focusable() {
            main.request_focus();
        }
        let is_cancel = Button::new("Cancel").large(84.0).clicked(ui);
        let more = Button::new(if is_read { "More below" } else { "Read on" }).icon(icon::UNFOLDED).quiet();
        (main.clicked(), is_cancel, is_cut && from_left(ui, |ui| more.clicked(ui)))
    });
    if wants_more {
        ui.scroll_with_delta(vec2(0.0, -(visible.height() - 3.0 * MAIN_BUTTON_HEIGHT).max(MAIN_BUTTON_HEIGHT)));
    }
    match (is_main, is_cancel) {
        (true, _) => act(),
        (_, true) => Next::Close,
        _ => Next::Stay,
    }
}
