//! A campaign's folder: `campaign.json`, and a file or two for each finding.

use std::fs::{self, File};
use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use super::{Finding, Hit, Record, Writeup};
use crate::error::Error;
use crate::kernel::limits;

const RECORD: &str = "campaign.json";

/// A reader sees the old file or the new one, never a part, whenever the writer is killed.
pub fn write_atomically(path: &Path, contents: impl AsRef<[u8]>) -> Result<(), Error> {
    // Devices, pipes and links have to be written through, not replaced.
    if fs::symlink_metadata(path).is_ok_and(|existing| !existing.is_file()) {
        return fs::write(path, contents).map_err(|cause| Error::at(path, cause));
    }
    let partial = path.with_file_name(format!(".{}.partial", path.file_name().unwrap_or_default().to_string_lossy()));
    let written =
        File::create(&partial).and_then(|mut file| file.write_all(contents.as_ref()).and_then(|()| file.sync_data()));
    written.and_then(|()| fs::rename(&partial, path)).map_err(|cause| {
        _ = fs::remove_file(&partial);
        Error::at(path, cause)
    })
}

pub struct Store {
    pub folder: PathBuf,
    /// Held while the campaign runs. `None` until the folder is made.
    lock: Option<File>,
}

impl Store {
    /// A folder that is made only if there is a finding to put in it.
    pub fn on_demand(folder: PathBuf) -> Store {
        Store { folder, lock: None }
    }

    /// Makes the folder if need be, and keeps other runs out of it.
    pub fn open(folder: PathBuf) -> Result<Store, Error> {
        let mut store = Store::on_demand(folder);
        store.create()?;
        Ok(store)
    }

    fn create(&mut self) -> Result<(), Error> {
        if self.lock.is_none() {
            let opened = fs::create_dir_all(&self.folder).and_then(|()| File::open(&self.folder));
            let lock = opened.map_err(|cause| Error::at(&self.folder, cause))?;
            // Some cluster file systems have no locks. Only a lock that is held stops us.
            if let Err(fs::TryLockError::WouldBlock) = lock.try_lock() {
                return Err(Error::at(&self.folder, "another campaign is running here: give each its own --out"));
            }
            self.lock = Some(lock);
        }
        Ok(())
    }

    /// The campaign in `folder`, if there is one.
    pub fn load(folder: &Path) -> Result<Option<Record>, Error> {
        let path = folder.join(RECORD);
        let mut bytes = Vec::new();
        match File::open(&path).and_then(|file| file.take(limits::FILE_BYTES).read_to_end(&mut bytes)) {
            Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
            Err(cause) => Err(Error::at(&path, cause)),
            Ok(_) => Store::parse(&bytes).map(Some).map_err(|cause| Error::at(&path, cause)),
        }
    }

    pub fn parse(bytes: &[u8]) -> Result<Record, String> {
        #[derive(serde::Deserialize)]
        struct Version {
            format: u32,
        }
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let damaged = |cause| format!("this is no saved campaign, or a damaged one: {cause}");
        match serde_json::from_slice::<Version>(bytes).map_err(damaged)?.format {
            Record::FORMAT => serde_json::from_slice(bytes).map_err(damaged),
            other => Err(format!(
                "it has format {other}, and this warpcheck reads format {}: upgrade warpcheck",
                Record::FORMAT
            )),
        }
    }

    pub fn save(&mut self, record: &Record) -> Result<(), Error> {
        if self.lock.is_none() {
            return Ok(());
        }
        let text = serde_json::to_string_pretty(record).map_err(|cause| Error::at(&self.folder, cause))?;
        write_atomically(&self.folder.join(RECORD), text + "\n")
    }

    /// The files' names depend on the hit alone, so finding it again after a kill only rewrites them.
    pub fn save_finding(&mut self, hit: &Hit, writeup: Writeup) -> Result<Finding, Error> {
        self.create()?;
        let findings = self.folder.join("findings");
        fs::create_dir_all(&findings).map_err(|cause| Error::at(&findings, cause))?;
        let machine = hit.machine.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let mut files = Vec::new();
        for (ending, contents) in writeup.files {
            let file = Path::new("findings").join(format!("{}-{machine}-{}{ending}", hit.verdict, hit.sample.index));
            write_atomically(&self.folder.join(&file), contents)?;
            files.push(file);
        }
        let (kernel, message) = (&hit.sample.kernel, hit.message.clone());
        Ok(Finding {
            kernel: hit.sample.index,
            blocks: kernel.blocks.len(),
            lanes: kernel.interface.lanes,
            message,
            files,
            replay: writeup.replay,
        })
    }
}

impl Record {
    /// Makes the findings' paths lead from here, where they led from `folder`.
    pub fn located_in(mut self, folder: &Path) -> Record {
        let files = self.groups.iter_mut().flat_map(|group| &mut group.examples).flat_map(|finding| &mut finding.files);
        files.for_each(|file| *file = folder.join(&file));
        self
    }
}
