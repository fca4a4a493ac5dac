import os
import shutil
from contextlib import suppress
from subprocess import CalledProcessError

import pytest

from kilearn.coding_agents.checkouts import Checkout, find_checkout, repository_name
from kilearn.connect.connection import Repository
from tests.support.programs import git


@pytest.fixture
def main(tmp_path):
    (tmp_path / "till" / "src").mkdir(parents=True)
    git(tmp_path / "till", "init", "-b", "main")
    git(tmp_path / "till", "commit", "--allow-empty", "-m", "Start")
    return tmp_path / "till"


def test_worktrees_and_subfolders_belong_to_one_repository(main, tmp_path):
    git(main, "worktree", "add", "-b", "fix/tax", "../tax")

    assert find_checkout(str(main / "src")) == (str(main), "till", "main")
    assert find_checkout(str(tmp_path / "tax")) == (str(tmp_path / "tax"), "till", "fix/tax")
    assert find_checkout(str(main / ".claude/worktrees/removed")) == ("", "till", "")

    git(main, "remote", "add", "backup", "git@example.com:me/copy.git")
    git(main, "remote", "add", "origin", "git@example.com:shop/till.git")
    assert find_checkout(str(tmp_path / "tax")).repository == "shop/till"


def test_a_remote_is_named_in_full_where_a_person_has_shortened_it(main):
    git(main, "config", "url.git@example.com:shop/.insteadOf", "shop:")
    git(main, "remote", "add", "origin", "shop:till")
    assert find_checkout(str(main)).repository == "shop/till"


def test_the_stub_of_a_reftable_is_no_branch(main):
    with suppress(CalledProcessError):  # An older git can neither write nor read one.
        git(main, "refs", "migrate", "--ref-format=reftable")
    (main / ".git/HEAD").write_text("ref: refs/heads/.invalid\n")

    is_readable = (main / ".git/reftable").exists()
    assert find_checkout(str(main)).branch == ("main" if is_readable else "")


def test_a_path_need_not_be_utf8(main, tmp_path):
    main = main.rename(tmp_path / os.fsdecode(b"caf\xe9"))
    git(main, "worktree", "add", "-b", "tax", "tax")

    assert find_checkout(str(main / "tax")).branch == "tax"
    assert Repository.around(main / "tax").working_trees() == [main, main / "tax"]


def test_a_copy_does_not_have_the_originals_worktrees(main, tmp_path):
    git(main, "worktree", "add", "../tax")
    copy = shutil.copytree(main, tmp_path / "copy")
    assert Repository.at(copy).working_trees() == [copy]


def test_a_submodules_worktree_knows_the_submodule(main, tmp_path):
    git(main, "-c", "protocol.file.allow=always", "submodule", "add", main, "lib")
    git(main / "lib", "worktree", "add", tmp_path / "tax")
    assert Repository.at(tmp_path / "tax").working_trees() == [tmp_path / "tax", main / "lib"]


def test_a_folder_that_is_not_here_has_no_repository(main):
    for folder in (str(main / "gone"), "", "src", "C:\\work\\till", "/a\0b"):
        assert find_checkout(folder) == Checkout()


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("https://user:secret@example.com/shop/till.git/", "shop/till"),
        ("ssh://git@example.com:2222/group/shop/till", "shop/till"),
        ("https://example.com/company/shop/_git/till", "shop/till"),
        ("/srv/git/till.git", ""),
        ("file:///srv/git/till.git", ""),
        ("C:\\git\\till", ""),
    ],
)
def test_a_remote_names_its_repository(url, name):
    assert repository_name(url) == name
