"""Detection and keyed hashing of names and identifiers."""
