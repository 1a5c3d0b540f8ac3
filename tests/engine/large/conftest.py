import pytest

from seedset.engine.load import binding
from seedset.engine.load.large import eligibility


@pytest.fixture(autouse=True)
def _every_table_is_large(monkeypatch):
    monkeypatch.setattr(eligibility, "MOST_UNFILTERED_ROWS", 20)
    monkeypatch.setattr(binding, "MOST_ROWS_WITH_IDS", 20)
