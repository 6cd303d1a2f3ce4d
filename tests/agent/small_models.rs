//! The prompt is small and stays the same, and what a small model gets wrong is refused.

use cellpilot::internals::*;
use serde_json::{Value, json};

use super::turns::{propose, rig};
use crate::support::{model_server::*, rig::*, *};

pub fn use_tool(name: &str, arguments: Value) -> Part {
    call("use_tool", json!({"name": name, "arguments": arguments}))
}

pub fn copy_project(folder: &str, settings: &str, sandbox: &Sandbox) {
    for file in walkdir::WalkDir::new(repo(folder)).into_iter().flatten().filter(|it| it.file_type().is_file()) {
        let name = file.path().strip_prefix(repo(folder)).unwrap().to_str().unwrap();
        let text = std::fs::read_to_string(file.path()).unwrap();
        sandbox.write(name, if name == "cellpilot.toml" { format!("{text}\n{settings}") } else { text });
    }
}

/// A copy of one of the repository's projects, with a scripted model.
pub fn project(folder: &str, script: Vec<Vec<Part>>) -> (Rig, ModelServer) {
    let (server, sandbox) = (ModelServer::start(Wire::OpenAi, script), Sandbox::new());
    copy_project(folder, &server.settings(), &sandbox);
    let config = changed(config(&sandbox, 1000.0), |setup| {
        setup.target.cell = Cell::load(&sandbox.path("cell.yaml"), &setup.project.settings).unwrap().into()
    });
    (Rig::from(config, sandbox), server)
}

pub fn shift(direction: &str, distance: &str, frame: &str) -> Value {
    json!({"task_type": "shift", "direction": direction, "distance": distance, "frame": frame})
}

#[test]
fn the_first_request_of_each_demo_is_under_10_kb_and_its_start_never_changes() {
    for folder in ["assets/demo", "examples/vial_cell"] {
        let (rig, server) = project(folder, Vec::new());
        // This request brings the longest examples.
        rig.ask("Weigh 1, 2, 3, B1, B2 and B3 one at a time, 5 s on the hotplate, then home. If at most 4, bin it, otherwise back.");
        rig.send(Command::SetMode(Mode::Run));
        rig.ask("/think again");
        let requests = server.requests();
        let size = requests[0].body.to_string().len();
        assert!(size < 10_000, "{folder}: {size}");
        assert_eq!(requests.len(), 3);
        for later in &requests[1..] {
            assert_eq!(later.body["tools"], requests[0].body["tools"]);
            assert_eq!(
                later.body["messages"].as_array().unwrap()[..2],
                requests[0].body["messages"].as_array().unwrap()[..]
            );
        }
        let messages = requests[2].body["messages"].as_array().unwrap();
        let conclusion = messages.iter().find(|it| it["content"].to_string().contains("I have thought")).unwrap();
        assert_eq!(conclusion["role"], "assistant");
    }
}

#[test]
fn the_note_answers_without_a_call_and_leaves_out_what_the_gate_withholds() {
    for (settings, is_told) in [("", true), ("[tools]\nget_current_tasks = 'off'\nget_jobs = 'ask'", false)] {
        let (rig, server) = rig(Wire::OpenAi, settings, Vec::new());
        rig.load("epick", &[wait(7.0)]);
        rig.add_jobs(&tag_protocol(&[pick_tag(), put_back("$tag")]), &[4]);
        rig.ask("why is Run grey?");
        let note = server.last().body["messages"][1].to_string();
        for fact in [
            "r1: task_type",
            "Run button is grey: the queue is not approved",
            "S4",
            "Run jobs button is grey: the next",
            "would take about",
        ] {
            assert_eq!(note.contains(fact), is_told, "{fact}: {note}");
        }
    }
}

