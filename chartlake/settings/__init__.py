"""Settings, from flags, then `CHARTLAKE_*` variables, then a TOML file."""
