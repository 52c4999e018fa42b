"""The parts of a saved fit that no model owns. docs/file-format.md describes them, and they must stay readable."""
