//! Installing and removing the guard, and noting where our hooks are so that `uninstall` finds them.

use anyhow::Result;

use super::open;
use crate::base::{Fault, hint, words};
use crate::features::guard::{self, Scope};
use crate::features::install::register::InstallSite;
use crate::git::Location;

pub struct Installed {
    pub is_new: bool,
    pub warnings: Vec<anyhow::Error>,
}

/// Installs the guard, then asks git whether it is in effect.
pub fn install_guard(scope: Scope<'_>, here: Option<&Location>) -> Result<Installed> {
    let (is_new, file) = (guard::install(scope)?, scope.file()?);
    let mut warnings = Vec::from_iter(register(scope, InstallSite::git_config(&file)).err());
    if let Some(setting) = guard::effective_setting(scope)?.filter(|setting| !setting.is_active()) {
        return Err(Fault::Conflict.error(
            format!("the guard is in {}, but core.fsmonitor in {} overrides it", file.display(), setting.origin),
            "remove that setting, then run the command again",
        ));
    }
    let unprotected =
        |gap| Fault::Conflict.error(format!("this repository is not protected: {gap}"), hint(&gap).unwrap_or_default());
    warnings.extend(gaps_in(here)?.into_iter().map(unprotected));
    warnings.extend(guard::split_index_hazard(here.map_or(scope, Scope::Repository))?);
    Ok(Installed { is_new, warnings })
}

/// False if it was not there.
pub fn uninstall_guard(scope: Scope<'_>) -> Result<bool> {
    let was_installed = guard::uninstall(scope)?;
    unregister(scope, InstallSite::git_config(&scope.file()?));
    Ok(was_installed)
}

/// What keeps the guard from working in the current worktree, if there is one.
pub fn gaps_in(here: Option<&Location>) -> Result<Vec<anyhow::Error>> {
    let workspace = here.and_then(|location| open::quietly(location.clone()).and_then(open::worktree).ok());
    workspace.map_or(Ok(Vec::new()), |workspace| guard::gaps(&workspace))
}

/// Notes the repository, or else the place of the global install.
pub fn register(scope: Scope<'_>, global: InstallSite) -> Result<()> {
    let site = match scope {
        Scope::Global => global,
        Scope::Repository(location) => InstallSite::repository(location),
    };
    let hint = words("").command("milestone self uninstall").words(" may not find this install");
    site.note().map_err(|error| Fault::Failed.error(format!("{error:#}"), hint))
}

pub fn unregister(scope: Scope<'_>, global: InstallSite) {
    match scope {
        Scope::Global => global.forget(),
        Scope::Repository(location) => super::uninstall::forget_if_unused(location),
    }
}
