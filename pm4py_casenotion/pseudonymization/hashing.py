"""Keyed hashing of names: results can be shared, and the key's owner can trace them."""

import hmac
from collections.abc import Iterable

import pandas as pd

from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.label_encoding import decode_labels, encode_labels, to_label

_HEX_DIGIT_COUNT = 16  # 64 bits: the collision probability for 1e6 names is 2.7e-8


def compute_pseudonym(name: object, key: str) -> str:
    """Return the truncated HMAC-SHA256 of `name`. Verifying a guess requires `key`.

    >>> compute_pseudonym("user_007", "secret") == compute_pseudonym("user_007", "other secret")
    False
    """
    if not isinstance(key, str) or not key.strip():
        # The message omits the value, which may be a secret.
        received = "a blank string" if isinstance(key, str) else type(key).__name__
        raise CaseNotionError(
            f"pseudonym_key must be a secret text, such as a long passphrase, got {received}."
        )
    key_bytes, name_bytes = (part.encode(errors="surrogatepass") for part in (key, to_label(name)))
    # The prefix prevents spreadsheets and pm4py from parsing a digest as a number or a date.
    return "id_" + hmac.digest(key_bytes, name_bytes, "sha256").hex()[:_HEX_DIGIT_COUNT]


def pseudonymize_column(values: pd.Series, key: str, keep: Iterable[str] = ()) -> pd.Series:
    """Replace `values` with pseudonyms, except for missing values and the labels in `keep`."""
    codes, names = encode_labels(values)
    exempt_labels = set(keep)
    pseudonyms = [name if name in exempt_labels else compute_pseudonym(name, key) for name in names]
    return pd.Series(decode_labels(pseudonyms, codes), index=values.index, name=values.name)
