"""Rankings, advice, comparisons and uncertainty of a solved game."""
