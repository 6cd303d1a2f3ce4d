//! A protocol is a queue with parameters. This module reads the parameters, judges the values that are given for them,
//! and puts those values into the steps.

mod fill;
mod from_field;
mod value;

use super::Values;
pub(super) use fill::{Filled, fill};
pub use from_field::parameter_for;
use indexmap::IndexMap;
pub use value::{ValueError, accept_value, show_value};

use super::Queue;
use crate::{
    project::{Parameter, ParameterFault},
    steps::placeholder_name,
};

const MAX_PARAMETERS: usize = 100;

pub type Parameters = IndexMap<String, Parameter>;
#[derive(Debug, thiserror::Error)]
pub enum ProtocolError {
    #[error("The parameters cannot be read: {0}.")]
    Malformed(#[from] serde_path_to_error::Error<serde_json::Error>),
    #[error("The protocol's sheet_columns cannot be read: {0}")]
    ColumnRoles(serde_path_to_error::Error<serde_json::Error>),
    #[error("There are more than {MAX_PARAMETERS} parameters.")]
    TooMany,
    #[error("The parameter \"{0}\" needs a name of letters, digits and underscores that begins with a letter.")]
    UnusableName(String),
    #[error("The parameter {name} {fault}.")]
    Faulty { name: String, fault: ParameterFault },
}

impl Queue {
    pub fn is_protocol(&self) -> bool {
        self.written_parameters.as_object().map_or(!self.written_parameters.is_null(), |all| !all.is_empty())
    }

    pub fn parameters(&self) -> Result<Parameters, ProtocolError> {
        if !self.is_protocol() {
            return Ok(Parameters::new());
        }
        let parameters: Parameters = serde_path_to_error::deserialize(&*self.written_parameters)?;
        if parameters.len() > MAX_PARAMETERS {
            return Err(ProtocolError::TooMany);
        }
        for (name, parameter) in &parameters {
            placeholder_name(&format!("${name}").into()).ok_or_else(|| ProtocolError::UnusableName(name.clone()))?;
            let is_for_steps = parameter.kind == crate::project::ParameterKind::Poses;
            let checked = if is_for_steps { Err(ParameterFault::OnlyForSteps) } else { parameter.check() };
            checked.map_err(|fault| ProtocolError::Faulty { name: name.clone(), fault })?;
        }
        Ok(parameters)
    }

    /// This protocol with `values` in place of any that it had.
    pub fn with_values(&self, values: Values) -> Self {
        let mut queue = self.clone();
        queue.values = values;
        queue
    }

    /// The value of each parameter that has one, whether given or its default.
    pub fn values_with_defaults(&self, parameters: &Parameters) -> Values {
        let value = |(name, parameter): (&String, &Parameter)| {
            let value = crate::steps::given(&self.values, name).or(parameter.default.as_ref())?;
            Some((name.clone(), accept_value(parameter, value).unwrap_or_else(|_| value.clone())))
        };
        parameters.iter().filter_map(value).collect()
    }
}
