import re

import pandas as pd
import pytest

from pm4py_casenotion.pseudonymization.hashing import compute_pseudonym
from pm4py_casenotion.pseudonymization.pseudonymizer import Pseudonymizer

KEY = "correct horse"
USERS = ["田中太郎", "Jürgen Müller", "john.okoro", "Ann Price", "12", "90210", "admin"]


def mask_pseudonyms(text):
    return re.sub(r"id_[0-9a-f]{16}", "#", text)


def build_log(label="Pay"):
    return pd.DataFrame(
        {
            "activity": label,
            "user": USERS,
            "approved_by": "Grace Ho",
            "referrer": "zq/caf%C3%A9",
            "badge": 4478919,
            "amount": 1200,
        }
    )


def pseudonymize_label(label, **options):
    log = build_log(label)
    labels = Pseudonymizer(log, KEY, **options).pseudonymize_frame(log)["activity"]
    return mask_pseudonyms(labels.iloc[0])


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("田中太郎が承認", "##"),
        ("mail müller", "mail #"),
        ("mail mu\u0308ller", "mail #"),
        ("mail MUELLER", "mail #"),
        ("OpenJohnOkoroInbox", "Open#Inbox"),
        ("Pay DE89 3704 0044 0532 0130 00", "Pay #"),
        ("Pay GB29NWBK60161331926819", "Pay #"),
        ("Call +49 (171) 23 45 67", "Call +#"),
        ("Order (Maria Lopez)", "Order (#)"),
        ("Smith approves", "# approves"),
        ("ring smith", "ring #"),
        ("ring van der Berg", "ring #"),
        ("Forward to Maria Page", "Forward to #"),
        ("Call Dr Invoice", "Call Dr #"),
        ("Call J. O'Neill today", "Call # today"),
        ("Mail j.roe@example.org now", "Mail # now"),
        ("/go?to=%2Flogin%3Fas%3Dj.roe%2540example.org", "/go?to=/login?as=#"),
        ("/find?q=Ann%20Price", "/find?q=#"),
        ("/users/jroe/photos", "/users/#/photos"),
        ("/session/3f2a9c1b7e44", "/session/#"),
        ("login from 10.0.12.7", "login from #"),
        ("birthday 1984-03-02", "birthday #"),
        ("Ask Price", "Ask #"),
        ("Ask Grace Ho", "Ask #"),
        ("Ask admin", "Ask #"),
        ("Block user 12", "Block user #"),
        ("/u/12", "/u/#"),
        ("Pay 4478919", "Pay #"),
    ],
)
def test_possible_name_in_label_is_replaced(label, expected):
    assert pseudonymize_label(label) == expected


@pytest.mark.parametrize(
    "label",
    ["Step 12", "Late by 12 days", "view price", "Add to Cart", "Record Goods Receipt", "Error 404",
     "A_SUBMITTED", "openSettingsPage", "/shop/checkout?step=2"],
)  # fmt: skip
def test_label_of_common_words_is_unchanged(label):
    assert pseudonymize_label(label) == label


def test_existing_pseudonym_is_unchanged():
    label = "Pay id_48f46da4ff678052"
    assert Pseudonymizer(build_log(), KEY).pseudonymize_label(label) == label


@pytest.mark.parametrize(
    ("label", "options", "expected"),
    [
        ("Rechnung prüfen", {}, "#"),
        ("Rechnung prüfen", {"readable_labels": ["Rechnung prüfen"]}, "Rechnung prüfen"),
        ("Rechnung an Lopez", {"readable_labels": ["rechnung"]}, "Rechnung an #"),
        ("Rechnung prüfen", {"readable_keys": ["activity"]}, "Rechnung prüfen"),
        ("Rechnung an müller", {"readable_keys": ["activity"]}, "Rechnung an #"),
        ("Rechnung an a@b.de", {"readable_keys": ["activity"]}, "Rechnung an #"),
        ("Ask Ann Price", {"readable_labels": ["Price"]}, "Ask #"),
    ],
)
def test_readable_options_exempt_only_what_they_name(label, options, expected):
    assert pseudonymize_label(label, **options) == expected


def test_name_has_one_pseudonym_in_columns_and_labels():
    log = build_log("OpenJohnOkoroInbox")
    result = Pseudonymizer(log, KEY).pseudonymize_frame(log)
    pseudonym = compute_pseudonym("john.okoro", KEY)
    assert (result["user"][2], result["activity"][0]) == (pseudonym, f"Open{pseudonym}Inbox")
    assert result[["approved_by", "referrer", "badge"]].map(mask_pseudonyms).eq("#").all(axis=None)
    assert result["amount"].eq(1200).all()


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("12 steps by 90210 on 2024-03-12 12:30", "12 steps by # on 2024-03-12 12:30"),
        ("Paid 12,345.50 EUR too much in May.", "Paid 12,345.50 EUR too much in May."),
        ("Came by zq/caf%C3%A9", "Came by #"),
        ("mean badge 4,478,919 (typically 57)", "mean badge # (typically 57)"),
        ("Ask Lopez, or user 12.", "Ask #, or user #."),
    ],
)
def test_message_keeps_counts_and_hides_identifiers(message, expected):
    actual = Pseudonymizer(build_log(), KEY).pseudonymize_message(message)
    assert mask_pseudonyms(actual) == expected


@pytest.mark.parametrize(
    "text",
    ["担当は田中太郎です", "by MULLER", "JohnOkoro", "Ann  Price", "90210", "4478919", "x@y.org"],
)
def test_find_leaks_detects_known_identifiers(text):
    assert Pseudonymizer(build_log(), KEY).find_leaks(text)


def test_find_leaks_ignores_ordinary_text():
    text = "The admin changed the price in 12 of 90,210 cases."
    assert Pseudonymizer(build_log(), KEY).find_leaks(text) == []
