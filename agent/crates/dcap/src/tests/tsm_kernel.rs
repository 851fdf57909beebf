//! A model of the kernel's side of configfs-tsm, with the host's faults on a script.

use std::collections::{BTreeMap, VecDeque};
use std::ffi::{OsStr, OsString};
use std::thread;
use std::time::Duration;

use super::minted_quote;
use crate::Provider;

/// What becomes of the next request for a report.
#[derive(Clone, Copy)]
pub enum Fault {
    Errno(i32),
    Empty,
    /// The host throttles, and the driver sleeps before it asks again.
    Delay(Duration),
    /// A report that was made for someone else.
    Foreign,
    /// The commit on close fails, which the kernel does not pass on.
    LostWrite,
    /// Another process writes to the same directory just afterwards.
    OtherWriter,
}

#[derive(Default)]
pub struct Kernel {
    /// None while no driver has registered.
    pub provider: Option<Provider>,
    pub privlevel_floor: u8,
    pub latency: Duration,
    pub script: VecDeque<Option<Fault>>,
    pub directories: BTreeMap<u64, Directory>,
    pub most_directories: usize,
    /// The report data of each request that reached the host.
    pub requests: Vec<Vec<u8>>,
    last_id: u64,
}

#[derive(Default)]
pub struct Directory {
    pub name: OsString,
    generation: u64,
    privlevel: u8,
    uncommitted: Vec<u8>,
    inblob: Vec<u8>,
    /// The last report, and the generation that it was made for.
    cached: Option<(u64, Vec<u8>)>,
}

impl Kernel {
    pub fn new(provider: Provider) -> Self {
        Self { provider: Some(provider), ..Self::default() }
    }

    pub fn find(&self, name: &OsStr) -> Option<u64> {
        self.directories.iter().find(|(_, directory)| directory.name == name).map(|(id, _)| *id)
    }

    pub fn attributes(&self) -> &'static [&'static str] {
        let all = &["provider", "generation", "inblob", "outblob", "privlevel", "privlevel_floor"];
        if self.provider == Some(Provider::Snp) { all } else { &all[..4] }
    }

    pub fn mkdir(&mut self, name: &OsStr) -> Result<u64, i32> {
        self.provider.ok_or(libc::ENXIO)?;
        self.last_id += 1;
        let directory = Directory { name: name.to_owned(), ..Directory::default() };
        self.directories.insert(self.last_id, directory);
        self.most_directories = self.most_directories.max(self.directories.len());
        Ok(self.last_id)
    }

    pub fn write(&mut self, id: u64, attribute: &str, data: &[u8]) -> Result<(), i32> {
        let directory = self.directories.get_mut(&id).ok_or(libc::ENOENT)?;
        match (attribute, data) {
            ("inblob", _) if directory.uncommitted.len() + data.len() > 64 => {
                return Err(libc::EFBIG);
            }
            ("inblob", _) => directory.uncommitted.extend(data),
            ("privlevel", [digit @ b'0'..=b'3']) if digit - b'0' >= self.privlevel_floor => {
                directory.privlevel = digit - b'0';
                directory.generation += 1;
            }
            _ => return Err(libc::EINVAL),
        }
        Ok(())
    }

    pub fn close_inblob(&mut self, id: u64) {
        let Some(directory) = self.directories.get_mut(&id) else { return };
        let written = std::mem::take(&mut directory.uncommitted);
        if matches!(self.script.front(), Some(Some(Fault::LostWrite))) {
            self.script.pop_front();
        } else if !written.is_empty() {
            directory.inblob = written;
            directory.generation += 1;
        }
    }

    pub fn read(&mut self, id: u64, attribute: &str) -> Result<Vec<u8>, i32> {
        let directory = self.directories.get(&id).ok_or(libc::ENOENT)?;
        let line = match (attribute, self.provider.ok_or(libc::ENXIO)?) {
            ("outblob", provider) => return self.report(id, provider),
            ("provider", Provider::Tdx) => "tdx_guest".to_owned(),
            ("provider", Provider::Snp) => "sev_guest".to_owned(),
            ("generation", _) => directory.generation.to_string(),
            ("privlevel_floor", _) => self.privlevel_floor.to_string(),
            _ => return Err(libc::EACCES),
        };
        Ok((line + "\n").into())
    }

    fn report(&mut self, id: u64, provider: Provider) -> Result<Vec<u8>, i32> {
        let directory = self.directories.get_mut(&id).unwrap();
        if let Some((generation, report)) = &directory.cached
            && *generation == directory.generation
        {
            return Ok(report.clone());
        }
        let mut report_data: [u8; 64] = directory.inblob[..].try_into().or(Err(libc::EINVAL))?;
        if directory.privlevel < self.privlevel_floor {
            return Err(libc::EIO);
        }
        let fault = self.script.pop_front().flatten();
        match fault {
            Some(Fault::Errno(errno)) => return Err(errno),
            Some(Fault::Delay(pause)) => thread::sleep(pause),
            Some(Fault::Foreign) => report_data[63] ^= 1,
            _ => {}
        }
        self.requests.push(directory.inblob.clone());
        thread::sleep(self.latency);
        let report = match (fault, provider) {
            (Some(Fault::Empty), _) => Vec::new(),
            (_, Provider::Tdx) => [minted_quote(&report_data), vec![0; 3000]].concat(),
            (_, Provider::Snp) => [&[2; 80][..], &report_data, &[2; 1040]].concat(),
        };
        directory.cached = Some((directory.generation, report.clone()));
        directory.generation += u64::from(matches!(fault, Some(Fault::OtherWriter)));
        Ok(report)
    }
}
