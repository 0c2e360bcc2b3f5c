"""Load any log as a sorted, integer-coded table, and convert results back to the input type."""
