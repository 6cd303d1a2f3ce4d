//! The Poses tab lists the pose registry. The operator can filter it, edit a pose, or drag a pose into the queue.

use eframe::egui::{DragAndDrop, Sense, Ui};

use crate::ui::{
    actions::Action,
    dialogs::Dialog,
    queue::Dragged,
    style::{icon, theme::palette},
    view::View,
    widgets::{self, Button, from_right, list_item, muted},
};

#[derive(Default)]
pub struct PoseList {
    filter: String,
}

impl PoseList {
    pub fn show(&mut self, ui: &mut Ui, view: &mut View) {
        let cell = view.state.plan.target.cell.clone();
        if cell.poses_path.is_none() {
            return widgets::empty_state(
                ui,
                icon::POSE,
                "No pose registry",
                "Name a poses_file in the cell file to keep poses here.",
            );
        }
        ui.horizontal(|ui| {
            from_right(ui, |ui| {
                for (action, icon) in [(Action::ImportPoses, icon::FILE), (Action::NewPose, icon::ADD)] {
                    if Button::icon_only(icon, &action.label(view)).enabled(action.is_enabled(view)).clicked(ui) {
                        action.perform(view);
                    }
                }
                widgets::text_field(ui, &mut self.filter, "Filter poses");
            });
        });
        view.disable_if_watching(ui);
        muted(ui, "Click a pose to edit it, or drag it into the queue.");
        ui.spacing_mut().item_spacing.y = 2.0;
        let filter = self.filter.trim().to_lowercase().replace(' ', "_");

        for (name, values) in
            cell.poses.iter().filter(|(name, _)| name.to_lowercase().replace(' ', "_").contains(&filter))
        {
            let item = list_item(ui, (icon::POSE, palette(ui).muted), name, &cell.pose_in_words(values))
                .interact(Sense::drag());
            if item.clicked() {
                view.dialog = Some(Dialog::pose(Some(name), view));
            } else if item.drag_started()
                && let Some(step) = cell.kind().move_to_pose(&cell, name)
            {
                DragAndDrop::set_payload(ui.ctx(), Dragged::Step(step));
            }
        }
    }
}
