"""A derivation → steps, as data. Knows no output format. Import each module by name: this one stays light."""
