//! A protocol's parameters, and the `call` step.

use std::sync::Arc;

use cellpilot::internals::*;
use serde_json::{Value, json};

use crate::support::{operator::Operator, rig::*, *};

fn number(unit: &str, max: f64) -> Value {
    json!({"type": "number", "unit": unit, "min": 0, "max": max})
}

fn filled(parameters: Value, tasks: &[Value], values: Value, library: &[(&str, String)]) -> Plan {
    let queue = Queue::parse(&protocol_file(parameters, tasks)).unwrap();
    let library = Arc::new(library.iter().map(|(name, text)| (name.to_string(), Ok(text.clone()))).collect());
    let queue = queue.with_values(values.as_object().unwrap().clone());
    Plan::new(Arc::new(queue), Target { library, ..demo_target() }, Scope::default())
}

fn call(protocol: &str, values: Value) -> Value {
    json!({"task_type": "call", "protocol": protocol, "with": values})
}

fn up(distance: impl Into<Value>) -> Value {
    json!({"task_type": "moveto", "direction": "up", "distance": distance.into()})
}

#[test]
fn a_filled_protocol_is_the_same_plan_as_the_queue_written_out() {
    let parameters = json!({
        "tag": {"type": "integer", "min": 0, "max": 29},
        "scan": {"type": "pose", "default": "rack_scan"},
        "skips": {"type": "flag", "default": false},
        "who": {"type": "text", "default": "Ada"},
    });
    let tasks = [
        with(pick_tag(), json!({"scan_pose": "$scan"})),
        with(go("home"), json!({"disabled": "$skips"})),
        confirm("Is sample $tag well, $who? It cost $5."),
    ];
    let protocol = filled(parameters, &tasks, json!({"tag": 4.0}), &[]);
    let written = plan(queue("epick", &[pick(4), go("home"), confirm("Is sample 4 well, Ada? It cost $5.")]));
    assert_eq!((goal(&protocol), protocol.digest, codes(&protocol)), (goal(&written), written.digest, vec![]));
}

#[test]
fn a_number_is_converted_to_its_fields_unit_or_refused() {
    let parameters = json!({"lift": number("mm", 100.0), "time": number("min", 10.0), "turn": number("rad", 1.0)});
    let pose = json!({"task_type": "moveto", "cartesian_target": [0.4, 0, "$lift", 180, 0, "$turn"]});
    let tasks = [up("$lift"), json!({"task_type": "wait", "seconds": "$time"}), pose];
    let sent = goal(&filled(parameters.clone(), &tasks, json!({"lift": 51.2, "time": 1.5, "turn": 0}), &[]));
    assert_eq!(sent["tasks"][0]["distance"], 0.0512);
    assert_eq!(sent["tasks"][1]["seconds"], 90.0);
    assert_eq!(sent["tasks"][2]["cartesian_target"][2], 0.0512);

    let in_list = json!({"task_type": "repeat", "for_each": {"d": ["$lift"]}, "tasks": [up("$d")]});
    for task in [up("$time"), in_list] {
        let plan = filled(parameters.clone(), &[task], json!({"lift": 0.5, "time": 0.5, "turn": 0}), &[]);
        assert!(plan.digest.is_none() && codes(&plan).contains(&"wrong-unit"), "{:?}", plan.findings);
    }
}

#[test]
fn each_fault_of_a_parameter_or_a_value_is_one_error_that_names_it() {
    let tag = json!({"tag": {"type": "integer", "min": 0, "max": 29}});
    for (parameters, values, code, words) in [
        (tag.clone(), json!({}), "missing-value", "tag needs a value"),
        (tag.clone(), json!({"tag": 30}), "bad-value", "tag is 30, but must be 0 to 29"),
        (tag.clone(), json!({"tag": 1.5}), "bad-value", "whole number"),
        (tag.clone(), json!({"tag": 1, "tga": 2}), "unknown-parameter", "Did you mean tag?"),
        (json!({"tag": {"type": "integer"}}), json!({}), "bad-parameter", "tag needs a min and a max"),
        (json!({"tag": {"type": "whole"}}), json!({}), "bad-parameter", "tag.type"),
        (json!({"a tag": {"type": "text"}}), json!({}), "bad-parameter", "a tag"),
        (json!(["tag"]), json!({}), "bad-parameter", "cannot be read"),
    ] {
        let plan = filled(parameters, &[pick_tag()], values, &[]);
        assert_eq!((codes(&plan), plan.digest), (vec![code], None));
        assert_has(&plan.findings[0].message, &[words]);
    }
    assert_eq!(codes(&filled(tag, &[go("home")], json!({"tag": 1}), &[])), ["unused-parameter"]);
}

