//! Validates the model's answer against a JSON Schema.

use std::path::Path;

use jsonschema::Validator;
use serde_json::Value;

use crate::config::ConfigError;
use crate::kernel::AnswerFormat;
use crate::system::fs::read_file;
use crate::system::text::{Decoder, headline, json_values};

const MAX_MIB: u64 = 1;
const MAX_FAULTS: usize = 10;

pub struct Schema {
    text: String,
    validator: Validator,
}

impl Schema {
    pub fn new(schema: &Value) -> Result<Self, String> {
        let validator = jsonschema::validator_for(schema).map_err(|error| headline(&error.to_string(), 300))?;
        Ok(Self { text: schema.to_string(), validator })
    }

    pub fn load(path: &Path, decoder: Decoder) -> Result<Self, ConfigError> {
        Self::from_file(path, decoder).map_err(|why| {
            ConfigError(format!(
                "cannot use {} as a schema: {why}. It has to be one JSON Schema that refers to no other file.",
                path.display()
            ))
        })
    }

    fn from_file(path: &Path, decoder: Decoder) -> Result<Self, String> {
        let bytes = read_file(path, MAX_MIB).map_err(|error| error.to_string())?;
        let value = serde_json::from_str(&decoder.decode(&bytes)).map_err(|error| error.to_string())?;
        Self::new(&value)
    }
}

impl AnswerFormat for Schema {
    fn instructions(&self) -> String {
        format!("{}{}", include_str!("../../config/prompts/form.md"), self.text)
    }

    fn read(&self, answer: &str) -> Result<String, String> {
        let found = json_values(answer);
        if let Some(valid) = found.iter().find(|value| self.validator.is_valid(value)) {
            return Ok(valid.to_string());
        }

        let first = found.first().ok_or("it is not valid JSON")?;
        let faults = self.validator.iter_errors(first).take(MAX_FAULTS);
        let faults =
            faults.map(|fault| format!("at \"{}\": {}", fault.instance_path(), headline(&fault.to_string(), 200)));
        Err(faults.collect::<Vec<_>>().join("; "))
    }
}
