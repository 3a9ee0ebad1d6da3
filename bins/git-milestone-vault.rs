fn main() -> std::process::ExitCode {
    git_milestone::executables::git_milestone_vault()
}
