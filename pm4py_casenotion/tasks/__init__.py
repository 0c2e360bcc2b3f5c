"""Task discovery: a few named kinds of case."""
