import pytest

from serving import Visitor


@pytest.fixture
def visitor(tmp_path):
    with Visitor(tmp_path) as visitor:
        yield visitor
