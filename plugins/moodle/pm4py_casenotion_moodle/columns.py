"""Detection of an export's columns, whose order and language depend on the site."""

import re

import pandas as pd

import pm4py_casenotion as cn

# In Moodle's column order. A site-wide report has the course as an additional first column.
_HEADERS = {
    "time": ("time", "hora"),
    "name": ("userfullname", "fullname", "nombrecompletodelusuario", "nomecompleto"),
    "affected_user": ("affecteduser", "usuarioafectado", "usuárioafetado"),
    "context": ("eventcontext", "contextodelevento", "contextodoevento"),
    "component": ("component", "componente"),
    "event": ("eventname", "nombreevento", "nombredelevento", "nomedoevento"),
    "description": ("description", "descripción", "descrição"),
    "origin": ("origin", "origen", "origem"),
    "ip_address": ("ipaddress", "direcciónip", "endereçoip"),
}
_COURSE_HEADERS = {"course": ("course", "curso")}
_ORIGINS = ("web", "ws", "cli", "restore", "cron")
_MIN_ORIGIN_FRACTION = 0.5
_RESERVED_NAMES = {
    *_HEADERS,
    *_COURSE_HEADERS,
    "user",
    "userid",
    "activity",
    "timestamp",
    "moodleid",
    "role",
}


def normalize_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Rename the columns of ``table`` to standard names, and convert "-" to missing values."""
    role_by_header = {
        name: role for role, names in (_HEADERS | _COURSE_HEADERS).items() for name in names
    }
    roles: list[str | None] = [
        role_by_header.get(_normalize_header(header)) for header in table.columns
    ]
    if not _has_required_columns(roles) and _has_default_layout(table):
        roles = [*[*_COURSE_HEADERS, *_HEADERS][-table.shape[1] :]]
    detected_roles = [role for role in roles if role]
    if not _has_required_columns(roles) or len(set(detected_roles)) < len(detected_roles):
        raise cn.CaseNotionError(
            "It does not look like a Moodle log export, which has the columns Time, Event name, "
            f"and User full name or Description, once each. Its columns are "
            f"{', '.join(map(repr, table.columns[:15]))}. Download it from Reports > Logs."
        )
    names = [
        role or (f"moodle:{header}" if _normalize_header(header) in _RESERVED_NAMES else header)
        for role, header in zip(roles, table.columns, strict=True)
    ]
    table = table.set_axis(names, axis="columns")
    columns = {role: _normalize_text(table[role]) for role in detected_roles}
    return table.assign(**{role: text.mask(text.isin(["-", ""])) for role, text in columns.items()})


def _normalize_text(cells: pd.Series) -> pd.Series:
    return cells.astype(object).fillna("").astype(str).str.replace("\xa0", " ").str.strip()


def _normalize_header(header: str) -> str:
    return re.sub(r"[\W_]+", "", header).lower()


def _has_required_columns(roles: list[str | None]) -> bool:
    return {"time", "event"} <= {*roles} and bool({"name", "description"} & {*roles})


def _has_default_layout(table: pd.DataFrame) -> bool:
    """Detect Moodle's column order in any language from the origins, which are not translated."""
    has_default_width = table.shape[1] in (len(_HEADERS), len(_HEADERS) + 1)
    return has_default_width and table.iloc[:, -2].isin(_ORIGINS).mean() > _MIN_ORIGIN_FRACTION
