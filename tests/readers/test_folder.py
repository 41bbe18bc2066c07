import pickle
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import pandas as pd
import pytest

import bagwise as bw
from tests.readers.samples import refuses, trained, write

RNG = np.random.default_rng(0)
SLIDES = {name: RNG.random((n, 7), np.float32) for name, n in [("s1", 50), ("s2", 1), ("s3", 33)]}
ALL_ROWS = np.concatenate(list(SLIDES.values()))
LABELS = "case_id,slide_id,label\np1,s1,tumour\np1,s2,normal\np2,s3,tumour\n"


def coords_of(rows):
    return np.arange(2 * len(rows)).reshape(-1, 2) * 256


def h5(userblock_size=None, **storage):
    def save(stem, rows):
        with h5py.File(f"{stem}.h5", "w", userblock_size=userblock_size) as file:
            file.create_dataset("features", data=rows, **storage)
            file.create_dataset("coords", data=coords_of(rows), chunks=(1, 2))

    return save


GROWING = {"maxshape": (None, 7)}
WRITERS = {
    "h5": h5(),
    "h5 after a user block": h5(512),
    "h5 big-endian": h5(dtype=">f8"),
    "h5 one row a chunk": h5(chunks=(1, 7), **GROWING),
    "h5 in tiles": h5(chunks=(8, 3), **GROWING),
    "h5 in tiles after a user block": h5(512, chunks=(8, 3), **GROWING),
    "h5 compressed": h5(compression="gzip", shuffle=True),
    "h5 with checksums": h5(fletcher32=True),
    "npy": np.save,
    "npy by columns": lambda stem, rows: np.save(stem, np.asfortranarray(rows)),
    "npz": lambda stem, rows: np.savez(stem, coords=coords_of(rows), features=rows),
    "npz unnamed": np.savez,
    "npz compressed": lambda stem, rows: np.savez_compressed(stem, features=rows),
}


def slides(folder, save=np.save):
    for name, rows in SLIDES.items():
        save(folder / name, rows)
    return folder


@pytest.mark.parametrize("kind", WRITERS)
def test_any_rows_of_any_storage_from_several_threads(kind, tmp_path):
    bags = bw.read_bags(slides(tmp_path, WRITERS[kind])).bags
    assert (bags.ids.tolist(), bags.sizes.tolist()) == (["s1", "s2", "s3"], [50, 1, 33])
    requests = [slice(0, 84), slice(9, 60), slice(83, 84), RNG.permutation(84)]
    requests += [np.flatnonzero(RNG.random(84) < 0.3) for _ in range(4)]
    with ThreadPoolExecutor(3) as pool:
        for rows, found in zip(requests, pool.map(bags.read, requests), strict=True):
            np.testing.assert_array_equal(found, ALL_ROWS[rows])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(bags)).instances, ALL_ROWS)


def test_files_are_read_on_demand_and_pickle_as_paths(tmp_path):
    np.save(path := tmp_path / "slide.npy", np.ones((5000, 50), np.float16))
    bags = bw.read_bags(tmp_path).bags
    assert len(pickle.dumps(bags)) < 2000
    assert (bags[0].dtype, bags[0].sum()) == (np.float32, 250_000)
    np.save(path, np.zeros((6000, 50), np.float16))
    with pytest.raises(bw.BagwiseError, match=r"slide\.npy: it has changed"):
        bags[0]


def test_a_pathology_table_gives_labels_and_groups(tmp_path):
    write(slides(tmp_path, h5()) / "labels.csv", LABELS.replace("s3", "s3.svs") + "p3,s4,normal\n")
    write(tmp_path / "._s1.h5", "left by macOS")
    data = bw.read_bags(tmp_path)
    assert (data.y.tolist(), data.groups.tolist()) == (
        ["tumour", "normal", "tumour"],
        ["p1", "p1", "p2"],
    )
    assert data.reading.unmatched_labels == ["s4"]


