import gc

import numpy as np
import pytest

from bagwise import BagwiseError
from bagwise.support import memory


def test_an_array_counts_against_the_budget_while_any_view_of_it_lives(monkeypatch):
    gc.collect()
    monkeypatch.setenv("BAGWISE_MEMORY_MB", "100")
    shape = (6000, 10_000)
    view = memory.allocate(shape, np.uint8)[:1]
    assert memory.allocate(shape, np.uint8) is None
    del view
    assert memory.allocate(shape, np.uint8).shape == shape


def test_a_budget_that_is_no_number_is_refused(monkeypatch):
    monkeypatch.setenv("BAGWISE_MEMORY_MB", "2GB")
    with pytest.raises(BagwiseError, match="whole number of megabytes, not '2GB'"):
        memory.budget()
