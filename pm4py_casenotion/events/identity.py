"""Derive one user id per event from login, device, session and address columns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pm4py_casenotion.core.arrays import BoolArray, IntArray
from pm4py_casenotion.core.column_names import (
    ADDRESS_NAMES,
    DEVICE_NAMES,
    SESSION_NAMES,
    USER_AGENT_NAMES,
)
from pm4py_casenotion.core.columns import find_named_columns
from pm4py_casenotion.core.label_encoding import decode_labels, encode_labels, mark_members
from pm4py_casenotion.core.sorting import argsort_events, find_marked_neighbors, mark_run_starts
from pm4py_casenotion.events.placeholders import encode_ids
from pm4py_casenotion.events.table import VISIT_TIMEOUT_MICROS

LOGOUT_PATTERN = r"(?i)(?:log|sign)(?:ged|ed)?[\W_]?(?:out|off)"
# Mixpanel and PostHog store the device id in this column until the login.
_MIXED_ID_NAMES = ("distinctid",)
_MIXED_ID_PREFIX = "$device:"
_EMBEDDED_DEVICE_PROPERTIES = ("device_id", "anon_distinct_id")


@dataclass(frozen=True)
class Identities:
    """A user id for each row, or null, and the ``columns`` from which they were derived."""

    ids: pd.Series
    columns: tuple[str, ...]


def find_anonymous_id_columns(columns: Sequence[object], user_column: str) -> list[str]:
    """Return the ``columns`` that can identify the events without a value in ``user_column``."""
    names = (*DEVICE_NAMES, *_MIXED_ID_NAMES, *SESSION_NAMES, *ADDRESS_NAMES)
    return [column for column in find_named_columns(columns, names) if column != user_column]


def has_mixed_ids(columns: Sequence[object], user_column: str) -> bool:
    """Return whether ``user_column`` may hold anonymous ids too."""
    is_login_id = find_named_columns([user_column], ("user", "userid"))
    return not is_login_id and bool(find_named_columns(columns, _MIXED_ID_NAMES))


def resolve_identities(
    source: pd.DataFrame,
    user_column: str,
    encoded_users: tuple[IntArray, pd.Index],
    time: IntArray,
    is_logout: BoolArray,
) -> Identities | None:
    """Return the identities of the rows of ``source``, or None if ``user_column`` suffices.

    :param encoded_users: the result of ``encode_ids`` for ``user_column``.
    """
    codes, labels = encoded_users
    is_address = bool(find_named_columns([user_column], ADDRESS_NAMES))
    is_mixed = has_mixed_ids(list(source.columns), user_column)
    if not (is_address or is_mixed or codes.min() < 0):
        return None
    users = pd.Series(decode_labels(labels, codes), index=source.index)
    if is_address:
        return _distinguish_browsers(source, user_column, users)
    devices, is_anonymous = _read_devices(source, user_column, is_mixed)
    logins = users.mask(is_anonymous)
    ids, columns = logins, [user_column]
    for level in (devices, _read_sessions(source), _read_addresses(source)):
        if level is not None and (is_covered := ids.isna() & level.ids.notna()).any():
            ids = ids.mask(is_covered, _attribute_to_logins(logins, level.ids, time, is_logout))
            columns += level.columns
    ids = ids.fillna(users)
    # In one person's recording, system events such as clipboard changes carry no user.
    is_unrecorded = ids.isna() & (encode_labels(source[user_column])[0] < 0)
    if 0 < is_unrecorded.mean() < 0.5 and ids.nunique() == 1:
        ids = ids.mask(is_unrecorded, ids.dropna().iloc[0])
    return None if ids.equals(users) else Identities(ids, tuple(dict.fromkeys(columns)))


def _read_ids(values: pd.Series) -> pd.Series:
    codes, labels = encode_ids(values)
    return pd.Series(decode_labels(labels, codes), index=values.index)


def _read_devices(
    source: pd.DataFrame, user_column: str, is_mixed: bool
) -> tuple[Identities | None, BoolArray]:
    """Return the device of each row, and a mask of the rows whose user id is a device id."""
    columns = [name for name in find_named_columns(source, DEVICE_NAMES) if name != user_column]
    candidates = [_read_ids(source[name]) for name in columns]
    is_anonymous = np.zeros(len(source), dtype=bool)
    for mixed_column in find_named_columns(source, _MIXED_ID_NAMES)[:1]:
        if not columns and "properties" in source:  # PostHog's batch exports embed JSON text.
            properties = source["properties"].astype(str)
            candidates = [
                properties.str.extract(rf"""["']\${name}["']: *["']([^"']+)""", expand=False)
                for name in _EMBEDDED_DEVICE_PROPERTIES
            ]
            columns = ["properties"]
        mixed_ids = _read_ids(source[mixed_column])
        bare_ids = mixed_ids.str.removeprefix(_MIXED_ID_PREFIX)
        is_device_id = mixed_ids.str.startswith(_MIXED_ID_PREFIX, na=False)
        for device_ids in candidates:
            is_device_id |= mark_members(bare_ids, device_ids)
        is_anonymous = is_device_id.to_numpy() & is_mixed
        candidates.append(bare_ids.where(is_device_id) if is_mixed else bare_ids)
        columns.append(mixed_column)
    if not candidates:
        return None, is_anonymous
    devices = candidates[0]
    for device_ids in candidates[1:]:
        devices = devices.fillna(device_ids)
    return Identities(devices, tuple(columns)), is_anonymous


