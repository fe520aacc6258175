"""The time model: it replays the compiler's listing on the pipes of a core. docs/model.md has the method."""
