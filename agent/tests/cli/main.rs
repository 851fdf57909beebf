//! The agent as its users meet it: the real binary, real files and real sockets.

mod compare;
mod daemon;
mod experiment;
mod files;
mod fleet;
mod gate;
mod layers;
mod peer;
mod quotes;
mod run;
mod sandbox;
mod server;
mod signed;
mod stalls;
mod submit;
mod tables;
mod tpm;
