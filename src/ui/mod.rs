//! The window is a client of the supervisor, built with egui. In each frame its three panes (chat, queue and inspector)
//! draw the latest snapshot of the supervisor's state, and send commands for what the operator does.
//!
//! Drawing never waits for the supervisor or the disk, so Stop stays responsive; slow work goes through `background`.
//! Start with `View`, which every pane is handed.

mod actions;
mod background;
mod bars;
mod camera;
mod chat;
mod dialogs;
mod editing;
mod failure;
mod form;
mod icon;
mod inner_actions;
mod inspector;
mod jobs;
mod preferences;
mod preview;
mod queue;
mod queue_files;
mod theme;
mod view;
mod widgets;

use std::{
    path::PathBuf,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use dialogs::Dialog;
use eframe::egui::{
    CentralPanel, Context, Frame, Key, Panel, Popup, Theme, Ui, UserAttentionType, ViewportBuilder, ViewportCommand,
    Visuals,
};
pub use failure::show_failure;
use preferences::Preferences;
use view::View;

use crate::{
    client::{Client, Event, Listener},
    messages::{Activity, Command, Refusal, Snapshot},
    project::Project,
    queue::{Link, Queue},
    sheet::Sheet,
};

/// Opens the window, and returns when it closes. `connect` makes the window's connection to the supervisor. `project`
/// says where the window keeps its layout, and which folders its file dialogs begin in.
pub fn run(
    connect: impl FnOnce(Listener) -> Result<Client, Refusal>,
    project: Project,
    opened: Option<(PathBuf, Queue)>,
) -> Result<(), WindowError> {
    let size = Preferences::load(&project.home).window_size;
    let (_, build) = Window::prepare(connect, project, opened)?;
    let icon = eframe::icon_data::from_png_bytes(include_bytes!("../../assets/icon.png")).unwrap_or_default();
    let viewport = ViewportBuilder::default()
        .with_app_id("cellpilot")
        .with_icon(icon)
        .with_inner_size(size)
        .with_min_inner_size([640.0, 360.0]);
    let shown = eframe::run_native(
        "cellpilot",
        eframe::NativeOptions { viewport, dithering: false, ..Default::default() },
        Box::new(|creation| {
            Window::install_theme(&creation.egui_ctx);
            let mut window = build(&creation.egui_ctx);
            window.view.window_format = creation.wgpu_render_state.as_ref().map(|state| state.target_format);
            window.close_on_signal()?;
            Ok(Box::new(window))
        }),
    );
    shown.map_err(|error| WindowError::DidNotOpen { cause: error.to_string() })
}

#[derive(Debug, thiserror::Error)]
pub enum WindowError {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(
        "the window could not open: {cause}. It needs a display, and a GPU or Mesa's software renderer. \
         These commands need neither: cellpilot check, run, ask, tools, history and doctor."
    )]
    DidNotOpen { cause: String },
}

pub struct Window {
    view: View,
    chat: chat::ChatPanel,
    queue: queue::QueuePanel,
    inspector: inspector::Inspector,
    /// What last needed the operator's attention (see `needs_operator`), with the words for the window's title.
    attention: Option<(u64, usize, &'static str)>,
    title: String,
}

/// Makes the window, once it has a context to draw in.
type Builder = Box<dyn FnOnce(&Context) -> Window>;

impl Window {
    /// Connects to the supervisor and returns the window's builder. A failure is thus reported before any window opens.
    pub fn prepare(
        connect: impl FnOnce(Listener) -> Result<Client, Refusal>,
        project: Project,
        opened: Option<(PathBuf, Queue)>,
    ) -> Result<(Arc<Client>, Builder), Refusal> {
        let shown_in = Arc::new(OnceLock::<(Context, Arc<AtomicBool>)>::new());
        let client = Arc::new(connect(Box::new({
            let shown_in = shown_in.clone();
            move |event| match (event, shown_in.get()) {
                (Event::Changed(_) | Event::Closed, Some((context, _))) => context.request_repaint(),
                (Event::CameraChanged, Some((context, is_watched))) if is_watched.load(Ordering::Relaxed) => {
                    context.request_repaint()
                }
                _ => {}
            }
        }))?);
        let build = {
            let client = client.clone();
            move |context: &Context| {
                let mut view = View::new(client, context.clone(), project);
                shown_in.get_or_init(|| (context.clone(), view.watches_camera.clone()));
                opened.into_iter().for_each(|(path, queue)| view.show_queue(path, queue));
                let (chat, queue, inspector) = Default::default();
                Self { view, chat, queue, inspector, attention: None, title: String::new() }
            }
        };
        Ok((client, Box::new(build)))
    }

    /// Installs the fonts and styles. Call it before the first frame, which needs the fonts.
    pub fn install_theme(context: &Context) {
        theme::install(context);
    }

    /// Quits on Ctrl-C or a signal to terminate. The handler closes the supervisor itself, since a hidden window may
    /// never draw another frame.
    fn close_on_signal(&self) -> Result<(), ctrlc::Error> {
        let (client, context) = (self.view.client.clone(), self.view.context.clone());
        ctrlc::set_handler(move || {
            client.close();
            context.send_viewport_cmd(ViewportCommand::Close);
        })
    }

    fn call_for_attention(&mut self, context: &Context) {
        let state = &self.view.state;
        let attention = needs_operator(state);
        if std::mem::replace(&mut self.attention, attention) != attention && attention.is_some() {
            context.send_viewport_cmd(ViewportCommand::RequestUserAttention(UserAttentionType::Critical));
        }
        let link = if state.plan.target.link == Link::Simulator { "simulator" } else { "LIVE" };
        let news = attention.map(|(.., news)| format!("{news} · ")).unwrap_or_default();
        let title = format!("{news}{} ({link}) · cellpilot", state.plan.target.cell.name);
        if title != self.title {
            context.send_viewport_cmd(ViewportCommand::Title(title.clone()));
            self.title = title;
        }
    }

