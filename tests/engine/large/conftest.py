import pytest

from tests.promises.filtered import every_table_large


@pytest.fixture(autouse=True)
def left_out():
    with every_table_large(beyond=20) as counts:
        yield counts
