"""Separates what a failed assertion claims from what it observed.

"Rate limit docs link is broken" names a topic. "Expected 200, got HTTP 429" reports a cause.
"""

import re

_MARKER = r"""
    \b(?: Assert(?:ion)?(?:Failed)?(?:Error|Exception) | ExpectationFailedException
        | ExpectationNotMetError | ComparisonFailure | Minitest::Assertion
        | [Aa]ssertion\ failed | Assert\.\w++(?:\(\))?\ (?:failed|Failure) | Failed\ asserting )\b
"""
_ASSERTION = re.compile(_MARKER, re.VERBOSE)
_CLAIM = re.compile(rf"{_MARKER} (?:[:\ ]*+\n)? .*+", re.VERBOSE)
_OBSERVED = re.compile(r"(?i)\b(?:got|received|but was|actual|failed with|unexpected)\b.*+")
_QUOTED_ERROR = re.compile(
    r"\b[A-Z]\w+(?:Error|Exception)(?:: |\().*+|\[Errno .*+|\bnet::ERR_.*+"
    r"|^[: ]++[45]\d\d(?: [A-Z]\w++)++$"  # An HTTP status line, and nothing else.
)
# Browser and desktop tools report a missing or hidden element as a failed assertion.
_ELEMENT = re.compile(r"(?i)\b(?:(?:web)?elements?|locator|selector)\b|XCTAssert")


def has_assertion(text: str) -> bool:
    return _ASSERTION.search(text) is not None


def is_about_an_element(text: str) -> bool:
    return _ELEMENT.search(text) is not None


def without_claims(text: str) -> str:
    """Keeps the rest of the output, and of each assertion the value or error that it received."""
    return _CLAIM.sub(_observed, text)


def _observed(claim: re.Match[str]) -> str:
    message = _ASSERTION.sub("", claim[0])
    found = _OBSERVED.search(message) or _QUOTED_ERROR.search(message)
    return found[0] if found else ""
