import re
import zipfile

import numpy as np
import pytest

import bagwise as bw
from bagwise.storage.classes import LOCATIONS
from tests.storage.released_models import FOLDER, outputs

FILES = sorted(FOLDER.glob("*.bagwise"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_opens_and_scores_as_when_it_was_saved(path):
    with np.load(path.with_suffix(".npz")) as file:
        expected = dict(file)
    actual = outputs(bw.load_model(path), expected.pop("bags"))
    assert actual.keys() >= expected.keys()
    np.testing.assert_array_equal(actual.get("labels"), expected.pop("labels", None))
    for name, values in expected.items():
        np.testing.assert_allclose(actual[name], values, rtol=0, atol=1e-3 * np.ptp(values))


def test_every_class_that_a_file_can_hold_is_in_one():
    held = set()
    for path in FILES:
        with zipfile.ZipFile(path) as archive:
            held |= set(re.findall(r'"class": "(\w+)"', archive.read("model.json").decode()))
    assert set(LOCATIONS) - held == set()
