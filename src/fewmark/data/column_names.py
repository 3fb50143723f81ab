"""What the name of a sample sheet's column says about it."""

import re
from typing import Literal

Role = Literal["patient", "batch", "covariate", "diagnosis", "other"]

_PATIENT = re.compile(
    r"((bcr|unique|study|source|sample|characteristics?|anon\w*) )*"
    r"((patient|subject|donor|individual|participant|person|case|animal|mouse|pat|pt|subj)s?"
    r" ?(submitter )?(id|ids|identifier|no|nr|num|number|code|barcode|name|uuid)?|pid|usubjid)( ch1)?( \d+)?"
)
# The first role with a matching word wins: "age at diagnosis" is a covariate, and "tumour site" is no laboratory.
_WORDS: tuple[tuple[Role, str], ...] = (
    ("covariate", r"age|sex|gender|purity|cellularity|race|ethnicity|ancestry|bmi|smok\w+|tumou?r (content|fraction)"),
    ("diagnosis", r"(tumou?r|primary|anatomic\w*|disease|metasta\w+|body) site"),
    (
        "batch",
        r"\w*batch\w*|(plate|slide|sentrix|chip|array|lane|flow ?cell|run|site|cohort|study|cent(er|re))(s|id)?|"
        r"lab|laboratory|hospital|institut\w+|supplier|tss|data ?set|series|platform|instrument|sequencer|scanner|"
        r"kit|lot|protocol|operator|technician|material|preservation|ffpe|fixation|storage|extraction|rin|dv ?200|"
        r"ha?emolysis|depth|library (size|prep\w*)|(scan|processing|collection|submission|hyb\w*) (date|day)|^date$",
    ),
    (
        "diagnosis",
        r"\w*(class|type|label|grade|stage|cluster|diagnos|histolog|patholog|surviv)\w*|family|disease|cancer|tumou?r|"
        r"condition|status|outcome|response|os|pfs|dfs|rfs|event|dead|death|time|relapse|recurrence|t|n|m|tnm",
    ),
)


def column_role(name: str) -> Role:
    """Say what a column holds, going by its name alone.

    Parameters
    ----------
    name : str
        The column's name, in any letter case and with any punctuation.

    Returns
    -------
    str
        "patient", "batch", "covariate" (such as age), "diagnosis" (which includes outcomes) or "other".

    Examples
    --------
    >>> [column_role(name) for name in ("PATIENT_ID", "patient age", "Sentrix_ID", "WHO grade", "colour")]
    ['patient', 'covariate', 'batch', 'diagnosis', 'other']
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    words = " ".join(re.findall(r"ch1|[^\W\d_]+|\d+", spaced))
    if _PATIENT.fullmatch(words):
        return "patient"
    return next((role for role, pattern in _WORDS if re.search(rf"\b({pattern})\b", words)), "other")
