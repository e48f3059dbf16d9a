//! Reading an amount argument in whole tokens, on any chain.

use std::sync::{Arc, Mutex};

use chaingate_core::amount::{AmountError, Decimal, Unit};
use chaingate_core::shape::Field;
use chaingate_core::{Cause, Json, lock};
use num_bigint::BigUint;

pub const AMOUNT_HELP: &str =
    "base units as a decimal string, or whole tokens with their symbol: \"1.5 SYMBOL\"";

/// A bare number is base units. Where as many whole tokens would be within `per_call` too, the
/// caller may have meant those, and this gives both spellings.
pub fn ambiguity(given: &Json, unit: &Unit, per_call: &Decimal) -> Option<String> {
    let digits = given
        .as_str()
        .map_or_else(|| given.to_string(), |text| text.trim().to_owned());
    let bare = digits.parse::<BigUint>().ok()?;
    let whole = unit.base_units(&Decimal::parse(&digits)?).ok()?;
    (whole != bare && bare <= per_call.whole()).then(|| {
        let (tokens, units) = (unit.format(&whole), unit.format(&bare));
        format!("A bare {bare} is base units. Write \"{tokens}\" or \"{units}\".")
    })
}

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
    pub fn respell(&self, json: &mut Json) -> Result<(), Cause> {
        let text = match &*json {
            Json::String(text) if !text.bytes().all(|byte| byte.is_ascii_digit()) => text.clone(),
            Json::Number(number) if number.is_f64() && !number.to_string().contains('e') => {
                number.to_string()
            }
            _ => return Ok(()),
        };
        let unit = self.get().ok_or(AmountError::UnknownUnit)?;
        *json = unit.read(&text)?.to_string().into();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_bare_number_is_in_doubt_only_if_both_readings_fit() {
        let doubt = |given, decimals| {
            let per_call = Decimal::parse("200.5").unwrap();
            ambiguity(&given, &Unit::new("TST", decimals), &per_call)
        };
        let both = "A bare 100 is base units. Write \"100 TST\" or \"0.0001 TST\".";
        assert_eq!(doubt(json!("100"), 6).unwrap(), both);
        assert_eq!(doubt(json!(100), 6).unwrap(), both);
        assert_eq!(doubt(json!(" 100\n"), 6).unwrap(), both);
        assert!(doubt(json!("200"), 6).is_some());
        for clear in [
            json!("201"),
            json!("0"),
            json!("100 TST"),
            json!({"e8s": "1"}),
        ] {
            assert_eq!(doubt(clear, 6), None);
        }
        assert_eq!(doubt(json!("100"), 0), None);
    }
}
