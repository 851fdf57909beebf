//! The agent as its users meet it: the real binary, real files and real sockets.

mod compare;
mod daemon;
mod files;
mod fleet;
mod layers;
mod peer;
mod quotes;
mod run;
mod sandbox;
mod server;
mod signed;
mod stalls;
mod submit;
mod tpm;
