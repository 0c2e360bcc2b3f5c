"""The options of every command, and the TOML recipes that supply them."""

from pm4py_casenotion.recipes.commands.base import COMPARISON_OPTIONS
from pm4py_casenotion.recipes.recipe import Recipe, read_recipe

__all__ = ["COMPARISON_OPTIONS", "Recipe", "read_recipe"]
