"""The field's formats, in forms that their specifications allow, against readings by hand."""

import gzip

import numpy as np
import pytest
from scipy import io, sparse

import bagwise as bw
from tests.readers.samples import refuses, write

BAGS = [[[1.5, 0], [0, 4]], [[5, 6]]]
RELATIONAL = """% two molecules
@RELATION 'two molecules'
@ATTRIBUTE id {'a, 1',b}
@attribute bag RELATIONAL
  @attribute 'first one' NUMERIC  % in {nm}
  @attribute second real
@end bag
@attribute class {no,yes}
@DATA
"""
FLAT = """@relation flat
@attribute molecule string
@attribute instance_id integer
@attribute f real
@attribute g real
@attribute class {no,yes}
@data
"""


def assert_two_bags(data, ids, labels):
    assert (data.bags.ids.tolist(), data.y.tolist()) == (ids, labels)
    assert [sparse.csr_array(bag).toarray().tolist() for bag in data.bags] == BAGS


@pytest.mark.parametrize(
    "text",
    [
        RELATIONAL + r"""'a, 1',"1.5,0\n0,4",yes""" + "\nb,'5,6',no",
        RELATIONAL + r"""'a, 1' , '1.5, 0,\n0, 4,' , yes, {2}""" + "\r\nb,'5,6',no % it's last",
        RELATIONAL + r"""'a, 1'	'1.5\t0\n0\t4'	yes""" + "\rb '5 6' no",
        RELATIONAL + r"""{1 '{0 1.5}\n{1 4}', 2 yes}""" + "\n{0 b,1 '5,6'}",
        FLAT + "'a, 1',3,1.5,0,yes\nb,8,5,6,no\n'a, 1',1,0,4,yes",
        FLAT + "{0 'a, 1',2 1.5,4 yes}\n{0 b,2 5,3 6}\n{0 'a, 1',3 4,4 yes}",
    ],
    ids=["relational", "loose", "without commas", "sparse", "flat", "flat sparse"],
)
def test_arff(text, tmp_path):
    assert_two_bags(bw.read_bags(write(tmp_path / "data.arff", text)), ["a, 1", "b"], ["yes", "no"])
    packed = write(tmp_path / "data.arff.gz", gzip.compress(text.encode()))
    assert_two_bags(bw.read_bags(packed), ["a, 1", "b"], ["yes", "no"])


def test_arff_with_gaps_categories_and_a_repeated_id(tmp_path):
    header = RELATIONAL.replace("second real", "second {1,2,3}")
    rows = "b,'?,3\\n2,1',yes\nb,'5,3\\n1,3',no\n'a, 1','1,1',?"
    data = bw.read_bags(write(tmp_path / "data.arff", header + rows))
    assert (data.bags.ids.tolist(), data.unlabelled.ids.tolist()) == (["b", "b (2)"], ["a, 1"])
    assert data.bags.categories == {"second": ["3", "1"]}
    np.testing.assert_array_equal(data.bags[0], [[np.nan, 0], [2, 1]])


def test_multi_label_arff_takes_its_labels_from_the_xml(tmp_path):
    flags = "".join(f"@attribute {name} {{0,1}}\n" for name in ("night", "owl", "wren"))
    text = RELATIONAL.replace("@attribute class {no,yes}\n", flags) + "b,'5,6',1,0,1"
    path = write(tmp_path / "birds_train.arff", text)
    assert bw.read_bags(path).label_names == ["night", "owl", "wren"]
    write(tmp_path / "birds.xml", '<labels><label name="wren"/><label name="owl"/></labels>')
    data = bw.read_bags(path)
    assert (data.label_names, data.y.tolist(), data.bags.n_features) == (
        ["owl", "wren"],
        [[0, 1]],
        3,
    )
    write(tmp_path / "birds.xml", "<labels>")
    refuses("birds.xml, is not XML", path)


def test_keel(tmp_path):
    text = (
        "@relation two\n@attribute Bag{a,b}\n@attribute Class {0,1}\n@attribute F real[0,5]\n"
        "@attribute Unused real\n@attribute G integer [0, 6]\n@inputs Bag, F, G\n@outputs Class\n"
        "@data\na, 1, 1.5, <null>, 0\na, 1, 0, 9, 4\nb, 0, 5, 9, 6\n"
    )
    assert_two_bags(bw.read_bags(write(tmp_path / "data.dat", text)), ["a", "b"], [1, 0])


@pytest.mark.parametrize(
    ("names", "rows"),
    [
        (
            "| two bags\n0,\n1.\nbag: a\\,1,\n  b.\npose: ignore.\nf: continuous.\ng: continuous.",
            "a\\,1,x,1.5,0,1.\na\\,1,y,0,4,1. | note\n\nb,x,5,6,0",
        ),
        (
            "kind.\nbag: label.\nkind: 0,1.\nf: continuous.\ng: continuous.",
            "a\\,1,1,1.5,0\na\\,1,1,0,4\nb,0,5,6",
        ),
    ],
)
def test_c45(names, rows, tmp_path):
    for path in (write(tmp_path / "two.data", rows), write(tmp_path / "two.names", names))[::-1]:
        assert_two_bags(bw.read_bags(path), ["a,1", "b"], [1, 0])


