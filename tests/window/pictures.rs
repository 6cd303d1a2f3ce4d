//! The main states of the window at 1280 × 720, in both themes, against the pictures in `tests/snapshots`.
//!
//! To accept a change, run this with `UPDATE_SNAPSHOTS=1`, and look at each picture. The 3D picture is left out, since it
//! differs between drivers.

use std::sync::LazyLock;

use cellpilot::internals::*;
use eframe::egui::{Color32, Key, Modifiers, Rect, Shape};
use egui_kittest::{SnapshotOptions, SnapshotResults, try_image_snapshot_options};
use regex::Regex;
use serde_json::json;

use crate::support::{operator::Operator, rig::*, *};

/// The places of the texts that tell a time, with room for them to be longer.
fn clocks(shape: &Shape, found: &mut Vec<Rect>) {
    static TELLS_TIME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\d:\d\d|elapsed| left$|completed in|^[\d.]+ s$").unwrap());
    match shape {
        Shape::Text(text) if TELLS_TIME.is_match(text.galley.text()) => {
            found.push(text.visual_bounding_rect().expand2([90.0, 8.0].into()));
        }
        Shape::Vec(shapes) => shapes.iter().for_each(|shape| clocks(shape, found)),
        _ => {}
    }
}

fn compare(operator: &mut Operator, state: &str) {
    let mut results = SnapshotResults::new();
    operator.harness.set_size([1280.0, 720.0].into());
    for theme in ["dark", "light"] {
        let name = format!("{state}-{theme}");
        operator.harness.remove_cursor();
        operator.state();
        operator.harness.run_steps(12);
        let (mut picture, mut places) = (operator.harness.render().unwrap(), Vec::new());
        operator.harness.output().shapes.iter().for_each(|clipped| clocks(&clipped.shape, &mut places));
        // The real window is cleared with this colour, and the test's renderer with none.
        let background = operator.harness.ctx.global_style().visuals.panel_fill;
        for image::Rgba([red, green, blue, alpha]) in picture.pixels_mut() {
            let drawn = Color32::from_rgba_premultiplied(*red, *green, *blue, *alpha);
            [*red, *green, *blue, *alpha] = background.blend(drawn).to_array();
        }
        let accepted = image::open(repo(&format!("tests/snapshots/{name}.png")));
        if let (Ok(accepted), None) = (accepted, std::env::var_os("UPDATE_SNAPSHOTS")) {
            for (x, y, pixel) in accepted.to_rgba8().enumerate_pixels() {
                if places.iter().any(|place| place.contains([x as f32, y as f32].into())) {
                    picture.put_pixel(x, y, *pixel);
                }
            }
        }
        results.add(try_image_snapshot_options(&picture, name, &SnapshotOptions::new().max_failed_pixels(20)));
        if theme == "dark" {
            operator.harness.key_press_modifiers(Modifiers::COMMAND, Key::P);
            operator.types("Search", "Light theme");
        }
    }
    results.unwrap();
}

fn anneal() -> Queue {
    let back = pick(30);
    tag_protocol(&[pick_tag(), place(30), wait(600_000.0), back, put_back("$tag")])
}

/// The recent files would show a path that differs from run to run.
fn with_draft(tasks: &[serde_json::Value]) -> Operator {
    let operator = Operator::new(&[]);
    operator.client.send(Command::Load { queue: queue("epick", tasks), source: "a test".into() });
    operator
}

#[test]
#[ignore = "needs Mesa's Vulkan driver; run ros/test.sh"]
fn the_first_start() {
    let mut operator = Operator::new(&[]);
    operator.sees("Queues that you save");
    compare(&mut operator, "empty");
}

#[test]
#[ignore = "needs Mesa's Vulkan driver; run ros/test.sh"]
fn a_draft_with_a_warning() {
    let round = json!({"task_type": "repeat", "for_each": {"tag": [3, 4]}, "tasks": [pick_tag(), put_back("$tag")]});
    let mut operator = with_draft(&[go("home"), round, json!({"task_type": "pick_sample", "tag_id": 5})]);
    operator.clicks(&["Unfold step 2", "Step 1: Move to home"]);
    compare(&mut operator, "draft");
}

#[test]
#[ignore = "needs Mesa's Vulkan driver; run ros/test.sh"]
fn a_night_of_jobs() {
    let sandbox = Sandbox::with_settings(HOTPLATE);
    let patient =
        |setup: &mut Setup| std::sync::Arc::make_mut(&mut setup.target.cell).stations[1].longest_stay_seconds = None;
    let mut operator = Operator::at(changed(config(&sandbox, 1000.0), patient), sandbox, &[]);
    operator.client.send(add_jobs(&anneal(), &[1, 2, 3, 4, 5, 6]));
    operator.clicks(&["Approve 6 jobs", "Approve these jobs", "Run jobs"]);
    operator.sees("At the hotplate");
    compare(&mut operator, "jobs");
}

#[test]
#[ignore = "needs Mesa's Vulkan driver; run ros/test.sh"]
fn a_failure() {
    let mut operator = with_draft(&[go("rack_scan"), pick(20), go("home")]);
    operator.runs();
    operator.sees("Redo step 2 and continue");
    compare(&mut operator, "failed");
}

#[test]
#[ignore = "needs Mesa's Vulkan driver; run ros/test.sh"]
fn the_manual_controls() {
    let mut operator = with_draft(&[go("home")]);
    operator.clicks(&["Manual", "Back off"]);
    operator.sees("Queues that you save");
    compare(&mut operator, "manual");
}
