"""Functions and commands: what a run needs, and how its outputs are read."""
