//! The adapters against a strict mock of each API.
