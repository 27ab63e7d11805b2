"""Which of two classes is the disease, where their names tell."""

import re
from typing import Any

from jsig.text.clinical_columns import loosely
from jsig.text.wording import Decision, listed

_UNAFFECTED = re.compile(
    r"(.*[ _-])?(controls?|ctr?l|hc|normal|healthy|neg(ative)?|benign|unaffected|untreated"
    r"|uninfected|wt|wild[ _-]?type|sham|vehicle|placebo|reference|mock|susceptible|sensitive"
    r"|alive|living|survivors?|good|mild|cured|remission|low|absent|free|adjacent"
    r"|reactive|uninvolved)([ _-]\w+)?"
    r"|no|none|false|-|\w+-"
)
_AFFECTED = re.compile(
    r"(.*[ _-])?(cases?|patients?|diseased?|tumou?r|cancer|carcinoma|malignant|pos(itive)?"
    r"|affected|infected|resistant|dead|deceased|poor|severe|relapsed?|recurren(t|ce)|high"
    r"|metasta\w+|sepsis|responders?|mutant|mutated|present)([ _-]\w+)?|yes|true|\w*\+"
)
_NEGATED = re.compile(r"(?:non[ _-]?|not?[ _-])(.+)")
# Letters that tell only in pairs: resistant, tumour, responder.
_PAIRS = (("r", "s"), ("t", "n"), ("r", "nr"), ("p", "n"), ("y", "n"), ("pcr", "rd"))


def told_positive(classes: tuple[Any, ...]) -> int | None:
    words = tuple(map(loosely, classes))
    if len(words) != 2:
        return None
    for pair in _PAIRS:
        if set(pair) == set(words):
            return words.index(pair[0])
    first, second = map(_affected, words, words[::-1])
    return None if first == second else int(second > first)


def _affected(word: str, other: str) -> int:
    """1 for the disease, -1 for its absence, and 0 if the word does not tell."""
    if negated := _NEGATED.fullmatch(word):
        # Beside "smoker", a non-smoker is unaffected. Non-Hodgkin lymphoma beside another is not.
        return -(_affected(negated[1], other) or other in negated[1])
    if "survival" in word:
        return bool(re.search("low|short|poor", word)) - bool(re.search("high|long|good", word))
    # "Tumour-adjacent normal" is unaffected, whatever else it says.
    return -1 if _UNAFFECTED.fullmatch(word) else bool(_AFFECTED.fullmatch(word))


def on_default_positive(classes: tuple[Any, ...]) -> tuple[str, ...]:
    """Nothing needs saying if the later class is plainly the positive one, as 1 is beside 0."""
    code = told_positive(classes)
    if len(classes) != 2 or code == 1 or tuple(map(loosely, classes)) == ("0", "1"):
        return ()
    why = "the later in sorted order" if code is None else "to judge by the names"
    return (
        Decision(
            f"The positive class is {classes[1 if code is None else code]!r}, {why}: sensitivity "
            "and weights are about it. Name the other with --positive (positive=)."
        ),
    )


def positive_code(positive: Any, classes: tuple[Any, ...]) -> int | None:
    """The disease class: the one named, else of two the one whose name tells, or the later."""
    if positive is None:
        told = told_positive(classes)
        return told if told is not None or len(classes) != 2 else 1
    for spell in (lambda label: label, str, lambda label: str(label).casefold()):
        matches = [code for code, label in enumerate(classes) if spell(label) == spell(positive)]
        if len(matches) == 1:
            return matches[0]
    raise ValueError(f"The positive class {positive!r} is not one of {listed(classes, 20)}.")
