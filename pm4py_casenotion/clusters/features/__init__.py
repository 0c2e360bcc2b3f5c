"""Construction and scaling of the object by attribute table."""
