//! The folder format, read and written in one place.
