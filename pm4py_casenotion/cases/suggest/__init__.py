"""Detection of a case id that a log holds under another name or in two columns."""
