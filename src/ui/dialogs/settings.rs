//! This dialog edits the project's model and tool permissions. Saving writes only the settings that were changed here.

use std::{collections::HashMap, path::PathBuf};

use eframe::egui::Ui;
use serde_json::json;

use super::{Next, buttons};
use crate::{
    messages::{Command, ProjectChange},
    project::{ModelSettings, Permission, Provider, SettingChange},
    text,
    tools::Group,
    ui::{
        chat::permission_switch,
        form::inputs,
        style::{
            icon,
            theme::{CONTROL_HEIGHT, palette},
        },
        view::View,
        widgets::{Button, from_right, muted, noted, small, strong},
    },
};

const PROVIDERS: [&str; 6] = ["anthropic", "bedrock", "openai", "gemini", "ollama", "offline"];
const MODEL_FIELDS: [(&str, &str, &str); 3] = [
    ("name", "model", "The provider's usual one"),
    ("base_url", "base URL", "The provider's own server"),
    ("api_key_env", "key variable", "Its name, never the key"),
];

#[derive(Clone, PartialEq)]
struct ModelForm {
    /// None leaves the choice to the keys in the environment.
    provider: Option<Provider>,
    texts: [String; 3],
    /// The form does not show these two settings, but its test needs them.
    max_tokens: Option<std::num::NonZeroU32>,
    silence_seconds: Option<std::num::NonZeroU32>,
    aws_profile: Option<String>,
}

pub struct SettingsDialog {
    model: ModelForm,
    permissions: HashMap<Group, Option<Permission>>,
    /// What was last tested, and the id under which the agent reports how that went.
    test: Option<(ModelForm, u64)>,
}

impl ModelForm {
    fn of(view: &View) -> Self {
        let model = view.state.settings.model.clone();
        let provider = model.as_ref().map(|model| model.provider);
        Self {
            provider,
            max_tokens: model.as_ref().and_then(|model| model.max_tokens),
            silence_seconds: model.as_ref().and_then(|model| model.silence_seconds),
            aws_profile: model.as_ref().and_then(|model| model.aws_profile.clone()),
            texts: model
                .map(|model| [model.name, model.base_url, model.api_key_env].map(Option::unwrap_or_default))
                .unwrap_or_default(),
        }
    }

    fn values(&self) -> [Option<String>; 3] {
        self.texts.clone().map(|text| Some(text.trim().to_owned()).filter(|text| !text.is_empty()))
    }

    fn settings(&self) -> Option<ModelSettings> {
        let [name, base_url, api_key_env] = self.values();
        let (max_tokens, silence_seconds, aws_profile) =
            (self.max_tokens, self.silence_seconds, self.aws_profile.clone());
        Some(ModelSettings {
            provider: self.provider?,
            name,
            base_url,
            api_key_env,
            max_tokens,
            silence_seconds,
            aws_profile,
        })
    }

    fn changes(&self) -> Vec<SettingChange> {
        let Some(provider) = self.provider else { return vec![(vec!["model".into()], None)] };
        let fields = MODEL_FIELDS.iter().map(|(key, ..)| *key).zip(self.values());
        let fields = [("provider", Some(text::plain(&json!(provider))))].into_iter().chain(fields);
        fields.map(|(key, value)| (vec!["model".into(), key.into()], value)).collect()
    }
}

impl SettingsDialog {
    pub fn new(view: &View) -> Self {
        Self { model: ModelForm::of(view), permissions: HashMap::new(), test: None }
    }

    pub(super) fn show(&mut self, ui: &mut Ui, view: &View) -> Next {
        ui.spacing_mut().item_spacing.y = 6.0;
        ui.label(strong(ui, "Model"));
        let provider = self.model.provider.map(|provider| json!(provider));
        let pick = |ui: &mut Ui| {
            inputs::pick(
                ui,
                "provider",
                provider.as_ref(),
                PROVIDERS.map(String::from).into(),
                Some("by the keys in the environment"),
            )
        };
        if let Some(change) = inputs::line(ui, "provider", pick) {
            self.model.provider = serde_json::from_value(change.value).ok();
        }
        let has_fields = self.model.provider.is_some_and(|provider| provider != Provider::Offline);
        for ((_, label, hint), text) in MODEL_FIELDS.iter().zip(&mut self.model.texts).filter(|_| has_fields) {
            if let Some(change) = inputs::line(ui, label, |ui| inputs::typed(ui, label, text.clone(), hint, "")) {
                *text = change.value;
            }
        }
        let checked = self.model.settings().map_or(Ok(()), |settings| settings.check());
        match checked {
            Ok(()) => self.connection_test(ui, view),
            Err(why) => noted(ui, icon::WARNING, palette(ui).warning, small(why.to_string(), palette(ui).warning)),
        }

        ui.add_space(6.0);
        ui.label(strong(ui, "Tools, for every chat"));
        for group in view.state.agent.tools.groups() {
            let value = self.permissions.get(&group).copied().unwrap_or_else(|| group.in_project(&view.state.settings));
            ui.horizontal(|ui| {
                ui.set_min_height(CONTROL_HEIGHT);
                ui.label(group.title());
                if let Some(value) =
                    from_right(ui, |ui| permission_switch(ui, group.title(), value, None, "the default"))
                {
                    self.permissions.insert(group.clone(), value);
                }
            });
        }
        let file = if view.me.is_remote {
            "the server's cellpilot.toml".into()
        } else {
            view.project.settings_file().display().to_string()
        };
        muted(ui, format!("Saving writes to {file}, and keeps its comments. A blocked tool stays blocked."));
        buttons(ui, Button::new("Save settings").solid(palette(ui).accent).enabled(checked.is_ok()), || self.save(view))
    }

    fn connection_test(&mut self, ui: &mut Ui, view: &View) {
        let colours = palette(ui);
        if inputs::line(ui, "", |ui| Button::new("Test the connection").clicked(ui)) {
            // The frame number is a unique id, since no two tests begin in one frame.
            let id = view.context.cumulative_frame_nr();
            view.send(Command::TestModel { id, settings: self.model.settings() });
            self.test = Some((self.model.clone(), id));
        }
        let Some((_, id)) = self.test.as_ref().filter(|(tested, _)| *tested == self.model) else { return };
        match view.state.agent.model_test.as_ref().filter(|test| test.id == *id) {
            None => _ = muted(ui, "Testing…"),
            Some(test) if test.has_passed => noted(ui, icon::DONE, colours.good, small(&test.words, colours.good)),
            Some(test) => noted(ui, icon::FAILED, colours.error, small(&test.words, colours.error)),
        }
    }

    fn save(&self, view: &View) -> Next {
        let mut changes: Vec<_> =
            self.permissions.iter().flat_map(|(group, value)| group.project_changes(*value)).collect();
        changes.sort();
        if self.model != ModelForm::of(view) {
            changes.extend(self.model.changes());
        }
        view.ask(Command::ChangeProject(ProjectChange::Settings(changes)), |view, path: PathBuf| {
            view.report_saved(&path)
        });
        Next::Close
    }
}
