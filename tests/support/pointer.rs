//! Clicks with the pointer on a window whose layout can change in any frame, since the supervisor runs beside it.

use eframe::egui::{Event, Modifiers, PointerButton, Rect};
use egui_kittest::Harness;

/// Draws a few frames, and clicks what `find` points at if it stood still in the last two. The next frame gets the click.
pub fn try_click<State>(
    harness: &mut Harness<'_, State>,
    button: PointerButton,
    find: impl Fn(&Harness<'_, State>) -> Option<Rect>,
) -> Option<()> {
    // A panel learns its height in its first frame, and its buttons are out of place until the second.
    harness.run_steps(3);
    let before = find(harness);
    harness.step();
    let pos = find(harness).filter(|now| Some(*now) == before)?.center();
    // The harness would draw a frame for each event, and the button could move between the press and the release.
    let change = |pressed| Event::PointerButton { pos, button, pressed, modifiers: Modifiers::NONE };
    harness.input_mut().events.extend([Event::PointerMoved(pos), change(true), change(false)]);
    Some(())
}
