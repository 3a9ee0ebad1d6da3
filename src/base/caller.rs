//! Whoever asked for the work: what we may do for them, and how they hear about it.

use std::sync::Arc;

use super::{Message, Progress};

/// How much opening a repository may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Nothing. A mistake in the settings is no failure either: hooks and `doctor` must go on.
    Inspect,
    /// Only what we store ourselves. An interrupted restore is reported, and the user's files stay.
    Read,
    /// The user's files too: an interrupted restore is finished.
    Write,
}

/// What the user should hear, whether or not the operation succeeds.
pub enum Notice {
    Warning(Message),
    /// We did something that was not asked for.
    Done(Message),
}

pub struct Caller {
    pub access: Access,
    pub progress: Progress,
    listener: Box<dyn Fn(Notice) + Send + Sync>,
}

impl Caller {
    pub fn new(access: Access, listener: impl Fn(Notice) + Send + Sync + 'static) -> Arc<Caller> {
        Arc::new(Caller { access, progress: Progress::default(), listener: Box::new(listener) })
    }

    /// For hooks and background work, where nobody is listening.
    pub fn unattended() -> Arc<Caller> {
        Caller::new(Access::Inspect, drop)
    }

    pub fn tell(&self, notice: Notice) {
        (self.listener)(notice);
    }

    pub fn warn(&self, message: impl Into<Message>) {
        self.tell(Notice::Warning(message.into()));
    }
}
