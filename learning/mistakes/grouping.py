"""Which failures are one mistake, which remedy they agree on, and whether that is a lesson."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import TypeVar

from rapidfuzz import fuzz, process

from learning.diagnostics.causes import Cause
from learning.diagnostics.finding import wording_of
from learning.mistakes.calls import Call, Remedy, RemedyKind
from learning.mistakes.commands import steps_of
from learning.mistakes.paths import SCRATCH, ancestors
from learning.mistakes.recoveries import Recovery
from learning.mistakes.retries import RED
from learning.mistakes.symptoms import GONE_FROM_GIT, Symptom, Topic, trigger

MIN_SESSIONS = 2
MAX_UNEXPLAINED = 0.7
MIN_GUESSES_FOR_WIDE_FAMILY = 3
# Of two messages that state one rule.
MIN_SIMILARITY = {Topic.SAFEGUARD: 75, Topic.LINT: 80, Topic.ERROR: 88}

Key = TypeVar("Key", bound=Hashable)
Item = TypeVar("Item")
RemedyKey = tuple[RemedyKind, str]

# One of these explains failures that look different. Other remedies belong to their symptom.
_CAUSES = frozenset(
    {
        RemedyKind.FOLDER,
        RemedyKind.FIXER,
        RemedyKind.VARIABLE,
        RemedyKind.FIRST_STEP,
        RemedyKind.RUNNER,
        RemedyKind.NO_RUNNER,
        RemedyKind.PROGRAM,
        RemedyKind.FILE,
        RemedyKind.MOVE,
        RemedyKind.NAMING,
        RemedyKind.INPUT,
        RemedyKind.RENAME,
    }
)
_WAYS_TO_RUN = frozenset({RemedyKind.PROGRAM, RemedyKind.RUNNER, RemedyKind.FIRST_STEP})
_MIN_GUESSES = {RemedyKind.MOVE: 2, RemedyKind.NAMING: 2}
# Mistakes on these topics are lessons even with no remedy, and are never joined to others.
_STAND_ALONE = frozenset(
    {Topic.LINT, Topic.FORMAT, Topic.SHELL, Topic.SIZE, Topic.HOOK, Topic.SAFEGUARD, Topic.IGNORED}
)


@dataclass(frozen=True, eq=False)
class FoundSighting:
    call: Call
    symptom: Symptom
    recovery: Recovery
    wasted: tuple[tuple[Call, float], ...]  # Each call until recovery, with its seconds.
    later: Sequence[Call]

    @property
    def is_hidden(self) -> bool:
        is_piped = any(not step.is_checked for step in steps_of(self.call))
        has_code = (self.call.error or "").startswith("Exit code")
        return is_piped and not has_code and self.symptom.topic != Topic.SAFEGUARD


@dataclass
class Group:
    sightings: list[FoundSighting]
    remedy: Remedy | None = None
    triggers: set[str] = field(default_factory=set)  # Beyond those of its sightings.
    missing_folder: str = ""
    is_unguessable: bool = False  # Its files have numbers or dates in their names.

    @property
    def sessions(self) -> int:
        return _sessions(self.sightings)

    @property
    def remedies(self) -> list[Remedy]:
        """The remedy, then any other of its kind that was seen nearly as often."""
        if not self.remedy:
            return []
        support = _support(self.sightings)
        enough = max(MIN_SESSIONS, support[self.remedy.key] / 2)
        kinds = _WAYS_TO_RUN if self.remedy.kind in _WAYS_TO_RUN else {self.remedy.kind}
        seen = {r.key: r for each in self.sightings for r in each.recovery.remedies}
        others = (
            seen[key]
            for key, sessions in support.most_common()
            if key[1] != self.remedy.right and key[0] in kinds and sessions >= enough
        )
        return [self.remedy, *others][:2]

    @property
    def is_sandboxed(self) -> bool:
        return any("sandbox" in way.lower() for s in self.sightings for way in s.recovery.bypasses)

    def uses_of(self, remedy: Remedy) -> list[Remedy]:
        return [r for each in self.sightings for r in each.recovery.remedies if r.key == remedy.key]

    @cached_property
    def symptom(self) -> Symptom:
        """The one that most sessions met."""
        alike = self.sightings
        for part in ("topic", "trigger", "action"):
            parts = _group_by(alike, attrgetter(f"symptom.{part}")).values()
            alike = max(parts, key=lambda same: (_sessions(same), len(same)))
        return alike[-1].symptom


def group_sightings(
    sightings: list[FoundSighting], existing: Collection[str], worked: Collection[str]
) -> list[Group]:
    """The repeated mistakes of one repository.

    `existing` holds the paths that calls have used, and `worked` the command lines that worked.
    """
    _drop_narrow_rules(sightings)
    in_missing_folders = list(_missing_folders(sightings, existing))
    taken = {each for group in in_missing_folders for each in group.sightings}
    rest = [each for each in sightings if each not in taken]
    support = _support(rest)
    groups = [
        Group(part, _agreed_remedy(part, support))
        for same in _group_by(rest, lambda s: s.symptom.group or s.symptom.trigger).values()
        for part in _split_by_cause(same)
    ]
    groups = [_with_families(group) for group in _join_variants(_join_by_remedy(groups))]
    lessons = [group for group in groups if _is_lesson(group)]
    alone = [each for group in groups if group.sessions == 1 for each in group.sightings]
    lessons += _families(alone)
    return [*in_missing_folders, *(each for each in lessons if not _is_transient(each, worked))]


def group_of(sightings: list[FoundSighting]) -> Group:
    return Group(sightings, _agreed_remedy(sightings))


def _drop_narrow_rules(sightings: list[FoundSighting]) -> None:
    """A rule about paths needs several different guesses, or naming the file says more."""
    remedies = (remedy for each in sightings for remedy in each.recovery.remedies)
    guesses = Counter(key for key, _ in {(remedy.key, remedy.wrong) for remedy in remedies})
    for each in sightings:
        each.recovery.remedies = [
            remedy
            for remedy in each.recovery.remedies
            if guesses[remedy.key] >= _MIN_GUESSES.get(remedy.kind, 1)
        ]


def _group_by(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def _sessions(sightings: Iterable[FoundSighting]) -> int:
    return len({each.call.session for each in sightings})


def _seen_failing(sightings: Iterable[FoundSighting]) -> int:
    """The sessions in which the call itself failed. Behind a pipe, only its output says so."""
    return _sessions(each for each in sightings if not each.is_hidden)


def _recurs(sightings: list[FoundSighting]) -> bool:
    return _seen_failing(sightings) >= MIN_SESSIONS or _sessions(sightings) > MIN_SESSIONS


def _support(sightings: Iterable[FoundSighting]) -> Counter[RemedyKey]:
    """In how many sessions each remedy was seen."""
    seen = {(r.key, each.call.session) for each in sightings for r in each.recovery.remedies}
    return Counter(key for key, _ in seen if key != (RemedyKind.INPUT, ""))


def _agreed_remedy(
    sightings: list[FoundSighting], elsewhere: Counter[RemedyKey] | None = None
) -> Remedy | None:
    here = _support(sightings)
    elsewhere = elsewhere or here
    # Among equals, the latest sighting's likeliest remedy wins.
    believed = (
        remedy
        for each in reversed(sightings)
        for remedy in each.recovery.remedies
        if remedy.is_sure
        or here[remedy.key] >= MIN_SESSIONS
        or (
            _may_be_shared(remedy, each.symptom)
            and elsewhere[remedy.key] >= _min_sessions_for(remedy)
        )
    )
    if all(each.symptom.needs_remedy for each in sightings):
        least = _sessions(filter(_has_ended, sightings)) * (1 - MAX_UNEXPLAINED)
        believed = (r for r in believed if here[r.key] >= least or r.kind == RemedyKind.REPORTED)
    return max(
        believed,
        key=lambda r: (
            here[r.key],
            elsewhere[r.key],
            r.kind in _MIN_GUESSES,
            r.is_sure,
            not r.call.failed,
            bool(r.example) and "…" not in r.example,
            -len(r.example),
        ),
        default=None,
    )


def _has_ended(sighting: FoundSighting) -> bool:
    """A failure that the session left as it was speaks neither for a remedy nor against it."""
    return sighting.recovery.ended_by is not None and not sighting.recovery.bypasses


def _is_cause(remedy: Remedy) -> bool:
    return remedy.kind in _CAUSES and bool(remedy.right)


def _may_be_shared(remedy: Remedy, symptom: Symptom) -> bool:
    """A fixer mends only some rules, and agents call a server's other tools whatever has failed."""
    is_other_tool = remedy.kind == RemedyKind.FIRST_STEP and not remedy.call.command
    is_cause = _is_cause(remedy) or _is_way_to_check(remedy, symptom)
    return is_cause and not is_other_tool and symptom.topic != Topic.LINT


