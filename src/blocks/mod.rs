//! Replies become blocks; results become text.
