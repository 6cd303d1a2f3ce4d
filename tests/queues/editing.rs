//! Edits, and steps on their way between queues.

use cellpilot::internals::*;
use serde_json::{Value, json};

use crate::support::{rig::*, *};

fn with_poses(poses: Value, tasks: &[Value]) -> Queue {
    Queue::parse(&json!({"start_gripper": "epick", "poses": poses, "tasks": tasks}).to_string()).unwrap()
}

#[test]
fn rows_move_together_and_keep_their_order() {
    for (moved, before, expected) in [
        (&[0, 2][..], Some(4), "1, 3, 0, 2, 4"),
        (&[3], Some(0), "3, 0, 1, 2, 4"),
        (&[0, 1], Some(1), "0, 1, 2, 3, 4"),
        (&[1], None, "0, 2, 3, 4, 1"),
    ] {
        let mut queue = queue("epick", &(0..5).map(pick).collect::<Vec<_>>());
        let id = |row: &usize| queue.rows[*row].id;
        queue.apply(Edit::Move { rows: moved.iter().map(id).collect(), before: before.as_ref().map(id) });
        assert_eq!(list(queue.rows.iter().map(|row| &row.raw["tag_id"])), expected);
    }
}

#[test]
fn everything_can_be_undone_and_redone_the_agents_changes_too() {
    let rig = Rig::new(Sandbox::new());
    let file = |state: &Snapshot| state.plan.queue.to_json();
    let mut stages =
        vec![file(&rig.state()), file(&rig.load("epick", &[go("home")])), file(&rig.ask("also pick sample 1"))];
    rig.send(Command::Edit(Edit::SetName("A".into())));
    stages.push(file(&rig.send(Command::Amend(Edit::SetName("Anneal".into())))));
    stages.push(file(&rig.ask("clear")));
    for stage in stages.iter().rev().skip(1) {
        assert_eq!(&file(&rig.send(Command::Undo)), stage);
    }
    for stage in &stages[1..] {
        assert_eq!(&file(&rig.send(Command::Redo)), stage);
    }
}

#[test]
fn copied_steps_take_their_own_poses_along_and_never_change_anothers() {
    let source = plan(with_poses(json!({"home": [1, 1, 1, 1, 1, 1]}), &[go("home"), pick(1)]));
    let copy = |row: usize| source.clipboard_text(&[source.queue.rows[row].id].into());
    assert_eq!(serde_json::from_str::<Value>(&copy(1)).unwrap(), json!([pick(1)]));

    let mut target = queue("epick", &[pick(2)]);
    target.apply(plan(target.clone()).insertion(Queue::from_clipboard(&copy(0)).unwrap(), None).unwrap());
    assert_eq!(plan(target).poses["home"], [1.0; 6]);
    let uses_registrys_home = plan(queue("epick", &[go("home")]));
    assert_has(
        &uses_registrys_home.insertion(Queue::from_clipboard(&copy(0)).unwrap(), None).unwrap_err().to_string(),
        &["home"],
    );
    assert!(source.insertion(Queue::from_clipboard(&go("home").to_string()).unwrap(), None).is_err());
}

#[test]
fn the_sites_format_has_only_what_its_server_knows() {
    let repeat = json!({"task_type": "repeat", "count": 2, "comment": "twice", "tasks": [go("home"), with(wait(1.0), json!({"disabled": true}))]});
    let exported: Value = serde_json::from_str(&plan(queue("epick", &[repeat])).to_site_format().unwrap()).unwrap();
    assert_eq!(exported, goal(&plan(queue("epick", &[go("home"), go("home")]))));
    assert_has(
        &plan(queue("epick", &[go("home"), wait(1.0)])).to_site_format().unwrap_err().to_string(),
        &["no wait", "step 2"],
    );
}

#[test]
fn lists_of_values_are_typed_as_ranges() {
    for (typed, values, shown) in [
        ("1-4, 7", json!([1, 2, 3, 4, 7]), "1 to 4, 7"),
        ("a1 to B2", json!(["A1", "A2", "B1", "B2"]), "A1, A2, B1, B2"),
        ("home, -0.01, 5-3,", json!(["home", -0.01, "5-3"]), "home, -0.01, 5-3"),
    ] {
        assert_eq!((json!(parse_values(typed)), show_values(&parse_values(typed)).as_str()), (values, shown));
    }
    assert_eq!(parse_values("1-4000000000").len(), MAX_STEPS + 1);
}

#[test]
fn millimetres_on_screen_are_the_same_metres_in_the_file() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..5000 {
        let metres: f64 = format!("0.{:09}", random.u32(..1_000_000_000)).parse().unwrap();
        assert_eq!(shift_decimal(shift_decimal(metres, 3), -3), metres);
    }
}
