//! Moving milestones between repositories.