@pytest.mark.parametrize(
    "text",
    ["i,a,1,1.5,0\nk,b,0,5,6\nj,a,0,0,4\n", "i a 1 1:1.5\nk b 0 1:5 2:6\nj a 0 2:4\n"],
    ids=["dense", "sparse"],
)
def test_mill_with_true_instance_labels(text, tmp_path):
    data = bw.read_bags(write(tmp_path / "two.data", text))
    assert_two_bags(data, ["a", "b"], [1, 0])
    assert data.bags.is_sparse == (":" in text)
    assert data.bags.extras["instance_id"].tolist() == ["i", "j", "k"]
    assert [labels.tolist() for labels in data.instance_y] == [[1, 0], [0]]


@pytest.mark.parametrize("rows", ["1.5\t0\t5\n0\t4\t6\n", "1.5,0\n0,4\n5,6\n"])
def test_three_files_either_way_round(rows, tmp_path):
    write(tmp_path / "bagids.csv", "07\n07\n7\n")
    assert bw.read_bags(write(tmp_path / "data.csv", rows)).y is None
    write(tmp_path / "labels.csv", "0.5\t0.5\t2")
    assert_two_bags(bw.read_bags(tmp_path), ["07", "7"], [0.5, 2])
    write(tmp_path / "labels.csv", "1\t0")
    refuses("3 bag ids but 2 labels", tmp_path)


def cells(*rows):
    table = np.empty((len(rows), len(rows[0])), object)
    for i, j in np.ndindex(table.shape):
        table[i, j] = rows[i][j]
    return table


A, B = map(np.array, BAGS)
LAYOUTS = {
    "matrix": {"features": np.vstack([A, B]), "bag_ids": [0, 0, 1], "labels": [1, 1, 0]},
    "sparse matrix, a label a bag": {
        "X": sparse.csc_array(np.vstack([A, B]).T),
        "bagid": [0, 0, 1],
        "y": [1, 0],
    },
    "cells": {"bags": cells([A, B]), "labels": [[1], [0]], "source": "by hand"},
    "cells by columns": {"D": cells([A.T], [B.T]), "L": [1, 0]},
    "cells with labels": {"data": cells([A, 1], [B, 0])},
    "label in the last column": {"data": cells([np.c_[A, [1, 1]], 1], [np.c_[B, 0], 0])},
    "instance labels there": {"bags": cells([np.c_[A, [0, 1]], np.c_[B, 0]]), "y": [1, 0]},
    "PRTools": {
        "x": {
            "data": np.vstack([A, B]),
            "nlab": [2, 2, 1],
            "lablist": [0, 1],
            "ident": {"milbag": [0, 0, 1]},
        }
    },
}


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_matlab(layout, compressed, tmp_path):
    io.savemat(path := tmp_path / "two.mat", LAYOUTS[layout], do_compression=compressed)
    data = bw.read_bags(path)
    assert_two_bags(data, [0, 1], [1, 0])
    assert data.y.dtype == np.int64


def test_matlab_with_several_labels_sparse_bags_and_gaps(tmp_path):
    wide = sparse.csc_array(([np.nan, 2], ([0, 1], [0, 99_999])))
    targets = {"targets": [[1, -1], [-1, -1], [1, 1]], "names": cells(["sea", "sky", "sun"])}
    io.savemat(path := tmp_path / "wide.mat", {"bags": cells([wide, wide])} | targets)
    data = bw.read_bags(path)
    assert (data.label_names, data.y.tolist()) == (["sea", "sky", "sun"], [[1, 0, 1], [0, 0, 1]])
    assert (data.bags.is_sparse, data.reading.n_missing_values) == (True, 2)


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"train": cells([A, B]), "test": cells([A])}, "several sets of bags, 'train', 'test'"),
        ({"bags": cells([A, B]), "p": [1, 0], "q": [0, 1]}, "any of the variables 'p', 'q'"),
        ({"bags": cells([A, np.empty((0, 2))])}, "bag 2 is empty"),
        ({"bags": cells([A, np.ones((3, 3))])}, "do not share a number of features"),
        ({"X": A}, "neither a cell array"),
    ],
)
def test_other_matlab_contents_are_refused(variables, message, tmp_path):
    io.savemat(path := tmp_path / "other.mat", variables)
    refuses(message, path)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.arff", RELATIONAL.replace("@DATA", ""), "no @data line"),
        ("a.arff", RELATIONAL, "no data rows"),
        ("a.arff", RELATIONAL + "b,'',no", "bag 'b' is empty"),
        ("a.arff", RELATIONAL + "b,'5,6,7',no", "3 values for 2 attributes: '5,6,7'"),
        ("a.arff", RELATIONAL + "b,'5,six',no", "'second' holds numbers.*'six'"),
        ("a.arff", FLAT + "{9 1}", "beyond its last attribute"),
        ("a.data", "a,x,1.5,0,1.\n", "no .names file"),
        ("a.data", "i,a,1,1.5,0\nj,a,1,2\n", "differ in length"),
        ("a.data", "i,a,1,1:2,7\n", "'7' is not index:value"),
        ("a.mat", "MATLAB 7.3".ljust(124) + "\0\2IM", "MATLAB 7.3 file"),
    ],
    ids=lambda value: value[-16:],
)
def test_a_faulty_file_is_refused_with_its_cause(name, text, message, tmp_path):
    refuses(f"{name}: .*{message}", write(tmp_path / name, text))
