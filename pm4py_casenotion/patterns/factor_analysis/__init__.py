"""Pattern miners based on factor analysis of motif counts."""
