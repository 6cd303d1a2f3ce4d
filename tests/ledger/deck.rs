//! The ledger follows samples and tips from run to run, checks start from it, and only a person corrects it.

use cellpilot::internals::*;
use serde_json::{Value, json};

use crate::{
    jobs::cli::demo_project,
    support::{example::*, rig::*, *},
};

fn ledger(sandbox: &Sandbox) -> Value {
    sandbox.run(&["ledger", "--json"]).expect(0).json()
}

fn places(sandbox: &Sandbox) -> Value {
    ledger(sandbox)["samples"].as_array().unwrap().iter().map(|it| json!([it["id"], it["place"]])).collect()
}

fn run(sandbox: &Sandbox, tool: &str, tasks: &[Value]) -> String {
    sandbox.run(&["run", &sandbox.queue_file(tool, tasks), "--yes"]).expect(0).stderr
}

fn warnings(sandbox: &Sandbox, tool: &str, tasks: &[Value]) -> Vec<String> {
    sandbox.codes(&sandbox.queue_file(tool, tasks))
}

fn tip(position: &str) -> Vec<Value> {
    vec![
        json!({"task_type": "pickup_tip", "position": position}),
        json!({"task_type": "pipettor", "operation": "EJECT_TIP"}),
    ]
}

fn grip(state: &str) -> Value {
    json!({"task_type": "end_effector", "end_effector_action": state})
}

fn look(tag: u32) -> Value {
    json!({"task_type": "vision_moveto", "tag_id": tag})
}

#[test]
fn a_second_run_is_checked_against_where_the_first_left_its_samples() {
    let sandbox = Sandbox::new();
    run(&sandbox, "epick", &[pick(1), place(30)]);
    assert_eq!(places(&sandbox), json!([["sample 1", "hotplate (tag 30)"]]));
    let past = ledger(&sandbox)["samples"][0]["past"].take();
    assert_eq!(
        Value::from_iter(past.as_array().unwrap().iter().map(|it| it["place"].clone())),
        json!(["in the gripper", "at hotplate (tag 30)"])
    );
    assert_eq!(warnings(&sandbox, "epick", &[pick(1), place(31)]), ["empty-place"]);
    assert_eq!(warnings(&sandbox, "epick", &[pick(2), place(30)]), ["occupied-place"]);
    assert_eq!(warnings(&sandbox, "epick", &[pick(30), put_back(1), pick(2), place(30)]), [""; 0]);

    sandbox.run(&["ledger", "rename", "sample 1", "Film A"]).expect(0);
    assert_eq!(ledger(&sandbox)["samples"][0]["past"].as_array().unwrap().len(), 2);
    assert_has(&sandbox.run(&["ledger", "put", "Film B", "hotplate"]).expect(1).stderr, &["has Film A at hotplate"]);
    assert_has(&sandbox.run(&["ledger", "put", "Film B", "oven"]).expect(1).stderr, &["no place called oven"]);
    assert_has(&sandbox.run(&["ledger", "remove", "Film C"]).expect(1).stderr, &["no sample called Film C"]);
    sandbox.run(&["ledger", "remove", "Film A"]).expect(0);
    assert_eq!((places(&sandbox), warnings(&sandbox, "epick", &[pick(2), place(30)])), (json!([]), vec![]));
}

#[test]
fn a_sample_that_one_command_left_in_the_gripper_is_known_to_the_next_sheet() {
    let (sandbox, protocol) = demo_project("");
    sandbox.run(&["run", &sandbox.queue_file("epick", &[pick(9), confirm("Dry?"), put_back(9)]), "--yes"]).expect(1);
    let sheet = sandbox.write("two.csv", "sample,tag\nA,1\nB,2");
    let jobs = sandbox.run(&["check", &protocol, "--sheet", &sheet, "--json"]).json()["jobs"].take();
    assert_has(&jobs[0]["findings"].to_string(), &["already-holding", "sample 9 is in the gripper"]);
    assert_eq!(warnings(&sandbox, "epick", &[put_back(9)]), [""; 0]);
}

