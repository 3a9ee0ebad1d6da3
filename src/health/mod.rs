//! Verifying and repairing what is stored.
