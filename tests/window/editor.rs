//! Building a queue by hand, through the window.

use std::{fs, sync::Arc};

use cellpilot::internals::*;
use eframe::{
    App,
    egui::{self, Event, Key, Modifiers, OutputCommand},
};
use egui_kittest::kittest::Queryable;
use serde_json::{Value, json};

use crate::{
    cells::poses::own_cell,
    support::{operator::*, rig::*, *},
};

impl Operator {
    fn adds(&mut self, search: &str) {
        self.click("Add step");
        self.types("Search", search);
    }

    fn holds(&mut self, modifiers: Modifiers, key: Key) {
        self.harness.key_press_modifiers(modifiers, key);
        self.state();
    }

    fn drags(&mut self, from: &str, above: &str) {
        self.sees(from);
        let (from, to) =
            (self.harness.get_by_label(from).rect().center(), self.harness.get_by_label(above).rect().center_top());
        self.harness.hover_at(from);
        self.harness.drag_at(from);
        self.harness.hover_at(from + egui::vec2(0.0, 12.0));
        self.harness.hover_at(to + egui::vec2(0.0, 2.0));
        self.harness.drop_at(to + egui::vec2(0.0, 2.0));
        self.state();
    }

    fn rows(&mut self) -> Vec<Value> {
        rows(&self.state())
    }
}

#[test]
fn a_move_is_built_in_millimetres_and_stored_in_metres() {
    let mut operator = Operator::new(&[]);
    operator.adds("move");
    operator.sees("The move has nothing to do");
    operator.clicks(&["pose", "rack_scan"]);
    assert_eq!(operator.rows(), [go("rack_scan")]);
    operator.clicks(&["Relative", "direction", "down"]);
    operator.types("distance", "5,12 cm");
    assert_eq!(operator.rows()[0]["distance"], 0.0512);
    operator.types("distance", "1,250");
    operator.sees("distance must be a number");
    assert!(!operator.can_click("Approve"));
    operator.types("distance", "51.2");
    assert_eq!(operator.rows(), [json!({"task_type": "moveto", "direction": "down", "distance": 0.0512})]);
    operator.runs();
    operator.sees("Run succeeded");
}

#[test]
fn every_step_type_has_a_form_and_looking_at_it_changes_nothing() {
    let tasks: Vec<_> = step_kinds(&demo_target().cell)
        .iter()
        .map(|kind| json!({"task_type": kind.name, "z_offset": 0.012_345_678_901_234_568, "tag_id": "7"}))
        .collect();
    let mut operator = Operator::new(&tasks);
    operator.click("Step 1: Transfer");
    let before = operator.state().plan.clone();
    for kind in step_kinds(&demo_target().cell) {
        if operator.has_control("More fields") {
            operator.scrolls_to("More fields");
            operator.click("More fields");
            operator.sees("Fewer fields");
        }
        let plain = |field: &&Field| {
            matches!(field.kind, FieldKind::Text | FieldKind::Number { .. } | FieldKind::Pose | FieldKind::Choice(_))
        };
        for field in kind.fields.iter().filter(plain).filter(|field| !field.is_always_ignored) {
            assert!(operator.harness.query_all_by_label(&field.label).next().is_some(), "{}.{}", kind.name, field.name);
        }
        operator.presses(Key::ArrowDown);
    }
    assert!(Arc::ptr_eq(&before.queue, &operator.state().plan.queue));
}

#[test]
fn a_well_is_clicked_and_a_finding_is_fixed_with_one_click() {
    let mut operator = Operator::new(&[go("hom")]);
    operator.clicks(&["Step 1: Move to hom", "Use home"]);
    operator.adds("pick up tip");
    operator.click("Well C5");
    assert_eq!(operator.rows(), [go("home"), json!({"task_type": "pickup_tip", "row": 2, "col": 4, "position": "C5"})]);
    operator.sees("Step 2.2: Find and move to tag 40");
    operator.click("Unfold step 2");
    assert!(!operator.has_control("Step 2.2: Find and move to tag 40"));
}

