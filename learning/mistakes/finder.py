"""Read a project's calls once, and return its lessons with their keys and costs."""

from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from itertools import pairwise

from learning.diagnostics.calls import PATH_PARAMETERS
from learning.mistakes.bypasses import suggests_bypass
from learning.mistakes.calls import Call, Cost, FoundLesson, Remedy, RemedyKind
from learning.mistakes.edits import InputReader, find_code_fix
from learning.mistakes.examples import show_calls
from learning.mistakes.grouping import FoundSighting, Group, group_of, group_sightings
from learning.mistakes.parameters import NAMING_TOOLS, bare_name, full_name, prefixed_names
from learning.mistakes.paths import ancestors, known_file, paths_used, stem_of
from learning.mistakes.quoting import code, sanitize
from learning.mistakes.recoveries import recovery_from
from learning.mistakes.symptoms import LEFT_ROOT, Symptom, Topic, symptoms_of
from learning.mistakes.wording import IN_ONE_FIX, NO_REMEDY, title_and_advice

MAX_CALLS_TO_RECOVER = 20
MAX_SECONDS_PER_CALL = 300  # A longer gap is a person's break.
MAX_TRIGGERS = 100
MAX_BYPASSES = 5
MAX_COMMAND_CHARS = 300
ANYWHERE = "any"  # Starts the key of a lesson whose repository is unknown.


@dataclass
class _History:
    """What is kept of one repository's calls."""

    # Each failure, followed by the next calls of its session.
    episodes: list[list[Call]] = field(default_factory=list)
    existing: set[str] = field(default_factory=set)
    # By name without its ending, each file that a call used, with that call.
    files: dict[str, dict[str, Call]] = field(default_factory=lambda: defaultdict(dict))
    worked: list[str] = field(default_factory=list)  # Command lines.
    fixes: dict[Call, Call] = field(default_factory=dict)  # By the failure that each cured.
    # Skills and agents that were called by a plugin's prefix and name, by tool and bare name.
    prefixed: dict[tuple[str, str], tuple[str, Call]] = field(default_factory=dict)
    _noted: set[str] = field(default_factory=set)

    def note_paths(self, call: Call) -> None:
        # Most calls name a file that an earlier call has named.
        if not call.command:
            named = str([*map(call.input.get, PATH_PARAMETERS)])
            if named in self._noted or call.tool == "Glob":
                return
            self._noted.add(named)
        for path in paths_used(call):
            if path not in self.existing:
                self.existing.update(ancestors(path))
                self.files[stem_of(path)][path] = call


def find_lessons(
    calls: Iterable[Call],
    known: Mapping[str, Collection[str]] | None = None,
    read_inputs: InputReader = lambda failure, calls: {},
) -> list[FoundLesson]:
    """The lessons in a project's calls, given oldest first. The costliest comes first.

    `known` gives the triggers of earlier lessons by key. A lesson that has grown keeps its key,
    and a known one is returned even if only one session made its mistake.
    """
    keyed: list[tuple[Group, str]] = []
    unclaimed = dict(known or {})
    # Named repositories claim their keys first.
    for repository, history in sorted(_read(calls).items(), reverse=True):
        sightings = [each for calls in history.episodes for each in _sightings(calls, history)]
        groups = group_sightings(sightings, history.existing, history.worked)
        groups.sort(key=lambda group: -group.sessions)
        keyed += zip(groups, _keys(groups, repository, unclaimed), strict=True)
        keyed += _seen_again(sightings, repository, unclaimed)
    claims = Counter(call for group, _ in keyed for call in _wasted_by(group))
    lessons = (_lesson(group, key, _cost(group, claims), read_inputs) for group, key in keyed)
    return sorted(lessons, key=lambda lesson: (-lesson.cost.score, lesson.key))


