"""What every family of models provides, and the envelope in which the rest of the package holds one."""
