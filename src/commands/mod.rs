//! What a typed line means, and the commands that every front end shares.
