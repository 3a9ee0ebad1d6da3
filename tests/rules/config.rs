//! Config: its syntax, its values, its includes, and what it says about the repository.

use std::os::unix::fs::PermissionsExt;

use fastrand::Rng;

use super::common::{assert_saves_as_git_adds, pick, seeded};
use crate::support::{Repo, Sandbox, git_at_least, skip};

const BOOLEANS: [&str; 16] =
    ["true", "false", "yes", "no", "on", "off", "1", "0", "", "-1", "00", "0x0", "0xa", "2k", "0g", "+0"];

#[rustfmt::skip]
const CONDITIONS: [&str; 22] = [
    "gitdir:repo/", "gitdir:REPO/", "gitdir/i:REPO/", "gitdir:repo", "gitdir:repo/.git", "gitdir:link/", "gitdir:~/../repo/",
    "gitdir:./", "gitdir:/", "gitdir:worktrees/side", "gitdir:**/r?po/**", "onbranch:main", "onbranch:topic/", "onbranch:*",
    "onbranch:**", "worktree:repo", "worktree:side", "worktree/i:REPO", "hasconfig:remote.*.url:https://example.invalid/**",
    "hasconfig:remote.*.url:*", "odd:x", "odd",
];

fn in_any_case(rng: &mut Rng, word: &str) -> String {
    word.chars().map(|letter| if rng.u8(..3) == 0 { letter.to_ascii_uppercase() } else { letter }).collect()
}

/// A section, a key and perhaps a value, all of which git accepts.
fn setting(rng: &mut Rng) -> (&'static str, &'static str, Option<String>) {
    let mut one_of = |words: &[&str]| {
        let word = pick(rng, words);
        Some(in_any_case(rng, word))
    };
    let boolean = one_of(&BOOLEANS);
    let settings = [
        ("core", "filemode", boolean.clone()),
        ("core", "filemode", None),
        ("core", "ignorecase", boolean.clone()),
        ("core", "ignorecase", None),
        ("core", "autocrlf", boolean),
        ("core", "autocrlf", None),
        ("core", "autocrlf", one_of(&["input"])),
        ("core", "eol", one_of(&["lf", "crlf", "native", "auto"])),
        ("core", "safecrlf", one_of(&["warn", "true"])),
        ("core", "logallrefupdates", one_of(&["always"])),
        ("core", "abbrev", one_of(&["auto", "no", "off"])),
        ("core", "excludesfile", Some(pick(rng, &["~/ignore", "../home/ignore", "", "/dev/null"]).to_owned())),
        ("user", "name", Some(pick(rng, &["A  B", "it's!", "a=b", "a#b;c", "a\"b\\c", "é"]).to_owned() + "z")),
        ("user", "name", Some(format!("n{}", rng.u16(..)))),
    ];
    settings[rng.usize(..settings.len())].clone()
}

fn as_text(rng: &mut Rng, (section, key, value): (&str, &str, Option<String>)) -> String {
    let header = format!("[{}]{}", in_any_case(rng, section), pick(rng, &["\n\t", "", " ", " ; note\n", "\r\n"]));
    let Some(value) = value else { return header + &in_any_case(rng, key) + pick(rng, &["\n", " \n", "\r\n"]) };
    let mut spelled = String::new();
    for letter in value.chars() {
        spelled += pick(rng, &["", "", "", "", "", "", "", "", "\"\"", "\\\n"]);
        spelled += &match letter {
            '"' | '\\' => format!("\\{letter}"),
            _ if "#;".contains(letter) || rng.u8(..8) == 0 => format!("\"{letter}\""),
            _ => letter.to_string(),
        };
    }
    let end = pick(rng, &["\n", "\n", " \n", " # note\n", ";note\n", "\r\n"]);
    [&header, &in_any_case(rng, key), pick(rng, &["=", " = ", "\t=\t"]), &spelled, end].concat()
}

fn config_file(rng: &mut Rng, included: &[&str]) -> String {
    let mut part = |_| match rng.u8(..5) {
        0 if !included.is_empty() => format!("[Include]\npath = {}\n", pick(rng, included)),
        1 | 2 if !included.is_empty() => {
            format!("[includeIf \"{}\"]\nPath = {}\n", pick(rng, &CONDITIONS), pick(rng, included))
        }
        _ => {
            let setting = setting(rng);
            as_text(rng, setting)
        }
    };
    (0..4).map(&mut part).collect()
}

