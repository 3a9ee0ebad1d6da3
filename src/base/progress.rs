//! How far long work has come. The library counts; whoever has a terminal draws.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Files,
    Bytes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ProgressPhase {
    pub label: &'static str,
    pub unit: Unit,
    pub total: Option<u64>,
}

#[derive(Debug, Default)]
pub struct Progress {
    phase: Mutex<Option<ProgressPhase>>,
    done: AtomicU64,
}

/// Ends its phase when dropped.
pub struct Running<'a>(&'a Progress);

impl Progress {
    #[must_use]
    pub fn begin(&self, label: &'static str, unit: Unit, total: Option<u64>) -> Running<'_> {
        self.set(Some(ProgressPhase { label, unit, total }));
        Running(self)
    }

    pub fn advance(&self, amount: u64) {
        self.done.fetch_add(amount, Relaxed);
    }

    pub fn current(&self) -> Option<(ProgressPhase, u64)> {
        let phase = (*self.phase.lock().unwrap_or_else(PoisonError::into_inner))?;
        Some((phase, self.done.load(Relaxed)))
    }

    fn set(&self, phase: Option<ProgressPhase>) {
        self.done.store(0, Relaxed);
        *self.phase.lock().unwrap_or_else(PoisonError::into_inner) = phase;
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.0.set(None);
    }
}
