import numpy as np
import pytest
from sklearn.datasets import load_digits

import bagwise as bw

# Bags, instances, features and positive bags, as the data sets' authors give them.
SIZES = {
    "musk1": (92, 476, 166, 47),
    "musk2": (102, 6598, 166, 39),
    "mutagenesis1": (188, 10_486, 7, 125),
    "mutagenesis2": (42, 2132, 7, 13),
    "protein": (193, 26_611, 8, 25),
    "elephant": (200, 1391, 230, 100),
    "fox": (200, 1320, 230, 100),
    "tiger": (200, 1220, 230, 100),
    "ucsb-breast": (58, 2002, 708, 26),
    "web1": (75, 2212, 5863, 21),
}


def shape_of(data):
    return len(data.bags), data.bags.n_instances, data.bags.n_features


@pytest.mark.usefixtures("benchmark_files")
class TestBenchmarks:
    @pytest.mark.parametrize("name", SIZES)
    def test_two_class_sets_have_their_published_sizes(self, name):
        data = bw.load_dataset(name)
        assert (*shape_of(data), (data.y == 1).sum()) == SIZES[name]
        assert set(data.y) == {0, 1}

    @pytest.mark.parametrize("number", range(1, 11))
    def test_newsgroups(self, number):
        data = bw.load_dataset(f"newsgroups{number}")
        assert (len(data.bags), data.bags.n_features) == (100, 200)
        assert 1982 <= data.bags.n_instances <= 5443
        assert 45 <= data.y.sum() <= 55

    def test_corel_has_twenty_classes(self):
        data = bw.load_dataset("corel")
        assert shape_of(data) == (2000, 7947, 9)
        assert list(data.label_counts().values()) == [100] * 20
        assert data.y[data.bags.ids == 401].tolist() == ["dinosaurs"]

    def test_birds_instance_labels_agree_with_their_bags(self):
        data = bw.load_dataset("birds")
        assert (shape_of(data), data.y.shape) == ((548, 10_232, 38), (548, 13))
        assert data.label_names[0] == "Brown Creeper"
        heard = np.array([(labels == 1).any(axis=0) for labels in data.instance_y])
        assert data.y[heard].mean() > 0.99


def test_digits_bags_are_positive_by_their_nines_and_share_no_image():
    data, digits = bw.load_dataset("digits"), load_digits()
    digit_of = dict(zip(map(bytes, digits.data), digits.target, strict=True))
    images = [bytes(row) for row in data.bags.instances]
    assert len(set(images)) == len(images)
    assert np.concatenate(data.instance_y).tolist() == [digit_of[image] == 9 for image in images]
    assert data.y.tolist() == [labels.max() for labels in data.instance_y] == [0, 1] * 80


def test_an_unknown_name_is_refused():
    with pytest.raises(bw.BagwiseError, match="no data set 'musk3'"):
        bw.load_dataset("musk3")
