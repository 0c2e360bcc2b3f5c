"""The default segmenter: measure the evidence, weigh it, and write it down as a scorecard."""
