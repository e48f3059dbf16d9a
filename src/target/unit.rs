//! Reading an amount argument in whole tokens, on any chain.

use std::sync::{Arc, Mutex};

use crate::base::amount::Unit;
use crate::base::{Json, lock};
use crate::shape::Field;

pub const AMOUNT_HELP: &str =
    "base units as a decimal string, or whole tokens with their symbol: \"1.5 SYMBOL\"";

/// A token's unit, as last learnt. Tools are listed before it is known, so their spellings look here.
#[derive(Clone, Debug, Default)]
pub struct KnownUnit(Arc<Mutex<Option<Unit>>>);

impl KnownUnit {
    pub fn fixed(unit: Unit) -> Self {
        Self(Arc::new(Mutex::new(Some(unit))))
    }

    pub fn get(&self) -> Option<Unit> {
        lock(&self.0).clone()
    }

    pub fn set(&self, unit: Option<Unit>) {
        *lock(&self.0) = unit;
    }

    /// Has `field` also read whole tokens.
    pub fn teach(&self, field: &mut Field, help: &'static str) {
        let unit = self.clone();
        field.spell(help, false, move |json| unit.respell(json));
    }

    /// Leaves base units, and what is no amount at all, to the usual reader.
    pub fn respell(&self, json: &mut Json) -> Result<(), String> {
        let text = match &*json {
            Json::String(text) if !text.bytes().all(|byte| byte.is_ascii_digit()) => text.clone(),
            Json::Number(number) if number.is_f64() && !number.to_string().contains('e') => {
                number.to_string()
            }
            _ => return Ok(()),
        };
        let unit = self
            .get()
            .ok_or("this token's decimals are not known. Give base units, as a whole number.")?;
        *json = unit.read(&text)?.to_string().into();
        Ok(())
    }
}
