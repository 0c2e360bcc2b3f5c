"""Learning of a stochastic game from journeys."""