#[test]
fn tips_are_used_up_and_next_takes_an_unused_one_that_is_shown_before_approval() {
    let sandbox = Sandbox::new();
    run(&sandbox, "pipettor", &[tip("A1"), tip("A3")].concat());
    assert_eq!(warnings(&sandbox, "pipettor", &tip("A3")), ["used-well"]);
    assert_has(&run(&sandbox, "pipettor", &[tip("next"), tip("next")].concat()), &["A2", "A4", "0 warnings"]);
    assert_eq!(ledger(&sandbox)["racks"]["tip_rack"]["used"], json!(["A1", "A2", "A3", "A4"]));

    let many = |count| [json!({"task_type": "repeat", "count": count, "tasks": tip("next")})];
    assert_eq!(warnings(&sandbox, "pipettor", &many(92)), [""; 0]);
    assert_eq!(warnings(&sandbox, "pipettor", &many(93)), ["rack-runs-out"]);
    assert_eq!(warnings(&sandbox, "pipettor", &many(189)), ["rack-runs-out"; 2]);
    sandbox.run(&["run", &sandbox.queue_file("pipettor", &many(93)), "--yes"]).expect(1);
    assert_eq!(ledger(&sandbox)["racks"]["tip_rack"]["used"].as_array().unwrap().len(), 96);
    sandbox.run(&["ledger", "give-up", "3"]).expect(0);
    sandbox.run(&["ledger", "refill", "tip_rack"]).expect(0);
    assert_eq!(warnings(&sandbox, "pipettor", &many(96)), [""; 0]);
}

#[test]
fn each_job_gets_a_tip_of_its_own_and_keeps_the_one_that_was_approved() {
    let rig = Rig::from_tool(Sandbox::new(), "pipettor");
    let mut protocol = tag_protocol(&[tip("next"), vec![wait(0.0)]].concat());
    protocol.start_tool = "pipettor".into();
    let ids = rig.add_jobs(&protocol, &[1, 2, 3]);
    let well = |state: &Snapshot, id| state.jobs.plan_of(state.jobs.get(id).unwrap(), &state.plan.target).wells[0].well;
    let wells = |state: &Snapshot| Vec::from_iter(ids.iter().map(|id| well(state, *id).to_string()));
    assert_eq!(wells(&rig.approve_jobs()), ["A1", "A2", "A3"]);
    let state = rig.send(Command::EditJobs(JobEdit::Move { job: ids[0], before: None }));
    assert_eq!((wells(&state), job_states(&state)), (vec!["A1".into(), "A2".into(), "A3".into()], vec!["approved"; 3]));

    let well = Well::from_label("A2").unwrap();
    let state = rig.send(Command::Correct(Correction::SetWell { rack: "tip_rack".into(), well, is_used: true }));
    assert_eq!(job_states(&state), ["needs approval", "approved", "approved"]);
    assert_eq!(wells(&state), ["A1", "A4", "A3"]);
    assert_eq!(job_states(&rig.run_jobs()), ["succeeded"; 3]);
    assert_eq!(ledger(&rig.sandbox)["racks"]["tip_rack"]["used"], json!(["A1", "A2", "A3", "A4"]));
}

#[test]
fn a_pick_by_a_move_and_a_gripper_step_is_followed_or_said_not_to_be() {
    let sandbox = Sandbox::new();
    let said = run(&sandbox, "epick", &[look(3), grip("vacuum_on"), look(31), grip("vacuum_off")]);
    assert_has(&said, &["0 warnings"]);
    assert_eq!(places(&sandbox), json!([["sample 3", "measuring stage (tag 31)"]]));
    assert_eq!(warnings(&sandbox, "epick", &[go("home"), grip("vacuum_on")]), ["not-followed"]);
    let shift = |direction, metres: f64| json!({"task_type": "moveto", "direction": direction, "distance": metres});
    let hovers = with(look(4), json!({"offset_direction": "backward", "offset_distance": 0.1}));
    for (moves, is_followed) in [
        (vec![hovers.clone(), shift("forward", 0.1)], true),
        (vec![hovers], false),
        (vec![look(4), shift("left", 0.2)], false),
    ] {
        assert_eq!(warnings(&sandbox, "epick", &[moves, vec![grip("vacuum_on")]].concat()).is_empty(), is_followed);
    }
    let grips = json!({"task_type": "vision_task", "tag_id": 4, "terminal_action": "grasp"});
    assert_eq!(warnings(&sandbox, "epick", &[grips]), ["not-followed"]);
}

#[test]
fn a_step_that_lacks_its_value_gives_the_steps_after_it_no_fault() {
    let sandbox = Sandbox::new();
    run(&sandbox, "epick", &[pick(1), put_back(1)]);
    let file = sandbox.write("p.json", tag_protocol(&[pick_tag(), place(30)]).to_text());
    assert_eq!(sandbox.codes(&file), ["missing-value"]);
}