def _read(calls: Iterable[Call]) -> dict[str, _History]:
    histories: dict[str, _History] = defaultdict(_History)
    waiting: dict[str, deque[list[Call]]] = defaultdict(deque)
    uncured: dict[tuple[str, str], Call] = {}  # The last failure by name, and by name and session.
    fixes_seen: set[str] = set()
    for call in calls:
        history = histories[call.repository]
        if episodes := waiting.get(call.session):
            for episode in episodes:
                episode.append(call)
            if len(episodes[0]) > MAX_CALLS_TO_RECOVER:
                episodes.popleft()
        if call.failed:
            history.episodes.append([call])
            waiting[call.session].append(history.episodes[-1])
            uncured[call.name, call.session] = uncured[call.name, ""] = call
            continue
        if call.fix:
            name = call.fix_for or call.name
            # With no failure of its own, a session uses a fix as a precaution, unless it is new.
            elsewhere = None if call.fix in fixes_seen else uncured.get((name, ""))
            if cured := uncured.pop((name, call.session), elsewhere):
                histories[cured.repository].fixes.setdefault(cured, call)
            fixes_seen.add(call.fix)
        history.note_paths(call)
        if call.tool in NAMING_TOOLS:
            history.prefixed |= {(call.tool, bare_name(n)): (n, call) for n in prefixed_names(call)}
        if call.command:
            history.worked.append(call.command[:MAX_COMMAND_CHARS])
    if len(histories) == 2 and "" in histories:
        # Logs whose checkout is gone name no repository. With only one in sight, they are its.
        unknown = histories.pop("")
        [history] = histories.values()
        history.episodes += unknown.episodes
        history.existing |= unknown.existing
        for stem, files in unknown.files.items():
            history.files[stem] |= files
        history.worked += unknown.worked
        history.fixes |= unknown.fixes
        history.prefixed |= unknown.prefixed
    return histories


def _sightings(episode: list[Call], history: _History) -> Iterator[FoundSighting]:
    call, *later = episode
    for symptom in symptoms_of(call):
        if symptom.topic == Topic.PATH and _is_created(symptom.subject, later):
            continue
        if symptom.topic == Topic.PATH and _is_meant_from_root(symptom, history.existing):
            is_outside = bool(symptom.step and symptom.step.is_outside_checkout)
            symptom = replace(
                symptom, topic=Topic.DIRECTORY, group=LEFT_ROOT, family="", is_outside=is_outside
            )
        recovery = recovery_from(call, symptom, later)
        is_unknown = symptom.topic == Topic.PATH and symptom.subject not in history.existing
        if is_unknown and not any(each.is_sure for each in recovery.remedies):
            namesakes = history.files.get(stem_of(symptom.subject), {})
            recovery.remedies[:0] = known_file(symptom.subject, namesakes)
        if symptom.topic == Topic.NAME:
            used = history.prefixed.get((call.tool, bare_name(symptom.subject)))
            recovery.remedies = full_name(call, symptom.subject, used) or recovery.remedies
        if fixed := history.fixes.get(call, call if call.fix else None):
            if suggests_bypass(fixed.fix):
                recovery.bypasses.add(fixed.fix)
            else:
                remedy = Remedy(RemedyKind.REPORTED, fixed.fix, fixed.fix, fixed, is_sure=True)
                recovery.remedies.insert(0, remedy)
                recovery.was_transient = False
        end = episode.index(recovery.ended_by) if recovery.ended_by else 1
        yield FoundSighting(call, symptom, recovery, tuple(_wasted(episode, end)), later)


def _is_meant_from_root(symptom: Symptom, existing: Collection[str]) -> bool:
    """The path is there, so the shell was elsewhere. For `cd`, the log may not say where."""
    if "cd:" in symptom.line:
        return symptom.subject in existing
    step = symptom.step
    if not step or not step.is_outside_checkout:
        return False
    path = symptom.subject.removeprefix(f"{step.folder}/")
    return path != symptom.subject and path in step.words and path in existing


def _is_created(path: str, later: Sequence[Call]) -> bool:
    """To look for a file before writing it is no mistake."""
    return any(call.is_edit and not call.failed and path in paths_used(call) for call in later)


def _wasted(episode: list[Call], end: int) -> Iterator[tuple[Call, float]]:
    for call, following in pairwise([*episode, episode[-1]][: end + 1]):
        seconds = (following.at - call.at).total_seconds() if call.at and following.at else 0
        yield call, min(max(seconds, 0), MAX_SECONDS_PER_CALL)


def _wasted_by(group: Group) -> dict[Call, float]:
    return dict(pair for each in group.sightings for pair in each.wasted)


def _cost(group: Group, claims: Counter[Call]) -> Cost:
    """A call that several mistakes wasted is shared among them, so that costs add up."""
    wasted = _wasted_by(group)
    return Cost(
        sessions=group.sessions,
        calls=max(round(sum(1 / claims[call] for call in wasted)), 1),
        seconds=sum(seconds / claims[call] for call, seconds in wasted.items()),
        tokens=round(sum(call.tokens / claims[call] for call in wasted)),
    )


