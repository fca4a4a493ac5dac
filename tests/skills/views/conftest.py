import pytest

from tests.support.core import signed_in


@pytest.fixture
def person(reviewer):
    return signed_in(reviewer)
