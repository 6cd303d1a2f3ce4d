//! Work done off the window's thread.

use std::{sync::Arc, thread};

use crossbeam_channel::Receiver;
use eframe::egui::Context;

use super::view::View;

pub type FollowUp = Box<dyn FnOnce(&mut View) + Send>;

impl View {
    /// Does `work` off the window's thread, so that a slow disk never keeps Stop from being drawn.
    pub fn in_background<T: Send + 'static, E: ToString>(
        &self,
        work: impl FnOnce() -> Result<T, E> + Send + 'static,
        then: impl FnOnce(&mut View, T) + Send + 'static,
    ) {
        let (follow_ups, context) = (self.follow_ups.0.clone(), self.context.clone());
        thread::spawn(move || {
            let done = work().map_err(|error| error.to_string());
            _ = follow_ups.send(Box::new(move |view| match done {
                Ok(value) => then(view, value),
                Err(error) => view.message = Some(Err(error)),
            }));
            context.request_repaint();
        });
    }
}

/// A value read in the background, again whenever its key changes. The old one shows meanwhile.
pub struct Fetched<K, T> {
    key: Option<K>,
    value: Option<Arc<Result<T, String>>>,
    arriving: Option<Receiver<Result<T, String>>>,
}

impl<K, T> Default for Fetched<K, T> {
    fn default() -> Self {
        Self { key: None, value: None, arriving: None }
    }
}

impl<K: PartialEq + Clone + Send + 'static, T: Send + 'static> Fetched<K, T> {
    pub fn get<E: ToString>(
        &mut self,
        context: &Context,
        key: K,
        read: impl FnOnce(K) -> Result<T, E> + Send + 'static,
    ) -> Option<Arc<Result<T, String>>> {
        if let Some(value) = self.arriving.as_ref().and_then(|arriving| arriving.try_recv().ok()) {
            (self.value, self.arriving) = (Some(Arc::new(value)), None);
        }
        if self.arriving.is_none() && self.key.as_ref() != Some(&key) {
            let ((sender, arriving), context) = (crossbeam_channel::bounded(1), context.clone());
            (self.key, self.arriving) = (Some(key.clone()), Some(arriving));
            thread::spawn(move || {
                _ = sender.send(read(key).map_err(|error| error.to_string()));
                context.request_repaint();
            });
        }
        self.value.clone()
    }
}
