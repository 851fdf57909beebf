//! Whether other software has left room for our keys.

use tpm2_protocol::data::TpmPt;
use trustbench_measure::Warning;

use crate::capability::TRANSIENT_OBJECTS;
use crate::error::Result;
use crate::{Tpm, TransportKind};

impl Tpm {
    /// A warning if the TPM cannot take a parent and a key. Nothing of ours may be loaded.
    pub(crate) fn crowding(&mut self) -> Result<Option<Warning>> {
        // Windows makes room by itself.
        if self.route.kind == TransportKind::Tbs {
            return Ok(None);
        }
        let state = match self.link.properties(TpmPt::Permanent)?.get(TpmPt::HrTransientAvail) {
            Some(0) => "Every object slot of the TPM is taken",
            // The figure is an estimate, and an empty TPM may promise no more than one.
            Some(1) if !self.link.handles(TRANSIENT_OBJECTS)?.is_empty() => {
                "All but one of the TPM's object slots are taken"
            }
            _ => return Ok(None),
        };
        Ok(Some(Warning {
            code: "tpm-slots-full".into(),
            message: format!(
                "{state} by other software, and a key needs two. The metrics that load one will \
                 fail."
            ),
            remedy: "Close the program that loaded them, or restart the machine. If they are a \
                     killed run's, the next run with its state folder frees them."
                .into(),
        }))
    }
}