def test_a_table_of_slides_and_patients_loads_the_groups_or_shows_both_sides(tmp_path):
    table = pd.DataFrame({"FILENAME": ["s1", "s2", "s3"], "PATIENT": ["p1", "p1", "p2"]})
    facts = bw.read_bags(slides(tmp_path), labels=table).describe()
    assert (facts["n_bags"], facts["n_groups"]) == (3, 2)
    other = table.assign(FILENAME=["t1", "t2", "t3"])
    refuses("has 't1', 't2', 't3', and the bags are 's1', 's2', 's3'", tmp_path, labels=other)


@pytest.mark.parametrize("kind", ["h5", "npz"])
def test_coords_come_out_beside_instance_scores(kind, tmp_path):
    write(slides(tmp_path, WRITERS[kind]) / "labels.csv", LABELS)
    model = trained(tmp_path)
    scores = bw.predict_instances(model, bw.read_bags(tmp_path, for_model=model).bags)
    expected = np.concatenate([coords_of(rows) for rows in SLIDES.values()])
    np.testing.assert_array_equal(scores[["x", "y"]], expected)


def test_a_file_without_coords_has_missing_ones(tmp_path):
    np.save(slides(tmp_path, h5()) / "s4", SLIDES["s2"])
    coords = bw.read_bags(tmp_path).bags.extras["coords"]
    assert np.flatnonzero(np.isnan(coords[:, 0])).tolist() == [84]


@pytest.mark.parametrize(
    "options",
    [
        {"index": False, "header": False},
        {"index": False},
        {},
        {"index": False, "header": list("abcdefg"), "sep": ";", "decimal": ","},
    ],
)
def test_a_folder_of_csv_files(options, tmp_path):
    slides(tmp_path, lambda stem, rows: pd.DataFrame(rows).to_csv(f"{stem}.csv", **options))
    data = bw.read_bags(tmp_path, labels=write(tmp_path / "slides.csv", LABELS))
    assert (data.bags.ids.tolist(), data.y[1]) == (["s1", "s2", "s3"], "normal")
    np.testing.assert_allclose(data.bags.instances, ALL_ROWS, rtol=1e-6)


def test_csv_files_are_matched_by_column_name(tmp_path):
    write(tmp_path / "007.csv", "a,b\n0.5,1.5\n")
    write(tmp_path / "7.csv", "b,a\n2.5,3.5\n")
    bags = bw.read_bags(tmp_path).bags
    assert (bags.ids.tolist(), bags.instances.tolist()) == (["007", "7"], [[0.5, 1.5], [3.5, 2.5]])
    write(tmp_path / "8.csv", "a,c\n0.5,1.5\n")
    refuses("8.csv and .*007.csv differ in the columns 'b', 'c'", tmp_path)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"features": np.ones((2, 8))}, "s0.npz has 8 features, but .*s1.npy has 7"),
        ({"features": np.ones((2, 3, 7))}, r"shape \(2, 3, 7\), not a 2-D matrix"),
        ({"a": ALL_ROWS, "b": ALL_ROWS}, "one array named 'features', but has 'a', 'b'"),
        ({"features": ALL_ROWS, "coords": np.ones((3, 2))}, "84 instances but coords"),
    ],
)
def test_a_faulty_file_is_named(arrays, message, tmp_path):
    np.savez(slides(tmp_path) / "s0", **arrays)
    refuses(message, tmp_path)


def test_a_faulty_folder_is_refused(tmp_path):
    (tmp_path / "h5_files").mkdir()
    refuses("holds no .h5", tmp_path)
    refuses("no column '3'", slides(tmp_path), ignore="3")
    refuses("no column 'grade'.*--labels", tmp_path, label="grade")
    np.savez(tmp_path / "s1", ALL_ROWS)
    refuses("more than one file for the bags 's1'", tmp_path)


def test_features_kept_in_another_file_are_refused(tmp_path):
    h5()(tmp_path / "other", ALL_ROWS)
    with h5py.File(path := tmp_path / "slide.h5", "w") as file:
        file["features"] = h5py.ExternalLink("other.h5", "features")
    refuses("link to another file", path)


def test_rows_that_were_never_written_are_refused(tmp_path):
    with h5py.File(path := tmp_path / "slide.h5", "w") as file:
        file.create_dataset("features", (9, 7), "f4", chunks=(8, 7))[:8] = 1
    refuses("more than the file holds", path)