#[test]
fn units_frames_and_tool_changes_become_the_cells_own_steps() {
    let tasks = [
        json!({"task_type": "move", "pose": "rack_scan"}),
        shift("up", "2.5 cm", "room"),
        shift("left", "500 microns", "tool"),
        json!({"task_type": "wait", "seconds": "10 min"}),
        json!({"task_type": "change_tool", "tool": "pipettor"}),
    ];
    let (rig, _server) = rig(Wire::OpenAi, "", vec![vec![propose(&tasks)]]);
    let rows = rows(&rig.ask("do it"));
    assert_eq!(rows.len(), 8, "{}", transcript(&rig.state()));
    let way = |row: &Value| (row["direction"].clone(), row["distance"].as_f64());
    assert_eq!([way(&rows[1]), way(&rows[2])], [(json!("backward"), Some(0.025)), (json!("left"), Some(0.0005))]);
    assert_eq!(rows[3]["seconds"].as_f64(), Some(600.0));
    assert_eq!([&rows[5]["gripper"], &rows[6]["gripper"]], ["epick", "pipettor"]);

    let tasks = [json!({"task_type": "move", "pose": "home"}), shift("forward", "10 mm", "tool")];
    let (rig, _server) = project("examples/vial_cell", vec![vec![propose(&tasks)]]);
    assert_eq!(crate::support::rig::rows(&rig.ask("do it"))[1]["direction"], "down");

    let script = vec![vec![propose(&tasks[1..])], vec![Part::Text("Done.")], vec![propose(&tasks[..1])]];
    let (rig, _server) = project("examples/vial_cell", script);
    rig.until("the joints are known", |state| state.cell.live_joints().is_some());
    let plan = rig.ask("do it").plan.clone();
    assert!(plan.digest.is_some() && plan.queue.rows[0].raw["pose"] == "where_the_arm_stood", "{:?}", plan.findings);
    assert!(rig.ask("go home instead").plan.queue.poses.is_empty(), "the pose goes with the row that used it");
}

#[test]
fn a_step_that_the_cell_would_not_do_as_written_is_refused_with_the_cure() {
    let blind = json!({"task_type": "pick_sample", "use_vision": false, "approach_pose": "rack_scan", "target_pose": "rack_scan"});
    for (step, cure) in [
        (with(go("home"), json!({"cartesian_target": [0, 0, 0]})), "one destination"),
        (with(go("home"), json!({"direction": "up"})), "one destination"),
        (with(go("home"), json!({"speed": 2})), "no field speed"),
        (with(pick(7), json!({"target_pose": "home"})), "Leave it out"),
        (json!({"task_type": "repeat", "count": 2, "tasks": [blind]}), "Use pick"),
        (json!({"task_type": "pick_sample", "tag_id": 7}), "Use pick"),
        (json!({"task_type": "wait", "seconds": "5 mm"}), "must be one number"),
        (json!({"task_type": "repeat", "count": 2, "tasks": [shift("up", "1 mm", "room")]}), "not known how the tool"),
    ] {
        let (rig, server) = rig(Wire::OpenAi, "", vec![vec![propose(&[step])]]);
        assert_eq!(rows(&rig.ask("do it")).len(), 0);
        assert_has(&server.last().results()[0], &[cure, "unchanged"]);
    }
    let odd = with(go("home"), json!({"speed": 2}));
    let (rig, _server) = rig(Wire::OpenAi, "", vec![vec![propose(&[odd.clone(), wait(1.0)])]]);
    rig.load("epick", &[odd]);
    assert_eq!(rows(&rig.ask("add a wait")).len(), 2, "a person's own row passes");
}

#[test]
fn each_edit_is_read_in_the_queue_that_the_earlier_ones_leave() {
    let change = |tool: &str| json!([{"task_type": "change_tool", "tool": tool}]);
    let edits = json!([
        {"action": "insert", "id": "r1", "tasks": change("pipettor")},
        {"action": "set", "id": "r1", "fields": {"seconds": "2 min"}},
        {"action": "insert", "tasks": change("epick")},
    ]);
    let (rig, _server) = rig(Wire::OpenAi, "", vec![vec![call("edit_tasks", json!({"edits": edits}))]]);
    rig.load("epick", &[with(wait(1.0), json!({"reason": "drying"}))]);
    let state = rig.ask("do it");
    let rows = rows(&state);
    let loaded = Vec::from_iter(rows.iter().filter(|row| row["operation"] == "load").map(|row| &row["gripper"]));
    assert_eq!(loaded, ["pipettor", "epick"], "{}", transcript(&state));
    assert_eq!((rows[4]["seconds"].as_f64(), &rows[4]["reason"]), (Some(120.0), &json!("drying")));
}

#[test]
fn a_silent_server_and_a_call_in_plain_text_are_named_with_their_cures() {
    let (_release, hold) = crossbeam_channel::bounded(0);
    let as_text = Part::Text("<tool_call>\n{\"name\": \"propose_tasks\", \"arguments\": {}}\n</tool_call>");
    let (rig, _server) = rig(Wire::OpenAi, "", vec![vec![as_text], vec![Part::Hold(hold.clone())]]);
    assert_has(&transcript(&rig.ask("home")), &["as plain text", "--chat-template-file"]);
    rig.send(Command::Say("home".into()));
    rig.until("the model reads", |state| state.agent.is_reading);

    let (rig, _server) = super::turns::rig(Wire::OpenAi, "silence_seconds = 1", vec![vec![Part::Hold(hold)]]);
    let state = rig.ask("home");
    assert_has(&transcript(&state), &["sent nothing for 1 s", "silence_seconds"]);
    assert!(!state.agent.is_reading);
}

