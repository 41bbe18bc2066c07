"""Each embedding against its definition, written out bag by bag."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import clone, config_context
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bagwise as bw
from tests.examples import planted_bags

BAGS, Y, _ = planted_bags(shift=6.0)
NEW_BAGS = planted_bags(n_bags=6, seed=1)[0]
EMBEDDERS = [
    bw.PrototypeDistances(20),
    bw.InstanceSimilarities(),
    bw.BagDissimilarities(),
    bw.FisherVectors(),
    bw.SummaryStatistics(),
]


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kind", ["meanmin", "minmin", "maxmin", "meanmean"])
def test_bag_dissimilarities(kind, convert):
    own, other = (
        getattr(np, word) for word in (("mean", kind[4:]) if "mean" in kind else (kind[:3], "min"))
    )
    expected = [[own(other(cdist(a, b, "sqeuclidean"), axis=1)) for b in BAGS] for a in NEW_BAGS]
    embedder = bw.BagDissimilarities(kind, scale=None).fit(map(convert, BAGS))
    np.testing.assert_allclose(embedder.transform(map(convert, NEW_BAGS)), expected, atol=1e-4)


def test_instance_similarities():
    expected = [np.exp(-0.2 * cdist(bag, np.vstack(BAGS)) ** 2).max(axis=0) for bag in NEW_BAGS]
    embedder = bw.InstanceSimilarities(0.2, scale=None).fit(BAGS)
    np.testing.assert_allclose(embedder.transform(NEW_BAGS), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("pooling", "expected"), [("min", [1, 7]), ("mean", [2, 8]), ("max", [3, 9])]
)
def test_prototype_distances(pooling, expected):
    embedder = bw.PrototypeDistances(2, pooling, scale=None).fit([[[-0.5], [0.5]], [[9.5], [10.5]]])
    np.testing.assert_allclose(np.sort(embedder.transform([[[1], [3]]])[0]), expected)


def test_summary_statistics_keep_the_features_names():
    frames = [pd.DataFrame(bag, columns=list("abcde")) for bag in BAGS]
    table = bw.SummaryStatistics().set_output(transform="pandas").fit_transform(frames)
    for name in ("mean", "std", "min", "max"):
        expected = [getattr(np, name)(bag[:, 1]) for bag in BAGS]
        np.testing.assert_allclose(table[f"{name} b"], expected)
    assert table.shape == (40, 20)


def test_fisher_vectors_against_a_mixture_from_scikit_learn():
    rng = np.random.default_rng(0)
    bags = [rng.normal(size=(9, 2)) * [2, 1] + [[6, 0], [-6, 0], [-6, 0]] * 3 for _ in range(60)]
    rows = PCA().fit_transform(np.vstack(bags))
    mixture = GaussianMixture(2, covariance_type="diag", random_state=0).fit(rows)
    z = (rows[:9, None] - mixture.means_) / np.sqrt(mixture.covariances_)
    shares, roots = mixture.predict_proba(rows[:9])[..., None], np.sqrt(mixture.weights_)[:, None]
    parts = [shares - roots**2, shares * z, shares * (z**2 - 1) / np.sqrt(2)]
    magnitudes = abs(np.concatenate(parts, axis=2).mean(axis=0) / roots).ravel()
    vector = bw.FisherVectors(2, scale=None).fit(bags).transform(bags[:1])[0]
    # The order of components and the signs of principal axes are arbitrary.
    np.testing.assert_allclose(
        np.sort(vector**2), np.sort(magnitudes / magnitudes.sum()), atol=5e-3
    )


@pytest.mark.parametrize("n_distinct", [1, 2])
def test_fisher_vectors_of_fewer_distinct_rows_than_components(n_distinct):
    bags = [np.full((1, 3), float(bag % n_distinct)) for bag in range(2)]
    vectors = bw.FisherVectors(5).fit_transform(bags)
    assert np.isfinite(vectors).all()
    assert len(np.unique(vectors, axis=0)) == n_distinct


@pytest.mark.parametrize("embedder", EMBEDDERS, ids=repr)
def test_any_classifier_can_follow_and_the_embedder_can_be_saved(embedder, tmp_path):
    pipeline = make_pipeline(embedder, ExtraTreesClassifier(20, random_state=0))
    assert cross_val_score(pipeline, BAGS, Y, cv=2, scoring="roc_auc").mean() > 0.85
    vectors = embedder.fit(BAGS).transform(NEW_BAGS)
    assert len(embedder.get_feature_names_out()) == vectors.shape[1]
    bw.save_model(embedder, tmp_path / "embedder")
    np.testing.assert_array_equal(bw.load_model(tmp_path / "embedder").transform(NEW_BAGS), vectors)


@pytest.mark.parametrize("embedder", EMBEDDERS, ids=repr)
def test_pandas_output_gives_a_table_of_the_same_vectors(embedder):
    pipeline = make_pipeline(bw.OnInstances(make_pipeline(StandardScaler(), PCA(3))), embedder)
    expected = clone(pipeline).fit_transform(BAGS)
    tables = [clone(pipeline).set_output(transform="pandas").fit_transform(BAGS)]
    with config_context(transform_output="pandas"):
        fitted = clone(pipeline).fit(BAGS)
        tables.append(fitted.transform(BAGS))
    for table in tables:
        assert list(table.columns) == list(fitted[-1].get_feature_names_out())
        np.testing.assert_array_equal(table, expected)
    np.testing.assert_array_equal(fitted.transform(BAGS), expected)


def test_on_instances_takes_a_transformer_that_gives_data_frames():
    scaler = StandardScaler().set_output(transform="pandas")
    scaled = bw.OnInstances(scaler).fit_transform(BAGS)
    np.testing.assert_allclose(scaled.instances, scaler.fit_transform(np.vstack(BAGS)))


def test_on_instances_keeps_ids_and_groups_and_leaves_the_data_alone():
    rows = np.vstack(BAGS)
    bags = bw.Bags(rows, list(map(len, BAGS)), ids=np.arange(40) + 100, groups=np.arange(40) // 2)
    scaled = bw.OnInstances(StandardScaler(copy=False)).fit_transform(bags)
    np.testing.assert_array_equal(rows, np.vstack(BAGS))
    np.testing.assert_allclose(scaled.instances, (rows - rows.mean(axis=0)) / rows.std(axis=0))
    assert (scaled.ids[3], scaled.groups[3]) == (103, 1)
    pipeline = make_pipeline(bw.OnInstances(PCA(2)), bw.AWSVM()).fit(BAGS, Y)
    assert list(map(len, bw.score_instances(pipeline, NEW_BAGS))) == list(map(len, NEW_BAGS))


@pytest.mark.parametrize("method", [bw.MeanPool(), bw.MaxPool()], ids=repr)
def test_a_million_sparse_columns_are_refused_before_they_become_dense(method):
    bags = [sparse.eye_array(20, 10**6, k=bag, format="csr") for bag in range(100)]
    with pytest.raises(bw.BagwiseError, match=r"needs 2\.4 GB.*use AutoMIL"):
        method.fit(bags, np.arange(100) % 2)
