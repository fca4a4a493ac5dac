"""The states of a repository that stop git and its hosts' tools."""

from learning.diagnostics.causes import Cause
from learning.diagnostics.shapes.shape import (
    GIT,
    Kind,
    Shape,
)


def _vcs(subject: str, title: str, *patterns: str) -> Shape:
    return Shape(Kind.VCS, Cause.VERSION_CONTROL, title, *patterns, subject=subject)


REPOSITORIES = (
    Shape(
        Kind.HOOK,
        Cause.POLICY_BLOCK,
        "A hook forbids commits to this branch",
        r"^- hook id: no-commit-to-branch|(?i:not allowed to (?:commit|push) (?:directly )?to)",
        subject="protected-branch",
    ),
    Shape(
        Kind.VCS,
        Cause.BAD_CREDENTIALS,
        "git cannot sign the commit",
        r"^fatal: failed to write commit object|^error: gpg failed to sign",
        subject="signing",
    ),
    _vcs(
        "conflict",
        "A merge or rebase stopped at a conflict",
        r"^CONFLICT \(|error: could not apply |^Automatic merge failed",
        r"have unmerged (?:files|paths)",
        r"resolve your current index first|: needs merge$|is not mergeable",
    ),
    _vcs(
        "behind",
        "A push was rejected because the remote has moved",
        r"^ *! \[rejected\]|Updates were rejected because",
    ),
    _vcs(
        "dirty",
        "Uncommitted changes are in the way",
        r"would be overwritten by|You have unstaged changes|contains (?:uncommitted|modified or)",
    ),
    _vcs(
        "nothing",
        "There is nothing to commit",
        r"^(?:nothing|no changes) (?:added )?to commit",
        # In git's other languages, this would read as a hook's complaint.
        r"^(?:nichts zu committen|rien à valider|nada (?:para hacer commit|a memorizar)|nic do zł)",
        r"^(?:non c'è nulla di cui|no hi ha res a cometre|inget att checka|İşlenecek bir şey yok)",
        r"^(?:нечего коммитить|không có gì để chuyển giao|tidak ada yang dikomit)",
        r"^(?:无文件要提交|沒有要提交|커밋할 사항 없음)",
        r"^\S.*[(（].*git add.{1,16}git commit -a\W*$",
    ),
    _vcs("nothing", "There is no stash", r"^No stash entries found"),
    _vcs("ignored", "An ignored file cannot be added", r"^[^/:]*\.gitignore[^/]*[:：]$"),
    _vcs(
        "upstream",
        "The branch is not on the remote yet",
        r"has no upstream branch|no upstream configured|There is no tracking information",
        r"you must first push the current branch",
    ),
    _vcs("diverged", "The branches have diverged", r"divergent branches|possible to fast-forward"),
    _vcs("locked", "Another git process holds the lock", r"Unable to create '.*\.lock': File exi"),
    _vcs(
        "damaged",
        "git cannot read an object",
        rf"{GIT}(?:unable to read (?:tree )?\(?[0-9a-f]{{40}}|.*(?:is corrupt|get object info))",
    ),
    _vcs(
        "exists",
        "The branch, tag or pull request exists already",
        rf"{GIT}(?:a branch named|tag) .* already exists|^a pull request for branch .* already",
    ),
    _vcs("gone", "The branch is deleted already", r"^error: branch '.*' not found"),
    _vcs(
        "worktree",
        "The branch is checked out in another worktree",
        r"(?:fatal|error): .* (?:already checked out|used by worktree) at",
    ),
    _vcs(
        "revision",
        "git does not know the branch or commit",
        rf"{GIT}(?i:ambiguous argument|bad (?:revision|object)|not a valid object)",
        rf"{GIT}invalid (?:reference|object|upstream)",
        rf"{GIT}(?i:couldn't find remote ref|src refspec|pathspec .* known to git)",
    ),
    _vcs(
        "no-pull-request",
        "The branch has no pull request, or no commits for one",
        r"^no (?:open )?pull requests found for|No commits between",
    ),
)