#[test]
fn only_a_person_lets_samples_be_moved_after_the_ledger_has_lost_track() {
    let sandbox = Sandbox::new();
    run(&sandbox, "epick", &[pick(1), put_back(1), go("home"), grip("vacuum_on"), grip("vacuum_off")]);
    let file = sandbox.queue_file("epick", &[pick(2), place(30)]);
    assert_has(&sandbox.run(&["run", &file, "--yes"]).expect(1).stderr, &["lost-track", "--yes cannot"]);
    sandbox.run(&["ledger", "confirm"]).expect(0);
    sandbox.run(&["run", &file, "--yes"]).expect(0);
}

#[test]
fn a_cell_without_stations_is_told_when_its_samples_are_not_followed() {
    let sandbox = Sandbox::with_settings("cell = 'cell.yaml'");
    let read = |name: &str| std::fs::read_to_string(repo("assets/demo").join(name)).unwrap();
    let cell = read("cell.yaml").replace("scene_file", "no_scene").replace("urdf_file", "no_urdf");
    sandbox.write("cell.yaml", cell.split("  stations:").next().unwrap());
    sandbox.write("poses.yaml", read("poses.yaml"));
    sandbox.run(&["ledger", "put", "Film", "spin coater"]).expect(0);
    assert_has(&run(&sandbox, "epick", &[go("spincoater_place"), grip("vacuum_on")]), &["cannot follow"]);
    assert_has(&ledger(&sandbox)["doubts"].to_string(), &["may have moved a sample"]);
    sandbox.run(&["ledger", "confirm"]).expect(0);
    assert_eq!(ledger(&sandbox)["doubts"], json!([]));
}

#[test]
fn declared_steps_state_their_effects_and_any_grid_is_a_rack() {
    let step = |name: &str, effects: &str| {
        format!(
            "[steps.{name}]\nservice = '/{name}'\ntype = 'lab/srv/At'\ndescription = 'x'\nmessage.at.from = 'at'\nsuccess = {{}}\ntimeout_seconds = 5\n\
             parameters.at = {{ type = 'text' }}\neffects = {{ {effects} }}\n"
        )
    };
    let sandbox = example(&[]);
    let read = |name| std::fs::read_to_string(sandbox.path(name)).unwrap();
    let steps = [
        step("fetch", "takes = '$at'"),
        step("drop", "puts = '$at'"),
        step("dip", "uses = { rack = 'plate', well = '$at' }"),
    ];
    sandbox.write("cellpilot.toml", read("cellpilot.toml") + &steps.concat());
    sandbox.write("cell.yaml", read("cell.yaml") + "vision_targets:\n  plate:\n    grid: { rows: 2, cols: 3 }\n");
    let task = |name: &str, at: &str| json!({"task_type": name, "at": at});
    run(&sandbox, "none", &[task("fetch", "shelf"), task("dip", "B2"), task("drop", "oven")]);
    assert_eq!(
        (places(&sandbox), &ledger(&sandbox)["racks"]["plate"]["used"]),
        (json!([["sample from shelf", "oven"]]), &json!(["B2"]))
    );
    let again = [task("fetch", "shelf"), task("dip", "B2"), task("drop", "oven"), task("dip", "C1")];
    assert_eq!(warnings(&sandbox, "none", &again), ["empty-place", "used-well", "occupied-place", "well-outside-rack"]);
}

#[test]
fn a_correction_is_journalled_and_withdraws_just_the_approvals_that_relied_on_it() {
    let rig = Rig::new(Sandbox::new());
    rig.add_jobs(&tag_protocol(&[pick_tag(), put_back("$tag")]), &[1, 2]);
    rig.approve_jobs();
    rig.load("epick", &[pick(5), place(30)]);
    rig.approve();
    let state = rig.send(put("Spare", "tag 9"));
    assert_eq!((state.is_approved(), job_states(&state)), (true, vec!["approved"; 2]));
    let state = rig.send(Command::Correct(Correction::Clear { places: vec![Place::Tag(2)] }));
    assert_eq!((state.is_approved(), job_states(&state)), (true, vec!["approved", "has errors"]));
    let state = rig.send(put("Spare", "tag 30"));
    assert_eq!((state.is_approved(), codes(&state.plan)), (false, vec!["occupied-place"]));
    assert!(matches!(rig.entries().last(), Some(Entry::Corrected { by, .. }) if by == "tester"));
}

