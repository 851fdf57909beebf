#![no_main]

// An `A` marks attestation evidence, as in the seeds that run.sh writes.
libfuzzer_sys::fuzz_target!(|input: &[u8]| match input {
    [b'A', evidence @ ..] => trustbench_dcap::fuzzing::read_evidence(evidence),
    replies => trustbench_tpm::fuzzing::read_replies(replies),
});
