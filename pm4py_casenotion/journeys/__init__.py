"""Stochastic user journey games (Kobialka et al., Stochastic Games for User Journeys, 2024)."""