def _read_sessions(source: pd.DataFrame) -> Identities | None:
    columns = find_named_columns(source, SESSION_NAMES)
    return Identities(_read_ids(source[columns[0]]), (columns[0],)) if columns else None


def _read_addresses(source: pd.DataFrame) -> Identities | None:
    for column in find_named_columns(source, ADDRESS_NAMES):
        addresses = _read_ids(source[column])
        return _distinguish_browsers(source, column, addresses) or Identities(addresses, (column,))
    return None


def _distinguish_browsers(
    source: pd.DataFrame, address_column: str, addresses: pd.Series
) -> Identities | None:
    """Append a hash of the user agent to each address that several browsers share, if any."""
    agent_columns = find_named_columns(source, USER_AGENT_NAMES)
    if not agent_columns:
        return None
    agent_codes, agents = encode_labels(source[agent_columns[0]], missing="")
    address_codes, labels = encode_labels(addresses)
    pair_codes, pairs = pd.factorize(address_codes.astype(np.int64) * len(agents) + agent_codes)
    pair_addresses, pair_agents = np.divmod(pairs, len(agents))
    is_shared = pd.Index(pair_addresses).duplicated(keep=False) & (pair_addresses >= 0)
    if not is_shared.any():
        return None
    suffixes = [f"~{value >> 32:08x}" for value in pd.util.hash_array(agents.to_numpy(object))]
    pair_labels = pd.Series(decode_labels(labels, pair_addresses))
    pair_labels = pair_labels.mask(is_shared, pair_labels + decode_labels(suffixes, pair_agents))
    ids = pd.Series(decode_labels(pair_labels, pair_codes), index=source.index)
    return Identities(ids, (address_column, agent_columns[0]))


def _attribute_to_logins(
    logins: pd.Series, devices: pd.Series, time: IntArray, is_logout: BoolArray
) -> pd.Series:
    """Return for each row the user who logs in during its visit, or else its device.

    A visit ends at a logout or a long pause. An event belongs to the next login of its visit.
    Without one it belongs to the previous login, unless several users share the device.
    """
    (user, users), (device, device_labels) = encode_labels(logins), encode_labels(devices)
    order = argsort_events(device + 1, time)
    user, device, is_logout = user[order], device[order], is_logout[order]
    visit_starts = mark_run_starts(device)
    visit_starts[1:] |= (np.diff(time[order]) > VISIT_TIMEOUT_MICROS) | is_logout[:-1]
    previous, following = find_marked_neighbors(user >= 0, visit_starts)
    login_pairs = pd.DataFrame({"device": device, "user": user})[user >= 0].drop_duplicates()
    is_shared = np.isin(device, login_pairs["device"][login_pairs["device"].duplicated()])
    login = np.where(following >= 0, following, np.where(is_shared & ~is_logout, -1, previous))
    codes = np.empty(len(order), dtype=np.int64)
    codes[order] = np.where(login >= 0, user[login], len(users) + device)
    # Device 7 is not user 7.
    device_labels = device_labels.where(
        ~mark_members(device_labels, users), "anonymous " + device_labels
    )
    return pd.Series(decode_labels(users.append(device_labels), codes), index=logins.index)
