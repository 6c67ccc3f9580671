//! Assistants and the tools that their plugins give them.
