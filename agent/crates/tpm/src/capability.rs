//! TPM2_GetCapability, whose lists arrive a page at a time.

use std::collections::BTreeMap;

use tpm2_protocol::data::{TpmCap, TpmPt, TpmRcBase};
use tpm2_protocol::frame::TpmGetCapabilityCommand;

use crate::error::Result;
use crate::link::Link;
use crate::reply::Fields;

pub(crate) const TRANSIENT_OBJECTS: u32 = 0x8000_0000;
pub(crate) const LOADED_SESSIONS: u32 = 0x0200_0000;
pub(crate) const NV_CERTIFICATES: u32 = 0x01C0_0000;

const PAGE_ITEMS: u32 = 64;
const MAX_PAGES: usize = 16;

/// Some PCRs of one bank, with a bit for each.
pub(crate) struct PcrSet {
    pub hash: u16,
    pub pcrs: Vec<u8>,
}

impl PcrSet {
    pub fn read(fields: &mut Fields) -> Result<Self> {
        let hash = fields.u16()?;
        let length = fields.take(1)?[0];
        Ok(Self { hash, pcrs: fields.take(length.into())?.to_vec() })
    }

    pub fn holds(&self, pcr: u32) -> bool {
        self.pcrs.get(pcr as usize / 8).is_some_and(|byte| byte >> (pcr % 8) & 1 == 1)
    }
}

pub(crate) struct Properties(BTreeMap<u32, u32>);

impl Properties {
    pub fn get(&self, property: TpmPt) -> Option<u32> {
        self.0.get(&property.value()).copied()
    }
}

impl Link {
    /// The group of properties, fixed or variable, that starts at `first`.
    pub fn properties(&mut self, first: TpmPt) -> Result<Properties> {
        let pairs =
            self.list(TpmCap::TpmProperties, first.value(), |f| Ok((f.u32()?, f.u32()?)))?;
        Ok(Properties(pairs.into_iter().collect()))
    }

    pub fn algorithms(&mut self) -> Result<Vec<u32>> {
        self.keys(TpmCap::Algs, 0, |f| Ok((f.u16()?.into(), f.u32()?)))
    }

    pub fn curves(&mut self) -> Result<Vec<u32>> {
        match self.keys(TpmCap::EccCurves, 0, |f| Ok((f.u16()?.into(), ()))) {
            // A TPM without elliptic curves does not know the question.
            Err(error) if error.is(TpmRcBase::Value) => Ok(Vec::new()),
            outcome => outcome,
        }
    }

    pub fn commands(&mut self) -> Result<Vec<u32>> {
        // The other bits describe the command's handles and effects.
        const INDEX_AND_VENDOR_FLAG: u32 = 0x2000_FFFF;
        self.keys(TpmCap::Commands, 0, |f| Ok((f.u32()? & INDEX_AND_VENDOR_FLAG, ())))
    }

    pub fn handles(&mut self, first: u32) -> Result<Vec<u32>> {
        self.keys(TpmCap::Handles, first, |f| Ok((f.u32()?, ())))
    }

    /// The banks that hold at least one PCR.
    pub fn banks(&mut self) -> Result<Vec<PcrSet>> {
        let (_, mut banks) = self.page(TpmCap::Pcrs, 0, PcrSet::read)?;
        banks.retain(|bank| bank.pcrs.iter().any(|byte| *byte != 0));
        Ok(banks)
    }

    fn keys<T>(
        &mut self,
        capability: TpmCap,
        first: u32,
        item: fn(&mut Fields) -> Result<(u32, T)>,
    ) -> Result<Vec<u32>> {
        Ok(self.list(capability, first, item)?.into_iter().map(|(key, _)| key).collect())
    }

    fn list<T>(
        &mut self,
        capability: TpmCap,
        mut next: u32,
        item: fn(&mut Fields) -> Result<(u32, T)>,
    ) -> Result<Vec<(u32, T)>> {
        let mut items = Vec::new();
        for _ in 0..MAX_PAGES {
            let (more, page) = self.page(capability, next, item)?;
            let last = page.last().map(|(key, _)| *key);
            items.extend(page);
            match last {
                Some(last) if more && last >= next => next = last.saturating_add(1),
                _ => break,
            }
        }
        Ok(items)
    }

    fn page<T>(
        &mut self,
        cap: TpmCap,
        first: u32,
        item: fn(&mut Fields) -> Result<T>,
    ) -> Result<(bool, Vec<T>)> {
        let reply = self.send(&TpmGetCapabilityCommand {
            handles: [],
            cap,
            property: first.into(),
            property_count: PAGE_ITEMS.into(),
        })?;
        let mut fields = reply.fields();
        let more = fields.take(1)? != [0];
        let _capability = fields.u32()?;
        Ok((more, fields.list(item)?))
    }
}
