//! A private JSON file that the server and the command line share. It is read at every use, and changed under a lock.

use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use onputer_base::platform;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// What such a file holds.
pub trait Content: Clone + Default + PartialEq + Serialize + DeserializeOwned {
    const FILE_NAME: &'static str;
    /// A file of an earlier version must parse as this one.
    const FORMAT_VERSION: u32;
    /// What the owner can do about a damaged file.
    const REMEDY: &'static str;
}

#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct StateError {
    path: PathBuf,
    problem: String,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    content: T,
}

#[derive(Clone)]
pub struct StateFile<T> {
    pub path: PathBuf,
    /// Held while the file is read or replaced, since Windows may refuse to replace a file that is being read.
    in_use: Arc<Mutex<()>>,
    content: PhantomData<T>,
}

impl<T: Content> StateFile<T> {
    pub fn in_folder(folder: &Path) -> Self {
        Self::at(folder.join(T::FILE_NAME))
    }

    pub fn at(path: PathBuf) -> Self {
        Self { path, in_use: Arc::default(), content: PhantomData }
    }

    /// The file itself, and the file that is locked while it is changed.
    pub fn files(&self) -> [PathBuf; 2] {
        [self.path.clone(), self.lock_path()]
    }

    fn lock_path(&self) -> PathBuf {
        self.path.with_extension("lock")
    }

    fn error(&self, problem: impl ToString) -> StateError {
        StateError { path: self.path.clone(), problem: problem.to_string() }
    }

    pub fn read(&self) -> Result<T, StateError> {
        let _in_use = self.in_use.lock();
        let bytes = match fs::read(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(T::default()),
            bytes => bytes.map_err(|error| self.error(error))?,
        };
        let damaged =
            |error: serde_json::Error| self.error(format!("is damaged at line {}; {}", error.line(), T::REMEDY));
        let version = serde_json::from_slice::<Versioned<()>>(&bytes).map_err(damaged)?.version;
        if !(1..=T::FORMAT_VERSION).contains(&version) {
            return Err(self.error(format!("has format version {version}, which needs a newer onputer")));
        }
        serde_json::from_slice(&bytes).map_err(damaged)
    }

    /// The change is on the disk when this returns.
    pub fn update<R>(&self, change: impl FnOnce(&mut T) -> R) -> Result<R, StateError> {
        // The lock is held until this file is closed, at the end of the function.
        let lock_file = platform::create_private_file(&self.lock_path()).map_err(|error| self.error(error))?;
        lock_file.lock().map_err(|error| self.error(error))?;
        let old = self.read()?;
        let mut content = old.clone();
        let result = change(&mut content);
        if content != old {
            let bytes = serde_json::to_vec_pretty(&Versioned { version: T::FORMAT_VERSION, content })
                .map_err(|error| self.error(error))?;
            let _in_use = self.in_use.lock();
            platform::replace_file(&self.path, &bytes, platform::create_secret_file)
                .map_err(|error| self.error(error))?;
        }
        Ok(result)
    }
}
