//! This module sends a moment as its age in seconds, because two computers do not share a clock.

use std::time::{Duration, Instant};

serde_with::serde_conv!(pub Age, Instant, seconds_since, moment);

/// This is negative for a moment that is still to come.
fn seconds_since(moment: &Instant) -> f64 {
    let now = Instant::now();
    (now - *moment).as_secs_f64() - (*moment - now).as_secs_f64()
}

fn moment(seconds_since: f64) -> Result<Instant, std::time::TryFromFloatSecsError> {
    let (now, gap) = (Instant::now(), Duration::try_from_secs_f64(seconds_since.abs())?);
    // That moment may be from before this computer started, which an `Instant` may be unable to represent.
    Ok(if seconds_since < 0.0 { now.checked_add(gap) } else { now.checked_sub(gap) }.unwrap_or(now))
}

impl<T> serde_with::schemars_1::JsonSchemaAs<T> for Age {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "SecondsAgo".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        generator.subschema_for::<f64>()
    }
}
