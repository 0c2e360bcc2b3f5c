"""The stored form of a segmentation: additive log odds for local properties of a step."""
