//! Creates, loads and flushes objects. Each is journalled before the command that loads it.

use std::time::Duration;

use ring::digest::{SHA256, SHA384, digest};
use tpm2_protocol::data::{
    Tpm2bPrivate, Tpm2bPublic, Tpm2bSensitiveCreate, TpmAlgId, TpmRh, TpmsSensitiveCreate,
    TpmtPublic,
};
use tpm2_protocol::frame::{TpmCreateCommand, TpmCreatePrimaryCommand, TpmFrame, TpmLoadCommand};
use trustbench_measure::Status;

use crate::capability::TRANSIENT_OBJECTS;
use crate::claims::{ObjectClaim, Place, Proof};
use crate::crypto::Digest;
use crate::error::{Error, Result, check};
use crate::reply::{Fields, Reply};
use crate::template::Family;
use crate::{Tpm, template};

/// Most TPMs promise three slots, and other software needs one.
const MAX_OBJECTS: usize = 2;

/// An object's public area and its Name, the hash of that area.
#[derive(Clone, Debug)]
pub(crate) struct Public {
    pub area: TpmtPublic,
    pub bytes: Vec<u8>,
    pub name: Vec<u8>,
}

impl Public {
    pub fn read(fields: &mut Fields) -> Result<Self> {
        let bytes = fields.sized()?;
        let area: TpmtPublic = Fields(bytes).read()?;
        let hash = if area.name_alg == TpmAlgId::Sha384 { &SHA384 } else { &SHA256 };
        let name = [&area.name_alg.value().to_be_bytes(), digest(hash, bytes).as_ref()].concat();
        Ok(Self { area, bytes: bytes.to_vec(), name })
    }
}

/// An object wrapped by a connection's parent key. It can be loaded on that connection only.
#[derive(Clone, Debug)]
pub(crate) struct Child {
    pub public: Public,
    private: Tpm2bPrivate,
}

pub(crate) struct Loaded {
    pub elapsed: Duration,
    pub handle: u32,
    pub public: Public,
}

impl Tpm {
    /// Flushes everything that we hold.
    pub(crate) fn hold_nothing(&mut self) -> Result<()> {
        self.hold_only(None)
    }

    /// Flushes our sessions, and every object of ours but this one.
    pub(crate) fn hold_only(&mut self, handle: Option<u32>) -> Result<()> {
        for object in &mut self.claims.objects {
            object.in_use &= handle.is_some_and(|handle| object.place == Place::At(handle));
        }
        if !self.claims.has_session() && self.claims.objects.iter().all(|object| object.in_use) {
            return Ok(());
        }
        self.claims.flush_unused(&mut self.link)?;
        self.write_journal()
    }

    /// If the object with this Name is loaded, flushes the rest and gives its handle.
    pub(crate) fn hold_if_loaded(&mut self, name: &[u8]) -> Result<Option<u32>> {
        let handle = self.claims.objects.iter().find_map(|object| match object {
            ObjectClaim { in_use: true, place: Place::At(handle), proof: Proof::Name(loaded) } => {
                (loaded == name).then_some(*handle)
            }
            _ => None,
        });
        if handle.is_some() {
            self.hold_only(handle)?;
        }
        Ok(handle)
    }

    /// Leaves the parent key as the only object loaded.
    pub(crate) fn hold_parent(&mut self) -> Result<u32> {
        let name = self.parent_name.clone().unwrap_or_default();
        match self.hold_if_loaded(&name)? {
            Some(handle) => Ok(handle),
            None => Ok(self.create_parent()?.handle),
        }
    }

    /// Leaves `child` as the only object loaded: the parent is flushed.
    pub(crate) fn hold(&mut self, child: &Child) -> Result<u32> {
        if let Some(handle) = self.hold_if_loaded(&child.public.name)? {
            return Ok(handle);
        }
        let handle = self.load(child)?.handle;
        self.hold_only(Some(handle))?;
        Ok(handle)
    }

    /// Derives the parent key afresh. Its seed and template are fixed, so it is always the same.
    pub(crate) fn create_parent(&mut self) -> Result<Loaded> {
        let parent = self.create_primary(TpmRh::Null, template::storage_parent, self.mark)?;
        let first = self.parent_name.get_or_insert_with(|| parent.public.name.clone());
        check(*first == parent.public.name, "the same seed gave a different primary key")?;
        Ok(parent)
    }

    pub(crate) fn create_primary(
        &mut self,
        hierarchy: TpmRh,
        template: fn(Family, &Digest) -> TpmtPublic,
        mark: Digest,
    ) -> Result<Loaded> {
        self.hold_nothing()?;
        match self.add_primary(hierarchy, template(self.family, &mark)) {
            Err(error) if error.status() == Status::Unsupported && self.family == Family::Ecc => {
                self.family = Family::Rsa;
                self.create_primary(hierarchy, template, mark)
            }
            outcome => outcome,
        }
    }

