//! This dialog turns the window's own server on and off, and makes and revokes its tokens.

use eframe::egui::Ui;

use super::{Dialog, Next};
use crate::{
    messages::Role,
    project::ServeSettings,
    server::{Listening, Token, TokenError, TokenFile},
    text,
    ui::{
        style::{
            icon,
            theme::{CONTROL_HEIGHT, palette},
        },
        view::View,
        widgets::{self, Button, from_right, muted, noted, plain, small, strong, text_field},
    },
    wire::DEFAULT_PORT,
};

pub struct ShareDialog {
    address: String,
    tokens: Vec<Token>,
    name: String,
    role: Role,
    /// The token that has just been made, which is shown only now.
    secret: Option<String>,
    error: Option<String>,
}

/// Shows an error in the dialog, if that is still open, and returns the value otherwise.
fn report<T>(view: &mut View, result: Result<T, impl ToString>) -> Option<T> {
    if let Some(Dialog::Share(dialog)) = &mut view.dialog {
        dialog.error = result.as_ref().err().map(|error| text::capitalised(&error.to_string()));
    }
    result.ok()
}

impl ShareDialog {
    pub fn new(view: &View) -> Self {
        change_tokens(view, |_| Ok(None));
        let address = view.project.serve_settings().listen.unwrap_or(format!("127.0.0.1:{DEFAULT_PORT}"));
        Self { address, tokens: Vec::new(), name: String::new(), role: Role::Viewer, secret: None, error: None }
    }

    pub(super) fn show(&mut self, ui: &mut Ui, view: &mut View) -> Next {
        let colours = palette(ui);
        ui.horizontal(|ui| from_right(ui, |ui| self.switch(ui, view)));
        muted(
            ui,
            "Other computers need a certificate and its key, under [serve] in the project's settings. Closing this window ends the sharing and the run. `cellpilot serve` needs no window.",
        );
        if let Some(error) = &self.error {
            noted(ui, icon::FAILED, colours.error, small(error, colours.error));
        }
        ui.label(strong(ui, "Tokens"));
        if self.tokens.is_empty() {
            muted(ui, "Nobody can connect without a token, and there is none yet.");
        }
        for Token { name, role, .. } in &self.tokens {
            ui.horizontal(|ui| {
                ui.set_min_height(CONTROL_HEIGHT);
                ui.label(plain(name));
                muted(ui, role.name());
                if from_right(ui, |ui| Button::new(&format!("Revoke {name}")).quiet().clicked(ui)) {
                    let name = name.clone();
                    change_tokens(view, move |tokens| tokens.revoke(&name).map(|()| None));
                }
            });
        }
        ui.horizontal(|ui| from_right(ui, |ui| self.new_token(ui, view)));
        if let Some(secret) = &self.secret {
            widgets::code(ui, secret);
            ui.horizontal(|ui| {
                if Button::new("Copy the token").clicked(ui) {
                    ui.ctx().copy_text(secret.clone());
                }
                muted(ui, "This is the only time that it is shown.");
            });
        }
        Next::Stay
    }

    fn switch(&mut self, ui: &mut Ui, view: &mut View) {
        if let Some(url) = view.server.as_ref().map(|server| server.url.clone()) {
            if Button::new("Stop sharing").clicked(ui) {
                // Saying goodbye to the clients can take a second.
                let server = view.server.take();
                std::thread::spawn(|| drop(server));
            }
            widgets::from_left(ui, |ui| noted(ui, icon::DONE, palette(ui).good, plain(format!("Shared at {url}"))));
            return;
        }
        if Button::new("Start sharing").solid(palette(ui).accent).clicked(ui)
            && let Some(host) = view.host.clone()
        {
            let settings = ServeSettings { listen: Some(self.address.trim().into()), ..view.project.serve_settings() };
            let home = view.project.home.clone();
            view.in_background(
                move || Ok::<_, String>(Listening::bind(&settings).and_then(|socket| socket.serve(host, home))),
                |view, started| view.server = report(view, started).or(view.server.take()),
            );
        }
        text_field(ui, &mut self.address, "Address and port");
    }

    fn new_token(&mut self, ui: &mut Ui, view: &View) {
        if Button::new("Make a token").enabled(!self.name.trim().is_empty()).clicked(ui) {
            let (name, role) = (std::mem::take(&mut self.name), self.role);
            change_tokens(view, move |tokens| tokens.add(name.trim(), role).map(Some));
        }
        let picker = widgets::picker("role", self.role.name().into()).show_ui(ui, |ui| {
            for role in Role::ALL {
                ui.selectable_value(&mut self.role, role, role.name());
            }
        });
        picker.response.accessible_name("Role");
        text_field(ui, &mut self.name, "Name for a new token");
    }
}

/// Makes a change in the background, and then lists the tokens again. `change` returns the token that it made, if any.
fn change_tokens(view: &View, change: impl FnOnce(&TokenFile) -> Result<Option<String>, TokenError> + Send + 'static) {
    let tokens = TokenFile::of(&view.project.home);
    view.in_background(
        move || Ok::<_, String>(change(&tokens).and_then(|secret| Ok((secret, tokens.list()?)))),
        |view, changed| {
            if let (Some((secret, tokens)), Some(Dialog::Share(dialog))) = (report(view, changed), &mut view.dialog) {
                dialog.secret = secret;
                dialog.tokens = tokens;
            }
        },
    );
}
