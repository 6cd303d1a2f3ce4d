//! The window is a client of the supervisor, built with egui. In each frame its three panes (chat, queue and inspector)
//! draw the latest snapshot of the supervisor's state, and send commands for what the operator does.
//!
//! Drawing never waits for the supervisor or the disk, so Stop stays responsive; slow work goes through `background`.
//! Start with `View`, which every pane is handed.

mod actions;
mod background;
mod cell;
mod chat;
mod deck;
mod desktop;
mod dialogs;
mod finding;
mod form;
mod frame;
mod inspector;
mod jobs;
mod preview;
mod queue;
mod run_view;
mod samples;
mod signal_plot;
mod style;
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

use eframe::egui::{
    CentralPanel, Color32, Context, Frame, Panel, Theme, Ui, UserAttentionType, ViewportBuilder, ViewportCommand,
    Visuals,
};

pub use self::desktop::failure::show_failure;
use self::{
    actions::escape,
    cell::manual,
    desktop::{
        desktop_notices,
        preferences::{Preferences, RecentServer},
    },
    dialogs::Dialog,
    frame::{bars, layout::Layout, strips},
    style::{icon, theme},
    view::View,
};
use crate::{
    client::{Client, ConnectError, Event, Listener},
    host::Host,
    messages::{Activity, Command, Refusal, Snapshot},
    project::Project,
    queue::{Link, Queue},
    sheet::Sheet,
};

/// Where the window's supervisor runs.
pub enum Supervised {
    Here(Arc<Host>),
    /// `ca` is the file of the CA that the server was verified with, if one was named.
    AtServer {
        ca: Option<PathBuf>,
    },
}

/// Opens the window, and returns when it closes. `connect` makes the window's connection to the supervisor. `project`
/// says where the window keeps its layout, and which folders its file dialogs begin in.
pub fn run(
    connect: impl FnOnce(Listener) -> Result<Client, WindowError>,
    supervised: Supervised,
    project: Project,
    opened: Option<(PathBuf, Queue)>,
) -> Result<(), WindowError> {
    let Preferences { window_size: size, is_muted, .. } = Preferences::load(&project.home);
    let is_muted = Arc::new(AtomicBool::new(is_muted));
    let connect = |listener| connect(desktop_notices::listen(listener, is_muted.clone()));
    let home = project.home.clone();
    let (client, build) = Window::prepare(connect, project, opened)?;
    if let (Supervised::AtServer { ca }, Some(url)) = (&supervised, client.url.clone()) {
        let ca = ca.as_ref().and_then(|file| std::path::absolute(file).ok());
        Preferences::remember_server(&home, RecentServer { url, ca });
    }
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
            window.is_muted = is_muted;
            if let Supervised::Here(host) = supervised {
                window.allow_sharing(host);
            }
            window.close_on_signal()?;
            #[cfg(target_os = "macos")]
            desktop::mac_menu::install(creation.egui_ctx.clone())?;
            Ok(Box::new(window))
        }),
    );
    shown.map_err(|error| WindowError::DidNotOpen { cause: error.to_string() })
}

#[derive(Debug, thiserror::Error)]
pub enum WindowError {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Connect(#[from] ConnectError),
    #[error(
        "the window could not open: {cause}. It needs a display, and a GPU or Mesa's software renderer. \
         These commands need neither: cellpilot check, run, ask, tools, history and doctor."
    )]
    DidNotOpen { cause: String },
}

pub struct Window {
    view: View,
    chat: chat::ChatPanel,
    manual: manual::ManualPane,
    queue: queue::QueuePanel,
    inspector: inspector::Inspector,
    /// What last needed the operator's attention (see `needs_operator`), with the words for the window's title.
    attention: Option<(u64, usize, &'static str)>,
    title: String,
    /// The connection over which the supervisor was told that the camera is shown.
    watching_camera: Option<u64>,
    /// A copy of the preference, for the thread that shows desktop notices.
    is_muted: Arc<AtomicBool>,
}

/// Makes the window, once it has a context to draw in.
type Builder = Box<dyn FnOnce(&Context) -> Window>;

impl Window {
    /// Connects to the supervisor and returns the window's builder. A failure is thus reported before any window opens.
    pub fn prepare<E>(
        connect: impl FnOnce(Listener) -> Result<Client, E>,
        project: Project,
        opened: Option<(PathBuf, Queue)>,
    ) -> Result<(Arc<Client>, Builder), E> {
        let shown_in = Arc::new(OnceLock::<(Context, Arc<AtomicBool>)>::new());
        let follow_ups = crossbeam_channel::unbounded::<view::FollowUp>();
        let client = Arc::new(connect(Box::new({
            let (shown_in, follow_ups) = (shown_in.clone(), follow_ups.0.clone());
            move |event| {
                if let Event::Refused(refusal) = &event {
                    let why = refusal.to_string();
                    _ = follow_ups.send(Box::new(|view| view.message = Some(Err(why))));
                }
                match (event, shown_in.get()) {
                    (Event::Changed(_) | Event::Refused(_) | Event::Lost | Event::Closed, Some((context, _))) => {
                        context.request_repaint()
                    }
                    (Event::CameraChanged, Some((context, is_watched))) if is_watched.load(Ordering::Relaxed) => {
                        context.request_repaint()
                    }
                    _ => {}
                }
            }
        }))?);
        let build = {
            let client = client.clone();
            move |context: &Context| {
                let mut view = View::new(client, context.clone(), project, follow_ups);
                shown_in.get_or_init(|| (context.clone(), view.watches_camera.clone()));
                match opened {
                    Some((path, queue)) => view.show_queue(path, queue),
                    None => view.recall_draft_file(),
                }
                let (chat, manual, queue, inspector) = Default::default();
                Self {
                    view,
                    chat,
                    manual,
                    queue,
                    inspector,
                    attention: None,
                    title: String::new(),
                    watching_camera: None,
                    is_muted: Arc::default(),
                }
            }
        };
        Ok((client, Box::new(build)))
    }

