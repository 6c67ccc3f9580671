//! Spoken messages and spoken replies.
