//! The window without a mouse, and as a screen reader finds it.

use cellpilot::internals::*;
use eframe::egui::{Event, Key, Modifiers, accesskit};
use egui_kittest::kittest::{NodeT, Queryable};

use crate::support::{operator::Operator, rig::rows, *};

impl Operator {
    fn focused(&self) -> String {
        let node = self.harness.query_all_by(|node| node.is_focused()).next();
        node.and_then(|node| node.accesskit_node().label()).unwrap_or_default()
    }

    fn chord(&mut self, modifiers: Modifiers, key: Key) {
        self.harness.key_press_modifiers(modifiers, key);
        self.state();
        self.harness.run_steps(2);
    }

    #[track_caller]
    fn tabs_to(&mut self, name: &str) {
        let is_there = |_: &usize| {
            self.chord(Modifiers::NONE, Key::Tab);
            self.focused().starts_with(name)
        };
        assert!((0..150).find(is_there).is_some(), "Tab never reaches {name}");
    }

    #[track_caller]
    fn advances(&mut self, button: &str) {
        eventually(button, || (self.has_control(button) && self.can_click(button)).then_some(()));
        self.chord(Modifiers::COMMAND, Key::R);
        assert_eq!(self.focused(), button);
        self.presses(Key::Space);
    }

    #[track_caller]
    fn assert_all_named(&mut self) {
        self.state();
        self.harness.run_steps(4);
        let is_unnamed = |node: &accesskit::Node| {
            node.supports_action(accesskit::Action::Focus)
                && node.role() != accesskit::Role::Label
                && node.label().is_none_or(str::is_empty)
                && node.labelled_by().is_empty()
        };
        let unnamed = self.harness.query_all_by(move |node| is_unnamed(node.data()));
        assert_eq!(unnamed.map(|node| (node.accesskit_node().role(), node.rect())).collect::<Vec<_>>(), []);
    }
}

#[test]
fn a_whole_job_is_done_by_keyboard() {
    let mut operator = Operator::new(&[]);
    operator.chord(Modifiers::COMMAND, Key::L);
    operator.harness.event(Event::Text("pick sample 1, ask me, wait 1 s, put it back".into()));
    operator.presses(Key::Enter);
    operator.sees("I queued");

    operator.chord(Modifiers::COMMAND, Key::T);
    (0..3).for_each(|_| operator.chord(Modifiers::NONE, Key::ArrowDown));
    operator.tabs_to("time");
    operator.chord(Modifiers::COMMAND, Key::A);
    operator.harness.event(Event::Text("7".into()));
    operator.presses(Key::Enter);
    assert_eq!(rows(&operator.state())[2], wait(7.0));
    operator.chord(Modifiers::SHIFT, Key::ArrowUp);
    operator.sees("2 steps selected");

    for button in ["Approve", "Run", "Yes, continue"] {
        operator.advances(button);
    }
    operator.sees("Run succeeded");
    for button in ["Record", "Export CSV"] {
        operator.tabs_to(button);
        operator.presses(Key::Space);
    }
    eventually("the path is asked for", || {
        (operator.has_control("Path") && operator.focused() == "Path").then_some(())
    });
    operator.presses(Key::Enter);
    operator.sees("Saved");
    assert!(operator.sandbox.path("run-1.csv").exists());
}

#[test]
fn every_control_has_a_name() {
    let mut operator = Operator::new(&[go("home"), pick(1), confirm("Good?")]);
    for control in [
        "Step 2: Pick sample at sample rack (tag 1)",
        "Poses",
        "Library",
        "History",
        "Thinking",
        "Camera",
        "Cell",
        "Preview",
        "Chats",
        "Tools 23",
    ] {
        operator.click(control);
        operator.assert_all_named();
    }
    for (command, opened) in [
        ("settings", "Project settings"),
        ("new pose", "New pose"),
        ("open", "Open a queue"),
        ("by hand", "Which tool"),
    ] {
        operator.presses(Key::Escape);
        operator.chord(Modifiers::COMMAND, Key::P);
        operator.harness.event(Event::Text(command.into()));
        operator.assert_all_named();
        operator.presses(Key::Enter);
        operator.sees(opened);
        operator.assert_all_named();
    }
    operator.presses(Key::Escape);
    operator.runs();
    operator.sees("Camera picture");
    operator.assert_all_named();
    operator.clicks(&["No, end the run", "Record"]);
    operator.sees("Export CSV");
    operator.assert_all_named();
}

#[test]
fn a_long_chat_shows_its_end_and_the_rest_on_request() {
    let mut operator = Operator::new(&[]);
    (0..130).for_each(|_| operator.client.send(Command::Say("/status".into())));
    let items = operator.state().agent.chat.len();
    assert!(items >= 130 && operator.can_click("Show earlier messages"));
    for _ in 1..items / 40 {
        operator.harness.get_by_label("Show earlier messages").click_accesskit();
        operator.harness.run_steps(3);
    }
    assert!(!operator.has_control("Show earlier messages"));
}

#[test]
fn a_mac_has_its_own_keys() {
    let mut operator = Operator::new(&[go("home"), go("tip_waste")]);
    operator.harness.ctx.set_os(eframe::egui::os::OperatingSystem::Mac);
    operator.click("Step 1: Move to home");
    operator.presses(Key::Backspace);
    assert_eq!(operator.state().plan.queue.rows.len(), 1);
    operator.harness.key_press_modifiers(Modifiers::MAC_CMD | Modifiers::COMMAND, Key::Z);
    assert_eq!(operator.state().plan.queue.rows.len(), 2);
    operator.harness.key_press_modifiers(Modifiers::MAC_CMD | Modifiers::COMMAND, Key::P);
    let texts = operator.drawn_texts().join("\n");
    assert!(texts.contains(['⌘']) && !texts.contains("Ctrl"), "{texts}");
}
