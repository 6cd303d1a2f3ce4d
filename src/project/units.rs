//! This is the one table of units. It serves parameters, steps' fields, ROS messages, sheets and forms.

use crate::text::shift_decimal;

#[derive(Clone, Copy, PartialEq)]
enum Quantity {
    Length,
    Speed,
    Angle,
    TurningSpeed,
    Time,
    Share,
    Temperature,
    Volume,
    Mass,
    Concentration,
}

struct Unit {
    /// Its symbol comes first. The other ways to write it follow, and a word may also take a plural s.
    names: &'static [&'static str],
    measures: Quantity,
    /// Its size is `factor` times ten to the power of `power`. Moving the decimal point rounds nothing.
    factor: f64,
    power: i32,
    /// What its scale reads at 0 °C.
    zero: f64,
}

const fn unit(measures: Quantity, factor: f64, power: i32, names: &'static [&'static str]) -> Unit {
    Unit { names, measures, factor, power, zero: 0.0 }
}

const RADIAN: f64 = 180.0 / std::f64::consts::PI;

const UNITS: &[Unit] = {
    use Quantity::*;
    &[
        unit(Length, 1.0, 0, &["m", "metre", "meter"]),
        unit(Length, 1.0, -2, &["cm", "centimetre", "centimeter"]),
        unit(Length, 1.0, -3, &["mm", "millimetre", "millimeter"]),
        unit(Length, 1.0, -6, &["µm", "micrometre", "micrometer", "micron"]),
        unit(Length, 1.0, -9, &["nm", "nanometre", "nanometer"]),
        unit(Speed, 1.0, 0, &["m/s", "m/sec"]),
        unit(Speed, 1.0, -3, &["mm/s", "mm/sec"]),
        unit(Angle, 1.0, 0, &["deg", "°", "degree"]),
        unit(Angle, RADIAN, 0, &["rad", "radian"]),
        unit(TurningSpeed, 1.0, 0, &["deg/s", "°/s", "deg/sec"]),
        unit(TurningSpeed, RADIAN, 0, &["rad/s", "rad/sec"]),
        unit(TurningSpeed, 6.0, 0, &["rpm", "rev/min", "r/min"]),
        unit(Time, 1.0, -3, &["ms", "msec", "millisecond"]),
        unit(Time, 1.0, 0, &["s", "sec", "second"]),
        unit(Time, 60.0, 0, &["min", "minute"]),
        unit(Time, 3600.0, 0, &["h", "hr", "hrs", "hour"]),
        unit(Time, 86_400.0, 0, &["d", "day"]),
        unit(Share, 1.0, 0, &["fraction"]),
        unit(Share, 1.0, -2, &["%", "percent", "pct"]),
        unit(Temperature, 1.0, 0, &["°C", "℃", "C", "oC", "degC", "degreesC", "Celsius", "°Celsius", "degreesCelsius"]),
        Unit { zero: 273.15, ..unit(Temperature, 1.0, 0, &["K", "°K", "kelvin"]) },
        Unit { zero: 32.0, ..unit(Temperature, 5.0 / 9.0, 0, &["°F", "℉", "F", "degF", "degreesF", "Fahrenheit"]) },
        unit(Volume, 1.0, 0, &["L", "l", "litre", "liter"]),
        unit(Volume, 1.0, -3, &["mL", "ml", "millilitre", "milliliter"]),
        unit(Volume, 1.0, -6, &["µL", "µl", "microlitre", "microliter"]),
        unit(Volume, 1.0, -9, &["nL", "nl", "nanolitre", "nanoliter"]),
        unit(Mass, 1.0, 3, &["kg", "kilogram"]),
        unit(Mass, 1.0, 0, &["g", "gram"]),
        unit(Mass, 1.0, -3, &["mg", "milligram"]),
        unit(Mass, 1.0, -6, &["µg", "mcg", "microgram"]),
        unit(Mass, 1.0, -9, &["ng", "nanogram"]),
        unit(Concentration, 1.0, 0, &["M", "mol/L", "molar"]),
        unit(Concentration, 1.0, -3, &["mM", "mmol/L", "millimolar"]),
        unit(Concentration, 1.0, -6, &["µM", "µmol/L", "micromolar"]),
        unit(Concentration, 1.0, -9, &["nM", "nmol/L", "nanomolar"]),
    ]
};

#[derive(Debug, thiserror::Error)]
pub enum UnitError {
    #[error("it has no unit to convert to {to}")]
    NoUnit { to: String },
    #[error("{from} cannot be converted to {to}")]
    Inconvertible { from: String, to: String },
}

/// Keyboards give µ as a Greek letter or as u, and ° as an ordinal sign or a ring.
fn tidied(name: &str) -> String {
    let name = name.trim().trim_end_matches('.').replace(' ', "").replace('μ', "µ").replace(['º', '˚'], "°");
    name.strip_prefix(['u', 'U']).map(|rest| format!("µ{rest}")).unwrap_or(name)
}

impl Unit {
    fn named(name: &str) -> Option<&'static Self> {
        let name = tidied(name);
        UNITS.iter().find(|unit| unit.goes_by(&name, str::eq))
    }

    fn goes_by(&self, name: &str, is_same: fn(&str, &str) -> bool) -> bool {
        let singular = name.strip_suffix(['s', 'S']).filter(|word| word.len() >= 3 && word.is_ascii());
        self.names.iter().any(|own| is_same(own, name) || singular.is_some_and(|word| is_same(own, word)))
    }
}

/// Converts between units that a file declares. Their names are case-sensitive.
pub fn convert(value: f64, from: &str, to: &str) -> Result<f64, UnitError> {
    if from == to {
        return Ok(value);
    }
    match (Unit::named(from), Unit::named(to)) {
        (Some(from), Some(to)) if from.names == to.names => Ok(value),
        (Some(from), Some(to)) if from.measures == to.measures => {
            let scaled = shift_decimal((value - from.zero) * from.factor / to.factor, from.power - to.power) + to.zero;
            // Otherwise 300 K would be 26.850000000000023 °C.
            Ok(if from.measures == Quantity::Temperature { (scaled * 1e9).round() / 1e9 } else { scaled })
        }
        _ if from.is_empty() => Err(UnitError::NoUnit { to: to.into() }),
        _ if tidied(from) == tidied(to) && !to.is_empty() => Ok(value),
        _ => Err(UnitError::Inconvertible { from: from.into(), to: to.into() }),
    }
}

/// Converts from a unit as a person typed it. Its case counts only where that tells two units apart, as in mm and mM.
pub fn convert_typed(value: f64, typed: &str, to: &str) -> Result<f64, UnitError> {
    let in_any_case = || {
        let (name, measures) = (tidied(typed), Unit::named(to)?.measures);
        UNITS.iter().find(|unit| unit.measures == measures && unit.goes_by(&name, str::eq_ignore_ascii_case))
    };
    convert(value, Unit::named(typed).or_else(in_any_case).map_or(typed, |unit| unit.names[0]), to)
}

/// Whether these words are a unit of any kind, in any case.
pub fn is_unit(typed: &str) -> bool {
    let name = tidied(typed);
    UNITS.iter().any(|unit| unit.goes_by(&name, str::eq_ignore_ascii_case))
}