    fn guard_closing(&mut self, context: &Context) {
        let is_live = self.view.state.is_at_work() && self.view.client.is_alive();
        if is_live && context.input(|input| input.viewport().close_requested()) {
            context.send_viewport_cmd(ViewportCommand::CancelClose);
            context.send_viewport_cmd(ViewportCommand::Minimized(false));
            if !matches!(self.view.dialog, Some(Dialog::Quit { .. })) {
                self.view.dialog = Some(Dialog::Quit { is_agreed: false });
            }
        }
        if !is_live && matches!(self.view.dialog, Some(Dialog::Quit { is_agreed: true })) {
            context.send_viewport_cmd(ViewportCommand::Close);
        }
    }

    fn panes(&mut self, ui: &mut Ui) {
        let (view, width) = (&mut self.view, ui.available_width());
        if view.is_narrow() {
            let pane = Panel::left("narrow").frame(Frame::new()).resizable(false).exact_size(width * 0.4);
            pane.show(ui, |ui| {
                if view.inspector_replaces_chat { self.inspector.show(ui, view) } else { self.chat.show(ui, view) }
            });
        } else {
            let chat = Panel::left("chat").frame(Frame::new()).default_size(view.preferences.chat_width);
            let chat = chat.size_range(240.0..=width * 0.3).show(ui, |ui| self.chat.show(ui, view));
            let inspector =
                Panel::right("inspector").frame(Frame::new()).default_size(view.preferences.inspector_width);
            let inspector = inspector.size_range(300.0..=width * 0.36).show(ui, |ui| self.inspector.show(ui, view));
            view.preferences.chat_width = chat.response.rect.width();
            view.preferences.inspector_width = inspector.response.rect.width();
        }
        view.preferences.window_size = (ui.ctx().content_rect().size() * ui.ctx().zoom_factor()).into();
        CentralPanel::no_frame().show(ui, |ui| self.queue.show(ui, view));
    }
}

fn needs_operator(state: &Snapshot) -> Option<(u64, usize, &'static str)> {
    if let Some(prompt) = &state.agent.prompt {
        return Some((prompt.id, 0, "The agent is asking"));
    }
    let run = state.run.as_ref()?;
    let news = match (&run.ending, run.activity) {
        // The list goes on by itself, so the end of one job needs nobody.
        (Some(_), _) if state.jobs.runs_on => return None,
        (Some(_), _) if run.is_of_list && state.jobs.halt.is_some() => "The jobs have halted",
        (Some(ending), _) => queue::outcome_title(ending.outcome),
        (None, Activity::Asking) => "Waiting for you",
        (None, Activity::Paused) => "Paused",
        _ => return None,
    };
    Some((run.id as u64, run.completed, news))
}

impl eframe::App for Window {
    fn logic(&mut self, context: &Context, _: &mut eframe::Frame) {
        // This logs the start-up. A frame begins once the one before is on screen; the second is the first with the 3D
        // view.
        if let drawn @ ..=2 = context.cumulative_frame_nr() {
            tracing::debug!("frames drawn: {drawn}");
            context.request_repaint();
        }
        self.view.refresh();
        context.set_theme(if self.view.preferences.is_light { Theme::Light } else { Theme::Dark });
        self.call_for_attention(context);
        self.guard_closing(context);
    }

    /// Clearing costs a software renderer far less than painting a background.
    fn clear_color(&self, visuals: &Visuals) -> [f32; 4] {
        visuals.panel_fill.to_normalized_gamma_f32()
    }

    fn on_exit(&mut self) {
        self.view.preferences.save(&self.view.project.home);
    }

    fn ui(&mut self, ui: &mut Ui, _: &mut eframe::Frame) {
        // Esc is Stop. It is handled before anything else, whichever widget has the focus.
        if ui.input(|input| input.key_pressed(Key::Escape)) {
            self.view.send(Command::Stop);
            Popup::close_all(ui.ctx());
            dialogs::close(&mut self.view);
        }
        if self.view.state.is_at_work() {
            ui.ctx().request_repaint_after(Duration::from_millis(200));
        }
        self.view.watches_camera.store(false, Ordering::Relaxed);
        if !self.view.client.is_alive() {
            // Not even the bars are drawn, since they would show a state that is no longer true.
            let advice =
                "Nothing more will be sent, and Stop no longer works here. Use the pendant, then restart cellpilot.";
            return widgets::empty_state(ui, icon::WARNING, "cellpilot's supervisor has ended", advice);
        }
        bars::top_bar(ui, &mut self.view);
        bars::status_bar(ui, &self.view);
        let below_stop = ui.available_rect_before_wrap();
        CentralPanel::no_frame().show(ui, |ui| ui.add_enabled_ui(self.view.dialog.is_none(), |ui| self.panes(ui)));
        if self.view.dialog.is_none() {
            actions::run_shortcuts(&mut self.view);
            match &ui.input(|input| input.raw.dropped_files.clone())[..] {
                [] => {}
                [file] if Sheet::is_one(file.path()) => self.view.open_sheet(file.path().to_owned(), None),
                [file] => self.view.open_queue(file.path().to_owned()),
                _ => self.view.message = Some(Err("Drop one queue or sheet at a time.".into())),
            }
        }
        dialogs::show(ui, below_stop, &mut self.view);
    }
}