#[test]
fn help_gives_steps_tools_and_the_manual_and_skills_bring_their_files() {
    let help = |topic: &str| call("help", json!({"topic": topic}));
    let skill = |file: &str| use_tool("load_skill", json!({"name": "coat", "file": file}));
    let calls = vec![
        help("pickup_tip"),
        help("map_sheet"),
        help("what is a deviation?"),
        help("declared steps service"),
        help("Queues: Deadlines"),
        skill(""),
        skill("data/speeds.csv"),
        skill("../../../cellpilot.toml"),
    ];
    let server = ModelServer::start(Wire::Gemini, vec![calls]);
    let sandbox = Sandbox::with_settings(&server.settings());
    sandbox.write(".claude/skills/coat/SKILL.md", "---\ndescription: Coating\n---\nSpin it.");
    sandbox.write(".claude/skills/coat/data/speeds.csv", "PMMA,3000");
    Rig::new(sandbox).ask("how?");
    let results = server.last().results();
    let expected = [
        "position",
        "only_yes",
        "differed from what was approved",
        "Declared steps: Keys of a step",
        "TOO_LATE",
        "data/speeds.csv",
        "PMMA,3000",
        "has no file",
    ];
    assert_eq!(results.len(), expected.len());
    results.iter().zip(expected).for_each(|(result, words)| assert_has(result, &[words]));
}

#[test]
fn a_library_may_have_several_folders_and_no_queue_hides_another() {
    let sandbox = Sandbox::with_settings("queues = ['mine', 'site']");
    ["mine/a.json", "site/a.json", "site/b.json"]
        .iter()
        .for_each(|it| _ = sandbox.write(it, queue("epick", &[go("home")]).to_text()));
    let state = Rig::new(sandbox).state();
    let misspelt = Sandbox::with_settings("queues = ['mine', 'stie']");
    assert_has(&misspelt.run(&["doctor"]).stdout, &["stie, which is no folder"]);
    assert_eq!(Vec::from_iter(state.plan.target.library.names()), ["b", "mine/a", "site/a"]);
    for name in ["a", "a.json"] {
        assert_has(&state.plan.target.library.get(name).unwrap_err().to_string(), &["Write mine/a or site/a"]);
    }
    let nested = Library::from_iter(["queues/a", "queues/queues/a"].map(|name| (name.into(), Ok(String::new()))));
    assert_has(&nested.get("a").unwrap_err().to_string(), &["Write queues/a or queues/queues/a"]);
}

#[test]
fn a_model_that_repeats_a_failing_call_is_stopped() {
    let (rig, server) = rig(Wire::OpenAi, "", (0..9).map(|_| vec![propose(&[go("moon")])]).collect());
    assert_has(&transcript(&rig.ask("go")), &["kept failing"]);
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn what_a_project_has_turned_off_stays_from_the_model() {
    let server = ModelServer::start(Wire::OpenAi, vec![vec![call("edit_tasks", json!({"edits": [["set", "9", {}]]}))]]);
    let sandbox =
        Sandbox::with_settings(&format!("{}[tools]\nget_cell = 'off'\nlist_protocols = 'off'", server.settings()));
    sandbox.write("queues/secret_recipe.json", tag_protocol(&[pick_tag()]).to_text());
    Rig::new(sandbox).ask("hello");
    let request = server.last();
    assert!(!request.body.to_string().contains("secret_recipe"));
    assert!(
        ["get_samples", "search_history", "look_at_camera"].iter().all(|it| !request.tools().contains(&it.to_string()))
    );
    assert_has(&request.results()[0], &["no such row"]);
}

#[test]
fn a_step_that_is_called_as_a_tool_is_refused_with_the_cure() {
    for step in ["wait", "shift", "change_tool"] {
        let (rig, server) = rig(Wire::OpenAi, "", vec![vec![call(step, json!({}))]]);
        rig.ask("do it");
        let cure = format!("There is no tool {step}. It is a step, which goes in the tasks of propose_tasks.");
        assert_has(&server.last().body["messages"].to_string(), &[&cure]);
    }
}
