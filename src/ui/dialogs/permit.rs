//! This dialog gives a permit. It shows the protocol's steps for the lowest values, and how they change with every
//! choice and with the other end of every range. The permit names the digest of just what was on screen.

use std::sync::Arc;

use eframe::egui::{Label, ScrollArea, Ui};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::{Next, approving_buttons, step_list};
use crate::{
    messages::{Command, LONGEST_PERMIT_DAYS, MOST_PERMITTED_RUNS, PermitConsent, PermitTerms, Role},
    queue::{Bound, Bounds, Case, Coverage, PermitError, read_bounds},
    text,
    ui::{
        background::Computed,
        form::inputs::{self, line},
        style::{
            icon,
            theme::{RADIUS, palette},
        },
        view::View,
        widgets::{Button, has_been_on_screen, muted, noted, padded, small, strong},
    },
};

/// Each parameter's name, and its bounds as they are typed.
type Typed = Vec<(String, String)>;

type Checked = Result<(Bounds, Coverage), PermitError>;

pub struct PermitDialog {
    protocol: String,
    client: String,
    bounds: Typed,
    runs: String,
    hours: String,
    /// The key has the addresses of the cell and the library, which change when either does.
    coverage: Computed<(String, Typed, [usize; 2]), Checked>,
}

impl PermitDialog {
    pub fn new(view: &View) -> Self {
        let script = view.state.control.clients.iter().find(|client| client.role == Role::Proposer);
        let client = script.map(|client| client.name.to_string()).unwrap_or_default();
        let (protocol, bounds, coverage) = Default::default();
        Self { protocol, client, bounds, runs: "10".into(), hours: "8".into(), coverage }
    }

    fn choose(&mut self, protocol: String, view: &View) {
        let queue = view.state.plan.target.library.get(&protocol).ok();
        let parameters = queue.and_then(|queue| queue.parameters().ok()).unwrap_or_default();
        let widest = |parameter| Bound::widest(parameter).map(|bound| bound.as_typed()).unwrap_or_default();
        self.bounds = parameters.iter().map(|(name, parameter)| (name.clone(), widest(parameter))).collect();
        self.protocol = protocol;
    }

    fn form(&mut self, ui: &mut Ui, view: &View) {
        let (library, chosen) = (&view.state.plan.target.library, Some(json!(self.protocol)).filter(|it| it != ""));
        let names = library.names().map(str::to_owned).collect();
        if let Some(change) = line(ui, "protocol", |ui| inputs::pick(ui, "Protocol", chosen.as_ref(), names, None)) {
            self.choose(text::plain(&change.value), view);
        }
        let parameters = library.get(&self.protocol).ok().and_then(|queue| queue.parameters().ok()).unwrap_or_default();
        let mut field = |label: &str, name: &str, text: &mut String, hint: &str, unit: &str| {
            if let Some(change) = line(ui, label, |ui| inputs::typed(ui, name, text.clone(), hint, unit)) {
                *text = change.value;
            }
        };
        field("for", "Client", &mut self.client, "The name of a proposer's token", "");
        for (name, typed) in &mut self.bounds {
            let unit = parameters.get(name).map_or("", |parameter| &parameter.unit);
            field(name, &format!("Bounds of {name}"), typed, "As in 1..10, or a, b, c", unit);
        }
        field("at most", "Runs", &mut self.runs, "", "runs");
        field("for the next", "Hours", &mut self.hours, "", "hours");
    }

    /// The number of runs and the end, or what is wrong with them.
    fn limits(&self) -> Result<(u32, Timestamp), String> {
        let longest = LONGEST_PERMIT_DAYS * 24;
        let runs = self.runs.trim().parse().ok().filter(|runs| (1..=MOST_PERMITTED_RUNS).contains(runs));
        let hours = self.hours.trim().parse().ok().filter(|hours: &f64| *hours > 0.0 && *hours <= longest as f64);
        let runs = runs.ok_or(format!("The runs must be a whole number from 1 to {MOST_PERMITTED_RUNS}."))?;
        let hours = hours.ok_or(format!("The hours must be above 0, and at most {longest}."))?;
        if self.client.trim().is_empty() {
            return Err("Name the client that the permit is for.".into());
        }
        Ok((runs, Timestamp::now() + SignedDuration::from_secs_f64(hours * 3600.0)))
    }

