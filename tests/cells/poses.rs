//! Writing the pose registry, and noticing when the robot side has written it.

use std::{fs, sync::Arc};

use cellpilot::internals::*;

use crate::support::{rig::*, *};

fn edited(text: &str, edits: &[PoseEdit]) -> Result<String, String> {
    let sandbox = Sandbox::new();
    sandbox.write("poses.yaml", text);
    let path = sandbox.path("poses.yaml");
    let done = edit_poses(&path, edits).map_err(|error| error.cause);
    let now = fs::read_to_string(&path).unwrap();
    assert!(done.is_ok() || now == text, "a refused edit changes nothing");
    done.map(|()| now)
}

fn set(name: &str, values: &[f64]) -> PoseEdit {
    PoseEdit::Set(name.into(), values.into())
}

fn rename(from: &str, to: &str) -> PoseEdit {
    PoseEdit::Rename { from: from.into(), to: to.into() }
}

#[test]
fn an_edit_keeps_comments_order_and_layout() {
    let file = "# taught in May\nscan_2: [1, -2.50]  # not below 3 mm\n\n# block style\npark:\n- 3.0  # pan\n- 4.0\n\"a: b\": [5, 6]\n";
    for (edit, old, new) in [
        (set("scan_2", &[1.0, 1e-7]), "[1, -2.50]", "[1, 0.0000001]"),
        (set("scan_2", &[1.0, 2.0, 3.0]), "[1, -2.50]  #", "[1.0, 2.0, 3.0] #"),
        (set("park", &[-7.0, 4.0]), "- 3.0  #", "- -7.0  #"),
        (set("µ #1", &[7.0]), "6]\n", "6]\n\"µ #1\": [7.0]\n"),
        (rename("park", "no"), "park:", "\"no\":"),
        (rename("a: b", "ab"), "\"a: b\"", "ab"),
        (PoseEdit::Delete("park".into()), "park:\n- 3.0  # pan\n- 4.0\n", ""),
    ] {
        for newline in ["\n", "\r\n"] {
            let expected = file.replace(old, new).replace('\n', newline);
            assert_eq!(edited(&file.replace('\n', newline), std::slice::from_ref(&edit)), Ok(expected), "{edit:?}");
        }
    }
    for (empty, expected) in [("", "a: [1.0]\n"), ("{}\n", "\na: [1.0]\n"), ("# none yet", "# none yet\na: [1.0]\n")] {
        assert_eq!(edited(empty, &[set("a", &[1.0])]).as_deref(), Ok(expected));
    }
}

#[test]
fn an_edit_that_would_change_more_than_its_pose_is_refused() {
    for (file, edits, cause) in [
        ("a: &same [1]\nb: *same\n", vec![set("a", &[2.0])], "by hand"),
        ("{a: [1], b: [2]}\n", vec![PoseEdit::Delete("a".into())], "by hand"),
        ("a: [1]\nb: [2]\n", vec![set("a", &[9.0]), rename("a", "b")], "already has"),
        ("a: [1]\n", vec![PoseEdit::Add("a".into(), vec![2.0])], "already has"),
        ("a: [1]\n", vec![rename("gone", "b")], "no pose gone"),
        ("a: [1\n", vec![set("b", &[2.0])], "line 1"),
    ] {
        assert_has(&edited(file, &edits).unwrap_err(), &[cause]);
    }
}

/// The demo cell, copied so that its poses can be changed.
pub fn own_cell(sandbox: &Sandbox) -> Config {
    for name in ["cell.yaml", "poses.yaml"] {
        fs::copy(repo("assets/demo").join(name), sandbox.path(name)).unwrap();
    }
    let cell = Arc::new(Cell::load(&sandbox.path("cell.yaml"), &Settings::default()).unwrap());
    changed(config(sandbox, 1000.0), |setup| setup.target.cell = cell)
}

#[test]
fn a_change_by_the_robot_side_withdraws_only_an_approval_that_it_affects() {
    let sandbox = Sandbox::new();
    let rig = Rig::from(own_cell(&sandbox), sandbox);
    let reteach = |name: &str, angle: f64| {
        edit_poses(&rig.sandbox.path("poses.yaml"), &[set(name, &[angle; 6])]).unwrap();
        rig.until("the registry is read again", |state| state.plan.target.cell.poses[name][0] == angle)
    };
    rig.load("epick", &[go("home")]);
    rig.approve();
    assert!(reteach("tip_waste", 1.0).is_approved());
    let state = reteach("home", 2.0);
    assert!(!state.is_approved() && state.plan.poses["home"] == [2.0; 6]);
    assert_has(state.notice.as_ref().unwrap(), &["approval is withdrawn"]);

    rig.sandbox.write("poses.yaml", "home: [1, ");
    let state = rig
        .until("the fault is named", |state| state.notice.as_ref().is_some_and(|notice| notice.contains("poses.yaml")));
    assert_eq!(state.plan.poses["home"], [2.0; 6]);
}
