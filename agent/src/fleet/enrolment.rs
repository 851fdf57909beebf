//! Which fleet this host belongs to.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};

use super::FleetFolder;
use crate::PROGRAM;
use crate::client::Server;
use crate::key::HostKey;
use crate::os;

const FILE: &str = "enrolment.json";

/// Holds no token: from enrolment on, the host key alone speaks for the host.
#[derive(Serialize, Deserialize)]
pub struct Enrolment {
    pub server: String,
    pub team: String,
    pub machine_source: MachineSource,
}

/// What tells this machine from its clones. It is chosen once, because a mark that changed with
/// the user's rights would make one machine look like two.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MachineSource {
    Firmware,
    Installation,
}

impl Enrolment {
    pub fn load(folder: &FleetFolder) -> Result<Option<Self>> {
        folder.read(FILE).context("this host's enrolment is unusable, so enroll again")
    }

    pub fn with_key(state_dir: &Path) -> Result<(Self, HostKey)> {
        Self::load(&FleetFolder::of(state_dir))?.zip(HostKey::load(state_dir)?).with_context(|| {
            let dir = state_dir.display();
            format!("the host in {dir} is in no fleet. Run `{PROGRAM} enroll` first")
        })
    }

    pub fn save(&self, folder: &FleetFolder) -> Result<()> {
        folder.write(FILE, self)
    }

    pub fn server(&self) -> Result<Server> {
        self.server.parse().map_err(|why| anyhow!("the server in {FILE} is damaged: {why}"))
    }
}

impl MachineSource {
    pub fn best() -> Self {
        if os::firmware_uuid().is_some() { Self::Firmware } else { Self::Installation }
    }

    /// Ed25519 signs deterministically, so this is a hash that needs the host key: the server can
    /// compare marks, but cannot test a guess at the identifier.
    pub fn mark(self, key: &HostKey) -> Option<String> {
        let identifier = match self {
            Self::Firmware => os::firmware_uuid(),
            Self::Installation => os::installation_id(),
        }?;
        let signature = key.sign(format!("trustbench machine {identifier}").as_bytes());
        Some(hex::encode(&digest(&SHA256, &signature).as_ref()[..16]))
    }
}
