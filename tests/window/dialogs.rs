//! The window loses no edit, keeps its buttons on the screen, and offers only what is true.

use std::fs;

use cellpilot::internals::*;
use eframe::{
    App,
    egui::{Key, Modifiers},
};
use egui_kittest::kittest::Queryable;
use serde_json::json;

use crate::support::{operator::Operator, rig::*, *};

fn with_one_job(tasks: &[serde_json::Value], notes: usize) -> Operator {
    let mut operator = Operator::new(&[go("home")]);
    let notes = (1..=notes).map(|number| (format!("note {number}"), "thin".into())).collect();
    let origin = Origin { proposed_by: "a test".into(), request: None };
    let jobs = vec![JobDetails { notes, ..job_for(1) }];
    operator.client.send(Command::AddJobs(Box::new(NewJobs { protocol: tag_protocol(tasks), origin, jobs })));
    operator.sees("S1: needs approval");
    operator
}

fn details(operator: &mut Operator, job: usize) -> JobDetails {
    JobDetails::clone(&operator.state().jobs.jobs[job].details)
}

#[test]
fn what_is_typed_for_a_job_is_kept_unless_it_is_cancelled() {
    let mut operator = with_one_job(&[pick_tag(), put_back("$tag")], 1);
    for (typed, way_out, expected) in [("2", Some("Close"), 2), ("3", None, 3), ("4", Some("Cancel"), 3)] {
        operator.click("S1: needs approval");
        operator.types("tag", typed);
        match way_out {
            Some(button) => operator.click(button),
            None => operator.presses(Key::Escape),
        }
        assert!(!operator.has_control("Save the job"));
        assert_eq!(details(&mut operator, 0).values["tag"], expected);
    }
}

#[test]
fn a_jobs_notes_can_be_changed_and_a_copy_has_none() {
    let mut operator = with_one_job(&[pick_tag(), put_back("$tag")], 2);
    operator.click("S1: needs approval");
    operator.types("note 1", " ");
    operator.types("note 2", "thick");
    operator.clicks(&["Save the job", "Actions on S1", "Add a copy to the end"]);
    assert!(operator.has_control("Approve 2 jobs"));
    assert_eq!(details(&mut operator, 0).notes, [("note 2".to_owned(), "thick".to_owned())]);
    assert_eq!(details(&mut operator, 1), job_for(1));
}

fn is_on_screen(operator: &mut Operator, button: &str) -> bool {
    operator.has_control(button)
        && operator.harness.ctx.content_rect().contains_rect(operator.harness.get_by_label(button).rect())
}

#[test]
fn a_long_dialog_keeps_its_buttons_on_the_screen_and_is_approved_only_when_it_has_been_read() {
    let tasks = Vec::from_iter((0..40).map(|_| with(go("home"), json!({"speed": 1}))).chain([pick_tag()]));
    let mut operator = with_one_job(&tasks, 12);
    operator.click("S1: needs approval");
    operator.sees("Move to home");
    assert!(is_on_screen(&mut operator, "Save the job"));
    operator.clicks(&["Cancel", "Approve 1 job"]);
    operator.sees("Read on");
    operator.harness.run_steps(8);
    assert!(is_on_screen(&mut operator, "Acknowledge and approve") && !operator.can_click("Acknowledge and approve"));
    while operator.has_control("Read on") {
        operator.click("Read on");
        operator.harness.run_steps(8);
    }
    operator.click("Acknowledge and approve");
    operator.sees("S1: approved");
}