def _is_way_to_check(remedy: Remedy, symptom: Symptom) -> bool:
    """Run the wrong way, a check is red in another place each time."""
    return remedy.kind == RemedyKind.WORDS and bool(remedy.right) and symptom.cause in RED


def _min_sessions_for(remedy: Remedy) -> int:
    """Agents read a folder's main files anyway, so two of them doing so shows little."""
    is_unlike = fuzz.partial_ratio(*map(posixpath.basename, (remedy.wrong, remedy.right))) < 85
    return MIN_SESSIONS + (remedy.kind == RemedyKind.FILE and is_unlike)


def _missing_folders(sightings: list[FoundSighting], existing: Collection[str]) -> Iterator[Group]:
    """Different guesses below one folder in which nothing was ever found."""

    def first_unknown(sighting: FoundSighting) -> str:
        folders = ancestors(sighting.symptom.subject)
        return next((each for each in folders if each not in existing or each in missing), "")

    paths = [each for each in sightings if each.symptom.topic == Topic.PATH]
    # A folder may exist on one branch, and still be missing for most sessions.
    named = _group_by(paths, lambda each: each.symptom.subject)
    missing = {path for path, same in named.items() if _sessions(same) >= MIN_SESSIONS}
    inside = (each for each in paths if each.symptom.subject[0] not in "/~")
    for folder, same in _group_by(inside, first_unknown).items():
        guesses = {each.symptom.subject for each in same}
        remedy = _agreed_remedy(same)
        is_elsewhere = remedy and remedy.kind in (RemedyKind.FOLDER, RemedyKind.FIRST_STEP)
        # That no call has used a folder does not show it to be missing.
        is_shown = (remedy and not is_elsewhere) or (not remedy and folder in guesses)
        if folder and len(guesses) > 1 and _sessions(same) >= MIN_SESSIONS and is_shown:
            yield Group(same, remedy, {trigger("under", folder)}, folder)


