//! The window says each thing once, and offers one thing to do.

use cellpilot::internals::*;
use eframe::egui::{Key, accesskit};
use egui_kittest::kittest::{NodeT, Queryable};
use serde_json::{Value, json};

use crate::support::{operator::Operator, rig::*, served::Served, *};

fn phase(name: &str, tasks: &[Value]) -> Value {
    json!({"task_type": "phase", "name": name, "tasks": tasks})
}

fn with_own_cell(sandbox: &Sandbox) -> Config {
    changed(config(sandbox, 1000.0), |setup| {
        setup.target.cell = Cell::load(&sandbox.path("cell.yaml"), &setup.project.settings).unwrap().into()
    })
}

fn anneal() -> Queue {
    tag_protocol(&[pick_tag(), place(30), confirm("Done?"), pick(30), put_back("$tag")])
}

#[test]
fn after_a_failure_the_sample_at_risk_comes_first_and_there_is_one_thing_to_do() {
    let mut operator = Operator::new(&[go("home")]);
    operator.client.send(add_jobs(&anneal(), &[1, 2, 3]));
    operator.clicks(&["Approve 3 jobs", "Approve these jobs", "Run jobs"]);
    operator.sees("Waiting for you");
    assert!(!operator.has_control("Play the preview"), "the draft's time line would pass for the job's");
    let last = operator.state().jobs.jobs[2].id;
    operator.client.send(Command::EditJobs(JobEdit::Withdraw(vec![last])));
    operator.client.send(Command::FailNextStep(Some("EXECUTION_FAILED".into())));
    operator.clicks(&["Yes, continue", "All panels"]);
    operator.sees("Is S1 in the gripper?");
    let texts = operator.drawn_texts();
    let at = |words: &str| texts.iter().position(|text| text.contains(words));
    assert!(at("S1 is still").unwrap() < at("EXECUTION_FAILED").unwrap());
    assert_eq!([at("Approve"), at("Run jobs"), at("is not approved"), at("Redo step")], [None; 4]);

    operator.clicks(&["No", "Give up the rest"]);
    assert!(operator.has_control("Run jobs"));
}

#[test]
fn a_timed_stay_puts_its_sample_at_risk_even_where_no_station_limits_it() {
    let sandbox = Sandbox::with_cell(None);
    sandbox.edit("cell.yaml", "longest_stay_seconds: 900", "");
    let rig = Rig::from(with_own_cell(&sandbox), sandbox);
    rig.load("epick", &[pick(1), place(30), wait(80000.0), pick(30), place(1)]);
    rig.start();
    eventually("the wait begins", || (rig.state().run.as_ref()?.completed == 2).then_some(()));
    rig.send(Command::Stop);
    assert_has(
        &samples_at_risk(&rig.until_at_rest()).concat(),
        &["sample 1 is still at hotplate", "so far, against about"],
    );
}

#[test]
fn a_note_on_the_cell_is_acknowledged_once_until_it_changes() {
    let sandbox = Sandbox::with_cell(None);
    sandbox.edit("cell.yaml", "scene.yaml", "absent.yaml");
    let mut operator = Operator::at(with_own_cell(&sandbox), sandbox, &[go("rack_scan"), go("home")]);
    operator.sees("1 note on this cell to acknowledge");
    assert!(!operator.drawn_texts().iter().any(|text| text.contains("Collisions are not checked")));
    operator.click("Approve");
    operator.sees("Collisions are not checked");
    operator.clicks(&["Acknowledge and approve", "Withdraw", "Approve"]);
    assert!(operator.state().is_approved());
    let stored = "SELECT ledger ->> 'acknowledged_notes' FROM ledgers";
    let stored = eventually("the ledger is stored", || {
        operator.sandbox.database().query_row(stored, [], |row| row.get::<_, String>(0)).ok()
    });
    assert_has(&stored, &["absent.yaml"]);

    operator.sandbox.edit("cell.yaml", "absent.yaml", "other.yaml");
    operator.client.send(Command::ChangeProject(ProjectChange::Reload));
    operator.sees("1 note on this cell to acknowledge");

    operator.clicks(&["Approve", "Acknowledge and approve"]);
    operator.sandbox.edit("cell.yaml", "other.yaml", "absent.yaml");
    operator.client.send(Command::ChangeProject(ProjectChange::Reload));
    operator.sees("1 note on this cell to acknowledge");
}