#[test]
fn a_repeats_list_hides_a_parameter_of_its_name_and_a_parameter_can_give_the_count() {
    let parameters = json!({"tag": {"type": "integer", "min": 0, "max": 29}});
    let look = json!({"task_type": "vision_moveto", "tag_id": "$tag"});
    let tasks = [
        json!({"task_type": "repeat", "for_each": {"tag": [1, "$tag"]}, "tasks": [look]}),
        json!({"task_type": "repeat", "count": "$tag", "tasks": [look]}),
    ];
    let plan = filled(parameters, &tasks, json!({"tag": 2}), &[]);
    let tags = Vec::from_iter(goal(&plan)["tasks"].as_array().unwrap().iter().map(|task| task["tag_id"].clone()));
    assert_eq!((tags, plan.number(3)), (vec![json!(1), json!(2), json!(2), json!(2)], "2.2".into()));
}

#[test]
fn a_call_runs_the_other_protocol_and_the_digest_covers_it() {
    let lift = |extra: f64| protocol_file(json!({"by": number("m", 0.1)}), &[up("$by"), up(extra)]);
    let caller = |text| {
        let tasks = [go("home"), call("parts/lift", json!({"by": "$lift"}))];
        filled(json!({"lift": number("mm", 50.0)}), &tasks, json!({"lift": 20}), &[("parts/lift", text)])
    };
    let (one, other) = (caller(lift(0.01)), caller(lift(0.02)));
    assert_eq!(goal(&one)["tasks"], json!([go("home"), up(0.02), up(0.01)]));
    assert!(one.digest.is_some() && other.digest.is_some() && one.digest != other.digest);
}

#[test]
fn a_call_that_cannot_be_followed_is_an_error() {
    let file = |tool: &str, tasks: &[Value]| queue(tool, tasks).to_text();
    let mut own_home = queue("epick", &[go("home")]);
    own_home.poses.insert("home".into(), vec![1.0, -90.0, 90.0, -90.0, -90.0, 0.0]);
    let library = [
        ("a", file("epick", &[call("b", json!({}))])),
        ("b", file("epick", &[go("home"), call("a.json", json!({}))])),
        ("cut", "{\"tasks\": [".into()),
        ("faulty", file("epick", &[go("home"), go("nowhere")])),
        ("own_home", own_home.to_text()),
        ("pipetting", file("pipettor", &[go("home")])),
        ("tagged", tag_protocol(&[pick_tag()]).to_text()),
    ];
    for (name, code, words) in [
        ("a", "call-cycle", "a → b → a.json"),
        ("cut", "unknown-protocol", "cannot be read"),
        ("tagge", "unknown-protocol", "Did you mean tagged?"),
        ("../tagged", "unknown-protocol", "no protocol"),
        ("faulty", "unknown-pose", "nowhere"),
        ("own_home", "called-pose", "its own values for the pose home"),
        ("pipetting", "wrong-tool", "written to start with pipettor"),
        ("tagged", "missing-value", "In tagged: The parameter tag"),
    ] {
        let plan = filled(Value::Null, &[call(name, json!({}))], json!({}), &library);
        assert_eq!((codes(&plan), plan.digest), (vec![code], None), "{name}");
        assert_has(&plan.findings[0].message, &[words]);
        assert!(plan.findings[0].fix.is_none());
    }
}

#[test]
fn calls_that_multiply_are_refused_at_the_limit() {
    let level = |depth: usize| {
        let tasks = if depth == 12 { Vec::new() } else { vec![call(&(depth + 1).to_string(), json!({})); 10] };
        queue("epick", &tasks).to_text()
    };
    let names: Vec<String> = (0..=12).map(|depth| depth.to_string()).collect();
    let library: Vec<_> = names.iter().zip(0..).map(|(name, depth)| (name.as_str(), level(depth))).collect();
    assert_eq!(codes(&filled(Value::Null, &[call("0", json!({}))], json!({}), &library)), ["too-many-steps"]);
}