#[test]
fn selected_steps_become_a_repeat_over_samples() {
    let mut operator = Operator::new(&[pick(1), place(30)]);
    operator.clicks(&["Fold the cell", "Step 1: Pick sample at sample rack (tag 1)"]);
    operator.holds(Modifiers::COMMAND, Key::A);
    operator.clicks(&["Wrap in a repeat", "For each"]);
    operator.types("values", "1-12");
    operator.click("Edit its step 1");
    operator.types("tag", "$tag");
    operator.sees("Step 1: Repeat 2 steps for tag 1 to 12");
    operator.sees("Step 1.2: Place sample at hotplate (tag 30)");
    assert_eq!(
        goal(&operator.state().plan)["tasks"],
        json!((1..=12).flat_map(|tag| [pick(tag), place(30)]).collect::<Vec<_>>())
    );
}

#[test]
fn rows_are_dragged_duplicated_disabled_copied_and_pasted() {
    let mut operator = Operator::new(&[go("home"), pick(1), place(30)]);
    operator.drags("Step 3: Place sample at hotplate (tag 30)", "Step 1: Move to home");
    assert_eq!(operator.rows(), [place(30), go("home"), pick(1)]);
    operator.holds(Modifiers::ALT, Key::ArrowDown);
    operator.holds(Modifiers::COMMAND, Key::D);
    operator.state();
    operator.holds(Modifiers::COMMAND, Key::E);
    let disabled = with(place(30), json!({"disabled": true}));
    assert_eq!(operator.rows(), [go("home"), place(30), disabled.clone(), pick(1)]);

    operator.harness.get_by_label("Step 2: Place sample at hotplate (tag 30)").click_modifiers(Modifiers::COMMAND);
    operator.state();
    operator.harness.event(Event::Cut);
    operator.harness.step();
    let [OutputCommand::CopyText(copied)] = &operator.harness.output().platform_output.commands.clone()[..] else {
        panic!("not copied")
    };
    assert_eq!(operator.rows(), [go("home"), pick(1)]);
    operator.harness.event(Event::Paste(copied.clone()));
    assert_eq!(operator.rows(), [go("home"), pick(1), place(30), disabled]);
    operator.harness.event(Event::Paste("hello".into()));
    operator.sees("The clipboard does not hold steps");
    operator.holds(Modifiers::COMMAND, Key::Z);
    assert_eq!(operator.rows(), [go("home"), pick(1)]);
}

fn with_own_cell(tasks: &[Value]) -> Operator {
    let sandbox = Sandbox::new();
    sandbox.write("queues/anneal.json", queue("epick", &[go("tip_waste")]).to_text());
    Operator::at(own_cell(&sandbox), sandbox, tasks)
}

#[track_caller]
fn registry_becomes(operator: &mut Operator, holds: impl Fn(&Poses) -> bool) {
    eventually("the registry changes", || holds(&operator.state().plan.target.cell.poses).then_some(()));
}

#[test]
fn a_pose_is_taught_renamed_dragged_in_and_deleted() {
    let mut operator = with_own_cell(&[pick(1)]);
    operator.clicks(&["Poses", "New pose…", "Take from the arm"]);
    operator.sees("the simulator's joints");
    operator.types("Pose name", "parked");
    operator.types("elbow", "45.125");
    operator.click("Save the pose");
    registry_becomes(&mut operator, |poses| poses.get("parked") == Some(&vec![0.0, -90.0, 45.125, -90.0, -90.0, 0.0]));

    operator.types("Filter poses", "park");
    operator.click("parked");
    operator.types("Pose name", "park_2");
    operator.click("Save the pose");
    registry_becomes(&mut operator, |poses| poses.contains_key("park_2") && !poses.contains_key("parked"));
    operator.drags("park_2", "Step 1: Pick sample at sample rack (tag 1)");
    assert_eq!(operator.rows()[0]["target"], "park_2");

    operator.types("Filter poses", "waste");
    operator.clicks(&["tip_waste", "Delete…"]);
    operator.sees("tip_waste is used by: anneal.");
    operator.click("Delete the pose");
    registry_becomes(&mut operator, |poses| !poses.contains_key("tip_waste"));
    assert_has(
        &fs::read_to_string(operator.sandbox.path("poses.yaml")).unwrap(),
        &["# clear of every dock", "# Pipetting"],
    );
}