    pub(super) fn show(&mut self, ui: &mut Ui, view: &View) -> Next {
        let (colours, target) = (palette(ui), &view.state.plan.target);
        ui.spacing_mut().item_spacing.y = 6.0;
        self.form(ui, view);
        let (limits, give) = (self.limits(), Button::new("Give the permit").solid(colours.accent));
        let key = (
            self.protocol.clone(),
            self.bounds.clone(),
            [Arc::as_ptr(&target.cell).addr(), Arc::as_ptr(&target.library).addr()],
        );
        let coverage = self.coverage.get(view, key, || {
            let (protocol, typed, target) = (self.protocol.clone(), self.bounds.clone(), target.clone());
            move || {
                let bounds = read_bounds(&protocol, typed.iter().map(|(name, typed)| (&**name, &**typed)), &target)?;
                Coverage::of(&protocol, &bounds, &target).map(|coverage| (bounds, coverage))
            }
        });
        let ready = match coverage {
            _ if self.protocol.is_empty() => Err("Choose a protocol from the library.".to_owned()),
            None => Err("Checking…".into()),
            Some(coverage) => coverage.as_ref().map_err(ToString::to_string).and_then(|it| Ok((it, limits?))),
        };
        let ((bounds, coverage), (runs, until)) = match ready {
            Ok(ready) => ready,
            Err(why) => {
                noted(ui, icon::INFO, colours.muted, small(why, colours.text));
                return approving_buttons(ui, give.enabled(false), || Next::Stay);
            }
        };
        let (plan, client) = (&coverage.example, self.client.trim());
        ui.label(strong(ui, format!("The steps with the lowest values{}", plan.starting_with())));
        let height =
            ((ui.ctx().content_rect().height() - 400.0 - 30.0 * self.bounds.len() as f32) / 2.0).clamp(70.0, 190.0);
        step_list::show(ui, plan, None, height);
        if !coverage.cases.is_empty() {
            ui.label(strong(ui, "With the other values that it allows"));
            cases(ui, &coverage.cases, height);
        }
        step_list::findings(ui, plan);
        if !bounds.is_empty() {
            muted(ui, format!("Allowed: {}", coverage.bounds_in_words().join(" · ")));
        }
        let (times, place) = (text::count(runs as usize, "time"), target.link.in_words());
        let meaning = format!(
            "{client} may run this {times} on {place} without asking, even if nobody is watching. Stop, a failure or a change ends the permit."
        );
        noted(ui, icon::WARNING, colours.warning, small(meaning, colours.text));
        let is_seen = has_been_on_screen(ui, "permit", coverage.digest.to_string());
        approving_buttons(ui, give.enabled(is_seen), || {
            let terms = PermitTerms {
                protocol: self.protocol.clone(),
                client: client.into(),
                bounds: bounds.clone(),
                runs,
                until,
            };
            view.send(Command::GivePermit(Box::new(PermitConsent {
                terms,
                digest: coverage.digest,
                findings: plan.findings.clone(),
            })));
            Next::Close
        })
    }
}

fn cases(ui: &mut Ui, cases: &[Case], height: f32) {
    let colours = palette(ui);
    padded(10, 8).fill(colours.well).corner_radius(RADIUS).show(ui, |ui| {
        let area = ScrollArea::vertical().id_salt("cases").max_height(height).min_scrolled_height(height);
        area.auto_shrink([false, true]).show(ui, |ui| {
            for case in cases {
                ui.add(Label::new(small(case.heading(), colours.strong)).wrap());
                case.steps.iter().for_each(|step| _ = ui.add(Label::new(small(step, colours.text)).wrap()));
            }
        });
    });
}
