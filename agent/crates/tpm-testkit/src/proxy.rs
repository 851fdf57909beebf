//! Stands between clients and a swtpm. Unlike swtpm it serves several clients at once, a command
//! at a time, so a test can look into the TPM while an agent is connected.

use std::collections::HashMap;
use std::io::{self, BufReader, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use crate::command::{frame, read_frame, word};
use crate::delays::wait_precisely;
use crate::{Chip, Client, Command, Delays, Exchange, Fault, Injection, KeyType};

const TPM12_BAD_TAG: u32 = 0x1E;
const WAIT_TIMEOUT: Duration = Duration::from_secs(120);

pub struct Proxy {
    port: u16,
    shared: Arc<Shared>,
}

struct Shared {
    tpm_port: u16,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    chip: Chip,
    delays: Delays,
    injections: Vec<Injection>,
    log: Vec<Exchange>,
    hangs: usize,
    /// The objects that were loaded through the proxy, and not flushed since.
    keys: HashMap<u32, KeyType>,
    swap_cost: Duration,
    /// Open only while there are clients, so that swtpm is otherwise free for others.
    tpm: Option<Client>,
    clients: usize,
    stopped: bool,
}

impl Proxy {
    /// Listens on a free port, in front of the swtpm at `tpm_port`.
    pub fn start(tpm_port: u16) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("a free port");
        let port = listener.local_addr().expect("a bound address").port();
        let shared =
            Arc::new(Shared { tpm_port, state: Mutex::default(), changed: Condvar::new() });
        let accepting = Arc::clone(&shared);
        thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !accepting.lock().stopped) {
                let shared = Arc::clone(&accepting);
                thread::spawn(move || shared.attend(&stream));
            }
        });
        Self { port, shared }
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// As `--tpm` takes it.
    pub fn address(&self) -> String {
        crate::swtpm::address(self.port)
    }

    /// Its commands are delayed, broken and recorded like any other client's.
    pub fn client(&self) -> Client {
        Client::connect(self.port)
    }

    /// The swtpm behind must come from [`Swtpm::imitating`](crate::Swtpm::imitating) that chip.
    pub fn imitate(&self, chip: Chip) {
        self.shared.lock().chip = chip;
    }

    pub fn set_delays(&self, delays: Delays) {
        self.shared.lock().delays = delays;
    }

    /// Delays every command by this for each loaded object, as Linux's resource manager does.
    pub fn set_swap_cost(&self, cost: Duration) {
        self.shared.lock().swap_cost = cost;
    }

    pub fn inject(&self, injection: Injection) {
        self.shared.lock().injections.push(injection);
    }

    pub fn clear_faults(&self) {
        self.shared.lock().injections.clear();
    }

    /// Every command since the last call, in order.
    pub fn take_log(&self) -> Vec<Exchange> {
        std::mem::take(&mut self.shared.lock().log)
    }

    /// As `take_log`, but waits for at least one command.
    pub fn wait_for_log(&self) -> Vec<Exchange> {
        let state =
            self.shared.changed.wait_while(self.shared.lock(), |state| state.log.is_empty());
        std::mem::take(&mut state.unwrap_or_else(PoisonError::into_inner).log)
    }

    /// Returns once a client is waiting for a reply that [`Fault::Hang`] holds back.
    pub fn wait_for_hang(&self) {
        let no_hang = |state: &mut State| state.hangs == 0;
        let waited =
            self.shared.changed.wait_timeout_while(self.shared.lock(), WAIT_TIMEOUT, no_hang);
        let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        state.hangs = state.hangs.checked_sub(1).expect("a command hangs");
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.shared.lock().stopped = true;
        // Wakes the listener.
        let _ = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port));
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn attend(&self, stream: &TcpStream) {
        self.lock().clients += 1;
        let _client_or_tpm_left = self.serve(stream);
        let mut state = self.lock();
        state.clients -= 1;
        if state.clients == 0 {
            state.tpm = None;
        }
    }

    fn serve(&self, mut stream: &TcpStream) -> io::Result<()> {
        stream.set_nodelay(true)?;
        let mut requests = BufReader::new(stream);
        loop {
            let exchange = Exchange::new(read_frame(&mut requests)?);
            let (mut reply, fault, delay) = self.lock().answer(exchange, self.tpm_port)?;
            self.changed.notify_all();
            wait_precisely(delay);
            match fault {
                Some(Fault::Hang) => return io::copy(&mut requests, &mut io::sink()).map(drop),
                Some(Fault::Truncate) => return stream.write_all(&reply[..reply.len() / 2]),
                Some(Fault::Freeze(pause)) => thread::sleep(pause),
                Some(Fault::Corrupt(offset)) if offset < reply.len() => reply[offset] ^= 1,
                _ => {}
            }
            stream.write_all(&reply)?;
        }
    }
}

impl State {
    fn answer(
        &mut self,
        mut exchange: Exchange,
        tpm_port: u16,
    ) -> io::Result<(Vec<u8>, Option<Fault>, Duration)> {
        exchange.key = exchange.key.or_else(|| self.keys.get(&exchange.handle()?).copied());
        let fault = self.injections.iter_mut().find_map(|injection| injection.strike(&exchange));
        let fault = fault.or_else(|| self.chip.refusal(&exchange, self.keys.len()));
        let reply = match fault {
            Some(Fault::Code(code)) => frame(0x8001, code, &[]),
            Some(Fault::Tpm12) => frame(0x00C4, TPM12_BAD_TAG, &[]),
            _ => {
                let mut tpm = self.tpm.take().map_or_else(|| Client::try_connect(tpm_port), Ok)?;
                let reply = tpm.exchange(&exchange.request)?;
                self.tpm = Some(tpm);
                self.chip.capability(&exchange, &reply).unwrap_or(reply)
            }
        };
        let swapping = self.swap_cost * self.keys.len() as u32;
        let delay = self.delays.of(&exchange) + self.chip.time(&exchange) + swapping;
        self.note_keys(&exchange, &reply);
        self.hangs += usize::from(fault == Some(Fault::Hang));
        self.log.push(Exchange { reply: reply.clone(), ..exchange });
        Ok((reply, fault, delay))
    }

    fn note_keys(&mut self, exchange: &Exchange, reply: &[u8]) -> Option<KeyType> {
        match (exchange.command, word(reply, 6)?) {
            (Command::CreatePrimary | Command::Load, 0) => {
                self.keys.insert(word(reply, 10)?, exchange.key?)
            }
            (Command::FlushContext, 0) => self.keys.remove(&exchange.handle()?),
            _ => None,
        }
    }
}
