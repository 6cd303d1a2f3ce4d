//! The tests' own clicks must not be lost, or any test of the window could fail by chance.

use eframe::egui::{Panel, PointerButton};
use egui_kittest::{Harness, kittest::Queryable};

use crate::support::pointer::try_click;

#[test]
fn a_click_lands_in_whichever_frame_its_panel_appears_or_is_pushed_up() {
    for (appears, is_pushed) in (0..12).flat_map(|appears| (appears..20).map(move |pushed| (appears, pushed))) {
        let mut harness = Harness::new_ui_state(
            |ui, clicks: &mut u32| {
                let frame = ui.ctx().cumulative_frame_nr();
                Panel::bottom("bar").exact_size(if frame < is_pushed { 60.0 } else { 160.0 }).show(ui, |_| ());
                if frame >= appears {
                    Panel::bottom("question").show(ui, |ui| {
                        ui.label("A question\nof three\nlines");
                        *clicks += u32::from(ui.button("Answer").clicked());
                    });
                }
            },
            0,
        );
        let answer = |harness: &Harness<'_, u32>| harness.query_by_label("Answer").map(|node| node.rect());
        (0..10).find_map(|_| try_click(&mut harness, PointerButton::Primary, answer)).unwrap();
        harness.step();
        assert_eq!(*harness.state(), 1, "it appears in frame {appears} and is pushed up in frame {is_pushed}");
    }
}
