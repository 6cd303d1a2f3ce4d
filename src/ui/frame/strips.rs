//! The strips under the top bar say that the connection is lost, who is in control, and which permits are live. No
//! dialog or tab covers them. A window that is alone with its own supervisor has none.

use eframe::egui::{Label, Panel, Ui};

use crate::{
    messages::{Command, Peer, Role},
    text,
    ui::{
        actions::Action,
        queue::banner,
        style::{
            icon,
            theme::{self, GUTTER, HEADING, palette},
        },
        view::{Loss, View},
        widgets::{Button, from_left, from_right, glyph, has_been_on_screen, padded, plain, small},
    },
};

pub fn show(ui: &mut Ui, view: &mut View) {
    if let Some(loss) = &view.loss {
        lost(ui, loss);
    }
    let state = view.state.clone();
    let is_shared = view.server.is_some() || state.control.clients.iter().any(|client| client.is_remote);
    if is_shared && view.loss.is_none() {
        let bar = Panel::top("control").exact_size(38.0).frame(padded(GUTTER, 0).fill(palette(ui).bar));
        bar.show(ui, |ui| from_right(ui, |ui| control(ui, view)));
    }
    let ended = state.permits.last_end.as_ref().filter(|_| state.permits.live.is_empty());
    if !state.permits.live.is_empty() || ended.is_some_and(|why| view.dismissed_permit_end.as_ref() != Some(why)) {
        Panel::top("permits").frame(padded(0, 0)).resizable(false).show(ui, |ui| {
            // A permit can start jobs while this window is cut off, so it stays on screen, greyed.
            ui.add_enabled_ui(view.loss.is_none(), |ui| permits(ui, view))
        });
    }
    if !state.permits.live.is_empty() {
        view.dismissed_permit_end = None;
    }
}

fn lost(ui: &mut Ui, Loss { why, since }: &Loss) {
    let colours = palette(ui);
    Panel::top("lost").frame(padded(GUTTER, 10).fill(colours.stop)).resizable(false).show(ui, |ui| {
        let title = "The connection is lost. Stop cannot reach the cell: use the pendant.";
        ui.label(plain(title).font(theme::semibold(HEADING)).color(colours.on_solid));
        let detail = format!(
            "The robot may be moving. What is greyed is from {since}. cellpilot keeps trying to reconnect. {why}"
        );
        ui.label(small(detail, colours.on_solid));
    });
}

/// Draws the buttons from the right, and then the words in the room that is left.
fn control(ui: &mut Ui, view: &mut View) {
    let (state, me, colours) = (view.state.clone(), view.me.clone(), palette(ui));
    let control = &state.control;
    let asker = control.asked_by.first().filter(|_| control.is_held_by(&me));
    // The buttons change under the pointer when control changes hands.
    let is_seen =
        has_been_on_screen(ui, "control", (control.holder.as_ref().map(|it| it.id.0), asker.map(|it| it.id.0)));
    let mut offer = |button: Button, command| {
        if button.enabled(is_seen).clicked(ui) {
            view.send(command);
        }
    };
    let (words, colour) = match (&control.holder, asker) {
        (_, Some(asker)) => {
            offer(Button::new("Keep control"), Command::GiveControl { to: asker.id, yes: false });
            offer(Button::new("Give control").solid(colours.accent), Command::GiveControl { to: asker.id, yes: true });
            (format!("{} asks you for control", asker.name), colours.warning)
        }
        (Some(holder), _) if holder.id == me.id => ("You are in control".into(), colours.good),
        (holder, _) if me.role != Role::Operator => {
            let holder = holder.as_ref().map_or("Nobody", |holder| &holder.name);
            (format!("{holder} is in control. As a {}, you can watch and press Stop", me.role.name()), colours.info)
        }
        (Some(holder), _) => {
            let has_asked = control.asked_by.iter().any(|peer| peer.id == me.id);
            offer(Button::new("Take control"), Command::TakeControl);
            offer(Button::new("Ask for control").enabled(!has_asked), Command::AskForControl);
            let own_part = if has_asked { "You have asked for it" } else { "You can watch and press Stop" };
            (format!("{} is in control. {own_part}", holder.name), colours.info)
        }
        (None, _) => {
            offer(Button::new("Take control").solid(colours.accent), Command::TakeControl);
            ("Nobody is in control".into(), colours.warning)
        }
    };
    let permit = Action::GivePermit;
    if control.is_held_by(&me)
        && asker.is_none()
        && Button::new(&permit.label(view)).quiet().enabled(view.dialog.is_none()).clicked(ui)
    {
        permit.perform(view);
    }
    // The server's own client for handling signals is not a person, so it is not listed.
    let is_other = |peer: &&Peer| peer.id != me.id && (peer.is_remote || peer.role == Role::Operator);
    let others =
        text::list(control.clients.iter().filter(is_other).map(|it| format!("{} ({})", it.name, it.role.name())));
    let facts = [
        state.live_run().filter(|run| run.is_unattended).map(|_| "This run goes on unattended".to_owned()),
        Some(if others.is_empty() { "Nobody else is connected".into() } else { format!("Also connected: {others}") }),
    ];
    from_left(ui, |ui| {
        glyph(ui, icon::PEOPLE, colour);
        ui.add(Label::new(small(words, colour).font(theme::semibold(theme::SMALL))).truncate());
        let facts: Vec<_> = facts.into_iter().flatten().map(|fact| format!("· {fact}")).collect();
        ui.add(Label::new(small(facts.join(" "), colours.muted)).truncate());
    });
}

fn permits(ui: &mut Ui, view: &mut View) {
    let (permits, colours) = (view.state.permits.clone(), palette(ui));
    ui.spacing_mut().item_spacing.y = 0.0;
    for permit in &permits.live {
        let (words, end) = (
            format!("Permit {}, given by {}: {}", permit.id, permit.given_by, permit.in_words()),
            format!("End permit {}", permit.id),
        );
        if banner(ui, icon::PERMIT, colours.warning, &words, Some(Button::new(&end).enabled(view.may_command()))) {
            view.send(Command::EndPermit(permit.id));
        }
    }
    if let Some(why) = permits.last_end.as_ref().filter(|_| permits.live.is_empty())
        && banner(ui, icon::PERMIT, colours.muted, why, Some(Button::icon_only(icon::CLOSE, "Dismiss").quiet()))
    {
        view.dismissed_permit_end = Some(why.clone());
    }
}
