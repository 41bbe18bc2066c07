import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import bagwise as bw
from tests.readers.samples import refuses, trained

anndata = pytest.importorskip("anndata")

RNG = np.random.default_rng(0)
DONOR = RNG.permutation(np.arange(240) % 12)
COUNTS = RNG.poisson(0.4, (240, 6)) + np.outer(DONOR % 2, [2, 0, 0, 0, 0, 0])
IN_BAGS = np.concatenate([np.flatnonzero(donor == DONOR) for donor in pd.unique(DONOR)])


def cells(matrix=sparse.csr_matrix):
    obs = pd.DataFrame(
        {
            "cell_type": RNG.choice(["T", "B", "NK"], 240),
            "donor_id": [f"D{donor}" for donor in DONOR],
            "disease": np.where(DONOR % 2, "COVID", "healthy"),
            "batch": [f"b{donor // 4}" for donor in DONOR],
            "sex": np.where(DONOR < 5, "female", "male"),
            "n_genes": RNG.integers(200, 900, 240),
        },
        index=[f"cell{number}" for number in range(240)],
    )
    return anndata.AnnData(
        matrix(COUNTS.astype(np.float32)),
        obs,
        pd.DataFrame(index=["CD4", "CD8", "MT-1", "MT-2", "IL7", "B2M"]),
        obsm={"X_pca": COUNTS[:, :2] / 2},
        layers={"logged": np.log1p(COUNTS)},
    )


@pytest.mark.parametrize("saved", [False, True])
@pytest.mark.parametrize("matrix", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
def test_roles_come_from_obs_and_sparse_stays_sparse(matrix, saved, tmp_path):
    source = cells(matrix)
    if saved:
        source.write_h5ad(source := tmp_path / "cells.h5ad")
    data = bw.read_bags(source)
    roles = data.reading.columns
    assert (roles["bag"], roles["label"], roles["site"]) == ("donor_id", "disease", "batch")
    assert (data.bags.is_sparse, data.bags.dtype) == (matrix is not np.asarray, np.float32)
    np.testing.assert_array_equal(sparse.csr_array(data.bags.instances).toarray(), COUNTS[IN_BAGS])
    assert data.y.tolist() == np.where(pd.unique(DONOR) % 2, "COVID", "healthy").tolist()
    assert set(data.reading.unused) == {"layers/logged", "obsm/X_pca"}


def test_a_backed_object_and_a_view(tmp_path):
    cells().write_h5ad(path := tmp_path / "cells.h5ad")
    backed = anndata.read_h5ad(path, backed="r")
    for source in (backed, path):
        np.testing.assert_array_equal(
            bw.read_bags(source).bags.instances.toarray(), COUNTS[IN_BAGS]
        )
    backed.file.close()
    assert bw.read_bags(cells()[DONOR < 6]).bags.instances.sum() == COUNTS[DONOR < 6].sum()


def test_a_layer_or_an_embedding_which_the_model_remembers():
    logged = bw.read_bags(cells(), layer="logged").bags.instances
    np.testing.assert_array_equal(logged, np.log1p(COUNTS)[IN_BAGS])
    model = trained(cells(), obsm="X_pca")
    bags = bw.read_bags(cells(), for_model=model).bags
    np.testing.assert_array_equal(bags.instances, COUNTS[IN_BAGS, :2] / 2)
    refuses("in training came from 'obsm/X_pca'", cells(), for_model=model, layer="logged")
    with pytest.raises(bw.BagwiseError, match="come from 'X', but"):
        bw.predict_bags(trained(cells(), layer="logged"), bw.read_bags(cells()).bags)
    refuses("no obsm/X_umap.*'obsm/X_pca'", cells(), obsm="X_umap")


def test_instance_scores_come_in_the_order_of_obs_and_genes_go_by_name():
    adata, model = cells(), trained(cells())
    table = bw.predict_instances(model, bw.read_bags(adata[:, ::-1], for_model=model).bags)
    assert table.index.tolist() == adata.obs_names.tolist()
    assert table["bag"].tolist() == adata.obs["donor_id"].tolist()
    [expected] = bw.score_instances(model, [COUNTS])
    np.testing.assert_allclose(table["score"], expected, atol=1e-4)
    shown = bw.explain(model, bw.read_bags(adata).bags, show=["D3"]).shown["D3"].instances
    assert set(shown["instance_id"]) == set(adata.obs_names[DONOR == 3])


def test_the_raw_matrix_has_genes_of_its_own(tmp_path):
    adata = cells()
    adata.raw = adata.copy()
    adata = adata[:, :2].copy()
    adata.write_h5ad(path := tmp_path / "cells.h5ad")
    for source in (adata, path):
        assert "raw/X" in bw.read_bags(source).reading.unused
        assert bw.read_bags(source, layer=".raw").bags.feature_names[-1] == "B2M"


def test_genes_can_be_chosen_but_obs_cannot_be_kept():
    bags = bw.read_bags(cells(), ignore="MT-*").bags
    assert bags.feature_names == ["CD4", "CD8", "IL7", "B2M"]
    np.testing.assert_array_equal(bags.instances.toarray(), COUNTS[IN_BAGS][:, [0, 1, 4, 5]])
    refuses("--keep.*a matrix", cells(), keep="n_genes")


def test_samples_of_one_donor_are_a_group():
    adata = cells()
    adata.obs["sample"] = [f"{donor}-{row % 2}" for row, donor in enumerate(DONOR)]
    facts = bw.read_bags(adata).describe()
    assert (facts["n_bags"], facts["n_groups"]) == (24, 12)


def test_the_users_matrix_is_not_changed():
    adata = cells(np.asarray)[IN_BAGS].copy()
    adata.X[0, 0] = np.inf
    assert (bw.read_bags(adata).reading.n_missing_values, adata.X[0, 0]) == (1, np.inf)


def test_without_anndata_the_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "anndata.io", None)
    refuses("its extra 'anndata'", tmp_path / "cells.h5ad")
