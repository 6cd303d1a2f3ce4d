//! The agent's changes to jobs, sheets and the project's files wait until the operator accepts them.

use std::{fs, sync::Arc};

use cellpilot::internals::*;
use serde_json::{Value, json};

use super::small_models::{project, use_tool};
use crate::support::{model_server::*, operator::Operator, rig::*, *};

const VIALS: &str = "examples/vial_cell";

fn open_change(state: &Snapshot) -> (u64, Arc<Change>) {
    match &state.agent.prompt {
        Some(Prompt { id, kind: PromptKind::Change(change), .. }) => (*id, change.clone()),
        _ => panic!("no change is proposed: {}", transcript(state)),
    }
}

/// Accepts the open change, and returns its lines.
fn accept(rig: &Rig) -> String {
    let (id, change) =
        open_change(&rig.until("a change is proposed", |state| state.agent.prompt.is_some() || !state.agent.is_busy));
    rig.send(rig.client.accept(id, &change));
    change.lines.join("\n")
}

fn three_jobs() -> Part {
    let job = |name: &str, vial: &str| json!({"sample": name, "values": {"vial": vial, "time": "0.5 min"}});
    call(
        "propose_jobs",
        json!({"protocol": "weigh_and_shake", "jobs": [job("V-01", "A1"), job("V-02", "A2"), job("V-03", "A3")]}),
    )
}

fn change_jobs(changes: Value) -> Part {
    call("change_jobs", json!({"changes": changes}))
}

fn jobs(state: &Snapshot) -> String {
    list(
        state.jobs.jobs.iter().map(|job| {
            format!("{} {} {}", job.details.sample, job.details.values["time"].as_f64().unwrap(), job.state())
        }),
    )
}

#[test]
fn jobs_change_only_when_accepted_and_new_values_need_approval_again() {
    let changes = json!([
        {"action": "set", "jobs": ["v-02"], "values": {"time": "2 min"}},
        {"action": "run_first", "jobs": ["V-03"]},
        {"action": "remove", "jobs": ["V-01"]},
    ]);
    let script = vec![
        vec![three_jobs()],
        vec![Part::Text("Added.")],
        vec![change_jobs(changes.clone())],
        vec![change_jobs(changes)],
    ];
    let (rig, server) = project(VIALS, script);
    rig.ask("add three");
    rig.approve_jobs();
    let before = jobs(&rig.state());
    rig.send(Command::AllowTool { prompt: open_change(&rig.ask("change them")).0, allow: false });
    assert_eq!(jobs(&rig.until("it tries again", |state| state.agent.prompt.is_some())), before);
    assert_has(&accept(&rig), &["V-02: time from 30 s to 120 s.", "Run V-03 first.", "Remove V-01"]);
    assert_eq!(jobs(&rig.until_agent_rests()), "V-03 30 approved, V-02 120 needs approval");
    assert_has(&server.last().results().concat(), &["did not allow", "accepted"]);
}

#[test]
fn a_job_that_was_edited_meanwhile_is_not_overwritten() {
    let set = |time: &str| change_jobs(json!([{"action": "set", "jobs": ["V-01"], "values": {"time": time}}]));
    let (rig, server) = project(VIALS, vec![vec![three_jobs(), set("1 h"), set("60 s")]]);
    let job = rig.ask("go").jobs.jobs[0].clone();
    let own = JobDetails { notes: vec![("by".into(), "hand".into())], ..JobDetails::clone(&job.details) };
    rig.send(Command::EditJobs(JobEdit::Change(job.id, own.clone())));
    accept(&rig);
    assert_eq!(*rig.until_agent_rests().jobs.jobs[0].details, own);
    assert_has(&server.last().results().concat(), &["300", "Nothing was changed"]);
}

#[test]
fn one_click_in_the_window_accepts() {
    let server = ModelServer::start(Wire::OpenAi, vec![vec![change_jobs(json!([{"action": "hold", "jobs": ["S2"]}]))]]);
    let sandbox = Sandbox::with_settings(&server.settings());
    let mut operator = Operator::at(config(&sandbox, 1000.0), sandbox, &[]);
    operator.client.send(add_jobs(&tag_protocol(&[pick_tag(), put_back("$tag")]), &[1, 2]));
    operator.client.send(Command::Say("hold the second".into()));
    operator.sees("Hold S2.");
    operator.click("Accept");
    operator.sees("S2: held");
}

