//! The built-in skill, and installing it on request.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use onputer_base::error_code::ErrorCode;
use onputer_base::platform;
use serde_json::{Value, json};

use crate::Error;

pub const TEXT: &str = include_str!("../../../skills/owngit-checks/SKILL.md");
const MAX_EXISTING_BYTES: u64 = 1024 * 1024;

pub fn install(skills: &Path, may_replace: bool) -> Result<Value, Error> {
    let failed = |error: io::Error| Error::new(ErrorCode::SkillInstallFailed, format!("{}: {error}", skills.display()));
    let folder = std::path::absolute(skills).map_err(failed)?.join("owngit-checks");
    let path = folder.join("SKILL.md");
    let existing = path.symlink_metadata().ok();
    if folder.symlink_metadata().is_ok_and(|folder| !folder.is_dir())
        || existing.as_ref().is_some_and(|file| !file.is_file() || file.len() > MAX_EXISTING_BYTES)
    {
        return Err(Error::new(
            ErrorCode::SkillTargetInvalid,
            format!("{} must be a regular file of at most 1 MiB, in a real folder", path.display()),
        ));
    }
    let mut result = json!({"ok": true, "status": "installed", "path": path.to_string_lossy()});
    if existing.is_some() {
        let old = fs::read(&path).map_err(failed)?;
        if old == TEXT.as_bytes() {
            result["status"] = "already_current".into();
            return Ok(result);
        }
        if !may_replace {
            return Err(Error::new(
                ErrorCode::SkillModified,
                format!("{} differs; --replace saves it and replaces it", path.display()),
            ));
        }
        let previous = save_previous(&folder, &old).map_err(failed)?;
        result["status"] = "replaced".into();
        result["previous"] = previous.to_string_lossy().into();
    }
    fs::create_dir_all(&folder)
        .and_then(|()| platform::replace_file(&path, TEXT.as_bytes(), platform::create_public_file))
        .map_err(failed)?;
    Ok(result)
}

/// Saves the text of a skill that is about to be replaced, and gives the path of that copy.
fn save_previous(folder: &Path, text: &[u8]) -> io::Result<PathBuf> {
    let path = folder.join(format!("SKILL.md.previous-{}", jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ")));
    let mut file = fs::File::create_new(&path)?;
    file.write_all(text)?;
    platform::sync(&file)?;
    Ok(path)
}
