//! The source keeps to the layout in docs/architecture.md.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use regex::Regex;

/// From the top down.
const LAYERS: [&str; 7] = ["front", "api", "ops", "features", "engine", "git", "base"];
const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src");

struct File {
    /// Below src/.
    path: String,
    /// Without comments and unit tests.
    code: String,
}

impl File {
    fn layer(&self) -> &str {
        self.path.split('/').next().unwrap()
    }

    /// The modules that it names, to two levels: `engine::store`.
    fn imports(&self) -> BTreeSet<String> {
        let depth = self.path.trim_end_matches("/mod.rs").split('/').count().max(2);
        // A relative path that climbs to the layer's folder, or out of it.
        let code = self.code.replace(&"super::".repeat(depth), "crate::");
        let up_to_layer = Regex::new(&format!(r"(^|[^:])(super::){{{}}}", depth - 1)).unwrap();
        let code = up_to_layer.replace_all(&code, format!("${{1}}crate::{}::", self.layer()));
        let (path, item) = (Regex::new(r"crate::(\w+)(?:::(\w+|\{[^}]*))?").unwrap(), Regex::new(r"\w+").unwrap());
        // As in `use crate::{api, ops}`.
        let whole_layers = Regex::new(r"crate::\{([^}]*)").unwrap();
        let layers = whole_layers.captures_iter(&code).flat_map(|found| item.find_iter(found.get(1).unwrap().as_str()));
        let mut imports: BTreeSet<_> = layers.map(|layer| layer.as_str().to_owned()).collect();
        for found in path.captures_iter(&code) {
            let inside = item.find_iter(found.get(2).map_or("self", |inside| inside.as_str()));
            imports.extend(inside.map(|name| format!("{}::{}", &found[1], name.as_str())));
        }
        imports
    }
}

fn files() -> Vec<File> {
    let (mut waiting, mut files) = (LAYERS.map(|layer| Path::new(SOURCE).join(layer)).to_vec(), Vec::new());
    while let Some(path) = waiting.pop() {
        if path.is_dir() {
            waiting.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let text = fs::read_to_string(&path).unwrap();
            let lines = text.split("#[cfg(test)]\nmod tests").next().unwrap().lines();
            let code = lines.filter(|line| !line.trim().starts_with("//")).collect::<Vec<_>>().join("\n");
            files.push(File { path: path.strip_prefix(SOURCE).unwrap().display().to_string(), code });
        }
    }
    assert!(files.len() > 200);
    files
}

fn files_matching(pattern: &str, is_checked: impl Fn(&File) -> bool) -> Vec<String> {
    let pattern = Regex::new(pattern).unwrap();
    let found = |file: &File| Some(format!("{}: {}", file.path, pattern.find(&file.code)?.as_str()));
    files().iter().filter(|file| is_checked(file)).filter_map(found).collect()
}

#[test]
fn there_are_seven_folders_and_no_loose_files() {
    let names = fs::read_dir(SOURCE).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    assert_eq!(names.collect::<BTreeSet<_>>(), LAYERS.into_iter().chain(["lib.rs"]).map(String::from).collect());
}

#[test]
fn a_folder_imports_only_from_those_below_it() {
    let rank = |module: &str| LAYERS.iter().position(|layer| module.split("::").next() == Some(layer)).unwrap();
    for file in files() {
        let upward: Vec<_> = file.imports().into_iter().filter(|module| rank(module) < rank(file.layer())).collect();
        assert!(upward.is_empty(), "{} imports {upward:?}", file.path);
    }
}

#[test]
fn the_folders_inside_one_import_each_other_in_no_circle() {
    let mut imports: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for file in files() {
        if let [layer, folder, ..] = file.path.trim_end_matches(".rs").split('/').collect::<Vec<_>>()[..]
            && ["front", "ops", "features", "engine"].contains(&layer)
        {
            let module = format!("{layer}::{folder}");
            imports.entry(module.clone()).or_default().extend(file.imports().into_iter().filter(|one| *one != module));
        }
    }
    assert!(imports["features::guard"].contains("engine::store"));
    // Whatever imports nothing that is left is in no circle.
    while let Some(free) = imports.iter().find(|(_, used)| used.iter().all(|one| !imports.contains_key(one))) {
        imports.remove(&free.0.clone());
    }
    let left: BTreeSet<_> = imports.keys().cloned().collect();
    imports.values_mut().for_each(|used| used.retain(|one| left.contains(one)));
    assert!(imports.is_empty(), "there is a circle among {imports:#?}");
}

#[test]
fn only_the_git_folder_uses_gix() {
    assert_eq!(files_matching(r"\bgix::", |file| file.layer() != "git"), [""; 0]);
}

#[test]
fn front_ends_open_a_repository_only_through_ops() {
    let is_front_end = |file: &File| ["front", "api"].contains(&file.layer());
    assert_eq!(files_matching(r"Repo::open|Workspace::(open|new)|Sessions::around", is_front_end), [""; 0]);
}

#[test]
fn only_front_ends_print() {
    let prints = |file: &File| file.layer() != "front" && file.path != "base/tracing.rs";
    assert_eq!(files_matching(r"\be?print(ln)?!|io::stderr\(\)\.write", prints), [""; 0]);
}

#[test]
fn below_the_front_ends_a_hint_holds_our_commands_and_options_as_data() {
    let spelled_out =
        r#""[^"\n]*((with|out|or add|:) --[a-z]|(with|:|run) git (milestone|rewind|session-worktree))[^"\n]*""#;
    assert_eq!(files_matching(spelled_out, |file| !["front", "api"].contains(&file.layer())), [""; 0]);
}
