//! What we have, or may have, put in the TPM, and how to take it out again.
//!
//! Handles are reused, so a handle alone proves nothing: each thing is checked on the TPM just
//! before it is removed. The same code tidies up during a run, after a lost reply and after a kill.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tpm2_protocol::data::{TpmHt, TpmRcBase};
use tpm2_protocol::frame::{
    TpmFlushContextCommand, TpmPolicyGetDigestCommand, TpmReadPublicCommand,
};

use crate::capability::{LOADED_SESSIONS, TRANSIENT_OBJECTS};
use crate::error::Result;
use crate::link::Link;
use crate::pcr::PcrClaim;
use crate::reply::Fields;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Claims {
    pub objects: Vec<ObjectClaim>,
    /// The policy session.
    pub session: Option<SessionClaim>,
    pub hmac_session: Option<Place>,
    pub pcr: Option<PcrClaim>,
    /// What running agents hold. Their quote key has the same Name as a dead run's.
    #[serde(skip)]
    pub spared: Vec<ObjectClaim>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ObjectClaim {
    pub place: Place,
    pub proof: Proof,
    /// Still wanted by this process. Never true of a claim read from a journal.
    #[serde(skip)]
    pub in_use: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct SessionClaim {
    pub place: Place,
    /// In hex, each digest that our policy commands leave in the session.
    pub stages: Vec<String>,
}

#[derive(Clone, Copy)]
pub(crate) enum SessionKind<'a> {
    Hmac,
    /// With the digests that the session will go through.
    Policy(&'a [Vec<u8>]),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Place {
    /// The command may have been sent: the handle is none of these, which were taken before it.
    NotAmong(Vec<u32>),
    At(u32),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Proof {
    Name(#[serde(with = "hex")] Vec<u8>),
    /// A primary key's Name is unknown until it exists, so ours carry a mark as their policy.
    /// For an endorsement key, the standard policy has to do.
    Mark(#[serde(with = "hex")] Vec<u8>),
}

impl Claims {
    pub fn is_empty(&self) -> bool {
        self.objects.is_empty() && !self.has_session() && self.pcr.is_none()
    }

    pub fn has_session(&self) -> bool {
        self.session.is_some() || self.hmac_session.is_some()
    }

    pub fn set_session(&mut self, kind: SessionKind, place: Option<Place>) {
        match kind {
            SessionKind::Hmac => self.hmac_session = place,
            SessionKind::Policy(stages) => {
                let stages = stages.iter().map(hex::encode).collect();
                self.session = place.map(|place| SessionClaim { place, stages });
            }
        }
    }

    /// For a caller that has itself flushed the newest object and the sessions started for it.
    pub fn forget_last_object(&mut self) {
        (self.session, self.hmac_session) = (None, None);
        self.objects.pop();
    }

    /// Flushes the sessions and each object that is not in use, and says how many there were.
    /// After an error, what is left can be tried again.
    pub fn flush_unused(&mut self, link: &mut Link) -> Result<usize> {
        let mut flushed = 0;
        // Sessions go first, because the object that they were started for vouches for them.
        if let Some(handle) = self.find_session(link)? {
            flush(link, handle)?;
            flushed += 1;
        }
        self.session = None;
        if let Some(handle) = self.find_hmac_session(link)? {
            flush(link, handle)?;
            flushed += 1;
        }
        self.hmac_session = None;
        while let Some(index) = self.objects.iter().position(|object| !object.in_use) {
            if let Some(handle) = self.objects[index].find(link, &self.spared)? {
                flush(link, handle)?;
                flushed += 1;
            }
            self.objects.remove(index);
        }
        Ok(flushed)
    }

    /// Takes everything out, and says how many things were still there.
    pub fn withdraw(&mut self, link: &mut Link) -> Result<usize> {
        self.objects.iter_mut().for_each(|object| object.in_use = false);
        // A handle that will not go is no reason to leave the PCR as it is.
        let flushed = self.flush_unused(link);
        let reset = self.pcr.as_ref().map_or(Ok(false), |pcr| pcr.reset_if_ours(link))?;
        self.pcr = None;
        Ok(flushed? + usize::from(reset))
    }

    /// A session has no Name. It is ours if our object is still loaded, so that the TPM has been
    /// neither restarted nor swept, and it alone has the right place and our policy or none yet.
    fn find_session(&self, link: &mut Link) -> Result<Option<u32>> {
        let Some(session) = &self.session else { return Ok(None) };
        let mut matching = Vec::new();
        for handle in self.sessions_at(link, &session.place, TpmHt::PolicySession)? {
            let reply = link.send(&TpmPolicyGetDigestCommand { handles: [handle.into()] })?;
            let digest = reply.fields().sized()?;
            if session.stages.contains(&hex::encode(digest)) || digest.iter().all(|byte| *byte == 0)
            {
                matching.push(handle);
            }
        }
        Ok(matching.pop().filter(|_| matching.is_empty()))
    }

    /// As `find_session`, for a session that has no policy to ask for.
    fn find_hmac_session(&self, link: &mut Link) -> Result<Option<u32>> {
        let Some(place) = &self.hmac_session else { return Ok(None) };
        let mut matching = self.sessions_at(link, place, TpmHt::HmacSession)?;
        Ok(matching.pop().filter(|_| matching.is_empty()))
    }

    /// The loaded sessions of one type that `place` admits. None, if our object is gone.
    fn sessions_at(&self, link: &mut Link, place: &Place, kind: TpmHt) -> Result<Vec<u32>> {
        let Some(object) = self.objects.last() else { return Ok(Vec::new()) };
        if object.find(link, &self.spared)?.is_none() {
            return Ok(Vec::new());
        }
        let mut handles = link.handles(LOADED_SESSIONS)?;
        handles.retain(|handle| handle >> 24 == u32::from(kind.value()) && place.admits(*handle));
        Ok(handles)
    }
}

impl ObjectClaim {
    fn find(&self, link: &mut Link, spared: &[Self]) -> Result<Option<u32>> {
        for handle in link.handles(TRANSIENT_OBJECTS)? {
            if !self.place.admits(handle) {
                continue;
            }
            let reply = match link.send(&TpmReadPublicCommand { handles: [handle.into()] }) {
                // Somebody's unfinished hash, which has no public area.
                Err(error) if error.is(TpmRcBase::Sequence) => continue,
                outcome => outcome?,
            };
            let mut fields = reply.fields();
            let (public, name) = (fields.sized()?, fields.sized()?);
            let fits = |claim: &Self| claim.place.admits(handle) && claim.proof.fits(public, name);
            if fits(self) && !spared.iter().any(fits) {
                return Ok(Some(handle));
            }
        }
        Ok(None)
    }
}

impl Place {
    fn admits(&self, handle: u32) -> bool {
        match self {
            Self::NotAmong(taken) => !taken.contains(&handle),
            Self::At(ours) => *ours == handle,
        }
    }
}

impl Proof {
    fn fits(&self, public: &[u8], name: &[u8]) -> bool {
        match self {
            Self::Name(ours) => ours == name,
            Self::Mark(mark) => {
                let mut fields = Fields(public);
                let past_type_hash_and_attributes = fields.take(8).is_ok();
                past_type_hash_and_attributes && fields.sized().is_ok_and(|policy| policy == mark)
            }
        }
    }
}

pub(crate) fn flush(link: &mut Link, handle: u32) -> Result<Duration> {
    Ok(link.send(&TpmFlushContextCommand { handles: [], flush_handle: handle.into() })?.elapsed)
}
