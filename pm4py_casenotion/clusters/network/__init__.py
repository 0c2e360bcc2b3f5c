"""The LRNet similarity network and its communities."""
