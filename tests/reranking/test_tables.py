import numpy as np
import pandas as pd
import pytest

import bagwise as bw
from tests.reranking.pictures import as_table, clusters


def features(table):
    return table.drop(columns="file").to_numpy()


def saved(table, path):
    match path.suffix:
        case ".csv":
            table.to_csv(path, index=False)
        case ".npy":
            np.save(path, features(table))
        case ".parquet":
            table[["file"]].assign(embedding=list(features(table))).to_parquet(path)
    return path


FORMS = {
    "csv": lambda table, path: saved(table, path.with_suffix(".csv")),
    "npy": lambda table, path: saved(table, path.with_suffix(".npy")),
    "column of lists": lambda table, path: saved(table, path.with_suffix(".parquet")),
    "names in the index": lambda table, _: table.set_index("file").rename_axis(None),
    "other column order": lambda table, path: table.iloc[:, ::-1] if path.name == "n" else table,
    "far from the origin": lambda table, _: features(table) + 1e7,
    "huge": lambda table, _: features(table) * 1e200,
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_of_table_gives_the_same_scores(tables, tmp_path, form):
    results, negatives, _ = tables
    given = bw.rerank(form(results, tmp_path / "r"), form(negatives, tmp_path / "n"))
    scores = [
        result.ranking.sort_values("original_rank")["score"]
        for result in (given, bw.rerank(results, negatives))
    ]
    np.testing.assert_allclose(*scores, atol=0.01)


def test_ids_ranks_labels_and_text_are_not_features(tables):
    results, negatives, _ = tables
    cluttered = results.assign(id=range(90), rank=range(90), label=1, source="web")
    result = bw.rerank(cluttered, negatives)
    assert result.ignored_columns == ["id", "rank", "label", "source"]
    pd.testing.assert_frame_equal(result.ranking, bw.rerank(results, negatives).ranking)


def test_categories_in_one_table_are_each_others_negatives(rng):
    (cats, cat_kinds), (dogs, dog_kinds) = clusters([20, 0, 20], rng), clusters([0, 20, 20], rng)
    table = pd.concat(
        [as_table(cats, "").assign(category="cat"), as_table(dogs, "").assign(category="dog")]
    )
    labels = table[["category", "file"]].assign(label=np.r_[cat_kinds, dog_kinds] != 2)
    summary = bw.rerank(table, labels=labels).summary
    assert summary["average_precision_after"].to_dict() == {"cat": 1, "dog": 1}


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda r, n: (r, n.drop(columns="f0")), "8 features, but the negatives have 7"),
        (lambda r, n: (r, n.rename(columns={"f0": "g"})), "lack the results' features 'f0'"),
        (lambda r, n: (r.assign(f2=r["f2"].drop(3)), n), "'f2' of 'r3.jpg' is blank"),
        (lambda r, n: (r[["file"]], n), "no numeric features"),
        (lambda r, n: (r.assign(file=r["file"].drop(3)), n), "blank in data row 4"),
        (lambda r, n: (np.zeros(5), n), "2-D array"),
        (lambda r, n: (r, r), "copies of the results"),
        (lambda r, n: (r, None), "no column 'category'"),
        (lambda r, n: (r.assign(category="cat"), None), "Only the category 'cat'"),
        (lambda r, n: (".", n), "both be folders"),
        (lambda r, n: ("absent", n), "no folder or file absent"),
    ],
)
def test_bad_tables_are_refused(tables, spoil, message):
    with pytest.raises(bw.BagwiseError, match=message):
        bw.rerank(*spoil(*tables[:2]))


def test_only_labelled_results_are_measured(tables, tmp_path):
    (tmp_path / "truth.csv").write_text(
        "file,label\nr0.jpg,junk\nr1.jpg,\nr5.jpg,Good\nr9.jpg,ok\nelsewhere.jpg,good\n"
    )
    summary = bw.rerank(*tables[:2], labels=tmp_path / "truth.csv").summary.loc["results"]
    assert summary["n_labelled"] == 3
    assert summary["precision_at_15_before"] == 1 / 2
    assert summary["average_precision_before"] == pytest.approx((1 / 2 + 2 / 3) / 2)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({"r0.jpg": "perhaps"}, "'perhaps' is neither relevant"),
        ({"x.jpg": 1}, "No label is for one of the results"),
        (pd.DataFrame({"file": ["r0.jpg"]}), "a column 'label'"),
        (pd.DataFrame({"file": ["r0.jpg"] * 2, "label": [0, 1]}), "both relevant and junk"),
    ],
)
def test_bad_labels_are_refused(tables, labels, message):
    with pytest.raises(bw.BagwiseError, match=message):
        bw.rerank(*tables[:2], labels=labels)