def _split_by_cause(same: list[FoundSighting]) -> Iterator[list[FoundSighting]]:
    """An error that names nothing may have several causes, which their remedies tell apart."""
    symptom = same[0].symptom
    is_vague = symptom.topic == Topic.ERROR and (symptom.needs_remedy or not symptom.group)
    if not is_vague and symptom.topic != Topic.DIRECTORY:
        yield same
        return
    support = _support(same)

    def cause(sighting: FoundSighting) -> RemedyKey | None:
        keys = [remedy.key for remedy in sighting.recovery.remedies]
        if symptom.topic == Topic.DIRECTORY:
            keys = [key for key in keys if key[0] == RemedyKind.FOLDER]
        best = max(keys, key=lambda key: support[key], default=None)
        return best if best and support[best] >= MIN_SESSIONS else None

    parts = _group_by(same, cause)
    unexplained = parts.pop(None, [])
    is_reported = any(key and key[0] == RemedyKind.REPORTED for key in parts)
    others, ended = sum(map(_has_ended, unexplained)), sum(map(_has_ended, same))
    is_rarely_cured = others > ended * MAX_UNEXPLAINED and not is_reported
    if symptom.has_left_root:
        parts[RemedyKind.FOLDER, "."] += unexplained
    elif parts and symptom.needs_remedy and is_rarely_cured:
        return  # The symptom is common, and a remedy follows it by chance.
    elif parts and symptom.needs_remedy:
        max(parts.values(), key=len).extend(s for s in unexplained if not s.recovery.was_edited)
        yield from ([each] for each in unexplained if each.recovery.was_edited)
    elif parts:
        max(parts.values(), key=len).extend(unexplained)
    else:
        yield unexplained
    yield from filter(None, parts.values())


