//! From the user's words to a name that is safe in a ref and on a command line.

use unicode_normalization::UnicodeNormalization;

const MAX_NAME_BYTES: usize = 80;

/// "Before the refactor" becomes `before-the-refactor`. `None` if no letter or digit is left.
pub fn slug(words: &str) -> Option<String> {
    let mut slug = String::new();
    let mut gap = String::new();
    for c in words.chars().flat_map(char::to_lowercase).filter(|c| !matches!(c, '\'' | '’')) {
        if !c.is_alphanumeric() {
            gap.push(c);
            continue;
        }
        let separator = match gap.as_str() {
            _ if slug.is_empty() => "",
            kept @ ("" | "." | "_") => kept,
            _ => "-",
        };
        if slug.len() + separator.len() + c.len_utf8() > MAX_NAME_BYTES {
            break;
        }
        slug.push_str(separator);
        slug.push(c);
        gap.clear();
    }
    // Git keeps that ending for its lock files.
    let slug = slug.strip_suffix(".lock").map_or(slug.clone(), |stem| format!("{stem}-lock"));
    (!slug.is_empty()).then_some(slug)
}

/// A milestone's name. An accent that was typed as a character of its own gives the same one.
pub fn name_for(words: &str) -> Option<String> {
    slug(&words.nfc().collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_become_names() {
        for (words, name) in [
            ("Before the refactor", "before-the-refactor"),
            ("  v1.2_final!  ", "v1.2_final"),
            ("../a..b/@{c}", "a-b-c"),
            ("Cargo.lock", "cargo-lock"),
            ("Don't 重构", "dont-重构"),
        ] {
            assert_eq!(slug(words).as_deref(), Some(name));
        }
        assert_eq!(slug("--- !"), None);
    }

    #[test]
    fn any_words_give_a_valid_ref_that_is_its_own_slug() {
        let mut random = fastrand::Rng::with_seed(3);
        let pieces = ["a", "É", ".", ".lock", "/", " ", "_", "-", "\n", "@{", "重", "~", "İ"];
        for _ in 0..2000 {
            let words: String = (0..random.usize(..70)).map(|_| *random.choice(&pieces).unwrap()).collect();
            let Some(name) = slug(&words) else { continue };
            assert!(crate::git::is_valid_ref_name(format!("refs/milestones/{name}")), "{name}");
            assert_eq!(slug(&name), Some(name));
        }
    }
}
