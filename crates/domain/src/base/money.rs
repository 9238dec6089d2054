//! Money is integer micro-cents (1e-8 USD). Dollars exist only where people type them.

use std::fmt;
use std::ops::{Add, AddAssign, Sub};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::base::limits::MAX_USD;

const DECIMALS: usize = 8;
const PER_DOLLAR: i64 = 100_000_000;

/// 1e-8 US dollars.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
pub struct Microcents(pub i64);

impl Microcents {
    pub const ZERO: Self = Self(0);

    pub fn reaches(self, percent: u8, of: Self) -> bool {
        i128::from(self.0) * 100 >= i128::from(of.0) * i128::from(percent)
    }
}

// Saturating, because a provider reports the token counts that these amounts come from.
impl Add for Microcents {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl Sub for Microcents {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl AddAssign for Microcents {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Microcents {
    /// For people to read: to the cent, or below a cent to two digits.
    pub fn rounded(self) -> Self {
        let unit = 10_i64.pow(self.0.max(10).ilog10() - 1);
        let unit = if self.0 < PER_DOLLAR / 100 { unit } else { PER_DOLLAR / 100 };
        Self(self.0.saturating_add(unit / 2) / unit * unit)
    }
}

/// Dollars, with as many decimals as the amount needs and never fewer than two.
impl fmt::Display for Microcents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fraction = format!("{:0DECIMALS$}", self.0 % PER_DOLLAR);
        write!(f, "${}.{:0<2}", self.0 / PER_DOLLAR, fraction.trim_end_matches('0'))
    }
}

/// US dollars, such as `5` or `0.25`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, ToSchema)]
#[serde(try_from = "f64")]
#[schema(value_type = f64)]
pub struct Usd(Microcents);

impl Usd {
    pub const fn whole(dollars: i64) -> Self {
        Self(Microcents(dollars * PER_DOLLAR))
    }

    pub const fn microcents(self) -> Microcents {
        self.0
    }
}

#[derive(Debug, thiserror::Error)]
#[error("expected US dollars from 0 to {MAX_USD}, with at most {DECIMALS} decimals")]
pub struct BadAmount;

impl TryFrom<f64> for Usd {
    type Error = BadAmount;

    /// Goes through the shortest decimal that reads back as `dollars`, which is what was typed.
    fn try_from(dollars: f64) -> Result<Self, BadAmount> {
        let text = dollars.to_string();
        let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
        if !(0.0..=MAX_USD as f64).contains(&dollars) || fraction.len() > DECIMALS {
            return Err(BadAmount);
        }
        format!("{whole}{fraction:0<DECIMALS$}").parse().map(|n| Self(Microcents(n))).map_err(|_| BadAmount)
    }
}

impl Serialize for Usd {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.0 {
            amount if amount % PER_DOLLAR == 0 => serializer.serialize_i64(amount / PER_DOLLAR),
            amount => serializer.serialize_f64(amount as f64 / PER_DOLLAR as f64),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn typed_dollars_convert_exactly_or_are_refused() {
        for (typed, microcents) in [
            ("5", Some(500_000_000)),
            ("0.29", Some(29_000_000)),
            ("1e-8", Some(1)),
            ("9999999.99999999", Some(999_999_999_999_999)),
            ("0.000000001", None),
            ("-1", None),
            ("10000001", None),
        ] {
            let read = serde_json::from_str::<Usd>(typed).ok();
            assert_eq!(read.map(|usd| usd.microcents().0), microcents, "{typed}");
        }
    }

    #[test]
    fn amounts_print_as_dollars() {
        assert_eq!(Microcents(500_000_000).to_string(), "$5.00");
        assert_eq!(Microcents(120_500).to_string(), "$0.001205");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn every_amount_survives_json(microcents in 0..=MAX_USD * PER_DOLLAR) {
            let usd = Usd(Microcents(microcents));
            prop_assert_eq!(serde_json::from_str::<Usd>(&serde_json::to_string(&usd)?)?, usd);
        }
    }
}
