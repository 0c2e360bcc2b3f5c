"""Identification of each row's actor from the name column, the description's user id or both."""

import pandas as pd

_ACTOR_ID_PATTERN = (
    r"(?i)^(?:the |el )?(?:user|student|usuario)(?: with| con)?(?: the)?(?: id)? '?(-?\d+)\b"
)
_STAFF_ACTION_PATTERN = (
    r"(?:created|updated|deleted) (?:the '\w+' activity|section number|the course with)"
    r"|(?:has|manually) graded the|exported grades"
    r"|viewed the (?:log report|grader report|grading (?:table|form))"
)
_SYSTEM_IDS = ("-1", "0")
_SYSTEM_ORIGINS = ("cli", "cron", "restore")


def resolve_actors(table: pd.DataFrame) -> pd.DataFrame:
    """Return the columns ``user``, ``moodle_id`` and ``system`` for the rows of ``table``.

    ``user`` is the full name, with the id appended if several users share it, or the id if no
    row has the name. ``system`` marks the rows that Moodle itself wrote.
    """
    missing = pd.Series(None, index=table.index, dtype=object)
    names, affected_names = (
        table.get(column, missing).astype(object) for column in ("name", "affected_user")
    )
    codes, descriptions = pd.factorize(table.get("description", missing).fillna(""))
    ids = pd.Series(descriptions, dtype=object).str.extract(_ACTOR_ID_PATTERN, expand=False)
    described_ids = ids.take(codes).set_axis(table.index).astype(object)
    is_system = described_ids.isin(_SYSTEM_IDS) & names.isna()
    is_system |= table.get("origin", missing).isin(_SYSTEM_ORIGINS)
    described_ids = described_ids.mask(described_ids.isin(_SYSTEM_IDS))

    # Some descriptions begin with the affected user, so those rows cannot link a name to an id.
    reliable_ids = described_ids.where(
        names.isna() | affected_names.isna() | (affected_names == names)
    )
    pairs = pd.DataFrame({"name": names, "id": reliable_ids}).dropna().value_counts().reset_index()
    pairs = pairs.drop_duplicates("id")  # A renamed user keeps the most frequent name.
    is_ambiguous = pairs["name"].duplicated(keep=False)
    labels = pairs["name"].where(~is_ambiguous, pairs["name"] + " (" + pairs["id"] + ")")
    is_known_pair = pd.MultiIndex.from_arrays([names, described_ids]).isin(
        list(zip(pairs["name"], pairs["id"], strict=True))
    )
    ids_from_names = names.map(pairs[~is_ambiguous].set_index("name")["id"]).astype(object)
    moodle_ids = _coalesce_series(reliable_ids, described_ids.where(is_known_pair), ids_from_names)
    users_from_ids = moodle_ids.map(labels.set_axis(pairs["id"])).astype(object)
    users = _coalesce_series(
        users_from_ids, moodle_ids, names.mask(names.isin(pairs["name"][is_ambiguous]))
    )
    return pd.DataFrame(
        {"user": users.mask(is_system), "moodle_id": moodle_ids, "system": is_system}
    )


def infer_roles(table: pd.DataFrame) -> pd.Series:
    """Return "staff" for users who ever edit a course, grade or read logs, otherwise "student"."""
    is_staff_action = (
        table["description"].astype(object).fillna("").str.contains(_STAFF_ACTION_PATTERN)
    )
    is_staff = table["user"].isin(table.loc[is_staff_action, "user"].unique())
    return is_staff.map({True: "staff", False: "student"}).where(table["user"].notna())


def _coalesce_series(values: pd.Series, *fallbacks: pd.Series) -> pd.Series:
    """Fill the missing ``values`` from ``fallbacks``, in order."""
    for fallback in fallbacks:
        values = values.where(values.notna(), fallback)
    return values
