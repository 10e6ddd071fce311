//! Loads objects into this process and runs them.