    /// Lets the operator share this host, which must be the one that the window is connected to.
    pub fn allow_sharing(&mut self, host: Arc<Host>) {
        self.view.host = Some(host);
    }

    /// Installs the fonts and styles. Call it before the first frame, which needs the fonts.
    pub fn install_theme(context: &Context) {
        theme::install(context);
    }

    /// Quits on Ctrl-C or a signal to terminate. The handler closes the supervisor itself, since a hidden window may
    /// never draw another frame. A server's supervisor is left as it is.
    fn close_on_signal(&self) -> Result<(), ctrlc::Error> {
        let (client, context) = (self.view.client.clone(), self.view.context.clone());
        ctrlc::set_handler(move || {
            if client.url.is_some() {
                // If the window stayed open, it would keep control, and an attended run would not pause.
                std::process::exit(0);
            }
            client.close();
            context.send_viewport_cmd(ViewportCommand::Close);
        })
    }

    fn call_for_attention(&mut self, context: &Context) {
        let state = &self.view.state;
        let attention = if self.view.loss.is_some() { Some((0, 0, "Connection lost")) } else { needs_operator(state) };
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

    fn tell_of_camera(&mut self) {
        let is_shown = self.view.watches_camera.load(Ordering::Relaxed) && self.view.loss.is_none();
        let watching = is_shown.then(|| self.view.client.connections_made());
        if std::mem::replace(&mut self.watching_camera, watching) != watching {
            self.view.client.send_then(Command::WatchCamera(is_shown), drop);
        }
    }

    fn guard_closing(&mut self, context: &Context) {
        if self.view.me.is_remote {
            return self.guard_leaving(context);
        }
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

    /// Closing a window on a server stops nothing. The operator is asked to confirm only if the run would pause as a
    /// result.
    fn guard_leaving(&mut self, context: &Context) {
        let View { state, me, loss, dialog, .. } = &mut self.view;
        let is_needed = state.live_run().map_or(state.jobs.runs_on, |run| !run.is_unattended);
        let is_agreed = matches!(dialog, Some(Dialog::Leave { is_agreed: true }));
        if context.input(|input| input.viewport().close_requested())
            && is_needed
            && !is_agreed
            && loss.is_none()
            && state.control.is_held_by(me)
        {
            context.send_viewport_cmd(ViewportCommand::CancelClose);
            context.send_viewport_cmd(ViewportCommand::Minimized(false));
            *dialog = Some(Dialog::Leave { is_agreed: false });
        }
    }

    fn panes(&mut self, ui: &mut Ui) {
        let (view, width) = (&mut self.view, ui.available_width());
        view.preferences.window_size = (ui.ctx().content_rect().size() * ui.ctx().zoom_factor()).into();
        // The banners, and a run's progress and questions, are on screen in every layout.
        if view.layout.hides_queue() {
            let banners = Panel::top("cell banners").frame(Frame::new()).resizable(false).min_size(0.0);
            banners.show_separator_line(false).show(ui, |ui| queue::banners_of_cell(ui, view));
            if view.state.live_run().is_some() {
                queue::footer(ui, view);
            }
        }
        if view.layout != Layout::AllPanels
            || !view.shows_manual
            || view.state.live_run().is_some_and(|run| !run.is_manual())
        {
            self.manual.forget_choice(view);
        }
        match view.layout {
            Layout::AllPanels => self.side_panels(ui),
            Layout::Run => {
                run_view::band(ui, view);
                if !view.is_narrow() {
                    let cell = Panel::right("run cell").frame(Frame::new()).resizable(false).exact_size(width * 0.58);
                    cell.show(ui, |ui| self.inspector.show_cell(ui, view));
                }
            }
            _ => {}
        }
        let view = &mut self.view;
        CentralPanel::no_frame().show(ui, |ui| match view.layout {
            Layout::AllPanels | Layout::Run | Layout::Queue => self.queue.show(ui, view),
            Layout::Chat => self.chat.show(ui, view),
            Layout::Cell => self.inspector.show_cell(ui, view),
            Layout::Inspector => self.inspector.show_tabs(ui, view),
        });
    }

    fn side_panels(&mut self, ui: &mut Ui) {
        let (view, width) = (&mut self.view, ui.available_width());
        // The agent's question must not wait unseen behind the manual controls.
        let is_manual = view.shows_manual && view.state.agent.prompt.is_none() && view.may_command();
        let mut left = |ui: &mut Ui, view: &mut View| {
            if is_manual { self.manual.show(ui, view) } else { self.chat.show(ui, view) }
        };
        if view.is_narrow() {
            let pane = Panel::left("narrow").frame(Frame::new()).resizable(false).exact_size(width * 0.4);
            pane.show(
                ui,
                |ui| {
                    if view.inspector_replaces_chat { self.inspector.show(ui, view) } else { left(ui, view) }
                },
            );
        } else {
            let chat = Panel::left("chat").frame(Frame::new()).default_size(view.preferences.chat_width);
            let chat = chat.size_range(240.0..=width * 0.3).show(ui, |ui| left(ui, view));
            let inspector =
                Panel::right("inspector").frame(Frame::new()).default_size(view.preferences.inspector_width);
            let inspector = inspector.size_range(300.0..=width * 0.36).show(ui, |ui| self.inspector.show(ui, view));
            view.preferences.chat_width = chat.response.rect.width();
            view.preferences.inspector_width = inspector.response.rect.width();
        }
    }
}

/// A window that is as large as the screen would have its bottom bar under the desktop's own bars.
fn fit_the_screen(context: &Context) {
    let (screen, size) = (context.input(|input| input.viewport().monitor_size), context.content_rect().size());
    if let Some(screen) = screen.filter(|screen| screen.min_elem() > 360.0 && (size.x > screen.x || size.y >= screen.y))
    {
        context.send_viewport_cmd(ViewportCommand::InnerSize(size.min(screen)));
        context.send_viewport_cmd(ViewportCommand::Maximized(true));
    }
}

fn needs_operator(state: &Snapshot) -> Option<(u64, usize, &'static str)> {
    if let Some(prompt) = &state.agent.prompt {
        return Some((prompt.id, 0, "The agent is asking"));
    }
    let run = state.run.as_ref()?;
    let news = match (&run.ending, run.activity) {
        // The list goes on by itself, so the end of one job needs nobody.
        (Some(_), _) if state.jobs.runs_on || run.is_manual() => return None,
        (Some(_), _) if run.is_of_list && state.jobs.halt.is_some() => "The jobs have halted",
        (Some(ending), _) => run.title_of(ending.outcome),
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
            fit_the_screen(context);
            context.request_repaint();
        }
        self.view.refresh();
        context.set_theme(if self.view.preferences.is_light { Theme::Light } else { Theme::Dark });
        self.is_muted.store(self.view.preferences.is_muted, Ordering::Relaxed);
        self.call_for_attention(context);
        self.guard_closing(context);
    }

    /// Clearing costs a software renderer far less than painting a background.
    fn clear_color(&self, visuals: &Visuals) -> [f32; 4] {
        visuals.panel_fill.to_normalized_gamma_f32()
    }

    fn on_exit(&mut self) {
        let draft_file = self.view.draft_file();
        let View { preferences, project, me, .. } = &mut self.view;
        // Another window may have connected to a server since this one opened.
        let stored = Preferences::load(&project.home);
        preferences.recent_servers = stored.recent_servers;
        preferences.draft_file = if me.is_remote { stored.draft_file } else { draft_file };
        preferences.save(&project.home);
        // The supervisor ends before the server does, so that the server's clients are told how it ended.
        self.view.host.iter().for_each(|host| host.close());
    }

    fn ui(&mut self, ui: &mut Ui, _: &mut eframe::Frame) {
        escape::handle(&mut self.view);
        if self.view.loss.is_some() && !matches!(self.view.dialog, Some(Dialog::Connect(_))) {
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
        strips::show(ui, &mut self.view);
        let below_stop = ui.available_rect_before_wrap();
        let is_usable = self.view.dialog.is_none() && self.view.loss.is_none();
        CentralPanel::no_frame().show(ui, |ui| ui.add_enabled_ui(is_usable, |ui| self.panes(ui)));
        if self.view.loss.is_some() {
            // Disabling alone would leave the 3D view and the camera looking live.
            ui.painter().rect_filled(below_stop, 0, Color32::from_gray(96).gamma_multiply(0.6));
        }
        if self.view.dialog.is_none() {
            actions::run_shortcuts(&mut self.view);
            match &ui.input(|input| input.raw.dropped_files.clone())[..] {
                [] => {}
                [file] if Sheet::is_one(file.path()) => self.view.open_sheet(file.path().to_owned()),
                [file] => self.view.open_queue(file.path().to_owned()),
                _ => self.view.message = Some(Err("Drop one queue or sheet at a time.".into())),
            }
        }
        dialogs::show(ui, below_stop, &mut self.view);
        self.tell_of_camera();
    }
}
