"""How large a result file may be. docs/api.md states these."""

BODY_BYTES = 8 * 2**20
NESTING = 32
JSON_MARKS = 200_000
"""Brackets and quotation marks: each pair becomes an object, far larger than its text."""
MEASUREMENTS = 1_000
SAMPLES_PER_MEASUREMENT = 100_000
SAMPLES_PER_RUN = 500_000
SAMPLE_NS = 3_600 * 10**9
NAME_CHARACTERS = 256
LABEL_CHARACTERS = 100
SENTENCE_CHARACTERS = 4_096
LIST_ITEMS = 256
