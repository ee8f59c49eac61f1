"""The built-in systems, to be measured where there is no other."""
