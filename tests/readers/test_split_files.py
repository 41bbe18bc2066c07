"""Which bags are trained on and which are scored, for each way of writing splits down."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bagwise as bw
from tests.readers.samples import write

IDS = list("abcdefgh")
SHEET = pd.DataFrame(
    {"slide": IDS, "patient": [f"p{i // 2}" for i in range(8)], "label": [0, 1] * 4}
)
FIRST, SECOND = ("abcdef", "gh"), ("cdefgh", "ab")
RAGGED = ",train,val,test\n0,a,e,g\n1,b,f,h\n2,c,,\n3,d,,\n"
OTHER_RAGGED = ",train,val,test\n0,c,e,a\n1,d,f,b\n2,g,,\n3,h,,\n"
COUNTS = ",train,val,test\nnormal,2,1,1\ntumour,2,1,1\n"
SIDES = ["train"] * 4 + ["val"] * 2 + ["test"] * 2
OTHER_SIDES = ["test"] * 2 + ["train"] * 6
BY_PATIENT = [(["p0", "p1", "p2"], ["p3"]), (["p1", "p2", "p3"], ["p0"])]


def table(ids=IDS, key="slide_id", **columns):
    return pd.DataFrame({key: ids, **columns}).to_csv(index=False)


FLAGS = table(key="", **{side: np.array(SIDES) == side for side in ("train", "val", "test")})


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("slides").mkdir()
    for name, rows in zip(IDS, np.random.default_rng(0).random((8, 3, 2)), strict=True):
        np.save(f"slides/{name}", rows)
    return bw.read_bags("slides", labels=SHEET)


def saved(files):
    """The path of one file, or of the folder of several. What is not text is saved as JSON."""
    for name, content in files.items():
        (path := Path("splits", name)).parent.mkdir(parents=True, exist_ok=True)
        write(path, content if isinstance(content, str) else json.dumps(content))
    return path if len(files) == 1 else Path("splits")


def pairs(folds, data):
    return [tuple("".join(data.bags.ids[mask]) for mask in pair) for pair in folds]


def in_files(pattern, heading=""):
    return {
        pattern.format(number=number, side=side): heading + "\n".join(ids)
        for number, split in enumerate([FIRST, SECOND])
        for side, ids in zip(["train", "test"], split, strict=True)
    }


ONE_SPLIT = {
    "CLAM": {"splits_0.csv": RAGGED},
    "CLAM without an index": {"s.csv": "train,val,test\na,e,g\nb,f,h\nc,,\nd,,\n"},
    "CLAM without val": {"s.csv": "train,val,test\na,,g\nb,,h\nc,,\nd,,\ne,,\nf,,\n"},
    "CLAM without test": {"s.csv": "train,val,test\na,g,\nb,h,\nc,,\nd,,\ne,,\nf,,\n"},
    "CLAM with test as val": {"s.csv": "train,val,test\na,g,g\nb,h,h\nc,,\nd,,\ne,,\nf,,\n"},
    "CLAM flags": {"splits_0_bool.csv": FLAGS},
    "one flag": {"s.csv": table(is_test=[0] * 6 + [1] * 2)},
    "torchmil": {"splits.csv": table(key="bag_name", split=SIDES)},
    "file names": {"s.csv": table([f"wsi/{name}.svs" for name in IDS], split=SIDES)},
    "Slideflow manifest": {
        "m.csv": table(key="slide", dataset=["training"] * 6 + ["validation"] * 2, outcome_label=0)
    },
    "Slideflow": {"s.json": [{"tfrecords": {"training": IDS[:6], "validation": IDS[6:]}}]},
    "val within train": {"s.json": {"train": IDS[:6], "val": ["e", "f"], "test": IDS[6:]}},
    "lists beside a seed": {"s.json": {"seed": 1, "train": IDS[:6], "test": IDS[6:]}},
    "sides by id": {"s.json": dict(zip(IDS, SIDES, strict=True))},
    "an empty side": {"train.csv": table(IDS[:6]), "val.csv": "id\n", "test.csv": table(IDS[6:])},
}
TWO_SPLITS = {
    "CLAM's folder": {
        "splits_2.csv": RAGGED,
        "splits_2_bool.csv": FLAGS,
        "splits_2_descriptor.csv": COUNTS,
        "splits_10.csv": OTHER_RAGGED,
        ".ipynb_checkpoints/splits_2.csv": RAGGED,
    },
    "CLAM's results": {"splits_0.csv": RAGGED, "splits_1.csv": OTHER_RAGGED, "summary.csv": COUNTS},
    "Patho-Bench": {"k.csv": table(case_id=SHEET["patient"], fold_0=SIDES, fold_1=OTHER_SIDES)},
    "Patho-Bench JSON": {
        "k.json": [
            {
                "id": f"x{i}",
                "labels": 0,
                "folds": [SIDES[i], OTHER_SIDES[i]],
                "slide_id": IDS[i:][:2],
            }
            for i in range(0, 8, 2)
        ]
    },
    "STAMP 1": {
        "info.json": {"n_splits": 2, "folds": [{"train": a, "test": b} for a, b in BY_PATIENT]},
        "fold-0/patient-preds.csv": "PATIENT,pred\np3,1\n",
    },
    "STAMP 1's tables": {
        f"fold-{i}/{side}.csv": table(ids, "PATIENT", isMSIH="yes")
        for i, (train, test) in enumerate(BY_PATIENT)
        for side, ids in [("train", train[1:]), ("valid", train[:1]), ("test", test)]
    },
    "STAMP 2": {
        "splits.json": {
            "splits": [{"train_patients": a, "test_patients": b} for a, b in BY_PATIENT]
        }
    },
    "named splits": {"s.json": {b[0]: {"train": a, "val": b} for a, b in BY_PATIENT}},
    "a row a fold and bag": {
        "s.csv": table(IDS * 2, fold=[0] * 8 + [1] * 8, set=SIDES + OTHER_SIDES)
    },
    "folders of one name": in_files("seed{number}/fold0/{side}.csv", "slide_id\n"),
    "sides in longer names": in_files("fold{number}_{side}.csv", "slide_id\n"),
    "bare lists": in_files("{side}_{number}.txt") | {"info.json": {"seed": 1}},
}


@pytest.mark.parametrize("kind", ONE_SPLIT)
def test_one_split(kind, data):
    assert pairs(bw.read_folds(saved(ONE_SPLIT[kind]), data), data) == [FIRST]


@pytest.mark.parametrize("kind", TWO_SPLITS)
def test_several_splits(kind, data):
    assert pairs(bw.read_folds(saved(TWO_SPLITS[kind]), data), data) == [FIRST, SECOND]


@pytest.mark.parametrize("kind", ["CLAM's folder", "Patho-Bench", "STAMP 2"])
def test_splits_of_patients_as_bags(kind, data):
    data = bw.read_bags("slides", labels=SHEET.assign(label=[0, 0, 1, 1] * 2), bag="patient")
    folds = bw.read_folds(saved(TWO_SPLITS[kind]), data)
    assert pairs(folds, data) == [("p0p1p2", "p3"), ("p1p2p3", "p0")]


def test_a_patient_may_have_slides_in_train_and_val_but_not_in_test_too(data):
    data = bw.read_bags("slides", labels=SHEET.assign(label=[0, 0, 1, 1] * 2), bag="patient")
    sides = ["train", "val"] * 3 + ["test"] * 2
    assert pairs(bw.read_folds(saved({"s.csv": table(split=sides)}), data), data) == [
        ("p0p1p2", "p3")
    ]
    with pytest.raises(bw.BagwiseError, match="'p3' has two folds"):
        bw.read_folds(saved({"s.csv": table(split=[*sides[:7], "val"])}), data)


def test_slideflow_folds(data):
    plan = {"strategy": "k-fold", "tfrecords": {"k-fold-1": IDS[:4], "k-fold-2": IDS[4:]}}
    folds = bw.read_folds(saved({"splits.json": [plan]}), data)
    assert folds.tolist() == ["k-fold-1"] * 4 + ["k-fold-2"] * 4


def test_numbers_that_pandas_wrote_as_floats():
    data = bw.read_bags(pd.DataFrame({"bag": [1, 2, 3, 10], "x": 0.5, "label": [0, 1, 0, 1]}))
    lists = pd.DataFrame({"train": [10, 2, 1], "test": [3, None, None]})
    assert [mask.tolist() for mask in bw.read_folds(lists, data)[0]] == [[1, 1, 0, 1], [0, 0, 1, 0]]


@pytest.mark.parametrize(
    "content",
    [
        "train,test\nc,g\nd,h\ne,\nf,\n",
        table(split=[-1, -1, *SIDES[2:]]),
        table(is_train=["", "", 1, 1, 1, 1, 0, 0]),
    ],
)
def test_bags_in_no_list_are_left_out_and_counted(content, data):
    folds = bw.read_folds(saved({"s.csv": content}), data)
    assert pairs(folds, data) == [("cdef", "gh")]
    assert "2 bags are in no fold and were left out: 'a', 'b'." in folds.notes


def test_what_became_of_val_and_of_other_files_is_said(data):
    notes = bw.read_folds(saved(TWO_SPLITS["CLAM's results"]), data).notes
    assert notes[0].startswith("The validation bags joined the training bags")
    assert notes[1:] == ["Not used from the folder of folds: 'summary.csv'."]


def test_only_the_test_bags_are_scored(data):
    result = bw.evaluate(bw.QPMIL(C=1, n_prototypes=None), data, folds=saved({"s.csv": FLAGS}))
    assert result.predictions["bag"].tolist() == ["g", "h"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"splits_0_descriptor.csv": COUNTS}, "only counts classes"),
        ({"s.csv": table(label=[0, 1] * 4)}, "needs .* a column 'fold'"),
        ({"s.csv": table(split=[0, 0, 0, 0, 1, 1, 2, 2])}, "does not say which bags are the test"),
        ({"s.csv": table(split=["train"] * 6 + ["test", "extern"])}, "'extern' beside words"),
        ({"s.csv": "train,test\na,g\ng,h\n"}, "'g' has two folds"),
        ({"s.csv": table(split=SIDES, fold=[0, 1] * 4)}, "'split', 'fold'; choose with --fold-c"),
        ({"s.csv": table(split=SIDES, old=OTHER_SIDES)}, "'split', 'old'; choose"),
        ({"s.csv": table(fold=range(8), is_test=[0, 1] * 4)}, "'fold', 'is_test'; choose"),
        ({"s.json": [{"tfrecords": {}}] * 2}, "2 unrelated plans"),
        ({"s.json": []}, "does not hold lists of ids"),
        (
            {f"{task}/splits_{i}.csv": RAGGED for task in ("grade", "type") for i in range(2)},
            "several sets of splits; name one of '.*grade', '.*type'",
        ),
    ],
)
def test_what_is_unclear_is_refused(files, message, data):
    with pytest.raises(bw.BagwiseError, match=message):
        bw.read_folds(saved(files), data)


def test_a_column_settles_it(data):
    path = saved({"s.csv": table(split=SIDES, old=OTHER_SIDES)})
    assert pairs(bw.read_folds(path, data, "old"), data) == [SECOND]
