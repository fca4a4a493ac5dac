import pytest

from kilearn.coding_agents.checkouts import Checkout, find_checkout, repository_name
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