#[test]
fn an_import_adds_new_poses_and_replaces_none_unasked() {
    let mut operator = with_own_cell(&[]);
    let file =
        operator.sandbox.write("other.yaml", "home: [1, 1, 1, 1, 1, 1]\nfresh: [2, 2, 2, 2, 2, 2]\nshort: [3]\n");
    operator.clicks(&["Poses", "Import poses…"]);
    operator.types("Path", &file);
    operator.click("Import 1 pose");
    registry_becomes(&mut operator, |poses| {
        poses.contains_key("fresh") && poses["home"][0] == 0.0 && !poses.contains_key("short")
    });
}

#[test]
fn the_library_opens_appends_renames_and_deletes_and_a_file_can_be_dropped() {
    let mut operator = with_own_cell(&[]);
    operator.click("anneal");
    operator.sees("Step 1: Move to tip_waste");
    operator.clicks(&["Actions on anneal", "Append to the queue"]);
    operator.sees("Step 2: Move to tip_waste");
    operator.clicks(&["Actions on anneal", "Rename…"]);
    operator.types("New name", "bake µ");
    operator.clicks(&["Rename", "Actions on bake µ", "Delete…", "Delete the file"]);
    operator.sees("Queues that you save");
    assert_eq!(fs::read_dir(operator.sandbox.path("queues")).unwrap().count(), 0);

    let dropped = Dropped(operator.sandbox.queue_file("epick", &[pick(9)]).into());
    operator.harness.input_mut().dropped_files.push(Arc::new(dropped));
    operator.click("Replace the queue");
    operator.sees("Step 1: Pick sample at sample rack (tag 9)");
}

#[test]
fn save_does_not_put_a_new_routine_over_the_file_that_was_open() {
    let mut operator = with_own_cell(&[]);
    operator.click("anneal");
    operator.sees("Step 1: Move to tip_waste");
    operator.types("Request", "pick sample 1");
    operator.sees("Step 1: Pick sample");
    operator.holds(Modifiers::COMMAND, Key::S);
    operator.sees("Save the queue");
}

#[test]
fn the_palette_runs_commands_and_the_theme_layout_and_recent_files_return() {
    let mut operator = Operator::new(&[go("home")]);
    operator.click("Fold the cell");
    operator.holds(Modifiers::COMMAND, Key::P);
    operator.types("Search", "light");
    operator.harness.state_mut().on_exit();
    operator.client.close();
    let mut operator = Operator::at(config(&operator.sandbox, 1000.0), operator.sandbox, &[]);
    assert!(operator.can_click("Unfold the cell"));
    operator.sees("queue.json");
    assert_eq!(operator.harness.ctx.theme(), egui::Theme::Light);
}

#[test]
fn save_waits_for_an_edit_that_is_still_being_checked() {
    let mut operator = Operator::new(&[json!({"task_type": "repeat", "count": 90_000, "tasks": [go("home")]})]);
    operator.sees("90000 steps");
    operator.client.send(Command::Edit(Edit::SetName("the latest".into())));
    operator.harness.key_press_modifiers(eframe::egui::Modifiers::COMMAND, eframe::egui::Key::S);
    operator.sees("Saved ");
    assert_has(&std::fs::read_to_string(operator.sandbox.path("queue.json")).unwrap(), &["the latest"]);
}

#[test]
fn a_repeat_that_holds_something_other_than_a_step_offers_no_edit_that_would_drop_the_rest() {
    let mut operator = Operator::new(&[json!({"task_type": "repeat", "count": 2, "tasks": [go("home"), 5]})]);
    operator.click("Step 1: Repeat");
    assert!(!operator.has_control("Add a step to the repeat"));
    operator.sees("not all of them are steps");
}
