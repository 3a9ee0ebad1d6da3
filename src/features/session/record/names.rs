//! From a session's id, which can be any text, to names that are safe in a ref and in a path.

use anyhow::Result;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use crate::base::Fault;
use crate::engine::milestone::slug;

const MAX_ID_BYTES: usize = 1024;
const MAX_NAME_BYTES: usize = 48;
const SHORT_UUID: usize = 8;

pub fn check(id: &str) -> Result<()> {
    let cause = match id {
        _ if id.trim().is_empty() => "a session's id cannot be empty".to_owned(),
        _ if id.len() > MAX_ID_BYTES => {
            format!("a session's id is at most {MAX_ID_BYTES} bytes; this has {}", id.len())
        }
        _ if id.contains(char::is_control) => "a session's id cannot hold control characters".to_owned(),
        _ => return Ok(()),
    };
    Err(Fault::Invalid.error(cause, "use a name such as fix-login, or a UUID"))
}

/// The file name for an id. Different ids get different ones, even where letter case is ignored.
pub fn key(id: &str) -> String {
    if is_plain(id) && !id.contains(|c: char| c.is_ascii_uppercase()) {
        return id.to_owned();
    }
    format!("{}+{:032x}", stem(id), xxh3_128(id.as_bytes()))
}

/// Short ids for an id, best first and without end.
pub fn candidates(id: &str) -> impl Iterator<Item = String> {
    let first = match id {
        _ if id.len() == 36 && uuid::Uuid::try_parse(id).is_ok() => id[..SHORT_UUID].to_ascii_lowercase(),
        _ if is_plain(id) => id.to_owned(),
        _ => stem(id),
    };
    [first.clone()].into_iter().chain((2u32..).map(move |number| format!("{first}-{number}")))
}

/// Ports for an id, best first: above those of common servers, below those that systems hand out.
pub fn ports(id: &str) -> impl Iterator<Item = u16> {
    const FIRST: u64 = 10_000;
    const COUNT: u64 = 10_000;
    let start = xxh3_64(id.as_bytes()) % COUNT;
    (0..COUNT).map(move |step| (FIRST + (start + step) % COUNT) as u16)
}

fn is_plain(id: &str) -> bool {
    id.len() <= MAX_NAME_BYTES
        && id.starts_with(|c: char| c.is_ascii_alphanumeric())
        && id.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.'))
        && !(id.contains("..") || id.ends_with('.') || id.ends_with(".lock"))
}

fn stem(id: &str) -> String {
    let words = slug(id).unwrap_or_default();
    slug(&words[..words.floor_char_boundary(MAX_NAME_BYTES)]).unwrap_or_else(|| "session".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_id_gets_a_valid_branch_and_one_path_component() {
        let mut random = fastrand::Rng::with_seed(4);
        let pieces = ["a", "B", ".", "..", "/", "-", ".lock", " ", "@{", "重", "~", "0123456789012345678901"];
        for _ in 0..3000 {
            let id: String = (0..random.usize(1..7)).map(|_| *random.choice(&pieces).unwrap()).collect();
            for name in candidates(&id).take(2) {
                let branch = format!("refs/heads/session/{name}");
                assert!(crate::git::is_valid_ref_name(branch), "{id:?} gave {name:?}");
                assert!(!name.contains('/') && !name.starts_with('-'), "{id:?} gave {name:?}");
            }
            assert!(!key(&id).contains('/') && !key(&id).starts_with('.'));
        }
        assert_ne!(key("Fix").to_lowercase(), key("fix"));
    }
}
