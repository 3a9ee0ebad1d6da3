//! Thinning the timeline and forgetting.
