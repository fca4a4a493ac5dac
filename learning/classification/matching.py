"""Finds the first rule that holds for a text, with one pass over each of its sentences."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

import re2

from learning.classification.assertions import has_assertion, is_about_an_element, without_claims
from learning.classification.rules import HINTS, RULES, SWAYED_BY_NAMES
from learning.classification.rules.rule import Rule, Term, either
from learning.classification.text import abridge, final_error, sentences, without_names
from learning.diagnostics.causes import Bucket, Cause

_READ_AT_EACH_END = 2000
# A ceiling only: re2 builds its automaton as texts need it.
_AUTOMATON_BYTES = 24 << 20
_NOTATION = {
    " ... ": " +(?:[^ ]+ +){0,4}",
    " ~ ": " +(?:[^ ]+ +)?",
    " ": " *",
    "*": "[a-z]*",
    "#": "[0-9]+",
    ">": "(?: |$)",
}
_ID = re.compile(r"[0-9a-f][0-9a-f]{7}(?:(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{4,}+)")
_SIGNS = re.compile(r"\[[^\]]*\]\*?| \.\.\. | ~ |[ *#>]")
_TEST_FAILED = next(rule for rule in HINTS if rule.cause == Cause.TEST_FAILED)


class _Test(NamedTuple):
    """A clause, with a number standing for each term."""

    rank: int
    needs: frozenset[int]
    unless: int | None
    one_sentence: bool


def first_rule(text: str) -> Rule | None:
    # No rule reads an id, and without them a repeated error is found in the cache.
    return _first_rule(_ID.sub("0a0", abridge(text, _READ_AT_EACH_END)))


@lru_cache(maxsize=1024)
def _first_rule(text: str) -> Rule | None:
    """An assertion's words say what was tested, so a cause must hold without them."""
    rule = _rule_of_output(text)
    if rule is None or rule.cause == Cause.TEST_FAILED or not has_assertion(text):
        return rule
    if rule.cause.bucket == Bucket.UI and is_about_an_element(text):
        return rule
    observed = _rule_of_output(without_claims(text))
    return _TEST_FAILED if observed is None or observed in SWAYED_BY_NAMES else observed


def _rule_of_output(text: str) -> Rule | None:
    """The final error decides if it is specific. A weak rule must hold without mere names too."""
    if (
        "\n" in text
        and (final := final_error(text))
        and (rule := _read(final))
        and rule not in HINTS
        and rule.cause != Cause.MISSING_PATH  # Only the text before it says that it was a program.
    ):
        return rule
    rule = _read(text)
    if rule in SWAYED_BY_NAMES and (plain := without_names(text)) != text:
        return _read(plain)
    return rule


def _read(text: str) -> Rule | None:
    return _first_that_holds(frozenset(map(_lists_in, sentences(text))))


@lru_cache(maxsize=1024)
def _lists_in(sentence: bytes) -> frozenset[int]:
    """The numbers of the lists of phrases that have a phrase in the sentence."""
    found = _phrases(latin=True).Match(sentence) or []
    if not sentence.isascii():
        found += _phrases(latin=False).Match(sentence) or []
    return frozenset(found)


@lru_cache(maxsize=1024)
def _first_that_holds(lists_by_sentence: frozenset[frozenset[int]]) -> Rule | None:
    """Cached apart from the text: messages that differ in their ids hold the same phrases."""
    terms_by_sentence = [
        {term for number in lists for term in _TERMS_BY_LIST[number]} for lists in lists_by_sentence
    ]
    all_terms = {term for terms in terms_by_sentence for term in terms}
    tests = [test for term in all_terms for test in _TESTS_BY_FIRST_TERM[term]]
    ranks = (
        test.rank
        for test in tests
        if test.needs <= all_terms
        and test.unless not in all_terms
        and (not test.one_sentence or any(test.needs <= terms for terms in terms_by_sentence))
    )
    rank = min(ranks, default=None)
    return None if rank is None else RULES[rank]


@cache
def _phrases(*, latin: bool) -> re2.Set:
    """Every list of phrases in one automaton.

    Other scripts get one of their own: their wide alphabet would make each state of the Latin one
    several times larger, and most messages never need them.
    """
    options = re2.Options()
    options.max_mem = _AUTOMATON_BYTES
    options.never_capture = True
    phrases = re2.Set.SearchSet(options)
    for listed in _LISTS:
        # A list with nothing in this script keeps its number, as a class that matches nothing.
        any_one = "|".join(sorted(_expressions(listed, latin=latin))) or r"[^\x00-\x{10FFFF}]"
        phrases.Add(rf"\b(?:{any_one})\b" if latin else any_one)
    phrases.Compile()
    return phrases


def _expressions(listed: str, *, latin: bool) -> Iterator[str]:
    for phrase in map(str.strip, re.split(r",\s|\n", listed)):
        if phrase and phrase.isascii() == latin:
            expression = _SIGNS.sub(lambda sign: _NOTATION.get(sign[0], sign[0]), phrase)
            yield f"(?:^| ){expression}" if re.search("[а-я]", phrase) else expression


def _number_terms() -> tuple[list[Term], dict[int, list[_Test]]]:
    numbers: dict[Term, int] = {}
    tests = defaultdict(list)
    for rank, rule in enumerate(RULES):
        for clause in rule.clauses:
            needed = [numbers.setdefault(term, len(numbers)) for term in clause.terms]
            unless = numbers.setdefault(clause.unless, len(numbers)) if clause.unless else None
            tests[needed[0]].append(_Test(rank, frozenset(needed), unless, clause.one_sentence))
    return list(numbers), {number: tests[number] for number in numbers.values()}


def _number_lists(terms: list[Term]) -> tuple[list[str], list[list[int]]]:
    users = defaultdict(list)
    for number, term in enumerate(terms):
        for listed in either(term):
            users[listed].append(number)
    return list(users), list(users.values())


_TERMS, _TESTS_BY_FIRST_TERM = _number_terms()
_LISTS, _TERMS_BY_LIST = _number_lists(_TERMS)
