//! Exact arithmetic on JSON numbers, which are decimals of any length.

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{Pow, Signed, Zero};
use serde_json::{Number, Value};

/// Past every double, and small enough that exact arithmetic stays quick.
pub(crate) const MAX_DIGITS: u32 = 400;

/// A number as `digits × 10^exponent`, with no zero at either end of the digits.
#[derive(PartialEq)]
pub(crate) struct Decimal {
    negative: bool,
    digits: String,
    exponent: i128,
}

impl Decimal {
    pub(crate) fn of(number: &Number) -> Self {
        let text = number.as_str();
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let all = format!("{}{fraction}", whole.trim_start_matches('-'));
        let digits = all.trim_matches('0').to_owned();
        if digits.is_empty() {
            return Self { negative: false, digits, exponent: 0 };
        }
        let overflow = if exponent.starts_with('-') { i64::MIN } else { i64::MAX };
        let zeros = all.len() - all.trim_end_matches('0').len();
        let exponent = i128::from(exponent.parse().unwrap_or(overflow)) + zeros as i128 - fraction.len() as i128;
        Self { negative: text.starts_with('-'), digits, exponent }
    }

    pub(crate) fn is_integer(&self) -> bool {
        self.exponent >= 0
    }

    pub(crate) fn is_within_limit(&self) -> bool {
        self.exponent.unsigned_abs() <= MAX_DIGITS.into() && self.digits.len() <= MAX_DIGITS as usize
    }

    /// One spelling for each value.
    pub(crate) fn spelling(&self) -> String {
        let sign = if self.negative { "-" } else { "" };
        match self.exponent {
            _ if self.digits.is_empty() => "0".to_owned(),
            zeros @ 0..=20 => format!("{sign}{}{}", self.digits, "0".repeat(zeros as usize)),
            exponent => format!("{sign}{}e{exponent}", self.digits),
        }
    }
}

/// Only for numbers within the limit, which `Schema::parse` sees to.
pub(crate) fn exact(number: &Number) -> BigRational {
    let Decimal { negative, digits, exponent } = Decimal::of(number);
    let digits = BigRational::from(digits.parse::<BigInt>().unwrap_or_default());
    let magnitude = digits * Pow::pow(whole(10), exponent as i32);
    if negative { -magnitude } else { magnitude }
}

pub(crate) fn whole(value: i64) -> BigRational {
    BigRational::from(BigInt::from(value))
}

/// Writes a number whose decimal expansion ends, as all that come from JSON do.
pub(crate) fn to_json(value: &BigRational) -> Value {
    let (mut scaled, mut places) = (value.abs(), 0);
    while !scaled.is_integer() && places < 4 * MAX_DIGITS as usize {
        scaled *= whole(10);
        places += 1;
    }
    let mut text = format!("{:0>width$}", scaled.to_integer(), width = places + 1);
    if places > 0 {
        text.insert(text.len() - places, '.');
    }
    if value.is_negative() {
        text.insert(0, '-');
    }
    text.parse().map_or(Value::Null, Value::Number)
}

pub(crate) fn is_multiple(value: &BigRational, of: &BigRational) -> bool {
    !of.is_zero() && (value / of).is_integer()
}
