"""A lesson's title and advice: what goes wrong, then the rule with one short example."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import takewhile

from learning.diagnostics.finding import relevant_lines
from learning.mistakes.bypasses import suggests_bypass, without_bypasses
from learning.mistakes.calls import Remedy, RemedyKind
from learning.mistakes.grouping import FoundSighting, Group
from learning.mistakes.outputs import FORMATTER
from learning.mistakes.paths import SCRATCH
from learning.mistakes.quoting import (
    MAX_QUOTE_CHARS,
    TEXT,
    code,
    listed,
    quote,
    shared_wording,
    shorten,
    typical_message,
)
from learning.mistakes.shell_pitfalls import PITFALLS
from learning.mistakes.symptoms import GONE_FROM_GIT, Symptom, Topic

MAX_TITLE_CHARS = 100
MAX_REASON_CHARS = 240
NO_REMEDY = "No remedy was seen."
IN_ONE_FIX = " In one fix, "

# What an error line says beside the error: its place, a link, or a leading "error:".
_ASIDE = re.compile(r"^\S+:\d+:in \S+: |,? (?:[Ss]ee:? |\()https?://\S+|^(?i:error|fatal): ")
_FILE = re.compile(r"(?:\./)?\w[\w.-]*(?:(?:/[A-Za-z_.][\w.-]*)+/?|\.[a-z]{1,4})")
_READS_SCHEMA = re.compile(r"""(?i)[ '"](?:\.schema|\.tables|\\dt?\+?|pragma table_info)\b""")
# A remedy that an error proposes: "Did you mean `lint`?", "Please run `uv sync`".
_HINT = re.compile(
    r"(?im)\bdid you mean:?\s+[^\n?]{1,60}\??|\bsimilar \w+ exists: .{1,40}|(?<=— ).{3,80} instead"
    r"|\b(?:please|try|instead,?) (?:run|use|call)\w* [^\n]{3,80}"
    r"|(?:^|(?<=[.,;] ))(?:run|use|call|set|pass|execute|install|specify|provide|re-?read|try)"
    r" (?!again|of |with |log|stack)(?:[^\n.]|\.\S){3,200}"
)
# Agents get past these in a different way each time, so no two sessions agree on a remedy.
_USUAL_REMEDIES = {
    r"not found: timeout$|\btimeout: command not found": "Set the tool call's own timeout instead.",
    r"already (?:used by worktree|checked out) at": (
        "Do not switch to a branch that another worktree holds. Fetch it, and use `origin/BRANCH`."
    ),
    r"disable-model-invocation": "Only a person can start that skill, so ask for it.",
    r"be made through a pull request": "Push another branch, and open a pull request.",
    r"no such (?:column|table)|(?:column|relation) \S+ does not exist|Unknown column": (
        "Read the schema before you write a query."
    ),
    r"externally-managed-environment": "Install packages in a virtual environment.",
}
_LEADS_NOWHERE = re.compile(r"(?i)help|verbose|debug|backtrace|more (?:info|detail)")


def title_and_advice(group: Group) -> tuple[str, str]:
    symptom, remedy = group.symptom, group.remedy
    if symptom.topic == Topic.SHELL:
        return PITFALLS[symptom.subject].title, PITFALLS[symptom.subject].advice
    has_left_root = symptom.has_left_root and not remedy
    if has_left_root or (remedy and remedy.kind == RemedyKind.FOLDER):
        title, advice = _wrong_directory(group, remedy)
    elif symptom.topic == Topic.ERROR and remedy and remedy.kind == RemedyKind.FIXER:
        title, advice = _format(group)
    elif special := _OWN_WORDINGS.get(symptom.topic):
        title, advice = special(group)
    else:
        title, problem = _problem(group)
        advice = f"{problem}. {_advise(group, remedy) if remedy else _hint(group)}"
        for other in group.remedies[1:]:
            if other.kind in (RemedyKind.PROGRAM, RemedyKind.RUNNER, RemedyKind.FIRST_STEP):
                advice += f" Some sessions used {code(other.right)}."
    return shorten(title, MAX_TITLE_CHARS), advice


def _commonest(names: Iterable[str]) -> list[str]:
    return [name for name, _ in Counter(filter(None, names)).most_common()]


def _actions(group: Group) -> list[str]:
    actions = _commonest([group.symptom.action] + [s.symptom.action for s in group.sightings])
    return [a for a in actions if not any(b.startswith(f"{a} ") for b in actions)][:2]


def _subjects(group: Group) -> list[str]:
    topic = group.symptom.topic
    return _commonest(s.symptom.subject for s in group.sightings if s.symptom.topic == topic)


def _with_same_error(group: Group) -> list[FoundSighting]:
    return [each for each in group.sightings if each.symptom.family == group.symptom.family]


def _error(group: Group) -> str:
    alike = [each.symptom for each in _with_same_error(group)]
    if len({each.guess for each in alike if each.guess}) > 1 or group.symptom.guess.isdecimal():
        alike = [
            replace(x, line=re.sub(rf"(?<!\w){re.escape(x.guess)}(?!\w)", "…", x.line, count=1))
            for x in alike
            if x.guess
        ]
    lines = (
        _ASIDE.sub("", each.line)
        for each in alike
        if not re.search(r"(?<!port )\b\d+ fail", each.line)
    )
    return without_bypasses(shared_wording(lines)).removeprefix("… ")


def _wrong_directory(group: Group, remedy: Remedy | None) -> tuple[str, str]:
    actions = listed(_actions(group), "and")
    if not remedy or (folder := remedy.right) == ".":
        outside = _commonest(s.symptom.action for s in group.sightings if s.symptom.is_outside)
        if all(each.symptom.is_outside for each in group.sightings):
            return (
                f"{code(outside[0])} is run outside the checkout",
                f"Outside the checkout, {listed(outside)} does not find the project. "
                "After a `cd` to a temporary or other folder, go back to the repository root "
                "first, or keep that `cd` in a subshell: `(cd DIR && …)`.",
            )
        where = ", also outside the checkout," if outside else ","
        return (
            "Commands run in the wrong working directory",
            f"The shell stays in the folder of the last `cd`{where} where relative paths and "
            f"commands such as {actions} fail. Go back to the repository root first, or use "
            "absolute paths.",
        )
    return (
        f"Run {code(_actions(group)[0])} in {code(f'{folder}/')}",
        f"Run {actions} with {code(f'{folder}/')} as the working directory, not the repository "
        f"root or another folder: {code(f'cd {folder} && {remedy.example}')}.",
    )


def _lint(group: Group) -> tuple[str, str]:
    named = _commonest(s.symptom.subject for s in group.sightings if not s.symptom.is_unnamed_rule)
    rule = code(next(iter(named), ""))
    messages = (each.symptom.message.partition(" [Context: ")[0] for each in group.sightings)
    said = without_bypasses(typical_message(messages))
    advice = f"Keep to the {rule} lint rule{f'. A typical finding: {quote(said)}' if said else ''}."
    check = min(_actions(group), key=lambda action: "fix" in action)
    title = f"Lint rule {rule} ({code(check)})"
    if not named:
        title = f"{code(check)} reports {quote(group.symptom.subject)}"
        advice = f"Avoid what {listed(_actions(group))} reports as {quote(said)}."
    fixed = sum(bool(each.recovery.remedies) for each in group.sightings)
    if group.remedy and fixed * 2 >= len(group.sightings):
        advice += f" {code(group.remedy.right)} fixes it."
    return title, advice


def _folder(group: Group) -> tuple[str, str]:
    folders = _subjects(group)
    problem = f"{listed(folders or ['.'], 'and')} {'are folders' if folders[1:] else 'is a folder'}"
    return problem, f"{problem}. List a directory (`ls`, Glob), then read the file you need."


def _ignored(group: Group) -> tuple[str, str]:
    problem = f"{code(group.symptom.subject)} is ignored by git"
    return problem, f"{problem} (`.gitignore`). Leave it out of `git add`."


def _format(group: Group) -> tuple[str, str]:
    fixes = {each.right.partition(" -")[0] for each in group.remedies}
    # One program may both check and rewrite, and then its name does not tell the two apart.
    checks = [name for name in _actions(group) if name not in fixes]
    check = listed(checks) if checks else "its check"
    errors = " ".join((each.call.error or "") for each in group.sightings[-5:])
    names = _commonest(name.lower() for name in FORMATTER.findall(errors))[:1]
    fixers = listed(each.right for each in group.remedies) if group.remedy else "the formatter"
    advice = f"Run {fixers} after editing, or {check} fails on {' '.join([*names, 'formatting'])}."
    if any("modified by this hook" in (each.call.error or "") for each in group.sightings):
        advice += " If the pre-commit hook has modified files, `git add` them and commit again."
    return f"Run {fixers} {f'before {code(checks[0])}' if checks else 'after editing'}", advice


def _hook(group: Group) -> tuple[str, str]:
    symptom, remedy = group.symptom, group.remedy
    title = f"The commit hook {code(symptom.subject)} fails"
    if "were modified" in symptom.message:
        return title, f"{title} when it rewrites files. Run it before you commit, and stage them."
    cure = _advise(group, remedy) if remedy else "Keep to that rule."
    return title, f"{title} {listed(_actions(group))}: {quote(symptom.message)}. {cure}"


def _size(group: Group) -> tuple[str, str]:
    cure = "Search with grep, or read a part with `offset` and `limit`."
    if files := [x for x in _subjects(group) if not (SCRATCH.match(x) or x.startswith("~/."))]:
        verb = "is" if len(files) == 1 else "are"
        return (
            f"{code(posixpath.basename(files[0]))} is too large to read whole",
            f"{listed(files, 'and')} {verb} too large to read whole. {cure}",
        )
    if _subjects(group):
        problem = "Saved output is often too large to read whole"
        return problem, f"{problem}. {cure}"
    problem = f"{code(group.symptom.action)} returns too large a result"
    cure = (
        _advise(group, group.remedy) if group.remedy else "Ask for less, with a filter or a limit."
    )
    return problem, f"{problem}. {cure}"


def _safeguard(group: Group) -> tuple[str, str]:
    problem = f"A hook or permission rule blocks {listed(_forms(group), 'and')}"
    reason = without_bypasses(shared_wording(each.symptom.message for each in group.sightings))
    cure = _advise(group, group.remedy) if group.remedy else ""
    if not reason:
        return problem, f"{problem}, so the call is denied. {cure or NO_REMEDY}"
    return problem, f"{problem}: {quote(reason, MAX_REASON_CHARS)}. {cure or 'Keep to that rule.'}"


def _path(group: Group) -> tuple[str, str]:
    guesses, remedy = _subjects(group), group.remedy
    folder = posixpath.dirname(guesses[0])
    if GONE_FROM_GIT in group.triggers and not remedy:
        title = "`git add` fails on a path that was moved or deleted"
        return title, (
            f'{title} ("pathspec did not match"). After `git mv` or `git rm` it is staged already. '
            "Add only what `git status` lists."
        )
    if group.is_unguessable:
        title = f"File names in {code(f'{folder}/')} cannot be guessed"
        return title, f"{title}. List the folder (`ls`, Glob) before you read a file in it."
    title = problem = f"There is no {listed(guesses)}"
    if group.missing_folder:
        title = problem = f"There is no folder {code(f'{group.missing_folder}/')}"
    if not remedy:
        if group.symptom.step and not group.symptom.step.is_read_only:
            problem = f"{code(group.symptom.action)} finds no {listed(guesses)}"
        return title, f"{problem}. {_neighbours(group) or _hint(group)}"
    if remedy.kind in (RemedyKind.MOVE, RemedyKind.NAMING):
        old, new = remedy.right.split("\0")
        if remedy.kind == RemedyKind.NAMING:
            title = f"Files are named {code(new)}, not {code(old)}"
        elif group.missing_folder:
            return title, f"{title}. Look in {_place(new)}: {code(remedy.example)}."
        elif old == ".":
            title = f"Paths start with {_place(new)}"
        else:
            title = f"Look in {_place(new)}, not in {_place(old)}"
        return title, f"{title}: {code(remedy.example)}, not {code(remedy.wrong)}."
    if remedy.kind == RemedyKind.FILE and group.missing_folder:
        return title, f"{problem}. Search for such a file by name: one is {code(remedy.right)}."
    if remedy.kind != RemedyKind.FILE:
        return title, f"{problem}. {_advise(group, remedy)}"
    first, *others = (each.right for each in group.remedies)
    beside = f"{posixpath.dirname(first)}/"
    right = listed([first, *(name.removeprefix(beside) for name in others)])
    wrong = listed(name.removeprefix(beside) for name in guesses)
    return f"There is no {code(guesses[0])}", f"Use {right}. There is no {wrong}."


def _place(folder: str) -> str:
    return "the repository root" if folder == "." else code(f"{folder}/")


def _neighbours(group: Group) -> str:
    """No file stands out as the one that was meant, but these are known to be near."""
    near = (r for each in group.sightings for r in each.recovery.remedies)
    names = _commonest(posixpath.basename(r.right) for r in near if r.kind == RemedyKind.FILE)
    return f"Search that folder first; it has {listed(names, 'and')}." if names else ""


# Other topics are worded as a problem, followed by a remedy or a hint.
_OWN_WORDINGS = {
    Topic.LINT: _lint,
    Topic.FORMAT: _format,
    Topic.SIZE: _size,
    Topic.SAFEGUARD: _safeguard,
    Topic.PATH: _path,
    Topic.HOOK: _hook,
    Topic.IGNORED: _ignored,
    Topic.FOLDER: _folder,
}


def _problem(group: Group) -> tuple[str, str]:
    """A title, and the sentence that opens the advice."""
    symptom = group.symptom
    action, subjects = code(symptom.action), listed(_subjects(group) or ["…"])
    match symptom.topic:
        case Topic.PROGRAM if symptom.action.split()[1:2] == [symptom.subject]:
            problem = f"{code(symptom.action.split()[0])} has no command {subjects} here"
        case Topic.PROGRAM if symptom.step and symptom.step.program != symptom.subject:
            problem = f"{action} cannot find the program {subjects}"
        case Topic.PROGRAM:
            problem = f"There is no {subjects} command on the PATH"
        case Topic.MODULE:
            problem = f"{action} cannot find the module {subjects}"
        case Topic.VARIABLE:
            problem = f"{action} needs the variable {code(symptom.subject)}"
        case Topic.OPTION if symptom.subject.startswith("-"):
            forms = _commonest(map(_with_option, (each.symptom for each in group.sightings)))
            problem = f"Do not run {listed(forms[:2])}: there is no such option here"
            return f"{code(forms[0])} is not accepted", problem
        case Topic.OPTION:
            problem = f"{action} has no field {subjects}"
        case Topic.COMMAND:
            problem = f"{action} has no command or script {subjects}"
        case Topic.NAME if "cannot be used" not in symptom.line:
            noun = next((n for n in ("skill", "agent") if n in symptom.line.lower()), "tool")
            problem = f"There is no {noun} {subjects} to call"
        case Topic.ERROR if symptom.is_shell_syntax:
            problem = f"The shell cannot parse a command: {quote(_error(group))}"
        case _ if error := _error(group):
            # A remedy may have brought in commands that fail in other words.
            forms = _forms(Group(_with_same_error(group), group.remedy))
            problem = (
                f"{listed(forms, 'and')} {'fail' if forms[1:] else 'fails'} with {quote(error)}"
            )
        case _:
            problem = f"{code(_forms(group)[0])} fails"
    if group.is_sandboxed:
        problem += " in the sandbox"
    return problem, problem


def _forms(group: Group) -> list[str]:
    """The actions. If there is only one, with the option or the file that its failures had."""
    first, *others = _actions(group)
    return [first, *others] if others else [f"{first} {_shared_word(group)}"]


def _shared_word(group: Group) -> str:
    """The option that held the wrong guess, or the only file or option that they all had."""
    symptom = group.symptom
    if not symptom.step:
        return ""
    if option := symptom.step.option_with(symptom.guess):
        return option
    words = [set(each.symptom.step.words) for each in group.sightings if each.symptom.step]
    shared = set.intersection(*words) - {symptom.step.words[0]}
    form = r"-+[a-z][\w-]+" if symptom.topic == Topic.SAFEGUARD else r"--\w[\w-]+"
    # An option that the working call has too is not at fault.
    kept = group.remedy.call.command if group.remedy else ""
    found = [word for word in shared if re.fullmatch(form, word) and word not in kept]
    if not found and words[1:] and symptom.topic == Topic.ERROR and symptom.step.program != "git":
        files = [word for word in symptom.step.words[1:] if _FILE.fullmatch(word)]
        found = [word for word in files[:1] if word in shared and word not in symptom.action]
    return found[0] if len(found) == 1 else ""


def _with_option(symptom: Symptom) -> str:
    """The option after the subcommands that came before it: `git -C`, `git show --brief`."""
    words = symptom.step.words if symptom.step else ()
    before = takewhile(lambda word: not word.startswith(symptom.subject), words[1:])
    head = symptom.action.split()
    return " ".join([head[0], *(word for word in before if word in head), symptom.subject])


def _advise(group: Group, remedy: Remedy) -> str:
    right, shown = code(remedy.right), code(remedy.example)
    if remedy.kind in (RemedyKind.WORDS, RemedyKind.NEXT, RemedyKind.FIRST_STEP):
        shared = shared_wording(each.example for each in group.uses_of(remedy))
        has_lost_option = remedy.right.startswith("-") and remedy.right.split()[0] not in shared
        shown = shown if has_lost_option else code(shared)
    says_more = remedy.example not in (remedy.right, f"{remedy.right} -c {TEXT}")
    example = f": {shown}" if says_more else ""
    match remedy.kind:
        case RemedyKind.VARIABLE:
            return f"Set {right} for the command{example}."
        case RemedyKind.FIRST_STEP if folder := _cleared_folder(remedy, group):
            return f"Remove what earlier runs left in {code(folder)} first."
        case RemedyKind.FIRST_STEP:
            is_command = group.symptom.step or " " in remedy.example
            return f"{'Run' if is_command else 'Call'} {shown} first."
        case RemedyKind.RUNNER:
            programs = _commonest(each.wrong for each in group.uses_of(remedy))
            return f"Run {listed(programs, 'and')} through {right}{example}."
        case RemedyKind.NO_RUNNER:
            return f"Run it without {right}{example}."
        case RemedyKind.PROGRAM:
            return f"Use {right} instead{example}."
        case RemedyKind.WORDS if remedy.wrong and not remedy.right:
            what = "out the quoted text" if remedy.wrong == TEXT else f"out {code(remedy.wrong)}"
            return f"Leave {'it out' if group.symptom.topic == Topic.OPTION else what}: {shown}."
        case RemedyKind.WORDS | RemedyKind.NEXT if _READS_SCHEMA.search(remedy.example):
            return f"Read the schema before you write a query: {shown}."
        case RemedyKind.NEXT:
            return f"Agents went on with {shown}."
        case RemedyKind.BY_HAND:
            return f"Run {right} directly."
        case RemedyKind.INPUT:
            # Beside a change that the error asked for, others are likely chance.
            is_corrected = ", not " in remedy.example
            rules = (each for each in group.remedies if each.example or not is_corrected)
            rules = (each for each in rules if each.is_sure >= remedy.is_sure)
            return " ".join(f"{each.right}{each.example}." for each in rules)
        case RemedyKind.RENAME if not remedy.right:
            return f"Leave out {code(remedy.wrong)}."
        case RemedyKind.RENAME if remedy.wrong:
            wrong = listed(each.wrong for each in group.uses_of(remedy))
            return f"Use {code(remedy.example or remedy.right)}, not {wrong}."
        case RemedyKind.RENAME:
            return f"Write {right}."
        case RemedyKind.REPORTED:
            return f"What worked: {quote(remedy.right, MAX_REASON_CHARS)}."
        case _:
            return f"Use {shown} instead."


def _cleared_folder(remedy: Remedy, group: Group) -> str:
    """Where agents removed something with another name each time."""
    varies = len({each.example for each in group.uses_of(remedy)}) > 1
    return remedy.right[3:] if varies and re.match(r"rm [\w.-]+/\w", remedy.right) else ""


def _hint(group: Group) -> str:
    """With no remedy seen, the usual one, or the one that the error itself proposes."""
    for error, remedy in _USUAL_REMEDIES.items():
        if re.search(error, group.symptom.line):
            return remedy
    for sighting in reversed(group.sightings):
        text = "\n".join(relevant_lines((sighting.call.error or "")[:2000]))
        for hint in _HINT.findall(text):
            if not _LEADS_NOWHERE.search(hint) and not suggests_bypass(hint):
                is_quoted = (
                    group.symptom.topic == Topic.ERROR and hint in _error(group)[:MAX_QUOTE_CHARS]
                )
                return "Do as it says." if is_quoted else f"The error says: {quote(hint)}."
    is_obeyed = any(each.recovery.was_edited for each in group.sightings)
    if group.symptom.states_rule and (is_obeyed or group.symptom.action.startswith("git ")):
        return "Keep to that rule."
    return "Leave it out." if group.symptom.subject.startswith("-") else NO_REMEDY