fn check_generated_config(mut rng: Rng, init_options: &[&str]) {
    let main = Sandbox::new().dir("repo");
    main.git(&["init", "-q"]).args(init_options).ok();
    main.seed();
    main.sh("git config --unset core.filemode; git remote add origin https://example.invalid/a/b; ln -s repo ../link");
    let side = main.worktree("side");
    side.sh("git branch -m topic/side");
    let link = Repo::at(main.sandbox.clone(), main.sandbox.path("link"));
    for repo in [&main, &side] {
        repo.write("crlf", "a\r\n").write("run", "").chmod("run", 0o755).write("secret", "").write("LOUD", "");
    }
    main.write("../home/ignore", "secret\n").write(".git/info/exclude", "loud\n");
    let [local, global] = [".git/config", "../home/.gitconfig"].map(|file| main.read(file));
    for _ in 0..20 {
        let files = [
            (".git/config", local.clone() + &config_file(&mut rng, &["~/one", "../../home/two", "missing"])),
            ("../home/.gitconfig", global.clone() + &config_file(&mut rng, &["one", "~/two"])),
            ("../home/one", config_file(&mut rng, &["two"])),
            (
                "../home/two",
                pick(&mut rng, &["", "\u{feff}"]).to_owned()
                    + config_file(&mut rng, &[]).trim_end_matches(['\r', '\n']),
            ),
        ];
        files.iter().for_each(|(file, content)| _ = main.write(file, content));
        let (section, key, value) = setting(&mut rng);
        let option = match rng.u8(..4) {
            0 => "include.path=~/two".to_owned(),
            _ => {
                in_any_case(&mut rng, &format!("{section}.{key}"))
                    + &value.map_or(String::new(), |value| format!("={value}"))
            }
        };
        let repo = [&main, &side, &link][rng.usize(..3)];
        let git = |arguments: &[&str]| repo.git(&["-c", &option]).args(arguments).env("PWD", &repo.root);
        let context = format!("-c {option} in {:?} {files:#?}", repo.root);
        assert_saves_as_git_adds(repo, git, &context);
        let author = repo.git(&["log", "-1", "--format=%an", "milestones/compared"]).text();
        assert_eq!(author, git(&["config", "user.name"]).text(), "{context}");
    }
}

#[test]
fn generated_config_means_what_it_means_to_git() {
    check_generated_config(seeded(4), &[]);
}

#[test]
fn generated_config_means_the_same_with_reftable() {
    if !git_at_least(2, 45) {
        return skip("this git has no reftable");
    }
    check_generated_config(seeded(5), &["--ref-format=reftable"]);
}

#[test]
fn the_usual_includes_cost_no_process() {
    let repo = Repo::new();
    for condition in ["gitdir:~/work/", "gitdir/i:REPO/", "onbranch:main", "hasconfig:remote.*.url:**"] {
        repo.git(&["config", "--global", &format!("includeIf.{condition}.path"), "more"]).ok();
    }
    repo.write("a.txt", "edited\n");
    let trace = repo.sandbox.path("trace");
    repo.command("git-milestone").arg("checkpoint").env("GIT_TRACE", &trace).ok();
    assert!(!std::fs::read_to_string(trace).unwrap_or_default().contains("git config"));
}

#[test]
fn objects_get_the_permissions_that_git_gives_them() {
    for line in ["", "=", "=umask", "=group", "=Yes", "=ON", "=off", "=1", "=2", "=everybody", "=0640", "=0600", "=666"]
    {
        let repo = Repo::new();
        repo.write(".git/config", repo.read(".git/config") + &format!("[core]\nsharedRepository{line}\n"));
        let file_of = |content: &str| {
            let id = repo.git(&["hash-object", "--stdin"]).stdin(content).text();
            repo.path(format!(".git/objects/{}/{}", &id[..2], &id[2..]))
        };
        // A directory that is there already was made with other permissions.
        let mut fresh =
            (0..).map(|number| format!("{number}\n")).filter(|text| !file_of(text).parent().unwrap().exists());
        let (ours, gits) = (fresh.next().unwrap(), fresh.next().unwrap());
        repo.write("ours", &ours)
            .script("umask 027; git milestone save </dev/null; git hash-object -w --stdin")
            .stdin(&gits)
            .ok();
        let modes = |content: &str| {
            let file = file_of(content);
            [&*file, file.parent().unwrap()].map(|path| format!("{:o}", path.metadata().unwrap().permissions().mode()))
        };
        assert_eq!(modes(&ours), modes(&gits), "{line}");
    }
}

#[test]
fn refs_may_be_stored_outside_the_git_directory() {
    if !git_at_least(2, 54) {
        return skip("this git keeps refs in the git directory");
    }
    for format in ["files", "reftable"] {
        let repo = Sandbox::new().dir("repo");
        let storage = format!("{format}://{}", repo.sandbox.dir("refs").root.display());
        repo.git(&["init", "-q"]).env("GIT_REFERENCE_BACKEND", &storage).ok();
        assert_eq!(repo.sh("git config extensions.refStorage"), storage);
        repo.seed();
        repo.milestone(&["hooks", "install"]).ok();
        repo.write("a.txt", "work\n").save("work");
        assert_eq!(repo.rev("milestones/work^"), repo.rev("main"));
        repo.sh("echo more >a.txt; git reset -q --hard; git gc -q --prune=now; git rewind");
        assert_eq!(repo.read("a.txt"), "more\n");
    }
}

#[test]
fn another_users_repository_opens_exactly_if_git_opens_it() {
    if !Sandbox::is_root() {
        return skip("only root can act as two users");
    }
    let repo = Repo::new();
    repo.sh("git config safe.directory '*'");
    let visitor = repo.unprivileged();
    let [exact, parent] = [&repo.root, &repo.sandbox.path("*")].map(|path| path.display().to_string());
    for values in [&[][..], &["*"], &[&exact], &[&parent], &["*", ""], &["", &exact], &["/elsewhere"], &["."]] {
        let opens = |command: &[&str]| {
            let git =
                values.iter().fold(visitor.git(&[]), |git, value| git.arg("-c").arg(format!("safe.directory={value}")));
            git.args(command).run().status.success()
        };
        assert_eq!(opens(&["milestone", "list"]), opens(&["log"]), "{values:?}");
    }
}
