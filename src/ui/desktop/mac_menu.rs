//! This file makes the menu bar that macOS expects. cellpilot's own commands stay in the window's menu.
//!
//! The usual Quit item ends the process at once. This one closes the window, which asks first if a run is live.

use eframe::egui::{Context, ViewportCommand};
use muda::{Menu, MenuEvent, MenuItem, PredefinedMenuItem as Usual, Submenu};

pub fn install(context: Context) -> muda::Result<()> {
    let quit = MenuItem::with_id("quit", "Quit cellpilot", true, "Cmd+Q".parse().ok());
    let application = Submenu::with_items(
        "cellpilot",
        true,
        &[
            &Usual::about(None, None),
            &Usual::separator(),
            &Usual::hide(None),
            &Usual::hide_others(None),
            &Usual::show_all(None),
            &Usual::separator(),
            &quit,
        ],
    )?;
    let window = [Usual::minimize(None), Usual::fullscreen(None), Usual::close_window(None)];
    let window = Submenu::with_items("Window", true, &[&window[0], &window[1], &window[2]])?;
    // The menu has to live for as long as the process does.
    Box::leak(Box::new(Menu::with_items(&[&application, &window])?)).init_for_nsapp();
    MenuEvent::set_event_handler(Some(std::sync::Arc::new(move |event: MenuEvent| {
        if event.id == "quit" {
            context.send_viewport_cmd(ViewportCommand::Close);
        }
    })));
    Ok(())
}
