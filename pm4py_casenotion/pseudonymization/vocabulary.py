"""The words that are known not to be names. Pseudonymization replaces all others."""

import functools
import gzip
from enum import IntEnum
from pathlib import Path

WORD_LIST_PATH = Path(__file__).with_name("english_words.txt.gz")


class WordClass(IntEnum):
    """How likely a word is to be a name, in ascending order."""

    COMMON = 0
    """A dictionary word that is not a name, such as "invoice"."""
    PROCESS = 1
    """A surname that event logs use as an ordinary word, such as "price"."""
    NAME_LIKE = 2
    """Any other dictionary word that is also a name, such as "smith"."""
    UNKNOWN = 3


# No common first names, so that two of these words do not form a full name.
_PROCESS_WORDS = """
    able acts am an android as at back bad bank batch be begin best big billing bills blank block
    board body bold bond book books bottom box branch brand bridge button cabinet call cancel card
    carrier carry case cash center channel chart check child choice class clear clerk click client
    close closure cloud coach coffee cost counts cover creation creator credit crew cross current
    daily dates day days deal deck delay dial do doctor door down driver due duty early edge else
    enterprise exit factor fails fast favorite favorites fee field fields file files fine fix font
    form forward frame free friend games gap gift given go good goods guard guest handler hard hash
    held high hold holder holding holiday home host house human ice in inc internet it job jobs
    journey just key keys kitchen large law leader lease ledger left line lines link list little
    loan lock long look loop lot low lower mail main major manual many march marker marks master
    means media merchant meta min minor miss mix mobile money more morning music my near new normal
    null numbers nurse officer oh old overall pack page pair pane parent pass patch peer people
    person persons pick place plain player poll pool port post power press price prime prior profit
    quick range rank re reach read reader reading ready real reason record register render rep ring
    risk roles roll room root route row rule running sale sales sample samples scales season seats
    sec secretary see self sell seller sellers senior service session sessions set settle severe
    sheets short shows small so speed staff stage standard start states stock stops story street
    styles super target tell test than to tower trail trainer treasury true trust tutor via wait
    waits weekly weeks weight welcome well wire word work works you
""".split()  # noqa: SIM905
_TECHNICAL_WORDS = """
    analytics api app approver apps asp aspx async auth autosave backend backorder barcode bot bpmn
    cancelled carsharing casenotion changelog chatbot checkbox checkin checkout chf config crm css
    csv ctrl dataset dayfirst december deduplicate docs docx dropdown ecommerce edi erp eur faq
    february friday fridays fulfillment gbp gif gz helpdesk homepage hr html http https ios ip
    january jpg js json july kyc lifecycle login logoff logon logout lrnet metadata mfa monday
    mondays moodle nan navbar november october offboarding offline ok onboard onboarding otp outlier
    outliers pageview params parquet paywall pdf php plugin png pnml po popup pr pre preapproved
    prefill prepayment py realtime reassign reopen resegment resend resubmit resubmitted rfq sap
    saturday saturdays scorm screenshot september sidebar signin signout signup sku sms sql srm sso
    sunday sundays svg thursday thursdays timeline timeout timestamp timezone todo toml toolbar
    tooltip tuesday tuesdays txt ui unassign unassigned unenrol unenrolled unfollow unlink unmute
    unpublish untimed upsell url usd username utc vat walkthrough webhook webinar webshop wednesday
    wednesdays wiki wishlist workflow workspace www xes xlsx xml
""".split()  # noqa: SIM905


def classify_word(word: str) -> WordClass:
    """Return the class of `word`, ignoring letter case.

    >>> [classify_word(word).name for word in ("Invoice", "Price", "smith", "Okoro")]
    ['COMMON', 'PROCESS', 'NAME_LIKE', 'UNKNOWN']
    """
    return _load_word_classes().get(word.lower(), WordClass.UNKNOWN)


@functools.cache
def _load_word_classes() -> dict[str, WordClass]:
    words = gzip.decompress(WORD_LIST_PATH.read_bytes()).decode().split()
    classes = {
        word.lower(): WordClass.COMMON if word.islower() else WordClass.NAME_LIKE for word in words
    }
    classes |= {word: WordClass.PROCESS for word in _PROCESS_WORDS if classes.get(word)}
    return classes | dict.fromkeys(
        [*_TECHNICAL_WORDS, *"abcdefghijklmnopqrstuvwxyz"], WordClass.COMMON
    )
