//! A parameter has its own unit, and a step's field or a ROS message may want another. This file converts between them.

use crate::text::shift_decimal;

const RADIAN: f64 = 180.0 / std::f64::consts::PI;

/// A unit's name, what it measures, and its size as a factor and a power of ten.
const UNITS: &[(&str, &str, f64, i32)] = &[
    ("m", "length", 1.0, 0),
    ("cm", "length", 1.0, -2),
    ("mm", "length", 1.0, -3),
    ("µm", "length", 1.0, -6),
    ("m/s", "speed", 1.0, 0),
    ("mm/s", "speed", 1.0, -3),
    ("deg", "angle", 1.0, 0),
    ("°", "angle", 1.0, 0),
    ("rad", "angle", RADIAN, 0),
    ("deg/s", "turning", 1.0, 0),
    ("rad/s", "turning", RADIAN, 0),
    ("rpm", "turning", 6.0, 0),
    ("s", "time", 1.0, 0),
    ("ms", "time", 1.0, -3),
    ("min", "time", 60.0, 0),
    ("h", "time", 3600.0, 0),
    ("fraction", "share", 1.0, 0),
    ("%", "share", 1.0, -2),
];

#[derive(Debug, thiserror::Error)]
pub enum UnitError {
    #[error("it has no unit to convert to {to}")]
    NoUnit { to: String },
    #[error("{from} cannot be converted to {to}")]
    Inconvertible { from: String, to: String },
}

pub fn convert(value: f64, from: &str, to: &str) -> Result<f64, UnitError> {
    let find = |name: &str| UNITS.iter().find(|(known, ..)| *known == name);
    match (from, to, find(from).zip(find(to))) {
        _ if from == to => Ok(value),
        ("°C", "K", _) => Ok(value + 273.15),
        ("K", "°C", _) => Ok(value - 273.15),
        (.., Some((from, to))) if from.1 == to.1 => Ok(shift_decimal(value * from.2 / to.2, from.3 - to.3)),
        ("", ..) => Err(UnitError::NoUnit { to: to.into() }),
        _ => Err(UnitError::Inconvertible { from: from.into(), to: to.into() }),
    }
}
