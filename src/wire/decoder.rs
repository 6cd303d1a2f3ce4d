//! A `Decoder` turns a server's messages back into updates, as the supervisor gave them.

use std::sync::Arc;

use super::{ServerMessage, geometry_id, plans::Geometries};
use crate::{
    image::Image,
    messages::{Snapshot, Update},
};

#[derive(Debug, thiserror::Error)]
#[error("The server's message cannot be used: {cause}. The server is cellpilot {server}, and this is {}.", env!("CARGO_PKG_VERSION"))]
pub struct DecodeError {
    cause: String,
    server: String,
}

#[derive(Default)]
pub struct Decoder {
    state: Option<Arc<Snapshot>>,
    geometries: Geometries,
    /// The id of the geometry that came last.
    pub newest_geometry: Option<String>,
    picture: Option<Arc<Image>>,
    server_version: String,
}

impl Decoder {
    /// Returns None for a message that only prepares for the next state.
    pub fn decode(&mut self, frame: &str) -> Result<Option<Update>, DecodeError> {
        let error = |cause: String| DecodeError { cause, server: self.server_version.clone() };
        Ok(Some(match serde_json::from_str(frame).map_err(|cause| error(cause.to_string()))? {
            ServerMessage::Welcome { you, version } => {
                self.server_version = version;
                Update::Welcome(you)
            }
            ServerMessage::Geometry(geometry) => {
                self.geometries.insert(self.newest_geometry.insert(geometry_id(frame)).clone(), geometry);
                return Ok(None);
            }
            ServerMessage::Picture(image) => {
                self.picture = Some(image);
                return Ok(None);
            }
            ServerMessage::State(mut changes) => {
                let (recorded, is_only_camera) = (std::mem::take(&mut changes.recorded), changes.is_only_camera);
                let runs = std::mem::take(&mut changes.recorded_runs).into_iter();
                let snapshot = changes.apply_to(self.state.as_deref(), &self.geometries, self.picture.as_ref());
                let snapshot = snapshot.ok_or_else(|| error("it does not fit the state so far".into()))?;
                let recorded =
                    runs.chain(std::iter::repeat(snapshot.run.as_ref().map(|run| run.id))).zip(recorded).collect();
                Update::State { snapshot: self.state.insert(Arc::new(snapshot)).clone(), recorded, is_only_camera }
            }
            ServerMessage::Answer { id: Some(id), result, .. } => Update::Answer { id, result },
            ServerMessage::Answer { id: None, why, .. } => return Err(error(why.unwrap_or_default())),
            ServerMessage::Job(news) => Update::Job(news),
        }))
    }
}
