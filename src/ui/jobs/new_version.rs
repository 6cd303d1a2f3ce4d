//! This file notices that the protocol of waiting jobs has been edited, in the queue or in its file, and offers it to them.

use std::{collections::HashSet, sync::Arc};

use eframe::egui::Ui;

use crate::{
    messages::{JobId, JobProtocol, Origin, Snapshot},
    queue::{Library, Queue},
    text,
    ui::{
        background::Computed,
        dialogs::Dialog,
        queue::{banner, is_deciding},
        style::{icon, theme::palette},
        view::View,
        widgets::Button,
    },
};

pub struct NewVersion {
    pub of: JobId,
    /// Where the new version is, as the subject of a sentence.
    pub source: String,
    pub version: JobProtocol,
    pub changes: Vec<String>,
}

#[derive(Default)]
pub struct NewVersionOffer {
    /// Its key is the addresses of the draft, the library and the waiting jobs' protocols, which `compared` keeps in use.
    found: Computed<Vec<usize>, Option<Arc<NewVersion>>>,
    compared: Option<Arc<Snapshot>>,
    /// The last result stays while the next is worked out, so that the rows do not jump at every keystroke.
    shown: Option<Arc<NewVersion>>,
}

impl NewVersionOffer {
    pub fn show(&mut self, ui: &mut Ui, view: &mut View) {
        let state = view.state.clone();
        let protocols = state.jobs.waiting_protocols();
        if protocols.is_empty() || view.shows_samples || is_deciding(&state) {
            return self.shown = None;
        }
        let of_jobs = protocols.iter().map(|id| Arc::as_ptr(&state.jobs.protocols[id]).addr());
        let key = [Arc::as_ptr(&state.plan.queue).addr(), Arc::as_ptr(&state.plan.target.library).addr()];
        let key = key.into_iter().chain(of_jobs).chain([usize::from(state.draft.is_checking)]).collect();
        let found = self.found.get(view, key, || {
            let (state, protocols) = (self.compared.insert(state.clone()).clone(), protocols.clone());
            move || protocols.into_iter().find_map(|id| NewVersion::of(id, &state)).map(Arc::new)
        });
        let is_current = found.is_some() && !state.draft.is_checking;
        if let Some(found) = found.filter(|_| is_current) {
            self.shown.clone_from(found);
        }
        let Some(new) = &self.shown else { return };
        let jobs = text::count(state.jobs.not_begun_of(new.of).count(), "waiting job");
        let button = Button::new("Update the jobs…").enabled(is_current && view.may_command());
        let words = format!("{} differs from the protocol of {jobs}.", new.source);
        if banner(ui, icon::INFO, palette(ui).info, &words, Some(button)) {
            view.dialog = Some(Dialog::NewVersion(new.clone()));
        }
    }
}

impl NewVersion {
    fn of(id: JobId, state: &Snapshot) -> Option<Self> {
        state.jobs.not_begun_of(id).next()?;
        let (old, draft, library) = (&state.jobs.protocols[&id], &state.plan.queue, &state.plan.target.library);
        let offer = |source: String, queue: &Queue, origin: &Origin| {
            // The jobs may have given up their copy of a pose for the registry's, and that alone is no news.
            let mut compared = queue.clone();
            let registry = &state.plan.target.cell.poses;
            compared.poses.retain(|name, _| old.queue.poses.contains_key(name) || !registry.contains_key(name));
            old.queue.differences_to(&compared).first()?;
            let changes = old.queue.differences_to(queue);
            Some(Self {
                of: id,
                source,
                version: JobProtocol { queue: queue.clone(), origin: origin.clone() },
                changes,
            })
        };
        let rows: HashSet<_> = old.queue.rows.iter().map(|row| row.id).collect();
        let saved_as = name_in_library(&old.origin, library);
        let is_same_protocol = draft.rows.iter().any(|row| rows.contains(&row.id))
            || (saved_as.is_some() && saved_as == name_in_library(&state.draft.origin, library))
            || (draft.name.is_some() && draft.name == old.queue.name);
        // A plain queue is often edited just to make the next job of it.
        let is_edited =
            (state.draft.holds_operators_work || state.draft.agent_change.is_some()) && old.queue.is_protocol();
        let of_draft = (is_same_protocol && is_edited).then(|| offer("The queue".into(), draft, &state.draft.origin));
        of_draft.flatten().or_else(|| {
            let name = saved_as?;
            offer(format!("The saved protocol {name}"), library.get(name).ok()?, &old.origin)
        })
    }
}

/// The name of the saved queue that this origin speaks of.
fn name_in_library<'a>(origin: &Origin, library: &'a Library) -> Option<&'a str> {
    let source = origin.proposed_by.replace('\\', "/");
    let sources = [", with the sheet ", ", edited"].into_iter();
    let source = sources.fold(&*source, |source, end| source.split(end).next().unwrap_or(source));
    let is_source =
        |name: &&str| source == format!("the protocol {name}") || source.ends_with(&format!("/{name}.json"));
    library.names().filter(is_source).max_by_key(|name| name.len())
}