    /// Fails once the TPM's list of algorithms, or a refused primary key, has shown it to lack ECC.
    pub(crate) fn require_ecc(&self) -> Result<()> {
        if self.family == Family::Ecc { Ok(()) } else { Err(Error::Lacks("ECC on curve P-256")) }
    }

    /// Derives a primary key beside what is loaded.
    pub(crate) fn add_primary(&mut self, hierarchy: TpmRh, area: TpmtPublic) -> Result<Loaded> {
        let (mark, is_slow) = (area.auth_policy.to_vec(), self.admit(&area)?);
        let command = TpmCreatePrimaryCommand {
            handles: [hierarchy.value().into()],
            in_sensitive: Default::default(),
            in_public: Tpm2bPublic { inner: area },
            outside_info: Default::default(),
            creation_pcr: Default::default(),
        };
        self.claim(Proof::Mark(mark), &command, is_slow, |reply| {
            let mut fields = reply.fields();
            let public = Public::read(&mut fields)?;
            let _creation_data_and_hash = (fields.sized()?, fields.sized()?);
            let _ticket = (fields.take(6)?, fields.sized()?);
            check(fields.sized()? == public.name, "the key's Name is not its hash")?;
            Ok(public)
        })
    }

    /// Makes an object under the parent key without loading it. `secret` is empty for a key that
    /// the TPM generates.
    pub(crate) fn create(&mut self, area: TpmtPublic, secret: &[u8]) -> Result<(Duration, Child)> {
        if area.object_type == TpmAlgId::Ecc {
            self.require_ecc()?;
        }
        let is_slow = self.admit(&area)?;
        let sensitive = TpmsSensitiveCreate { data: secret.try_into()?, ..Default::default() };
        let command = TpmCreateCommand {
            handles: [self.hold_parent()?.into()],
            in_sensitive: Tpm2bSensitiveCreate { inner: sensitive },
            in_public: Tpm2bPublic { inner: area },
            outside_info: Default::default(),
            creation_pcr: Default::default(),
        };
        let reply = match is_slow {
            true => self.link.send_patiently(&command)?,
            false => self.link.send_authorised(&command)?,
        };
        let mut fields = reply.fields();
        Ok((reply.elapsed, Child { private: fields.read()?, public: Public::read(&mut fields)? }))
    }

    /// Loads `child` beside the parent key.
    pub(crate) fn load(&mut self, child: &Child) -> Result<Loaded> {
        let command = TpmLoadCommand {
            handles: [self.hold_parent()?.into()],
            in_private: child.private,
            in_public: Tpm2bPublic { inner: child.public.area.clone() },
        };
        self.claim(Proof::Name(child.public.name.clone()), &command, false, |reply| {
            check(reply.fields().sized()? == child.public.name, "another key was loaded")?;
            Ok(child.public.clone())
        })
    }

    /// Says whether the key is slow to make, and refuses it if this connection must be brief.
    fn admit(&self, area: &TpmtPublic) -> Result<bool> {
        match area.object_type == TpmAlgId::Rsa {
            true if self.is_brief => Err(Error::Unsafe(
                "it needs an RSA key, whose making would keep other software waiting for seconds",
            )),
            is_slow => Ok(is_slow),
        }
    }

    /// Sends a command that loads an object. If anything goes wrong the claim stays, unused, and
    /// the next flush looks for the object.
    fn claim(
        &mut self,
        proof: Proof,
        command: &impl TpmFrame,
        is_slow: bool,
        identify: impl FnOnce(&Reply) -> Result<Public>,
    ) -> Result<Loaded> {
        let index = self.claims.objects.len();
        if index >= MAX_OBJECTS {
            return Err(Error::Unsafe("a third object would take a slot that others need"));
        }
        let place = Place::NotAmong(self.link.handles(TRANSIENT_OBJECTS)?);
        self.claims.objects.push(ObjectClaim { place, proof, in_use: false });
        self.write_journal().inspect_err(|_| self.claims.objects.truncate(index))?;

        let reply = match is_slow {
            true => self.link.send_patiently(command)?,
            false => self.link.send_authorised(command)?,
        };
        let public = identify(&reply)?;
        let (place, proof) = (Place::At(reply.handle), Proof::Name(public.name.clone()));
        self.claims.objects[index] = ObjectClaim { place, proof, in_use: true };
        self.write_journal()?;
        Ok(Loaded { elapsed: reply.elapsed, handle: reply.handle, public })
    }
}
