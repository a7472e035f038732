//! `compile_commands.json`: how the user's build compiles each file.
//!
//! Its commands are never run. Only the flags that say what the source means are taken from them, so that a database
//! can neither load a plugin nor write a file.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{Arch, EXTENSIONS, is_nvcc};
use crate::error::Error;

/// Options that take a path, in the same word or the next.
const PATHS: [&str; 4] = ["-isystem", "-iquote", "-include", "-I"];
/// How the other options start that are kept for nvcc, and for clang.
const FOR_NVCC: [&str; 6] = ["--expt-", "--extended-lambda", "--use_fast_math", "-use_fast_math", "--ftz=", "--fmad="];
const FOR_CLANG: [&str; 4] = ["--cuda-path=", "--rocm-path=", "-ffast-math", "-mwavefrontsize64"];

#[derive(Deserialize)]
pub struct Entry {
    directory: PathBuf,
    file: PathBuf,
    #[serde(default)]
    arguments: Vec<String>,
    #[serde(default)]
    command: String,
}

pub struct Database(Vec<Entry>);

impl Database {
    pub const NAME: &str = "compile_commands.json";

    /// The file in a folder above `source`, or in that folder's `build`.
    pub fn find(source: &Path) -> Option<PathBuf> {
        let source = source.canonicalize().ok()?;
        let folders = source.ancestors().skip(1).flat_map(|folder| [folder.into(), folder.join("build")]);
        folders.map(|folder: PathBuf| folder.join(Database::NAME)).find(|file| file.is_file())
    }

    /// `path` is the file, or its folder.
    pub fn read(path: &Path) -> Result<Database, Error> {
        let path = &if path.is_dir() { path.join(Database::NAME) } else { path.into() };
        let bytes = std::fs::read(path).map_err(|cause| Error::at(path, cause))?;
        let mut entries: Vec<Entry> = serde_json::from_slice(&bytes).map_err(|cause| Error::at(path, cause))?;
        for entry in &mut entries {
            entry.directory = path.with_file_name(&entry.directory);
            let file = entry.directory.join(&entry.file);
            entry.file = file.canonicalize().unwrap_or(file);
        }
        Ok(Database(entries))
    }

    pub fn entry(&self, source: &Path) -> Option<&Entry> {
        let source = source.canonicalize().ok()?;
        self.0.iter().find(|entry| entry.file == source)
    }

    /// Its CUDA and HIP files, each once.
    pub fn sources(&self) -> Vec<PathBuf> {
        let is_device_code = |entry: &&Entry| {
            let is_language = |pair: &[String]| pair[0] == "-x" && ["cu", "cuda", "hip"].contains(&&*pair[1]);
            entry.file.extension().is_some_and(|extension| EXTENSIONS.iter().any(|known| extension == *known))
                || entry.words().windows(2).any(is_language)
        };
        let mut files: Vec<PathBuf> = self.0.iter().filter(is_device_code).map(|entry| entry.file.clone()).collect();
        files.sort();
        files.dedup();
        files
    }
}

impl Entry {
    /// The command, with each file of options spelt out. CMake keeps nvcc's include folders in one.
    fn words(&self) -> Vec<String> {
        let own = if self.arguments.is_empty() { shlex::split(&self.command) } else { Some(self.arguments.clone()) };
        let (mut words, mut own) = (Vec::new(), own.unwrap_or_default().into_iter());
        while let Some(word) = own.next() {
            let file = match &*word {
                "--options-file" | "-optf" => own.next(),
                _ => word.strip_prefix('@').map(String::from),
            };
            match file.map(|file| self.directory.join(file)) {
                Some(file) if file.is_file() => {
                    words.extend(shlex::split(&std::fs::read_to_string(file).unwrap_or_default()).unwrap_or_default());
                }
                _ => words.push(word),
            }
        }
        words
    }

    pub fn is_for_nvcc(&self) -> bool {
        self.words().iter().take(2).any(|word| is_nvcc(word))
    }

    /// `None` also for `native` and `all`, which name no one GPU.
    pub fn arch(&self) -> Option<Arch> {
        let words = self.words();
        let is_hip = words.windows(2).any(|pair| pair == ["-x", "hip"]);
        Arch::take_from(&words).ok().and_then(|(arch, _)| arch).or(is_hip.then(|| Arch::usual(true)))
    }

    pub fn flags(&self, is_for_nvcc: bool) -> Vec<String> {
        let own_options = if is_for_nvcc { &FOR_NVCC[..] } else { &FOR_CLANG };
        let (mut flags, mut words) = (Vec::new(), self.words().into_iter().skip(1));
        while let Some(word) = words.next() {
            let mut value_of = |option: &str| match word[option.len()..].trim_start_matches('=') {
                "" => words.next().unwrap_or_default(),
                attached => attached.to_string(),
            };
            if let Some(option) = PATHS.into_iter().find(|option| word.starts_with(option)) {
                let path = self.directory.join(value_of(option));
                let option = if is_for_nvcc && option == "-iquote" { "-I" } else { option };
                flags.extend([option.into(), path.to_string_lossy().into_owned()]);
            } else if let Some(option) = ["-D", "-U"].into_iter().find(|option| word.starts_with(option)) {
                flags.push(format!("{option}{}", value_of(option)));
            } else if let Some(option) =
                ["-std", "--std"].into_iter().find(|option| word.split('=').next() == Some(option))
            {
                let standard = value_of(option);
                flags.push(format!("-std={}", if is_for_nvcc { standard.replace("gnu", "c") } else { standard }));
            } else if own_options.iter().any(|option| word.starts_with(option)) {
                flags.push(word);
            }
        }
        flags
    }
}
