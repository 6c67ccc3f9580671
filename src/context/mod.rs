//! What the model sees of the project.
