//! Times as people type them: `10m`, `2 hours ago`, `yesterday`, `2026-03-01 14:30`.

use chrono::{DateTime, Local, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};

const UNITS: [(&[&str], i64); 5] = [
    (&["s", "sec", "secs", "second", "seconds"], 1),
    (&["m", "min", "mins", "minute", "minutes"], 60),
    (&["h", "hr", "hrs", "hour", "hours"], 3600),
    (&["d", "day", "days"], 86_400),
    (&["w", "week", "weeks"], 604_800),
];

pub fn parse_time(words: &str, now: DateTime<Local>) -> Option<DateTime<Local>> {
    match parse_age(words) {
        Some(age) => now.checked_sub_signed(age),
        None => parse_clock(words.trim(), now),
    }
}

fn parse_age(words: &str) -> Option<TimeDelta> {
    let words = words.trim().to_lowercase();
    if words == "yesterday" {
        return Some(TimeDelta::days(1));
    }
    // Git's own spelling is `2.hours.ago`; a dot between digits is a decimal point.
    let is_gap = |c: char| c == ' ' || c == '.';
    let mut rest = words.strip_suffix("ago").unwrap_or(&words).trim_end_matches(is_gap);
    let mut seconds = None;
    while !rest.is_empty() {
        let (amount, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && c != '.')?);
        let after = after.trim_start_matches(is_gap);
        let (unit, after) = after.split_at(after.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(after.len()));
        let (_, scale) = UNITS.iter().find(|(names, _)| names.contains(&unit))?;
        *seconds.get_or_insert(0.0) += amount.parse::<f64>().ok()? * *scale as f64;
        rest = after.trim_start_matches(is_gap);
    }
    TimeDelta::try_milliseconds((seconds? * 1000.0) as i64)
}

fn parse_clock(words: &str, now: DateTime<Local>) -> Option<DateTime<Local>> {
    if let Ok(exact) = DateTime::parse_from_rfc3339(words) {
        return Some(exact.into());
    }
    let with_date = ["%F %T", "%F %R", "%FT%T", "%FT%R"]
        .iter()
        .find_map(|format| NaiveDateTime::parse_from_str(words, format).ok());
    let today = || {
        ["%T", "%R"]
            .iter()
            .find_map(|format| NaiveTime::parse_from_str(words, format).ok())
            .map(|time| now.date_naive().and_time(time))
    };
    let end_of_day = || NaiveDate::parse_from_str(words, "%F").ok()?.and_hms_opt(23, 59, 59);
    with_date.or_else(today).or_else(end_of_day)?.and_local_timezone(Local).latest()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ages_in_every_usual_spelling() {
        for (words, seconds) in [
            ("10m", 600),
            ("1h30m", 5400),
            ("2 Hours ago", 7200),
            ("2.days.ago", 172_800),
            ("1.5h", 5400),
            ("yesterday", 86_400),
        ] {
            assert_eq!(parse_age(words), Some(TimeDelta::seconds(seconds)), "{words}");
        }
        for words in ["", "ago", "10", "m", "10x", "é", "99999999999999999999999w"] {
            assert_eq!(parse_time(words, Local::now()), None, "{words}");
        }
    }
}