#[test]
fn a_correction_that_a_live_run_relies_on_pauses_it() {
    let rig = Rig::new(Sandbox::new());
    rig.load("epick", &[pick(1), confirm("Go?"), place(30)]);
    rig.start();
    let yes = rig.until_asked();
    assert!(!rig.send(put("Spare", "tag 9")).live_run().unwrap().pausing);
    rig.send(put("Spare", "tag 30"));
    assert_eq!(rig.send(yes).live_run().unwrap().activity, Activity::Paused);
    assert_eq!(rig.steps_sent(), [pick(1)]);
}

#[test]
fn the_agent_reads_the_ledger_and_only_an_operator_corrects_it() {
    use crate::support::model_server::*;
    let server = ModelServer::start(Wire::OpenAi, vec![vec![call("get_cell", json!({}))]]);
    let rig = Rig::new(Sandbox::with_settings(&server.settings()));
    rig.send(put("Film A", "tag 30"));
    assert_has(&transcript(&rig.ask("Where is Film A?")), &["Film A", "hotplate (tag 30)"]);
    assert_eq!([Role::Viewer, Role::Proposer].map(|role| may_send(role, &put("Film A", "tag 1"))), [false; 2]);
}

#[test]
fn after_a_crash_a_stay_counts_from_the_crash_and_not_from_the_next_start() {
    let sandbox = Sandbox::new();
    sandbox.run(&["ledger", "put", "Film A", "gripper"]).expect(0);
    sandbox.kill_during_first_step(&sandbox.queue_file("epick", &[place(30)]));
    let killed_at = jiff::Timestamp::now();
    let sample = ledger(&sandbox)["samples"][0].take();
    assert_eq!(sample["maybe_at"], json!(["gripper", "hotplate (tag 30)"]));
    assert!(sample["since"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap() <= killed_at);
}

#[test]
fn a_continued_run_knows_at_which_tag_the_arm_stands() {
    let sandbox = Sandbox::new();
    let file = sandbox.queue_file("epick", &[look(1), confirm("Go?"), grip("vacuum_on"), look(30), grip("vacuum_off")]);
    sandbox.run(&["run", &file, "--yes"]).expect(1);
    assert_has(&sandbox.run(&["run", "--continue", "1", "--skip", "--yes"]).expect(0).stderr, &["0 warnings"]);
    assert_eq!(places(&sandbox), json!([["sample 1", "hotplate (tag 30)"]]));
}

#[test]
fn a_job_names_a_sample_with_its_past_and_is_refused_if_that_name_is_elsewhere() {
    let (sandbox, protocol) = demo_project("");
    run(&sandbox, "epick", &[pick(3), put_back(3)]);
    let sheet = |row: &str| sandbox.write("one.csv", format!("sample,tag\n{row}"));
    sandbox.run(&["run", &protocol, "--sheet", &sheet("F3,3"), "--yes"]).expect(0);
    assert_eq!(ledger(&sandbox)["samples"][0]["past"].as_array().unwrap().len(), 6);
    assert_eq!(sandbox.run(&["history", "--search", "F3", "--json"]).json().as_array().unwrap().len(), 2);
    let check = |row| sandbox.run(&["check", &protocol, "--sheet", &sheet(row)]).stdout;
    assert_has(&check("F3,4"), &["other-sample", "F3 is at sample rack (tag 3)"]);
    assert_has(&check("F4,3"), &["other-sample", "this job is for F4"]);
    assert!(!check("F3,3").contains("other-sample"));
}

#[test]
fn names_stay_distinct_on_a_deck_of_many_places() {
    let mut deck = Deck::default();
    let mut carry = |from, to| {
        deck.apply(&Handling::Takes { from: Place::Tag(from), name: None });
        deck.apply(&Handling::Puts(Place::Tag(to)));
        deck.at(&Place::Tag(to)).samples().next().unwrap().to_string()
    };
    (1..=200).for_each(|tag| _ = carry(tag, tag + 1000));
    assert_eq!(carry(7, 2000), "sample 7 (2)");
    // Sample 8 keeps its name when another sample is put on top of it.
    carry(1009, 1008);
    assert_eq!(carry(8, 2001), "sample 8 (2)");
}
