"""Operations on the JSON form of records and dictionaries that migrations share."""

from collections.abc import Mapping
from typing import Any

type Json = Any


def rename_keys(fields: Mapping[str, Json], new_names: Mapping[str, str]) -> dict[str, Json]:
    """Return ``fields`` with the keys in ``new_names`` renamed."""
    return {new_names.get(name, name): value for name, value in fields.items()}


def decode_dict(stored: Json) -> dict[Any, Json]:
    """Return a stored dictionary with plain keys as a ``dict`` whose values remain encoded."""
    return dict(zip(stored["keys"], stored["values"], strict=True))


def encode_dict(items: Mapping[Any, Json]) -> Json:
    """Return the stored form of a dictionary whose values are already encoded."""
    return {"type": "dict", "keys": list(items), "values": list(items.values())}