def _join_by_remedy(groups: list[Group]) -> list[Group]:
    alternatives = _alternatives(groups)

    def cause(group: Group) -> Hashable:
        symptom, remedy = group.symptom, group.remedy
        if symptom.has_left_root and not (
            remedy and remedy.kind == RemedyKind.FOLDER and _is_repeated(group)
        ):
            group.remedy = remedy if remedy and remedy.key == (RemedyKind.FOLDER, ".") else None
            return RemedyKind.FOLDER, "."
        if remedy and remedy.kind == RemedyKind.FIXER and symptom.topic != Topic.LINT:
            return remedy.key  # Whatever a check prints, what this command mends is formatting.
        if not remedy and symptom.step and symptom.topic == Topic.ERROR and group.is_sandboxed:
            return "sandbox", symptom.step.program  # A sandbox makes one program fail in many ways.
        if not remedy or symptom.topic in _STAND_ALONE:
            return id(group)
        tool = symptom.step.program if symptom.step else symptom.action
        is_named = remedy.right.startswith("-") or symptom.topic == Topic.COMMAND
        is_named |= _is_way_to_check(remedy, symptom)
        if remedy.kind == RemedyKind.WORDS and is_named:
            return (*remedy.key, tool, symptom.topic)
        if not _is_cause(remedy):
            return id(group)
        if remedy.kind == RemedyKind.INPUT:
            return *remedy.key, tool
        kind, right = alternatives.get(remedy.key, remedy.key)
        return RemedyKind.RUNNER if kind == RemedyKind.PROGRAM else kind, right

    joined = []
    for same in _group_by(groups, cause).values():
        same.sort(key=lambda group: (not group.remedy, -group.sessions))
        joined.append(Group([each for part in same for each in part.sightings], same[0].remedy))
    return joined


def _alternatives(groups: list[Group]) -> dict[RemedyKey, RemedyKey]:
    """Two ways to run a program that cure the same error are one remedy, under the first's key."""
    same: dict[RemedyKey, RemedyKey] = {}
    for group in sorted(groups, key=lambda group: -group.sessions):
        if group.remedy and group.remedy.kind in (RemedyKind.PROGRAM, RemedyKind.RUNNER):
            first = same.get(group.remedy.key, group.remedy.key)
            for remedy in group.remedies:
                same.setdefault(remedy.key, first)
    return same


def _join_variants(groups: list[Group]) -> list[Group]:
    """A repeated error takes in those that differ only in a guess, and have no other cause."""
    joined, leaders = [], dict[str, Group]()
    order = sorted(
        groups, key=lambda g: (g.symptom.is_unnamed_rule, not _has_cause(g), -g.sessions)
    )
    for group in order:
        symptom = group.symptom
        is_guessed = symptom.topic == Topic.ERROR and symptom.guess and not symptom.needs_remedy
        name = symptom.family if is_guessed else ""
        words = symptom.message if symptom.topic == Topic.SAFEGUARD else ""
        if symptom.topic == Topic.LINT and symptom.message:
            words = f"{symptom.topic}: {wording_of(symptom.message)}"
        if symptom.topic == Topic.ERROR and symptom.group and not (name or symptom.needs_remedy):
            words = f"{symptom.action.partition(' ')[0]} {symptom.line}"
        if words and (symptom.topic != Topic.LINT or symptom.is_unnamed_rule):
            like = process.extractOne(
                words, list(leaders), scorer=fuzz.ratio, score_cutoff=MIN_SIMILARITY[symptom.topic]
            )
            name = like[0] if like else words
        elif words:
            leaders.setdefault(words, group)  # A filter may cut a rule's name from its finding.
        if (leader := leaders.get(name)) and not _has_cause(group):
            leader.sightings += group.sightings
            leader.remedy = (
                leader.remedy if _has_cause(leader) else _agreed_remedy(leader.sightings)
            )
            continue
        if name and (group.sessions > 1 or words):
            leaders.setdefault(name, group)
        joined.append(group)
    return joined


def _has_cause(group: Group) -> bool:
    return bool(group.remedy and _is_cause(group.remedy) and _is_repeated(group))