#[test]
fn phases_fold_on_request_and_a_wait_is_named_by_what_it_is_for() {
    let bake = [place(30), with(wait(120.0), json!({"since": "place_sample"})), pick(30)];
    let mut operator = Operator::new(&[pick(1), phase("Anneal", &bake), place(1)]);
    operator.sees("Step 2.2: Anneal: 120 s at the hotplate");
    assert!(!operator.drawn_texts().iter().any(|text| text.contains("the tool's default")));
    operator.click("Fold the phases");
    assert_eq!(operator.harness.query_all_by_label_contains("Step 2.").count(), 0);
    operator.click("Unfold step 2");
    operator.sees("Step 2.2: Anneal");
}

#[test]
fn the_jobs_have_a_column_for_each_parameter_and_a_field_offers_only_the_parameters_that_fit() {
    let parameters = json!({
        "tag": {"type": "integer", "min": 0, "max": 2147483647},
        "end_pose": {"type": "pose", "default": "home"},
    });
    let protocol = Queue::parse(&protocol_file(parameters, &[go("$end_pose"), pick_tag(), put_back("$tag")])).unwrap();
    let mut operator = Operator::new(&[]);
    operator.client.send(Command::Load { queue: protocol.clone(), source: "a test".into() });
    assert!(!operator.drawn_texts().iter().any(|text| text.contains("2147483647") || text == "End_pose"));
    operator.presses(Key::Escape);
    let row = operator.harness.get_by_label_contains("Step 1:").accesskit_node().label().unwrap();
    operator.clicks(&[&row, "pose"]);
    assert!(operator.has_control("$end_pose") && !operator.has_control("$tag"));

    operator.presses(Key::Escape);
    operator.client.send(add_jobs(&protocol, &[7, 8]));
    operator.sees("S8: needs approval");
    let texts = operator.drawn_texts();
    assert!(
        ["Tag", "End pose", "7", "8", "home"].iter().all(|cell| texts.iter().any(|text| text == cell)),
        "{texts:?}"
    );
}

/// The names of the controls that are enabled.
fn enabled_controls(operator: &mut Operator) -> Vec<String> {
    operator.drawn_texts();
    let nodes = operator.harness.query_all_by(|node| node.data().supports_action(accesskit::Action::Click));
    let enabled =
        nodes.map(|node| node.accesskit_node()).filter(|it| !it.is_disabled() && it.role() != accesskit::Role::Label);
    enabled.filter_map(|node| node.label()).collect()
}

#[test]
fn a_viewer_is_offered_only_controls_that_send_no_command() {
    let sandbox = Sandbox::new();
    sandbox.write("queues/look.json", anneal().to_text());
    let served = Served::new(sandbox);
    served.send(Command::Load { queue: anneal().with_values(job_for(3).values), source: "a test".into() });
    served.add_jobs(&anneal(), &[1, 2]);
    served.approve_jobs();
    served.send(Command::RunJobs);
    let yes = served.until_asked();
    let mut viewer = Operator::connected_to(&served.address("vera", Role::Viewer));
    let harmless = regex::Regex::new(
        "^(Stop|Menu|On shift: .*|All panels|Run view|Layout.*|Queue|Jobs|Samples|Preview|Camera|Deck|Cell|Step|Poses|Library|History\
        |Thinking|(Unf|F)old .*|Show .*|Reset the view|3D view.*|Play the preview|Preview time|1×|S[12]: .*|Step [0-9].*|Record|Replay\
        |Camera picture|Save the picture|Zoom the picture|Filter .*|Search .*|Save as…|Export.*|Span of time|Close|Cancel\
        |Actions on the step|What is sent|Now|After step .*|Cause and cure .*|Run 1.*|[0-9] .*|Value to plot|Plot against|Only .*|Hand-over…|Resize panel)$",
    )
    .unwrap();
    let mut refused = std::collections::BTreeSet::new();
    let mut look = |viewer: &mut Operator, names: &[&str]| {
        for name in names {
            viewer.sees(name);
            let whole = enabled_controls(viewer)
                .into_iter()
                .rfind(|own| own == name || (name.ends_with(':') && own.starts_with(name)));
            viewer.click(&whole.unwrap());
            refused.extend(enabled_controls(viewer).into_iter().filter(|name| !harmless.is_match(name)));
        }
    };
    look(&mut viewer, &["Deck", "All panels"]);
    served.send(Command::FailNextStep(Some("EXECUTION_FAILED".into())));
    served.send(yes);
    viewer.sees("Run failed");
    look(&mut viewer, &["Camera", "Cell", "Preview", "Poses", "Library", "Thinking", "Record", "Close"]);
    look(&mut viewer, &["S2:", "Close", "Queue", "Step 1:", "History"]);
    assert_eq!(Vec::from_iter(refused), [""; 0]);
}
