//! Model services behind one trait.
