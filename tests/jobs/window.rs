//! Sheets and jobs in the window.

use cellpilot::internals::*;
use eframe::egui::{Event, Key};
use serde_json::json;

use super::cli::demo_project;
use crate::support::{operator::Operator, rig::*, *};

fn with_jobs(protocol: &Queue, tags: &[u32]) -> Operator {
    let sandbox = Sandbox::with_settings(HOTPLATE);
    let mut operator = Operator::at(config(&sandbox, 1000.0), sandbox, &[go("home")]);
    operator.sees("Move to home");
    assert!(!operator.has_control("Jobs"));
    operator.client.send(add_jobs(protocol, tags));
    operator.sees("S1: needs approval");
    operator
}

#[test]
fn the_first_start_offers_the_demos_sheet_and_it_runs_with_every_message_sent_through_json() {
    let (sandbox, _) = demo_project("");
    let mut operator = Operator::at(Config { through_json: true, ..config(&sandbox, 1000.0) }, sandbox, &[]);
    operator.click("Try anneal on a sheet of samples");
    operator.types("Cell B3", "forty");
    operator.sees("Row 3, column B: tag must be a whole number");
    assert!(!operator.can_click("Add 6 jobs"));
    operator.types("Cell B3", "20");
    operator.clicks(&["Remove row 7", "Add 5 jobs", "Approve 5 jobs"]);
    operator.sees("Pick sample at sample rack (tag 1)");
    operator.click("Film A2, tag 20, anneal 10 s, 5 steps, ~31 s");
    operator.sees("Pick sample at tag 20");
    operator.sees("No station has tag 20");
    operator.clicks(&["Acknowledge and approve", "Run jobs"]);
    operator.sees("Film B2: succeeded");
    assert_eq!(job_states(&operator.state()), ["succeeded", "skipped", "succeeded", "succeeded", "succeeded"]);
}

#[test]
fn rows_pasted_from_a_spreadsheet_become_jobs_of_the_open_protocol() {
    let mut operator = Operator::new(&[go("home")]);
    operator
        .client
        .send(Command::Load { queue: tag_protocol(&[pick_tag(), put_back("$tag")]), source: "a test".into() });
    operator.click("Step 1: Pick sample");
    operator.harness.event(Event::Paste("Sample\tTag\r\nA\t1\r\n".into()));
    operator.sees("Jobs from pasted rows");
    operator.harness.event(Event::Paste("B\t2\r\n".into()));
    operator.click("Add 2 jobs");
    operator.sees("B: needs approval");
}

#[test]
fn a_job_is_changed_moved_and_held_while_another_runs() {
    let mut operator = with_jobs(&tag_protocol(&[confirm("Go?"), pick_tag(), put_back("$tag")]), &[1, 2, 3]);
    operator.sees("S1 will ask a question at about");
    operator.clicks(&["Approve 3 jobs", "Approve these jobs", "Run jobs", "S2: approved"]);
    operator.types("tag", "9");
    operator.sees("Pick sample at sample rack (tag 9)");
    operator.click("Save the job");
    operator.sees("S2 is not approved, so the list will halt there");
    operator.clicks(&["Actions on S3", "Move up", "Actions on S3", "Hold", "Approve 1 job", "Approve, to run in turn"]);
    assert_eq!(job_states(&operator.state()), ["running", "held", "approved"]);
    assert_eq!(operator.state().jobs.jobs[2].details.values["tag"], json!(9));
    operator.clicks(&["Stop after this job", "Yes, continue"]);
    operator.sees("The jobs have halted.");
    assert_eq!(job_states(&operator.state()), ["succeeded", "held", "approved"]);
}

#[test]
fn the_approval_closes_if_a_job_changes_under_it() {
    let mut operator = with_jobs(&tag_protocol(&[pick_tag(), put_back("$tag")]), &[1, 2]);
    operator.click("Approve 2 jobs");
    let second = operator.state().jobs.jobs[1].id;
    operator.client.send(Command::EditJobs(JobEdit::Change(second, job_for(3))));
    operator.sees("A job changed while you were approving it");
    assert!(!operator.has_control("Approve these jobs"));
}

#[test]
fn a_key_does_not_edit_the_draft_behind_the_jobs() {
    let mut operator = with_jobs(&tag_protocol(&[pick_tag()]), &[1]);
    operator.clicks(&["Queue", "Step 1: Move to home", "Jobs"]);
    operator.presses(Key::Delete);
    assert_eq!(rows(&operator.state()), [go("home")]);
}

#[test]
fn a_draft_that_is_edited_during_its_run_no_longer_poses_as_that_run() {
    let mut operator = Operator::new(&[confirm("Go?"), go("home")]);
    operator.runs();
    operator.sees("Step 1: Ask the operator, running");
    operator.click("Step 2: Move to home");
    operator.presses(Key::Delete);
    operator.sees("These rows are not what is running");
    assert!(!operator.has_control("Step 1: Ask the operator, running"));
    operator.clicks(&["Show the run", "Show its steps"]);
    operator.sees("Move to home");
}

#[test]
fn the_cell_tab_shows_the_signals() {
    let mut operator = with_jobs(&tag_protocol(&[wait_until(80.0, 5.0), pick_tag()]), &[1]);
    operator.click("Cell");
    operator.sees("0 °C");
    operator.clicks(&["Approve 1 job", "Approve these jobs", "Run jobs"]);
    operator.sees("80 °C");
}
