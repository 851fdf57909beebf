//! One function for each metric. It sets up outside the timer and returns an attempt, which
//! times one command and then checks the answer.

pub(crate) mod asymmetric;
pub(crate) mod keyless;
pub(crate) mod lifecycle;
pub(crate) mod symmetric;

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use tpm2_protocol::data::TpmRcBase;
use trustbench_measure::Series;

use crate::error::Result;
use crate::objects::Child;
use crate::swapping::Swapping;
use crate::{ChainedQuote, Tpm, template};

pub(crate) type Attempt = Box<dyn FnMut(&mut Tpm) -> Result<Duration>>;
pub(crate) type Operation = fn(&mut Bench, &Series) -> Result<Attempt>;

/// A connection, with the keys that several metrics share.
pub(crate) struct Bench {
    pub tpm: Tpm,
    /// The quotes behind the ECDSA quote samples, one for each.
    pub chain: Rc<RefCell<Vec<ChainedQuote>>>,
    pub swapping: Option<Swapping>,
    quote_seed: Vec<u8>,
    ecdsa: Option<Child>,
    aes: Option<Child>,
    /// A failure is kept too if it was slow in coming, so that it is waited for only once.
    rsa: Option<Result<Child>>,
}

impl Bench {
    pub fn new(mut tpm: Tpm, quote_seed: Vec<u8>) -> Self {
        let swapping = Swapping::of(&mut tpm);
        Self { tpm, chain: Rc::default(), swapping, quote_seed, ecdsa: None, aes: None, rsa: None }
    }

    fn ecdsa_key(&mut self) -> Result<Child> {
        if let Some(key) = &self.ecdsa {
            return Ok(key.clone());
        }
        Ok(self.ecdsa.insert(self.tpm.create(template::ecdsa(), &[])?.1).clone())
    }

    fn aes_key(&mut self) -> Result<Child> {
        if let Some(key) = &self.aes {
            return Ok(key.clone());
        }
        let (_, key) = match self.tpm.create(template::aes(), &[]) {
            Err(error) if error.is(TpmRcBase::Attributes) => {
                self.tpm.create(template::aes_before_erratum(), &[])?
            }
            outcome => outcome?,
        };
        Ok(self.aes.insert(key).clone())
    }

    fn rsa_key(&mut self) -> Result<Child> {
        self.rsa.take_if(|key| key.as_ref().is_err_and(|error| !error.is_final()));
        let create = || Ok(self.tpm.create(template::rsa_general(), &[])?.1);
        self.rsa.get_or_insert_with(create).clone()
    }

    /// Loads `key` now, so that doing so does not use up the series' time.
    fn with_key(
        &mut self,
        key: Child,
        mut attempt: impl FnMut(&mut Tpm, &Child) -> Result<Duration> + 'static,
    ) -> Result<Attempt> {
        self.tpm.hold(&key)?;
        Ok(Box::new(move |tpm| attempt(tpm, &key)))
    }
}
