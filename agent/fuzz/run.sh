#!/bin/sh
# Usage: run.sh [LIBFUZZER_FLAG...]
# These are cargo-fuzz's flags without a sanitiser, which safe code can spare and stable Rust lacks.
set -eu
cd "$(dirname "$0")"

export RUSTFLAGS="-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=4 \
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \
    -Cllvm-args=-sanitizer-coverage-trace-compares"
mkdir -p target/corpus
# Random bytes would never get far into these formats. A digit chooses the reader.
seed() { { printf 'A%s' "$1"; cat "../crates/dcap/vector/$2"; } > "target/corpus/seed-$1-${2##*/}"; }
seed 0 quote.bin
seed 0 snp/report.bin
seed 1 collateral.json
seed 3 snp/report.bin
seed 4 snp/vcek.der
{ printf 'A2HCLA'; head -c 1220 /dev/zero; printf '\2\0\0\0\1\0\0\0\2\0\0\0{}'; } > target/corpus/seed-2
# Naming the target keeps the flags from build scripts.
exec cargo run --locked --quiet --target "$(rustc --print host-tuple)" -- \
    target/corpus -artifact_prefix=target/ -timeout=20 -use_value_profile=1 "$@"
