//! Tools against servers on loopback.
