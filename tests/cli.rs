//! The command line, through the real binary.

use serde_json::json;

use crate::support::platform::Signal;
use crate::support::{process::Process, *};

#[test]
fn check_prints_findings_the_goal_and_the_digest() {
    let sandbox = Sandbox::new();
    let good = sandbox.run(&["check", &sandbox.queue_file("epick", &[pick(3)]), "--json"]).expect(0).json();
    let expected = plan(queue("epick", &[pick(3)]));
    assert_eq!(
        good,
        json!({"link": "simulator", "findings": [], "goal": goal(&expected), "digest": expected.digest.unwrap().to_string()})
    );

    let bad = sandbox.run(&["check", &sandbox.queue_file("epick", &[pick(3), go("hom")]), "--json"]).expect(1).json();
    let finding = json!({"step": 2, "severity": "error", "code": "unknown-pose", "message": "There is no pose \"hom\". Did you mean home?"});
    assert_eq!(bad, json!({"link": "simulator", "findings": [finding], "goal": null, "digest": null}));
}

#[test]
fn run_reports_each_outcome_in_its_last_line_and_its_status() {
    let sandbox = Sandbox::new();
    let run = |tool, tasks: &[_], flags: &[&str]| {
        sandbox.run(&[&["run", &sandbox.queue_file(tool, tasks), "--json"], flags].concat())
    };
    run("pipettor", &[go("home"), wait(1.0)], &["--yes"]).assert_outcome("succeeded", 2, 2);
    run("epick", &[go("home"), pick(99), go("home")], &["--yes"]).assert_outcome("failed", 1, 3);
    run("epick", &[go("home"), confirm("Go?"), go("home")], &["--yes"]).assert_outcome("stopped", 1, 3);
    run("epick", &[go("home"), go("away")], &["--yes"]).assert_outcome("failed", 0, 2);
    run("epick", &[go("home")], &[]).assert_outcome("stopped", 0, 1);
    let runs = sandbox.run(&["history", "--json"]).expect(0).json();
    let listed: Vec<_> = runs
        .as_array()
        .unwrap()
        .iter()
        .map(|run| json!([run["id"], run["outcome"], run["completed"], run["total"]]))
        .collect();
    assert_eq!(json!(listed), json!([[3, "stopped", 1, 3], [2, "failed", 1, 3], [1, "succeeded", 2, 2]]));
}

#[test]
#[cfg_attr(windows, ignore = "it types at a terminal")]
fn at_a_terminal_the_operator_approves_and_answers() {
    let sandbox = Sandbox::new();
    let file = sandbox.queue_file("epick", &[confirm("Lid off?"), pick(1)]);
    let mut declined = Process::at_terminal(&mut sandbox.command(&["run", &file, "--json"]));
    declined.answer("Approve and run?", "");
    declined.finish().assert_outcome("stopped", 0, 2);
    let mut approved = Process::at_terminal(&mut sandbox.command(&["run", &file, "--json"]));
    approved.answer("Approve and run?", "y");
    approved.answer("Lid off? [y/N]", "yes");
    approved.finish().assert_outcome("succeeded", 2, 2);
}

#[test]
fn ctrl_c_and_other_signals_to_end_are_stop() {
    let sandbox = Sandbox::new();
    let file = sandbox.queue_file("epick", &[go("home"), wait(600_000.0), go("home")]);
    for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP] {
        let mut process = Process::start(&mut sandbox.command(&["run", &file, "--yes", "--json"]));
        process.until_it_says("[2/3]");
        process.signal(signal);
        process.finish().assert_outcome("stopped", 1, 3);
    }
}

#[test]
#[cfg_attr(windows, ignore = "it types at a terminal")]
fn ask_proposes_and_runs_only_when_a_terminal_approves() {
    let sandbox = Sandbox::new();
    let request = "pick sample 3, then run";
    for flags in [&["--json"][..], &["--json", "--run"]] {
        let answer = sandbox.run(&[&["ask", request], flags].concat()).expect(0).json();
        assert_eq!(answer["queue"], goal(&plan(queue("epick", &[pick(3)]))));
        assert_has(answer["reply"].as_str().unwrap(), &[if flags.len() == 1 { "cannot run" } else { "did not allow" }]);
    }
    assert_eq!(sandbox.run(&["history", "--json"]).json(), json!([]));
    let mut process = Process::at_terminal(&mut sandbox.command(&["ask", request, "--run"]));
    process.answer("Approve and run?", "y");
    assert_has(&process.finish().expect(0).stdout, &["succeeded"]);
}

