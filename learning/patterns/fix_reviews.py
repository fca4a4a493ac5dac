"""A reviewer writes, edits or bans a fix. The audit log names a fix by its hash, not its text."""

from collections.abc import Collection

from django.db import transaction
from django.utils.text import normalize_newlines
from django.utils.translation import gettext as _

from kilearn.redaction import redact
from kilearn_core.audit import record_audit
from kilearn_core.auth.actors import Actor, Role, require_role
from kilearn_core.errors import Conflict, Invalid
from kilearn_core.models import Project
from kilearn_core.text import storable
from learning.advice.relay import hash_fix, may_relay
from learning.models import BannedFix, Pattern, ReviewedFix
from learning.patterns.queries import reported_fixes
from learning.stats.recount import reports_paused
from learning.stats.tallies import MAX_RELAYED_LENGTH


def write_fix(*, actor: Actor, pattern: Pattern, text: str, replaces: int | None = None) -> None:
    """`replaces` is the hash of the fix that the reviewer saw and edited."""
    require_role(actor, Role.REVIEWER, pattern.project_id)
    text = _checked(text)
    with reports_paused():
        rows = dict(pattern.reviewed_fixes.values_list("fix_hash", "text"))
        hashes = {hash_fix(text)}
        if replaces is not None and rows.get(replaces) != text:
            if replaces in rows:
                is_as_seen = hash_fix(rows[replaces]) == replaces
            else:
                is_as_seen = replaces in reported_fixes(pattern)
            if not is_as_seen:
                raise Conflict(
                    _("That fix was changed meanwhile. Save yours as a new one if it still helps.")
                )
            hashes |= {replaces, *(each for each in rows if hash_fix(rows[each]) == replaces)}
        if changed := {each for each in hashes if rows.get(each) != text}:
            store_reviewed_fix(actor=actor, pattern=pattern, text=text, hashes=changed)


@transaction.atomic
def store_reviewed_fix(
    *, actor: Actor, pattern: Pattern, text: str, hashes: Collection[int]
) -> None:
    """Let the text stand for each of these fixes."""
    require_role(actor, Role.REVIEWER, pattern.project_id)
    text = _checked(text)
    for fix_hash in hashes:
        pattern.reviewed_fixes.update_or_create(fix_hash=fix_hash, defaults={"text": text})
    replaced = sorted(set(hashes) - {hash_fix(text)})
    action = "fix.edited" if replaced else "fix.written"
    _audit(actor, action, pattern.project_id, hash_fix(text), pattern=pattern.pk, replaces=replaced)


def remove_fix(*, actor: Actor, pattern: Pattern, fix_hash: int) -> None:
    """Take back a reviewer's fix. What it replaced is passed on again."""
    require_role(actor, Role.REVIEWER, pattern.project_id)
    with reports_paused():
        if rows := [row for row in pattern.reviewed_fixes.all() if hash_fix(row.text) == fix_hash]:
            ReviewedFix.objects.filter(pk__in=[row.pk for row in rows]).delete()
            _audit(actor, "fix.removed", pattern.project_id, fix_hash, pattern=pattern.pk)
        elif pattern.reviewed_fixes.filter(fix_hash=fix_hash).exists():
            raise Conflict(_("That fix was changed meanwhile. Reload the page to see it."))


def ban_fix(*, actor: Actor, project: Project, fix_hash: int) -> None:
    """In the whole project. If reviewers wrote it, what it replaced is banned with it."""
    require_role(actor, Role.REVIEWER, project.pk)
    with reports_paused():
        reviewed = ReviewedFix.objects.filter(pattern__project=project)
        rows = [row for row in reviewed if hash_fix(row.text) == fix_hash]
        for pattern in {row.pattern for row in rows}:
            remove_fix(actor=actor, pattern=pattern, fix_hash=fix_hash)
        for each in sorted({fix_hash, *(row.fix_hash for row in rows)}):
            store_ban(actor=actor, project=project, fix_hash=each)


@transaction.atomic
def store_ban(*, actor: Actor, project: Project, fix_hash: int) -> None:
    require_role(actor, Role.REVIEWER, project.pk)
    if BannedFix.objects.get_or_create(project=project, fix_hash=fix_hash)[1]:
        _audit(actor, "fix.banned", project.pk, fix_hash)


@transaction.atomic
def unban_fix(*, actor: Actor, project: Project, fix_hash: int) -> None:
    require_role(actor, Role.REVIEWER, project.pk)
    if BannedFix.objects.filter(project=project, fix_hash=fix_hash).delete()[0]:
        _audit(actor, "fix.unbanned", project.pk, fix_hash)


def _checked(text: str) -> str:
    text = redact(normalize_newlines(storable(text))).strip()
    if not 0 < len(text) <= MAX_RELAYED_LENGTH:
        message = _("A fix has 1 to %(limit)d characters.") % {"limit": MAX_RELAYED_LENGTH}
        raise Invalid(message, field="text")
    if not may_relay(text):
        raise Invalid(_("The content scan flags this text, so no agent may get it."), field="text")
    return text


def _audit(actor: Actor, action: str, project_id: int, fix_hash: int, **after: object) -> None:
    subject = f"fix {fix_hash}"
    record_audit(actor=actor, action=action, subject=subject, project_id=project_id, after=after)
