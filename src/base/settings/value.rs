//! Values as people write them. An error says what to write instead.

use std::time::Duration;

use toml::de::DeValue;

pub type Parsed<T> = Result<T, &'static str>;

pub fn boolean(value: &DeValue<'_>) -> Parsed<bool> {
    let word = || value.as_str()?.trim().to_lowercase().parse().ok();
    value.as_bool().or_else(word).ok_or("true or false")
}

pub fn number<T: TryFrom<u64>>(value: &DeValue<'_>) -> Parsed<T> {
    let number = match value {
        DeValue::Integer(integer) => u64::from_str_radix(integer.as_str(), integer.radix()).ok(),
        other => other.as_str().and_then(|text| text.trim().parse().ok()),
    };
    number.and_then(|number| T::try_from(number).ok()).ok_or("a whole number, 0 or more")
}

/// Bytes. As in git's config, `k`, `m` and `g` count in 1024s, however they are spelled.
pub fn size(value: &DeValue<'_>) -> Parsed<u64> {
    let with_unit = || {
        let text = value.as_str()?.trim().to_lowercase();
        let (amount, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.')?);
        let shift = match unit.trim() {
            "b" | "bytes" => 0,
            "k" | "kb" | "kib" => 10,
            "m" | "mb" | "mib" => 20,
            "g" | "gb" | "gib" => 30,
            "t" | "tb" | "tib" => 40,
            _ => return None,
        };
        let bytes = amount.parse::<f64>().ok()? * (1u64 << shift) as f64;
        (bytes < u64::MAX as f64).then_some(bytes as u64)
    };
    number(value).ok().or_else(with_unit).ok_or("a size such as \"32 MiB\", or a number of bytes")
}

/// A bare number counts seconds.
pub fn duration(value: &DeValue<'_>) -> Parsed<Duration> {
    const LONGEST: Duration = Duration::from_secs(365 * 86_400);
    let with_unit = || {
        let text = value.as_str()?.trim().to_lowercase();
        let (amount, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.')?);
        let seconds = match unit.trim() {
            "ms" => 0.001,
            "s" | "sec" | "second" | "seconds" => 1.0,
            "m" | "min" | "minute" | "minutes" => 60.0,
            "h" | "hour" | "hours" => 3600.0,
            "d" | "day" | "days" => 86_400.0,
            _ => return None,
        };
        Duration::try_from_secs_f64(amount.parse::<f64>().ok()? * seconds).ok()
    };
    let parsed = number(value).ok().map(Duration::from_secs).or_else(with_unit);
    parsed.filter(|&duration| duration <= LONGEST).ok_or("a time such as \"500ms\", \"2s\" or \"8h\", up to a year")
}
