"""Interactive correction of a segmentation: questions, a local page and a notebook widget."""
