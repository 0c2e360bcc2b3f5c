"""Count the names that remain in pseudonymized labels if no column of the log holds them.

Run `python -m benchmarks.pseudonyms`. It needs Faker, whose names had no part in the word list.
"""

import re

import pandas as pd
from faker import Faker

from pm4py_casenotion.pseudonymization.pseudonymizer import Pseudonymizer

LOCALES = ("en_US", "en_GB", "en_IN", "de_DE", "fr_FR", "es_ES", "nl_NL", "pl_PL", "tr_TR",
           "ja_JP", "zh_CN", "ru_RU")  # fmt: skip
TEMPLATES = ("Order ({} {})", "mail {}.{}", "Open{}{}Inbox", "/{}/{}/view")
NAME_COUNT = 500
SEED = 3


def count_remaining_parts(pseudonymizer: Pseudonymizer, template: str, parts: list[str]) -> int:
    """Return how many of a name's `parts` remain in the pseudonymized `template`."""
    parts = [part.lower() for part in parts] if template.islower() else parts
    label = pseudonymizer.pseudonymize_label(template.format(*parts))
    remainder = re.sub("|".join([r"id_\w{16}", *re.findall(r"\w+", template)]), " ", label)
    return sum(part in remainder for part in parts)


def main() -> None:
    pseudonymizer = Pseudonymizer(pd.DataFrame({"activity": ["Pay"]}), "benchmark")
    rows = {}
    for locale in LOCALES:
        faker = Faker(locale)
        faker.seed_instance(SEED)
        counts = [
            count_remaining_parts(
                pseudonymizer,
                TEMPLATES[index % len(TEMPLATES)],
                [faker.first_name(), faker.last_name()],
            )
            for index in range(NAME_COUNT)
        ]
        rows[locale] = {"names": NAME_COUNT, "one part": counts.count(1), "both": counts.count(2)}
    table = pd.DataFrame.from_dict(rows, orient="index")
    print(pd.concat([table, table.sum().to_frame("all").T]).to_string())


if __name__ == "__main__":
    main()
