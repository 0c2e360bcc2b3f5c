"""The inputs of the boundary network.

A feature is an array with one entry per step, or one number for the whole sample. Apart from
the keyword classes, no feature depends on the text of an activity label.
"""

from typing import Any

type Features = dict[str, Any]