#[test]
fn after_a_restart_save_writes_to_the_drafts_file_and_no_other_draft_does() {
    let restart = |mut operator: Operator| {
        operator.harness.state_mut().on_exit();
        operator.client.close();
        Operator::at(config(&operator.sandbox, 1000.0), operator.sandbox, &[])
    };
    let save = |operator: &mut Operator| operator.harness.key_press_modifiers(Modifiers::COMMAND, Key::S);
    let mut operator = Operator::new(&[go("home")]);
    operator.sees("Step 1");
    save(&mut operator);
    operator.sees("Saved ");
    operator
        .client
        .send(Command::Edit(Edit::Insert { before: None, steps: vec![wait(1.0).as_object().unwrap().clone()] }));
    operator.sees("Wait 1 s");

    let mut operator = restart(operator);
    eventually("the file is found again", || operator.drawn_texts().contains(&"queue".to_owned()).then_some(()));
    save(&mut operator);
    operator.sees("Saved ");
    assert_has(&fs::read_to_string(operator.sandbox.path("queue.json")).unwrap(), &["wait"]);

    operator.client.send(Command::Load { queue: queue("epick", &[go("home")]), source: "a test".into() });
    operator.has_control("Save");
    let mut operator = restart(operator);
    operator.sees("Step 1");
    save(&mut operator);
    operator.sees("Save the queue");
}

#[test]
fn the_palette_offers_a_typed_step_only_if_it_is_sound() {
    let mut operator = Operator::new(&[]);
    operator.click("Add step");
    for (typed, why) in [("move to nowhere", "There is no pose"), ("move 2000 mm up", "distance")] {
        operator.types("Search", typed);
        operator.sees(why);
    }
    operator.types("Search", "pick up sample rack 3");
    assert_eq!(rows(&operator.state()), [json!({"task_type": "pick", "from": "sample rack 3"})]);
    operator.types("Search", "pick sample 3");
    assert_eq!(rows(&operator.state())[1]["tag_id"], 3, "the hotplate's tag is 30");
}

#[test]
fn a_tool_that_a_stopped_job_has_fitted_is_not_put_down_to_a_person() {
    let and_back =
        [go("safe_tool_exchange"), exchange("dock", "pipettor"), exchange("load", "epick"), go("safe_tool_exchange")];
    let tasks = [&[pick_tag(), put_back("$tag")][..], &change_to_pipettor(), &[confirm("Go on?")], &and_back].concat();
    let mut operator = with_one_job(&tasks, 0);
    operator.client.send(add_jobs(&tag_protocol(&tasks), &[2]));
    operator.clicks(&["Approve 2 jobs", "Approve these jobs", "Run jobs"]);
    operator.sees("Yes, continue");
    operator.client.send(Command::Stop);
    operator.sees("Give up the rest");
    assert!(!operator.has_control("Tool changed by hand…"));
}

#[test]
fn only_the_pipettor_is_said_to_have_a_tip_or_none() {
    let tasks = [
        go("safe_tool_exchange"),
        exchange("dock", "epick"),
        exchange("load", "epick"),
        go("safe_tool_exchange"),
        json!({"task_type": "vision_moveto", "tag_id": 3}),
    ];
    let mut operator = Operator::new(&tasks);
    operator.runs();
    operator.sees("Run succeeded");
    operator.click("Deck");
    operator.sees("96 of 96 unused");
    assert!(operator.drawn_texts().iter().all(|text| !text.contains("on the epick")));
    assert_eq!(operator.sandbox.run(&["ledger", "--json"]).json()["tip"], "empty");
}

#[test]
fn a_sheets_columns_are_chosen_in_its_table_and_remembered_with_the_protocol() {
    let (sandbox, protocol) = crate::jobs::cli::demo_project("");
    sandbox.write("queues/anneal.csv", "Sample,Tag,Time (min),Measure?\nA,1,1,no\nB,2,0.5,yes\n");
    let mut operator = Operator::at(config(&sandbox, 1000.0), sandbox, &[]);
    operator.click("Try anneal on a sheet of samples");
    operator.sees("There is no column for anneal");
    assert!(!operator.can_click("Add 2 jobs"));
    operator.clicks(&["Role of column C", "fills anneal", "Run the rows with yes", "Add 1 job"]);
    operator.sees("B: needs approval");
    assert_eq!(details(&mut operator, 0).values["anneal"], 30.0);
    let remembered = || {
        serde_json::from_str::<serde_json::Value>(&fs::read_to_string(&protocol).ok()?)
            .ok()?
            .get("sheet_columns")
            .cloned()
    };
    assert_eq!(
        eventually("it is saved", remembered),
        json!({"Time (min)": {"fills": "anneal"}, "Measure?": "only_yes"})
    );
}
