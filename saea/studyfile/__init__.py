"""The TOML study file."""
