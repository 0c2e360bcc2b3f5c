"""One module for each command that ``recipes.commands`` declares.

A module defines ``run_command(arguments, options)``, which may return an exit status. It defines
``Parser``, a subclass of ``CommandParser``, if it has flags that a recipe section does not have.
"""