#[test]
fn allow_still_asks_when_an_earlier_start_ended_in_failure() {
    let sandbox = Sandbox::with_settings("tools.execute_queue = 'allow'");
    assert_has(&sandbox.run(&["ask", "pick sample 30, run", "--run"]).expect(1).stdout, &["**failed**"]);
    assert_has(&sandbox.run(&["ask", "go home, run", "--run"]).stdout, &["did not allow"]);
}

#[test]
fn tools_lists_the_gates_decisions() {
    let sandbox = Sandbox::new();
    for (flags, decision) in [(&["tools", "--json"][..], "deny"), (&["tools", "--json", "--run"], "ask")] {
        let tools = sandbox.run(flags).expect(0).json();
        let execute = tools.as_array().unwrap().iter().find(|tool| tool["name"] == "execute_queue").unwrap();
        assert!(execute["server"].is_null() && execute["decision"] == decision && execute["reason"].is_string());
    }
}

#[test]
fn a_bad_file_is_named_with_the_place_and_the_cause() {
    let cell = "robot:\n  arm_joints: [a]\ngrippers:\n  epick: {}\n";
    let deep = format!("{{\"tasks\": {}", "[".repeat(10_000));
    let cases: &[(&str, &[u8], &[&str])] = &[
        ("queue.json", b"", &["line 1", "EOF"]),
        ("queue.json", b"{\n\"tasks\": [{},]}", &["line 2 column 14", "trailing comma"]),
        ("queue.json", b"[]", &["line 1", "expected a map"]),
        ("queue.json", b"{}", &["missing field `tasks`"]),
        ("queue.json", b"{\"tasks\": [{},\n 7]}", &["tasks[1]", "line 2"]),
        ("queue.json", b"{\"tasks\": [], \"poses\": {\"a\": [\"x\"]}}", &["poses.a[0]", "line 1"]),
        (
            "queue.json",
            b"{\"tasks\": [{\"distance\": 1,\n\"distance\": 2}]}",
            &["duplicate key \"distance\"", "line 2"],
        ),
        ("queue.json", b"{\"tasks\": [],\n\"run_name\": \"\xb5\"}", &["line 2", "UTF-8"]),
        ("queue.json", deep.as_bytes(), &["recursion limit"]),
        ("queue.json", &vec![b' '; (16 << 20) + 1], &["16 MiB"]),
        ("cell.yaml", b"robot:\n  arm_joints: [a\n", &["line 2"]),
        ("cell.yaml", b"robot:\n  arm_joints: [a]\n", &["grippers"]),
        ("cell.yaml", b"robot: {arm_joints: [a]}\ngrippers:\n  epick:\n    dock_number: two\n", &["line 4"]),
        ("cell.yaml", b"robot: {arm_joints: [a]}\ngrippers: {}\nposes_file: lost.yaml\n", &["poses_file", "lost.yaml"]),
        ("poses.yaml", b"home: [1]\nhome: [2]\n", &["line 2", "home"]),
        ("poses.yaml", b"home: [.nan]\n", &["home"]),
        ("cellpilot.toml", b"cell = 'cell.yaml'\ndispatch = 'fast'", &["line 2 column 12", "`step` or `batch`"]),
        ("cellpilot.toml", b"[tool]\nexecute_queue = 'off'", &["line 1", "unknown field `tool`"]),
        ("cellpilot.toml", b"[model]\nprovider = 'ollama'", &["needs a name"]),
        (".mcp.json", b"{\"mcpServers\": {\"a\": {\"args\": \"x\"}}}", &["mcpServers.a.args", "line 1"]),
    ];
    for (name, content, expected) in cases {
        let sandbox = Sandbox::with_settings("cell = 'cell.yaml'");
        sandbox.write("cell.yaml", format!("{cell}poses_file: poses.yaml"));
        sandbox.write("poses.yaml", "");
        let queue = sandbox.queue_file("epick", &[]);
        sandbox.write(name, content);
        let said = sandbox.run(&[&queue]).expect(2).stderr;
        assert_has(&said, &[&[*name], *expected].concat());
        assert!(!said.contains("panicked"));
    }
    let sandbox = Sandbox::new();
    assert_has(&sandbox.run(&["run", "lost.json"]).expect(2).stderr, &["lost.json", "(os error 2)"]);
    assert_has(&sandbox.run(&["tools", "--cell", "lost.yaml"]).expect(2).stderr, &["lost.yaml", "(os error 2)"]);
}

