//! The chat points out where a proposal differs from the operator's words, and is silent where it does not.

use cellpilot::internals::*;
use serde_json::json;

use super::{
    small_models::{project, shift},
    turns::{propose, rig},
};
use crate::support::{model_server::*, rig::*, *};

#[track_caller]
fn assert_note(state: &Snapshot, note: Option<&str>) {
    let said = transcript(state);
    assert!(note.map_or(!said.contains("Check the proposal"), |note| said.contains(note)), "{said}");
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
        ("left by .5 mm", vec![shift("left", "5 mm", "tool")], Some("It has “5 mm”")),
        ("left by 0,5 mm", vec![shift("left", "0.5 mm", "tool")], None),
        ("heat three for two minutes", vec![take("sample rack 3"), wait(180.0)], Some("It has “180")),
        ("rest 2 and a half minutes", vec![wait(150.0)], None),
        ("rest forty-five seconds", vec![wait(45.0)], None),
        ("heat 3, then home", vec![take("sample rack 3")], Some("It has no move to home")),
        ("put 5 in the heat", vec![take("sample rack 5")], None),
        ("heat three for 2 min", vec![take("sample rack 3"), wait(120.0)], None),
    ] {
        let (rig, _server) = rig(Wire::OpenAi, "", vec![vec![propose(&tasks)]]);
        assert_note(&rig.ask(request), note);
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
fn a_bare_number_is_in_its_fields_unit_and_a_station_is_not_its_step() {
    let carry = |to: &str| json!({"task_type": "transfer", "from": "rack B3", "to": to});
    let shake = |time: u32| propose(&[carry("shaker"), json!({"task_type": "shake", "time": time})]);
    let job = |time: u32| {
        call("propose_jobs", json!({"protocol": "weigh_and_shake", "jobs": [{"values": {"vial": "B3", "time": time}}]}))
    };
    for (request, proposal, note) in [
        ("shake B3 for 2 min", shake(2), Some("It does not use the 2 min")),
        ("shake B3 for 2 min", shake(120), None),
        ("the usual for B3, 2 min", job(2), Some("It does not use the 2 min")),
        ("the usual for B3, 2 min", job(120), None),
        ("shake B3", propose(&[carry("shaker")]), Some("It has no step shake")),
    ] {
        assert_note(&project("examples/vial_cell", vec![vec![proposal]]).0.ask(request), note);
    }
}

#[test]
fn a_move_between_two_places_is_not_a_range_of_them() {
    let carry = |from: &str, to: &str| json!({"task_type": "transfer", "from": from, "to": to});
    let moved = |to: &str| vec![carry(to, "waste"), carry("rack A1", to)];
    for (request, tasks, note) in [
        ("Empty C5. Then A1 to C5", moved("rack C5"), None),
        ("Empty A5, and move A1 to A5", moved("rack A5"), None),
        ("Move A1 to A3 into the waste", vec![carry("rack A1", "waste"), carry("rack A3", "waste")], Some("the A2 ")),
    ] {
        assert_note(&project("examples/vial_cell", vec![vec![propose(&tasks)]]).0.ask(request), note);
    }
}

#[test]
fn a_unit_that_the_operator_gives_when_asked_counts_as_written() {
    for (distance, note) in [("5 mm", None), ("5 cm", Some("It has “5 cm”"))] {
        let proposal = || vec![propose(&[shift("right", distance, "tool")])];
        let (asks, _server) =
            rig(Wire::OpenAi, "", vec![vec![call("ask_user", json!({"question": "In which unit?"}))], proposal()]);
        asks.send(Command::Say("Move right by 5".into()));
        asks.until("it asks", |state| state.agent.prompt.is_some());
        assert_note(&asks.ask("mm"), note);

        let (replies, _server) = rig(Wire::OpenAi, "", vec![vec![Part::Text("In which unit?")], proposal()]);
        replies.ask("Move right by 5");
        assert_note(&replies.ask("In mm."), note);
    }
}

#[test]
fn a_proposal_that_the_model_has_replaced_no_longer_counts() {
    for (first, second, note) in [(7.0, 20.0, None), (20.0, 7.0, Some("It does not use the 20 s"))] {
        let (rig, _server) = rig(Wire::OpenAi, "", vec![vec![propose(&[wait(first)])], vec![propose(&[wait(second)])]]);
        assert_note(&rig.ask("rest for 20 s"), note);
    }
}

#[test]
fn a_protocols_parameter_does_not_change_the_unit_of_a_steps_field() {
    let server = ModelServer::start(Wire::OpenAi, vec![vec![propose(&[wait(5.0)])]]);
    let sandbox = Sandbox::with_settings(&format!("queues = 'queues'\n{}", server.settings()));
    let parameters = json!({"seconds": {"type": "number", "min": 1, "max": 9}});
    sandbox
        .write("queues/rest.json", protocol_file(parameters, &[json!({"task_type": "wait", "seconds": "$seconds"})]));
    assert_note(&Rig::new(sandbox).ask("wait 5 minutes"), Some("It does not use the 5 minutes"));
}
