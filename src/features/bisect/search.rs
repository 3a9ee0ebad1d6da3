//! Finding where a row of verdicts turns from good to bad, with few questions.

use anyhow::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Good,
    Bad,
    Skip,
}

/// Returns a good position and the next bad one, with only skipped ones between them. `None` if no good one was found.
/// The last of `length` positions is known to be bad. `ask` gets a position, and how many are still in question.
pub fn search(
    length: usize,
    starts_good: bool,
    mut ask: impl FnMut(usize, usize) -> Result<Verdict>,
) -> Result<Option<[usize; 2]>> {
    let mut verdicts = vec![None; length - 1];
    verdicts.push(Some(Verdict::Bad));
    // Old snapshots often fail for another reason, so if all that were tried do, newer ones get their turn.
    let mut recent = (0..usize::BITS).map_while(|power| (length - 1).checked_sub(1 << power)).filter(|_| !starts_good);
    loop {
        let good = verdicts.iter().rposition(|verdict| *verdict == Some(Verdict::Good));
        let start = good.map_or(0, |good| good + 1);
        let bad = (start..length).find(|at| verdicts[*at] == Some(Verdict::Bad)).unwrap_or(length - 1);
        let open: Vec<_> = (start..bad).filter(|at| verdicts[*at].is_none()).collect();
        // Skipped ones tend to come in a row, so the middle of the longest untried row tells the most.
        let row = open.chunk_by(|one, next| one + 1 == *next).max_by_key(|row| row.len()).unwrap_or_default();
        let next = match (row.get(row.len() / 2), good) {
            (Some(middle), _) => Some(*middle),
            (None, Some(good)) => return Ok(Some([good, bad])),
            (None, None) => recent.find(|at| verdicts[*at].is_none()),
        };
        let Some(next) = next else { return Ok(None) };
        verdicts[next] = Some(ask(next, open.len())?);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ten_questions_find_any_turn_among_a_thousand() {
        for first_bad in 1..1000 {
            let mut questions = 0;
            let found = search(1000, false, |at, _| {
                questions += 1;
                Ok(if at < first_bad { Verdict::Good } else { Verdict::Bad })
            });
            assert_eq!((found.unwrap(), questions <= 10), (Some([first_bad - 1, first_bad]), true));
        }
    }

    #[test]
    fn a_skipped_range_far_from_the_turn_costs_few_questions() {
        for first_bad in (1..350).chain(650..1000) {
            let mut questions = 0;
            let found = search(1000, false, |at, _| {
                questions += 1;
                Ok(if (400..600).contains(&at) {
                    Verdict::Skip
                } else if at < first_bad {
                    Verdict::Good
                } else {
                    Verdict::Bad
                })
            });
            assert_eq!((found.unwrap(), questions <= 20), (Some([first_bad - 1, first_bad]), true), "{questions}");
        }
    }

    #[test]
    fn whatever_the_verdicts_the_answer_is_a_real_turn() {
        for mut random in (0..2000).map(fastrand::Rng::with_seed) {
            let pick = |random: &mut fastrand::Rng| [Verdict::Good, Verdict::Bad, Verdict::Skip][random.usize(..3)];
            let mut row: Vec<_> = (0..random.usize(..20)).map(|_| pick(&mut random)).collect();
            row.push(Verdict::Bad);
            match search(row.len(), false, |at, _| Ok(row[at])).unwrap() {
                Some([good, bad]) => {
                    assert_eq!([row[good], row[bad]], [Verdict::Good, Verdict::Bad]);
                    assert!(row[good + 1..bad].iter().all(|verdict| *verdict == Verdict::Skip));
                }
                None => assert!(row.iter().rev().skip(1).take(2).all(|verdict| *verdict != Verdict::Good)),
            }
        }
    }
}