#[test]
fn a_protocol_is_saved_and_a_sheet_is_mapped_to_it() {
    let protocol = json!({
        "name": "mix",
        "parameters": {"slot": {"type": "place", "station": "rack"}, "time": {"type": "number", "unit": "s", "min": 1, "max": 300}},
        "tasks": [{"task_type": "transfer", "from": "$slot", "to": "shaker"}, {"task_type": "shake", "time": "$time"}, {"task_type": "transfer", "to": "$slot", "within": {"since": "shake", "seconds": 60}}],
    });
    let map =
        json!({"protocol": "mix", "columns": {"Label": "sample", "Where": "slot", "How long": "time"}, "rows": [2, 4]});
    let from_sheet = call("propose_jobs", json!({"protocol": "mix", "from_sheet": true}));
    let script = vec![
        vec![use_tool("save_protocol", protocol)],
        vec![Part::Text("Saved.")],
        vec![use_tool("map_sheet", map), from_sheet],
    ];
    let (rig, _server) = project(VIALS, script);
    // The protocol is for later, so a shaker that is full now does not stand in its way.
    ["shaker 1", "shaker 2"].iter().for_each(|place| _ = rig.send(put(place, place)));
    rig.ask("write it");
    assert!(!rig.sandbox.path("queues/mix.json").exists());
    assert_has(&accept(&rig), &["Parameter slot", "Step 2: shake, time $time."]);
    rig.until("the library has it", |state| state.plan.target.library.get("mix").is_ok() && !state.agent.is_busy);
    rig.send(Command::Correct(Correction::Clear { places: vec!["shaker 1".into(), "shaker 2".into()] }));
    let sheet = Sheet::parse("Label,Where,How long\nX,B1,10\nY,B2,20\nZ,B3,30").unwrap();
    rig.send(Command::AttachSheet(Some(sheet.into())));
    rig.ask("the first and the last");
    assert_has(&accept(&rig), &["“Where” gives slot", "2 jobs. X, Z"]);
    assert_eq!(jobs(&rig.until_agent_rests()), "X 10 needs approval, Z 30 needs approval");
}

#[test]
fn poses_offsets_and_settings_are_shown_as_differences_and_permissions_are_out_of_reach() {
    let settings = |toml: &str| use_tool("propose_settings", json!({"toml": toml}));
    let calls = vec![
        settings("[tools]\nexecute_queue = 'allow'"),
        settings("steps.x = 1"),
        settings("[steps.tare]\nservice = '/tare'\ntype = 'std_srvs/srv/Trigger'"),
        use_tool("propose_offset", json!({"station": "balance", "direction": "left", "distance": "3"})),
        use_tool("propose_offset", json!({"station": "balance", "direction": "left", "distance": "3 mm"})),
        use_tool("propose_pose", json!({"name": "home", "joints": [1, 7.423, 112.024, 0, 60.553, 0]})),
        settings("[signals.room]\ntopic = '/room'\ntype = 'std_msgs/msg/Float64'\nstale_seconds = 3"),
    ];
    let (rig, server) = project(VIALS, vec![calls]);
    rig.ask("set it up");
    assert_has(&accept(&rig), &["from none to left 3 mm"]);
    assert_has(&accept(&rig), &["from 0° to 1°"]);
    let (id, change) = open_change(&rig.until("the last is proposed", |state| state.agent.prompt.is_some()));
    assert_eq!(change.lines[0], "+ [signals.room]");
    assert_has(
        &transcript(&rig.state()),
        &["hold only: steps", "missing field `description`", "distance needs its unit"],
    );
    rig.send(rig.client.accept(id, &change));
    let [settings, poses] =
        ["cellpilot.toml", "poses.yaml"].map(|it| fs::read_to_string(rig.sandbox.path(it)).unwrap());
    assert_has(&(settings.clone() + &poses), &["[[station_moves]]", "[signals.room]", "home: [1"]);
    assert!(!settings.contains("execute_queue") && !server.requests().is_empty());
}

#[test]
fn the_agent_reads_a_samples_story_and_sees_the_camera_only_if_allowed() {
    let looks = vec![call("get_samples", json!({"name": "v3"})), use_tool("look_at_camera", json!({}))];
    let (rig, server) = project(VIALS, vec![vec![three_jobs()], vec![Part::Text("Added.")], looks]);
    rig.ask("add three");
    rig.run_jobs();
    rig.send(Command::Capture);
    rig.until("there is a frame", |state| state.cell.shot.is_some());
    let asked = rig.ask("what happened to v3?").agent.prompt.clone().unwrap();
    assert_has(&asked.text, &["sends the camera's picture"]);
    rig.send(Command::AllowTool { prompt: asked.id, allow: true });
    rig.until_agent_rests();
    assert_has(&server.last().body.to_string(), &["V-03", "7.5 g", "waste", "frame_taken", "data:image/png;base64"]);
}

#[test]
fn an_offset_that_a_person_has_made_meanwhile_is_not_made_again() {
    let offset = use_tool("propose_offset", json!({"station": "balance", "direction": "left", "distance": "2 mm"}));
    let (rig, server) = project(VIALS, vec![vec![offset]]);
    let (id, change) = open_change(&rig.ask("it has moved"));
    rig.client.answer(change.edits[0].clone().into()).unwrap();
    rig.until("it is in effect", |state| !change.expected[0].holds_in(state));
    rig.send(rig.client.accept(id, &change));
    assert_eq!(rig.until_agent_rests().settings.station_moves.len(), 1);
    assert_has(&server.last().results()[0], &["Nothing was changed"]);
}
