//! The window, driven by accessible names as an operator would drive it by eye.

use std::sync::Arc;

use cellpilot::internals::*;
use eframe::egui::{self, Key, PointerButton, Rect, ViewportCommand, ViewportId, accesskit};
use egui_kittest::{
    Harness,
    kittest::{NodeT, Queryable},
};
use serde_json::Value;

use super::{rig::config, *};

pub struct Operator {
    pub harness: Harness<'static, Window>,
    pub client: Arc<Client>,
    _host: Option<Arc<Host>>,
    pub sandbox: Sandbox,
}

impl Operator {
    pub fn new(tasks: &[Value]) -> Self {
        let sandbox = Sandbox::new();
        Self::at(config(&sandbox, 1000.0), sandbox, tasks)
    }

    pub fn at(config: Config, sandbox: Sandbox, tasks: &[Value]) -> Self {
        let opened = (!tasks.is_empty()).then(|| (sandbox.path("queue.json"), queue("epick", tasks)));
        let project = config.supervisor.project.clone();
        let host = Arc::new(Host::start(config).unwrap());
        let connect = |listener| host.connect(Role::Operator, "tester", listener);
        let (client, build) = Window::prepare(connect, project, opened).unwrap();
        let mut harness = Self::harness(build);
        harness.state_mut().allow_sharing(host.clone());
        Self { harness, client, _host: Some(host), sandbox }
    }

    /// A window on a server, from a computer that has none of its files.
    pub fn connected_to(address: &Address) -> Self {
        let sandbox = Sandbox::new();
        let project = Project::open(&sandbox.home(), Some(&sandbox.project())).unwrap();
        let connect = |listener| Client::connect_to(address, &sandbox.home(), OnLoss::Reconnect, listener);
        let (client, build) = Window::prepare(connect, project, None).unwrap();
        Self { harness: Self::harness(build), client, _host: None, sandbox }
    }

    fn harness(build: Box<dyn FnOnce(&egui::Context) -> Window>) -> Harness<'static, Window> {
        let builder = Harness::builder().with_size([1440.0, 900.0]).with_context_setup(Window::install_theme);
        builder.build_eframe(|creation| build(&creation.egui_ctx))
    }

    pub fn state(&mut self) -> Arc<Snapshot> {
        self.harness.step();
        eventually("the supervisor settles", || self.client.settled())
    }

    #[track_caller]
    pub fn sees(&mut self, words: &str) {
        eventually(words, || {
            self.harness.step();
            self.harness.query_all_by_label_contains(words).next().map(drop)
        });
    }

    /// Whether each control of this name is enabled.
    fn controls(&mut self, name: &str) -> Vec<bool> {
        self.state();
        self.harness.run_steps(4);
        let controls =
            self.harness.query_all_by_label(name).filter(|node| node.accesskit_node().role() != accesskit::Role::Label);
        controls.map(|node| !node.accesskit_node().is_disabled()).collect()
    }

    /// The control must be on the screen. Otherwise `!can_click` would hold for any misspelt name.
    #[track_caller]
    pub fn can_click(&mut self, name: &str) -> bool {
        let controls = self.controls(name);
        assert!(!controls.is_empty(), "no control is named {name:?}");
        controls.contains(&true)
    }

    pub fn has_control(&mut self, name: &str) -> bool {
        !self.controls(name).is_empty()
    }

    /// Every text that the last frame drew.
    pub fn drawn_texts(&mut self) -> Vec<String> {
        fn collect(shape: &egui::Shape, texts: &mut Vec<String>) {
            match shape {
                egui::Shape::Text(text) => texts.push(text.galley.text().to_owned()),
                egui::Shape::Vec(shapes) => shapes.iter().for_each(|shape| collect(shape, texts)),
                _ => {}
            }
        }
        self.state();
        self.harness.run_steps(2);
        let mut texts = Vec::new();
        self.harness.output().shapes.iter().for_each(|clipped| collect(&clipped.shape, &mut texts));
        texts
    }

    #[track_caller]
    pub fn right_clicks(&mut self, name: &str) {
        self.clicks_at(name, PointerButton::Secondary, |window| window.query_by_label(name).map(|node| node.rect()));
    }

    #[track_caller]
    pub fn click(&mut self, name: &str) {
        self.clicks_at(name, PointerButton::Primary, |window| {
            let mut named = window.query_all_by_label(name);
            let control = named.rfind(|node| node.accesskit_node().role() != accesskit::Role::Label)?;
            (!control.accesskit_node().is_disabled()).then(|| control.rect())
        });
    }

    /// Waits until `find` points at something, and clicks there.
    #[track_caller]
    pub fn clicks_at(
        &mut self,
        what: &str,
        button: PointerButton,
        find: impl Fn(&Harness<'_, Window>) -> Option<Rect>,
    ) {
        eventually(what, || {
            self.state();
            pointer::try_click(&mut self.harness, button, &find)
        });
        self.state();
    }

    #[track_caller]
    pub fn types(&mut self, field: &str, text: &str) {
        self.click(field);
        self.harness.key_press_modifiers(egui::Modifiers::COMMAND, Key::A);
        self.harness.event(egui::Event::Text(text.into()));
        self.presses(Key::Enter);
    }

    /// Scrolls a control into view, as in a form that is longer than its pane.
    pub fn scrolls_to(&mut self, name: &str) {
        self.sees(name);
        self.harness.get_by_label(name).scroll_to_me();
        self.harness.run_steps(8);
    }

    pub fn clicks(&mut self, names: &[&str]) {
        names.iter().for_each(|name| self.click(name));
    }

    pub fn presses(&mut self, key: Key) {
        self.harness.key_press(key);
        self.state();
    }

    pub fn runs(&mut self) {
        self.click("Approve");
        if self.has_control("Acknowledge and approve") {
            self.click("Acknowledge and approve");
        }
        self.click("Run");
    }

    pub fn window_commands(&self) -> Vec<ViewportCommand> {
        self.harness.output().viewport_output[&ViewportId::ROOT].commands.clone()
    }
}

/// A file that is dropped on the window.
#[derive(Debug)]
pub struct Dropped(pub std::path::PathBuf);

impl eframe::egui::DroppedFile for Dropped {
    fn path(&self) -> &std::path::Path {
        &self.0
    }

    fn bytes(&self) -> Result<Vec<u8>, String> {
        std::fs::read(&self.0).map_err(|error| error.to_string())
    }
}
