//! This file says where each station's places are in the 3D view.

use glam::DVec3;

use crate::{
    cell::{Cell, Station},
    deck::Place,
    motion::TaughtStation,
};

/// The station's places whose position is known, from its poses or from what the cell file says of its tags.
pub fn of_station(cell: &Cell, station: &Station) -> Vec<(Place, DVec3)> {
    let positions = TaughtStation::of(cell, station).map(|taught| taught.positions());
    let positions = positions.unwrap_or_else(|_| station.places.iter().copied().map(DVec3::from).collect());
    Place::all_of(station).into_iter().zip(positions).collect()
}
