//! Times as people type them: `10m`, `2 hours ago`, `yesterday 15:00`, `3pm`, `monday`, `2026-03-01 14:30`.

use chrono::{DateTime, Local, Month, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Weekday};

/// For hints.
pub const TIME_FORMS: &str = "times look like 10m, 2h, 3pm, 14:30, yesterday 15:00, monday or 2026-03-01 14:30";
const MAX_ENGLISH_BYTES: usize = 64;
const UNITS: [(&[&str], i64); 5] = [
    (&["s", "sec", "secs", "second", "seconds"], 1),
    (&["m", "min", "mins", "minute", "minutes"], 60),
    (&["h", "hr", "hrs", "hour", "hours"], 3600),
    (&["d", "day", "days"], 86_400),
    (&["w", "week", "weeks"], 604_800),
];

/// A day without a time stands for its end, or for now if it is today.
pub fn parse_time(words: &str, now: DateTime<Local>) -> Option<DateTime<Local>> {
    parse_span(words, now).map(|(_, end)| end)
}

/// The first and the last moment that the words cover. They differ only for a day without a time.
pub fn parse_span(words: &str, now: DateTime<Local>) -> Option<(DateTime<Local>, DateTime<Local>)> {
    let words = words.trim();
    let exact = parse_age(words).map_or_else(|| parse_clock(words, now), |age| now.checked_sub_signed(age));
    let day = match exact {
        Some(time) => return Some((time, time)),
        None if let Ok(day) = NaiveDate::parse_from_str(words, "%F") => day,
        None => match parse_english(&words.to_lowercase(), now)? {
            (time, true) => return Some((time, time)),
            (time, false) => time.date_naive(),
        },
    };
    let at = |hour, rest| day.and_hms_opt(hour, rest, rest)?.and_local_timezone(Local).latest();
    let end = if day == now.date_naive() { now } else { at(23, 59)? };
    // Where clocks go forward at midnight, the day starts at one.
    Some((at(0, 0).or(at(1, 0))?, end))
}

/// Also says whether the words name a time of day. The crate reads only a word's first three letters, and would
/// take a mistyped milestone such as `marker` for March, so each word is checked first.
fn parse_english(words: &str, now: DateTime<Local>) -> Option<(DateTime<Local>, bool)> {
    let names: Vec<_> = words.split(|c: char| !c.is_alphabetic()).filter(|name| !name.is_empty()).collect();
    let is_weekday = |name: &&str| name.parse::<Weekday>().is_ok();
    let is_month = |name: &&str| name.parse::<Month>().is_ok() && words.contains(' ');
    let is_known =
        |name: &&str| is_weekday(name) || is_month(name) || ["am", "pm", "today", "yesterday", "last"].contains(name);
    if names.is_empty() || !names.iter().all(is_known) || words.contains('-') || words.len() > MAX_ENGLISH_BYTES {
        return None;
    }
    let mut time = interim::parse_date_string(words, now, interim::Dialect::Uk).ok()?;
    let has_clock = words.contains(':') || names.contains(&"am") || names.contains(&"pm");
    // The crate takes a weekday for the coming one.
    if names.iter().any(is_weekday) && time > now {
        time = time.checked_sub_days(chrono::Days::new(7))?;
    }
    Some((time, has_clock))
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
    with_date.or_else(today)?.and_local_timezone(Local).latest()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn days_and_times_in_words() {
        let local =
            |text: &str| NaiveDateTime::parse_from_str(text, "%F %T").unwrap().and_local_timezone(Local).unwrap();
        let wednesday = local("2026-06-10 16:00:00");
        for (words, expected) in [
            ("3pm", "2026-06-10 15:00:00"),
            ("3:30 PM", "2026-06-10 15:30:00"),
            ("12am", "2026-06-10 00:00:00"),
            ("12pm", "2026-06-10 12:00:00"),
            ("yesterday 15:00", "2026-06-09 15:00:00"),
            ("yesterday 9am", "2026-06-09 09:00:00"),
            ("Monday", "2026-06-08 23:59:59"),
            ("thursday", "2026-06-04 23:59:59"),
            ("last friday 8pm", "2026-06-05 20:00:00"),
            ("today", "2026-06-10 16:00:00"),
            ("2026-06-10", "2026-06-10 16:00:00"),
            ("3 june", "2026-06-03 23:59:59"),
        ] {
            assert_eq!(parse_time(words, wednesday), Some(local(expected)), "{words}");
        }
        for words in ["marker", "monitor", "may", "sun-2", "pm", "last"] {
            assert_eq!(parse_time(words, wednesday), None, "{words}");
        }
    }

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
