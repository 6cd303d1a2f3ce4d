//! The prompt is small and stays the same, and what a small model gets wrong is refused or pointed out.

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

fn shift(direction: &str, distance: &str, frame: &str) -> Value {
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

    let (rig, _server) = project("examples/vial_cell", vec![vec![propose(&tasks[1..])]]);
    rig.until("the joints are known", |state| state.cell.live_joints().is_some());
    let plan = rig.ask("do it").plan.clone();
    assert!(plan.digest.is_some() && plan.queue.rows[0].raw["pose"] == "where_the_arm_stood", "{:?}", plan.findings);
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
fn the_examples_that_a_request_brings_are_calls_that_the_demos_accept() {
    let on_first_demo = [
        "rack_scan, 2 min, home, 3 times",
        "4 mm and 2 mm",
        "If 3 and 4 are on the hotplate for 20 s, then the stage, then home",
        "anneal 3 and 4 for 20 s",
        "pipettor",
    ];
    let on_vial_cell =
        ["if you weigh B3 and B4, then home", "shake B3 for 1 min", "home, 4 mm", "weigh_and_shake B3 9 s"];
    for (folder, requests) in [("assets/demo", &on_first_demo[..]), ("examples/vial_cell", &on_vial_cell)] {
        let state = project(folder, Vec::new()).0.state();
        let known = Known { state: &state, rows: Vec::new(), may_read_cell: true };
        let examples = requests.iter().flat_map(|request| Example::all(request, &known));
        let calls = examples.filter_map(|it| Some((it.tool.filter(|it| it.starts_with("propose_"))?, it.answer)));
        let calls = std::collections::BTreeSet::from_iter(calls.filter(|(_, answer)| !answer.contains("pickup_tip")));
        assert!(calls.len() >= 12, "{folder}: {calls:?}");
        let turn =
            |(tool, it): &(&'static str, String)| [vec![call(tool, it.parse().unwrap())], vec![Part::Text("Done.")]];
        let (rig, _server) = project(folder, calls.iter().flat_map(turn).collect());
        for _ in &calls {
            let state = rig.ask("do it");
            let Some(ChatItem::Call(card)) =
                state.agent.chat.iter().map(|it| &**it).rfind(|it| matches!(it, ChatItem::Call(_)))
            else {
                panic!("no call")
            };
            assert_eq!(card.state, CallState::Done, "{folder}: {} {}", card.arguments, card.result);
        }
    }
}

#[test]
fn an_example_has_no_sample_or_amount_that_the_request_lacks() {
    let state = project("assets/demo", Vec::new()).0.state();
    let known = Known { state: &state, rows: Vec::new(), may_read_cell: true };
    for request in ["Put a sample on the hotplate", "Nudge it", "Put sample 15 on the stage", "anneal 3 for 25 min"] {
        for Example { answer, .. } in Example::all(request, &known) {
            let is_own = request.contains('3') && !answer.contains("\"protocol\"");
            assert!(
                is_own || !["sample rack", "distance", "seconds", "jobs"].iter().any(|it| answer.contains(it)),
                "{answer}"
            );
        }
    }
}

#[test]
fn a_request_brings_the_examples_that_are_like_it_and_that_the_gate_allows() {
    for (settings, has_it) in [("", true), ("[tools]\npropose_tasks = 'off'", false)] {
        let (rig, server) = rig(Wire::OpenAi, settings, Vec::new());
        rig.ask("Swap to the pipettor");
        let sent = server.last().body["messages"][1].to_string();
        assert_eq!(sent.contains("change_tool"), has_it, "{sent}");
        assert!(!sent.contains("wait_until"), "{sent}");
    }
}

#[test]
fn a_step_that_was_named_and_left_out_is_pointed_out_even_before_a_question() {
    let take = propose(&[json!({"task_type": "transfer", "from": "rack B3", "to": "balance"})]);
    let (rig, _server) =
        project("examples/vial_cell", vec![vec![take, call("ask_user", json!({"question": "More?"}))]]);
    rig.send(Command::Say("weigh B3".into()));
    let state = rig.until("it asks", |state| state.agent.prompt.is_some());
    assert_has(&transcript(&state), &["Check the proposal. It has no step weigh."]);
}

#[test]
fn numbers_that_differ_from_the_operators_are_pointed_out() {
    let take = |from: &str| json!({"task_type": "transfer", "from": from, "to": "hotplate"});
    for (request, tasks, note) in [
        (
            "heat sample 15",
            vec![take("sample rack 12")],
            Some("It has “sample rack 12”, which you did not write. It does not use the 15"),
        ),
        ("heat 3 for 45 s", vec![take("sample rack 3")], Some("It does not use the 45 s")),
        ("rest for 2 min", vec![wait(2.0)], Some("It does not use the 2 min")),
        ("heat sample 4 for 5 s", vec![take("sample rack 5"), wait(4.0)], Some("It has “sample rack 5, 4")),
        ("move left by 5", vec![shift("left", "5 mm", "tool")], Some("It has “5 mm”")),
        ("samples 1 to 3", vec![pick(1), place(1), pick(3), place(3)], Some("It does not use the 2 ")),
        ("back 2.5 cm, rest two minutes", vec![shift("backward", "25 mm", "tool"), wait(120.0)], None),
        ("rest forty-five seconds", vec![wait(45.0)], None),
        ("heat 3, then home", vec![take("sample rack 3")], Some("It has no move to home")),
        ("put 5 in the heat", vec![take("sample rack 5")], None),
        ("heat three for 2 min", vec![take("sample rack 3"), wait(120.0)], None),
    ] {
        let (rig, _server) = rig(Wire::OpenAi, "", vec![vec![propose(&tasks)]]);
        let said = transcript(&rig.ask(request));
        assert!(note.map_or(!said.contains("Check the proposal"), |note| said.contains(note)), "{said}");
    }
}

#[test]
fn a_reply_that_reports_an_act_without_a_call_is_put_right() {
    let script = vec![vec![Part::Text("It is empty.")], vec![Part::Text("The wait has been removed.")]];
    let (rig, _server) = rig(Wire::OpenAi, "", script);
    assert!(!transcript(&rig.ask("what is queued?")).contains("has not changed"));
    assert_has(&transcript(&rig.ask("drop the wait")), &["has not changed or started anything"]);
}

#[test]
fn a_change_to_another_job_is_pointed_out_before_it_is_accepted() {
    let hold = call("change_jobs", json!({"changes": [{"action": "hold", "jobs": ["S4"]}]}));
    let (rig, _server) = rig(Wire::OpenAi, "", vec![vec![hold]]);
    rig.add_jobs(&tag_protocol(&[pick_tag(), put_back("$tag")]), &[3, 4]);
    rig.send(Command::Say("hold S3".into()));
    assert_has(&transcript(&rig.until("it waits", |state| state.agent.prompt.is_some())), &["It has “S4”"]);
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
    assert_has(&state.plan.target.library.get("a").unwrap_err().to_string(), &["Write mine/a or site/a"]);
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
