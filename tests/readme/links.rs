use std::fs;
use std::path::{Path, PathBuf};

use super::SOURCE;

fn pages() -> Vec<PathBuf> {
    let files = Path::new(SOURCE).join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    files.filter(|path| path.extension().is_some_and(|extension| extension == "md")).collect()
}

fn anchor(heading: &str) -> String {
    let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    words.chars().filter(|c| c.is_alphanumeric() || "-_".contains(*c)).collect()
}

#[test]
fn every_link_leads_to_a_file_and_its_heading() {
    for page in pages().into_iter().chain([Path::new(SOURCE).join("README.md")]) {
        let text = fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_heading = || {
                let target = fs::read_to_string(&target).unwrap();
                target.lines().any(|line| line.starts_with('#') && anchor(line) == wanted)
            };
            assert!(target.exists() && (wanted.is_empty() || has_heading()), "{}: {link}", page.display());
        }
    }
}

#[test]
fn the_readme_lists_every_page() {
    for page in pages() {
        let link = format!("](docs/{}) |", page.file_name().unwrap().display());
        assert!(include_str!("../../README.md").contains(&link), "{link}");
    }
}