def _with_families(group: Group) -> Group:
    """Where the wrong guesses vary, the next one will be new too."""
    symptoms = {s.symptom.group or s.symptom.trigger: s.symptom for s in group.sightings}.values()
    for family, alike in _group_by(symptoms, lambda symptom: symptom.family).items():
        is_wide = alike[0].topic in (Topic.PATH, Topic.PROGRAM)
        enough = MIN_GUESSES_FOR_WIDE_FAMILY if is_wide else MIN_SESSIONS
        if family and len(alike) >= enough and not alike[0].needs_remedy:
            group.triggers.add(family)
    if group.remedy and group.remedy.kind == RemedyKind.NAMING:
        group.triggers.update(filter(None, (each.ending for each in symptoms)))
    return group


def _is_repeated(group: Group) -> bool:
    return bool(group.remedy and _support(group.sightings)[group.remedy.key] >= MIN_SESSIONS)


def _is_lesson(group: Group) -> bool:
    sightings, symptom = group.sightings, group.symptom
    if not _recurs(sightings) and not _is_repeated(group):
        return False
    if symptom.topic == Topic.SIZE and symptom.subject.startswith(("/", "~")):
        return group.sessions > MIN_SESSIONS  # Often the saved output of one command.
    if symptom.topic == Topic.PATH and not group.remedy and SCRATCH.match(symptom.subject):
        return False
    if symptom.topic == Topic.LINT:
        # The same finding in the same place each time is old code, not a new mistake.
        places = {(each.symptom.file, each.symptom.line) for each in sightings}
        return len(places) > 1 or not symptom.file or any(s.recovery.ended_by for s in sightings)
    is_bypassed = _recurs([each for each in sightings if each.recovery.bypasses])
    if symptom.topic in _STAND_ALONE or _is_repeated(group) or is_bypassed:
        return True
    if all(each.symptom.needs_remedy for each in sightings):
        return bool(group.remedy and group.remedy.kind == RemedyKind.REPORTED)
    transient = sum(each.recovery.was_transient for each in sightings)
    edited = sum(each.recovery.was_edited and not symptom.states_rule for each in sightings)
    if (transient + edited) * 2 > len(sightings):
        return False
    return bool(group.remedy) or group.sessions >= symptom.min_sessions


def _is_transient(group: Group, worked: Collection[str]) -> bool:
    """A command that mostly works as it was written, with no remedy, met a temporary fault."""
    symptom = group.symptom
    if group.remedy or symptom.topic != Topic.ERROR or not symptom.step or symptom.states_rule:
        return False
    is_bypassed = any(each.recovery.bypasses for each in group.sightings)
    if is_bypassed or symptom.step.is_inline_script or symptom.cause == Cause.SHELL_SYNTAX:
        return False
    steps = (each.symptom.step for each in group.sightings if each.symptom.step)
    shared = set.intersection(*(set(step.words) for step in steps))
    alike = (
        line for line in worked if symptom.step.head in line and all(w in line for w in shared)
    )
    return sum(1 for _ in alike) > len(group.sightings) and not symptom.guess


def _families(alone: list[FoundSighting]) -> Iterator[Group]:
    """Mistakes that were each made once, and that one rule covers."""
    for family, same in _group_by(alone, lambda each: each.symptom.family).items():
        if not family or _sessions(same) < MIN_SESSIONS:
            continue
        group = Group(same, _agreed_remedy(same), {family})
        symptom = group.symptom
        is_frequent = max(_seen_failing(same), group.sessions // 2) > symptom.min_sessions
        is_frequent = is_frequent and not symptom.needs_remedy
        match symptom.topic:
            case Topic.PATH if family == GONE_FROM_GIT:
                is_one = True
            case Topic.PATH:
                names = (posixpath.basename(each.symptom.subject) for each in same)
                is_one = group.is_unguessable = all(name[:2].isdecimal() for name in names)
            case Topic.SIZE | Topic.FOLDER:
                is_one = is_frequent
            case Topic.OPTION:
                # Fields come from one list.
                is_one = is_frequent or not symptom.subject.startswith("-")
            case Topic.MODULE:
                is_one = is_frequent or _is_repeated(group)
            case Topic.ERROR:
                is_guessed = symptom.step and all(each.symptom.guess for each in same)
                is_guessed = is_guessed and any(each.recovery.ended_by for each in same)
                is_one = bool(is_frequent or is_guessed or _is_repeated(group))
            case _:
                is_one = _is_repeated(group)
        if is_one and _is_lesson(group):
            yield group
