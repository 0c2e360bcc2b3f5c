"""Export of games to DOT, GraphML and PRISM."""