#[test]
fn a_change_to_a_called_file_withdraws_the_approval() {
    let sandbox = Sandbox::new();
    sandbox.write("queues/park.json", queue("epick", &[go("home")]).to_text());
    let rig = Rig::new(sandbox);
    rig.load("epick", &[call("park", json!({}))]);
    assert!(rig.approve().is_approved());
    rig.sandbox.write("queues/park.json", queue("epick", &[go("tip_waste")]).to_text());
    let state = rig.until("the approval is withdrawn", |state| !state.is_approved());
    assert_eq!(goal(&state.plan)["tasks"], json!([go("tip_waste")]));
}

#[test]
fn a_step_that_a_project_declared_as_call_still_works() {
    let step = "[steps.call]\ndescription = 'Ring'\nservice = '/bell'\ntype = 'std_srvs/srv/Trigger'\nsuccess = {success = true}\ntimeout_seconds = 5";
    let sandbox = Sandbox::with_settings(step);
    let file = sandbox.queue_file("epick", &[json!({"task_type": "call"})]);
    assert_eq!(sandbox.run(&["check", &file, "--json"]).expect(0).json()["goal"]["calls"][0]["server"], "/bell");
}

#[test]
fn one_click_makes_a_field_a_parameter_and_the_plan_stays_the_same() {
    let mut operator = Operator::new(&[go("home"), up(0.0512)]);
    let digest = operator.state().plan.digest;
    operator.clicks(&["Step 2: Move 51.2 mm up", "Make distance a parameter"]);
    let state = operator.state();
    assert_eq!((rows(&state), state.plan.digest), (vec![go("home"), up("$distance")], digest));
    assert_eq!(state.plan.queue.written_parameters["distance"]["default"], 51.2);

    operator.click("Change the parameter distance");
    operator.types("Parameter name", "lift");
    assert_eq!(rows(&operator.state())[1], up("$lift"));
    operator.client.send(Command::Edit(Edit::SetValue("lift".into(), json!(20))));
    assert_eq!(goal(&operator.state().plan)["tasks"][1], up(0.02));
}

#[test]
fn a_protocol_opens_with_a_form_and_is_saved_without_its_values() {
    let sandbox = Sandbox::new();
    let (protocol, file) = (tag_protocol(&[pick_tag()]), sandbox.path("queues/pick.json"));
    sandbox.write("queues/pick.json", protocol.to_text() + " ");
    let mut operator = Operator::at(config(&sandbox, 1000.0), sandbox, &[]);
    operator.click("pick");
    operator.sees("The parameter tag needs a value.");
    assert!(!operator.can_click("Approve"));
    operator.types("tag", "3");
    operator.runs();
    operator.sees("Run succeeded");
    assert_eq!(goal(&operator.state().run.as_ref().unwrap().plan)["tasks"], json!([pick(3)]));
    operator.harness.key_press_modifiers(eframe::egui::Modifiers::COMMAND, eframe::egui::Key::S);
    operator.sees("Saved");
    assert_eq!(std::fs::read_to_string(file).unwrap(), protocol.to_text());
}

#[test]
fn a_unit_is_not_dropped_on_the_way_into_a_called_protocol() {
    let inner = protocol_file(json!({"s": number("", 600.0)}), &[json!({"task_type": "wait", "seconds": "$s"})]);
    let tasks = [call("inner", json!({"s": "$time"}))];
    let plan = filled(json!({"time": number("min", 10.0)}), &tasks, json!({"time": 5}), &[("inner", inner)]);
    assert_eq!(codes(&plan), ["wrong-unit"]);
}

#[test]
fn a_queue_that_keeps_notes_of_its_own_under_parameters_still_runs() {
    let plan = filled(json!({"temp": 80}), &[wait(1.0)], json!({}), &[]);
    assert_eq!((codes(&plan), plan.digest.is_some()), (vec!["bad-parameter"], true));
}
