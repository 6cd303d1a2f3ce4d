//! An `Encoder` turns the supervisor's updates into the messages for one client.

use std::{collections::HashSet, sync::Arc};

use parking_lot::Mutex;

use super::{Frame, ServerMessage, changes::Changes, geometry_id, pieces::if_changed};
use crate::{
    cell::{Cell, CellGeometry},
    image::Image,
    messages::{Snapshot, Update},
};

/// The newest of the large messages. They are the same for every client, so each is written once.
#[derive(Default)]
pub struct SharedFrames {
    geometry: Mutex<Option<(CellGeometry, String, Frame)>>,
    picture: Mutex<Option<(Arc<Image>, Frame)>>,
}

impl SharedFrames {
    fn geometry(&self, cell: &Cell) -> (String, Frame) {
        let (geometry, mut newest) = (cell.geometry(), self.geometry.lock());
        newest.take_if(|(known, ..)| !known.is_same_as(&geometry));
        let (_, id, frame) = newest.get_or_insert_with(|| {
            let frame = ServerMessage::Geometry(geometry.clone()).frame();
            (geometry, geometry_id(&frame), frame)
        });
        (id.clone(), frame.clone())
    }

    fn picture(&self, image: Arc<Image>) -> Frame {
        let mut newest = self.picture.lock();
        newest.take_if(|(known, _)| !Arc::ptr_eq(known, &image));
        newest.get_or_insert_with(|| (image.clone(), ServerMessage::Picture(image).frame())).1.clone()
    }
}

pub struct Encoder {
    shared: Arc<SharedFrames>,
    /// What the client has been sent, or has from an earlier connection.
    known: Option<Arc<Snapshot>>,
    geometries: HashSet<String>,
}

impl Encoder {
    pub fn new(shared: Arc<SharedFrames>, cached_geometry: Option<String>) -> Self {
        Self { shared, known: None, geometries: cached_geometry.into_iter().collect() }
    }

    pub fn encode(&mut self, update: Update) -> Vec<Frame> {
        let mut frames = Vec::new();
        let message = match update {
            Update::Welcome(you) => ServerMessage::Welcome { you, version: env!("CARGO_PKG_VERSION").into() },
            Update::Answer { id, result } => ServerMessage::answer(Some(id), result),
            Update::Job(news) => ServerMessage::Job(news),
            Update::State { snapshot, recorded, is_only_camera } => {
                let old = self.known.replace(snapshot.clone());
                let mut changes = Changes::between(old.as_deref(), &snapshot, &mut |cell| {
                    let (id, frame) = self.shared.geometry(cell);
                    frames.extend(self.geometries.insert(id.clone()).then_some(frame));
                    id
                });
                (changes.recorded_runs, changes.recorded) = recorded.into_iter().unzip();
                changes.recorded_runs.retain(|_| !snapshot.other_runs.is_empty());
                changes.is_only_camera = is_only_camera;
                let old_picture = old.as_ref().and_then(|old| Some(&old.cell.shot.as_ref()?.image));
                let picture = snapshot.cell.shot.as_ref().and_then(|shot| if_changed(old_picture, &shot.image));
                frames.extend(picture.map(|image| self.shared.picture(image)));
                ServerMessage::State(Box::new(changes))
            }
            Update::ForAgent(_) | Update::Lost(_) | Update::Closed => return frames,
        };
        frames.push(message.frame());
        frames
    }
}
