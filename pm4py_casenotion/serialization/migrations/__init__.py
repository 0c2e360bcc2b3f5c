"""JSON-to-JSON migrations of model manifests, with one module per model family."""