def _triggers(group: Group) -> tuple[str, ...]:
    symptoms = [each.symptom for each in reversed(group.sightings)]
    own = [each.trigger for each in symptoms] + [each.group for each in symptoms if each.group]
    return tuple(dict.fromkeys([*sorted(group.triggers), *own]))[:MAX_TRIGGERS]


def _keys(groups: list[Group], repository: str, unclaimed: dict[str, Collection[str]]) -> list[str]:
    """A key for each group: that of a known lesson with the same triggers, or a new one."""
    holders = defaultdict(list)
    for key, triggers in unclaimed.items():
        if _is_in_scope(key, repository):
            for trigger in triggers:
                holders[trigger].append(key)
    fresh = [_new_key(group, repository) for group in groups]
    keys = {at: key for at, key in enumerate(fresh) if unclaimed.pop(key, None) is not None}
    for at, group in enumerate(groups):
        heirs = (key for trigger in _triggers(group) for key in holders[trigger])
        if at not in keys and (key := next((key for key in heirs if key in unclaimed), "")):
            keys[at] = key
            del unclaimed[key]
    return [keys.get(at, key) for at, key in enumerate(fresh)]


def _seen_again(
    sightings: list[FoundSighting], repository: str, unclaimed: dict[str, Collection[str]]
) -> Iterator[tuple[Group, str]]:
    """The known lessons that no group has claimed, each with the sightings that match it."""
    matching = defaultdict(list)
    for sighting in sightings if unclaimed else ():
        for trigger in sighting.symptom.triggers:
            matching[trigger].append(sighting)
    for key, triggers in list(unclaimed.items()):
        found = list(dict.fromkeys(each for trigger in triggers for each in matching[trigger]))
        if found and _is_in_scope(key, repository):
            group = group_of(found)
            group.triggers = set(unclaimed.pop(key))
            yield group, key


def _is_in_scope(key: str, repository: str) -> bool:
    return not repository or key.partition(":")[0] in (_digest(repository), ANYWHERE)


def _new_key(group: Group, repository: str) -> str:
    """The remedy is part of it, since one error may have two causes."""
    symptom = group.symptom
    cause = group.remedy.key if group.remedy else ()
    scope = _digest(repository) if repository else ANYWHERE
    return f"{scope}:{symptom.topic}:{_digest(symptom.trigger, *cause)}"


def _digest(*parts: str) -> str:
    return blake2b("\n".join(parts).encode(errors="replace"), digest_size=8).hexdigest()


def _lesson(group: Group, key: str, cost: Cost, read_inputs: InputReader) -> FoundLesson:
    sightings = sorted(group.sightings, key=lambda s: s.call.at.timestamp() if s.call.at else 0)
    remedy, symptom = group.remedy, group.symptom
    shown = next(
        (each for each in sightings if remedy in each.recovery.remedies),
        max(
            sightings,
            key=lambda s: (s.symptom.trigger == symptom.trigger, bool(s.recovery.ended_by)),
        ),
    )
    working = remedy.call if remedy and remedy.call is not shown.call else None
    is_shells = symptom.is_about_the_shell
    if not working and (is_shells or symptom.topic in (Topic.SIZE, Topic.DIRECTORY)):
        working = None if shown.recovery.bypasses else shown.recovery.ended_by
    # There the mistake is in the very text that a general form leaves out.
    as_written = is_shells or bool(remedy and remedy.kind == RemedyKind.RENAME)
    title, advice = title_and_advice(group)
    failing, works = show_calls(shown.call, working, shown.symptom.step, as_written=as_written)
    if (
        symptom.topic == Topic.LINT
        and not remedy
        and (fix := find_code_fix(sightings, read_inputs))
    ):
        shown, working = fix.sighting, fix.call
        failing, works = sanitize(fix.before), sanitize(fix.after)
        advice += f"{IN_ONE_FIX}{code(fix.before)} became {code(fix.after)}."
    bypasses = {sanitize(way)[:100] for each in sightings for way in each.recovery.bypasses}
    return FoundLesson(
        key=key,
        kind=symptom.topic.value,
        title=title,
        advice=advice,
        has_remedy=not advice.endswith(NO_REMEDY),
        triggers=_triggers(group),
        calls=tuple(dict.fromkeys(each.call for each in sightings)),
        cost=cost,
        failing=failing,
        error=sanitize(shown.symptom.line),
        working=works,
        failing_call=shown.call,
        working_call=working,
        repository=max(each.call.repository for each in sightings),
        bypasses=tuple(sorted(bypasses)[:MAX_BYPASSES]),
    )
