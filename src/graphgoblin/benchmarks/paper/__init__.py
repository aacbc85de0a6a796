"""The paper's experiments: `runs` makes the measurements, which `tables` and `figures` show."""
