import pytest

from tests.support.core import signed_in


@pytest.fixture
def reader(viewer):
    return signed_in(viewer)


@pytest.fixture
def decider(reviewer):
    return signed_in(reviewer)
