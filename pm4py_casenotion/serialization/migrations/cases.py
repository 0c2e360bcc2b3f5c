"""Migration of the ``cases.*`` records from format 1 to format 2."""

from pm4py_casenotion.serialization.migrations.records import (
    Json,
    decode_dict,
    encode_dict,
    rename_keys,
)

RENAMED_FIELDS = {"cases.model": {"review": "excerpts", "commonest": "frequency_table"}}
_RENAMED_SCORECARD_TABLES = {
    "pause": "gap",
    "return": "recurrence",
    "pair and pause": "pair_and_gap",
    "pauses around": "adjacent_gaps",
    "two ends and two starts": "quad",
    "three ends": "end_trigram",
    "three starts": "start_trigram",
    "six starts": "start_hexagram",
    "link and pause": "link_and_gap",
}


def migrate_record(tag: str, fields: dict[str, Json]) -> dict[str, Json]:
    """Return the format-2 ``fields`` of a record whose nested records are already migrated."""
    fields = rename_keys(fields, RENAMED_FIELDS.get(tag, {}))
    if tag == "cases.model":
        fields["learned"] = migrate_learned(fields["variant"], fields["learned"])
    return fields


def migrate_learned(variant: str, learned: Json) -> Json:
    """Return the format-2 form of the encoded ``learned`` dictionary of segmenter ``variant``."""
    if variant == "auto":
        return encode_dict(_migrate_auto(decode_dict(learned)))
    if variant != "word2vec":
        return learned
    items = rename_keys(decode_dict(learned), {"votes": "log_odds"})
    return encode_dict({"trainer": "gensim", **items})


def _migrate_auto(learned: dict[str, Json]) -> dict[str, Json]:
    """Return ``learned`` with its one scorecard as the main candidate, which cuts at 0.5."""
    learned = rename_keys(learned, {"verdict": "log_class"})
    scorecards = {}
    if "card" in learned:
        card = decode_dict(learned.pop("card"))
        tables = rename_keys(decode_dict(card["tables"]), _RENAMED_SCORECARD_TABLES)
        scorecards["main"] = encode_dict(
            {
                "intercept": card["start"],
                "tables": encode_dict(tables),
                "gap_edges": learned.pop("gap_edges"),
                "min_confidence": 0.5,
                "markers": learned.pop("habits"),
            }
        )
    if learned["pinned"] is not None:
        # The column names are the values of the first level of a stored index.
        level = learned["pinned"]["columns"]["levels"][0]
        level[1] = ["occurrence" if name == "twin" else name for name in level[1]]
    return learned | {"scorecards": encode_dict(scorecards)}
