"""Inference of each row's course for exports without a course column."""

import pandas as pd

_COURSE_ID_PATTERN = r"course with (?:the )?id '\d+'"


def infer_courses(table: pd.DataFrame) -> pd.Series:
    """Return the course of each row of ``table``, which is in chronological order, or NaN.

    A course page's context names the course. A row inside a module takes its user's most recent
    course, and each module is then assigned to the majority course of its rows.
    """
    contexts = table["context"].astype(object)
    descriptions = table.get("description", contexts).astype(object).fillna("")
    prefixes = contexts.str.extract("^([^:]+): ", expand=False)
    # The context prefix is translated, but the description of a course view is not.
    view_prefixes = prefixes[descriptions.str.contains(f"viewed the {_COURSE_ID_PATTERN}")].mode()
    course_prefix = view_prefixes.iloc[0] if len(view_prefixes) else "Course"
    course_contexts = contexts.where(prefixes == course_prefix)
    courses = course_contexts.str.removeprefix(f"{course_prefix}: ")
    if courses.nunique() <= 1:
        return courses.ffill().bfill() if courses.notna().any() else courses
    is_in_module = prefixes.notna() & courses.isna()
    last_user_courses = courses.groupby(table["user"]).ffill()
    inferred_courses = last_user_courses.fillna(courses.ffill()).where(is_in_module)
    module_ids = descriptions.str.extract(r"course module (?:with )?id '(\d+)'", expand=False)
    votes = pd.DataFrame({"module": module_ids, "course": inferred_courses}).dropna().value_counts()
    course_by_module = votes.reset_index().drop_duplicates("module").set_index("module")["course"]
    majority_courses = module_ids.map(course_by_module).astype(object)
    return courses.fillna(majority_courses).fillna(inferred_courses)