#[test]
fn files_as_windows_saves_them_give_the_same_goal() {
    let check = |encode: &dyn Fn(String) -> Vec<u8>| {
        let sandbox = Sandbox::new();
        sandbox.write("cellpilot.toml", encode("# µ\ncell = 'cell.yaml'\n".into()));
        let arms = ["arm.urdf", "arm_with_epick.urdf", "arm_with_pipettor.urdf"];
        for name in ["cell.yaml", "poses.yaml", "scene.yaml", "queues/dispense_solution.json"].into_iter().chain(arms) {
            sandbox.write(name, encode(std::fs::read_to_string(repo("assets/demo").join(name)).unwrap()));
        }
        sandbox
            .run(&["check", sandbox.path("queues/dispense_solution.json").to_str().unwrap(), "--json"])
            .expect(0)
            .json()
    };
    let windows = |text: String| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(check(&|text| windows(text).into()), check(&Vec::from));
    assert_eq!(check(&|text| windows(text).encode_utf16().flat_map(u16::to_le_bytes).collect()), check(&Vec::from));
}

#[test]
fn the_cell_comes_from_the_flag_then_the_settings_then_the_environment() {
    let sandbox = Sandbox::new();
    let cell = |name: &str| {
        sandbox.write(
            &format!("{name}.yaml"),
            format!("beamline: {name}\nrobot: {{arm_joints: [a]}}\ngrippers: {{none: }}"),
        )
    };
    let (queue, flag, environment) = (sandbox.queue_file("none", &[wait(1.0)]), cell("flag"), cell("environment"));
    let first_word = |flags: &[&str]| {
        let mut command = sandbox.command(&[&["check", &queue], flags].concat());
        Process::start(command.env("BEAMBOT_BEAMLINE_CONFIG", &environment)).finish().expect(0).stdout
    };
    assert!(sandbox.run(&["check", &queue]).stdout.starts_with("Demo cell"));
    assert!(first_word(&[]).starts_with("environment"));
    sandbox.write("cellpilot.toml", format!("cell = {:?}", cell("settings")));
    assert!(first_word(&[]).starts_with("settings") && first_word(&["--cell", &flag]).starts_with("flag"));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux can lack a display")]
fn with_no_display_it_names_the_headless_commands() {
    assert_has(&Sandbox::new().run(&[]).expect(2).stderr, &["display", "check, run, ask"]);
}

#[cfg(not(feature = "ros"))]
#[test]
fn a_build_without_ros_says_how_to_get_it() {
    let sandbox = Sandbox::new();
    let said = sandbox.run(&["run", &sandbox.queue_file("epick", &[go("home")]), "--yes", "--ros"]).expect(2).stderr;
    assert_has(&said, &["--features ros"]);
    assert_eq!(sandbox.run(&["history", "--json"]).json(), json!([]));
}

#[test]
#[cfg_attr(windows, ignore = "it types at a terminal")]
fn what_is_typed_ahead_answers_no_question() {
    let sandbox = Sandbox::new();
    let file = sandbox.queue_file("epick", &[go("rack_scan"), confirm("Hands clear?"), pick(1)]);
    let mut process = Process::at_terminal(&mut sandbox.command(&["run", &file, "--json"]));
    process.answer("Approve and run?", "y\ny");
    process.answer("Hands clear? [y/N]", "n");
    process.finish().assert_outcome("stopped", 1, 3);
}

#[test]
fn a_queues_text_cannot_move_the_terminals_cursor() {
    let sandbox = Sandbox::new();
    let file = sandbox.queue_file("epick", &[confirm("\u{1b}[3A\r\u{9b}J")]);
    assert_has(&sandbox.run(&["check", &file]).stdout, &["“\\u001b[3A\\u000d\\u009bJ”"]);
    assert_eq!(sandbox.run(&["check", &file, "--json"]).json()["goal"]["tasks"][0]["message"], "\u{1b}[3A\r\u{9b}J");
}
