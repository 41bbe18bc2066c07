import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

import bagwise as bw
from tests.cli.running import error_of, output_of
from tests.readers.samples import assert_holds, molecules, refuses, trained, write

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


def newest_h5(stem, rows):
    with h5py.File(f"{stem}.h5", "w", libver="latest") as file:
        file.create_dataset("features", data=rows, chunks=(4, 3), maxshape=(None, None))


def shaped(save, *shape):
    return lambda stem, rows: save(stem, rows.reshape(shape))


def pt(pack=lambda tensor: tensor, **options):
    def save(stem, rows):
        torch = pytest.importorskip("torch")
        torch.save(pack(torch.tensor(rows)), f"{stem}.pt", **options)

    return save


def chunked(stem, rows):
    with h5py.File(f"{stem}.h5", "w") as file:
        file.create_dataset("features", data=rows, chunks=True)


GROWING = {"maxshape": (None, 7)}
WRITERS = {
    "h5": h5(),
    "h5 after a user block": h5(512),
    "h5 big-endian": h5(dtype=">f8"),
    "h5 one row a chunk": h5(chunks=(1, 7), **GROWING),
    "h5 eight rows a chunk": h5(chunks=(8, 7), **GROWING),
    "h5 one row a chunk after a user block": h5(512, chunks=(1, 7), **GROWING),
    "h5 in tiles": h5(chunks=(8, 3), **GROWING),
    "h5 in tiles after a user block": h5(512, chunks=(8, 3), **GROWING),
    "h5 compressed": h5(compression="gzip", shuffle=True),
    "h5 with checksums": h5(fletcher32=True),
    "h5 of unlimited width": newest_h5,
    "h5 as a batch of one": shaped(chunked, 1, -1, 7),
    "h5 as batches of one": shaped(chunked, -1, 1, 7),
    "h5 as pooled maps": shaped(chunked, -1, 7, 1, 1),
    "h5 with a vector for one row": lambda stem, rows: chunked(stem, rows.squeeze()),
    "pt": pt(),
    "pt of the old format": pt(_use_new_zipfile_serialization=False),
    "pt with gradients": pt(lambda tensor: tensor.requires_grad_()),
    "pt dict": pt(lambda tensor: {"feats": tensor[None], "slide": "s"}),
    "npy as pooled maps": shaped(np.save, -1, 7, 1, 1),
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


def test_bfloat16_is_widened_and_other_entries_are_listed(tmp_path):
    pt(lambda rows: {"features": rows.bfloat16(), "label": 1})(tmp_path / "s", [[0.5, 2.0**100]])
    data = bw.read_bags(tmp_path)
    assert (data.bags[0].tolist(), list(data.reading.unused)) == ([[0.5, 2.0**100]], ["label"])


def test_a_pt_file_with_other_objects_is_refused_and_not_run(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    for pack in (lambda _: MakesFolder(), lambda tensor: tensor.numpy()):
        pt(pack)(tmp_path / "s", ALL_ROWS)
        refuses("holds more than tensors.*save the features as a tensor", tmp_path)
    assert not (tmp_path / "ran").exists()


def test_pt_files_need_a_safe_torch(tmp_path, monkeypatch):
    torch = pytest.importorskip("torch")
    slides(tmp_path, pt())
    monkeypatch.setattr(torch, "__version__", type(torch.__version__)("2.9.1+cpu"))
    refuses("before 2.10; upgrade torch", tmp_path)
    monkeypatch.setitem(sys.modules, "torch", None)
    refuses("install Bagwise with its extra 'torch'", tmp_path)


def test_a_label_in_words_does_not_hide_the_features(tmp_path):
    np.savez(tmp_path / "s", features=ALL_ROWS, label="tumour")
    data = bw.read_bags(tmp_path)
    assert (data.bags.sizes.tolist(), list(data.reading.unused)) == ([84], ["label"])


def test_labels_are_of_instances_only_if_they_fit_every_file(tmp_path):
    slides(tmp_path, lambda stem, rows: np.savez(stem, features=rows, labels=np.ones(len(rows))))
    data = bw.read_bags(tmp_path)
    assert (data.y, np.concatenate(data.instance_y).tolist()) == (None, [1] * 84)
    slides(tmp_path, lambda stem, rows: np.savez(stem, features=rows, labels=np.ones(33)))
    data = bw.read_bags(tmp_path)
    assert (data.y, data.instance_y, list(data.reading.unused)) == (None, None, ["label"])


@pytest.mark.parametrize("kind", ["h5", "h5 in tiles"])
@pytest.mark.parametrize("how", [{"mode": "r"}, {"mode": "a"}, {"mode": "r", "locking": False}])
def test_a_file_that_this_process_has_open(how, kind, tmp_path):
    with h5py.File(slides(tmp_path, WRITERS[kind]) / "s1.h5", **how) as file:
        np.testing.assert_array_equal(bw.read_bags(tmp_path).bags.instances, ALL_ROWS)
        assert file["features"].shape == (50, 7)


def test_a_file_that_another_process_has_open(tmp_path):
    path = slides(tmp_path, WRITERS["h5 in tiles"]) / "s1.h5"
    holder = (
        "import h5py, sys; f = h5py.File(sys.argv[1], 'a'); print(flush=True); sys.stdin.read()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", holder, path], **pipes) as process:
        assert process.stdout.readline()
        np.testing.assert_array_equal(bw.read_bags(tmp_path).bags.instances, ALL_ROWS)


@pytest.mark.parametrize(
    ("features", "coords", "ids"),
    [
        ("{}", "{}_coords", "{}"),
        ("{}_feats", "{}_coords", "{}_feats"),
        ("{}/features", "{}/coords", "{}"),
    ],
)
def test_coords_in_files_of_their_own(features, coords, ids, tmp_path):
    for name, rows in SLIDES.items():
        (tmp_path / name).mkdir()
        np.save(tmp_path / features.format(name), rows)
        np.save(tmp_path / coords.format(name), coords_of(rows))
    bags = bw.read_bags(tmp_path).bags
    assert bags.ids.tolist() == list(map(ids.format, SLIDES))
    np.testing.assert_array_equal(bags.extras["coords"][51:], coords_of(SLIDES["s3"]))


def in_folders(root, pattern, suffix=".npy"):
    """Two slides for each of six patients."""
    for number in range(12):
        names = {"patient": f"p{number // 2}", "visit": "ab"[number % 2], "slide": f"s{number}"}
        path = root / (pattern.format(**names) + suffix)
        path.parent.mkdir(parents=True, exist_ok=True)
        rows = ALL_ROWS[number::12]
        np.save(path, rows) if suffix == ".npy" else pd.DataFrame(rows).to_csv(path, index=False)
    return root


@pytest.mark.parametrize("suffix", [".npy", ".csv"])
@pytest.mark.parametrize(
    "pattern",
    [
        "{patient}/{slide}",
        "{patient}/{visit}/{slide}",
        "{visit}/{patient}/{slide}",
        "{patient}/{slide}/features",
    ],
)
def test_a_patient_s_folder_is_the_group_at_any_depth(pattern, suffix, tmp_path):
    labels = {f"s{number}": number // 6 for number in range(12)}
    data = bw.read_bags(in_folders(tmp_path, pattern, suffix), labels=labels)
    numbers = [int(name.rpartition("s")[2]) for name in data.bags.ids]
    assert (sorted(numbers), data.bags.n_features) == (list(range(12)), 7)
    assert data.groups.tolist() == [f"p{number // 2}" for number in numbers]
    assert data.y.tolist() == [number // 6 for number in numbers]


def test_files_on_top_and_below_are_joined_by_patient_and_stay_on_disk(tmp_path):
    np.save(in_folders(tmp_path, "{patient}/{visit}") / "z", np.ones((9000, 7), np.float32))
    bags = bw.read_bags(tmp_path, bag="patient").bags
    assert bags.ids.tolist() == ["p0", "p1", "p2", "p3", "p4", "p5", "z"]
    np.testing.assert_array_equal(bags[1], np.concatenate([ALL_ROWS[2::12], ALL_ROWS[3::12]]))
    (tmp_path / "z.npy").unlink()
    with pytest.raises(FileNotFoundError):
        bags[6]


@pytest.fixture
def linked(tmp_path, monkeypatch):
    """The folder `slides`, which has labels and splits, and a link to the features in `store`."""
    monkeypatch.chdir(tmp_path)
    for name in ("slides", "store"):
        (tmp_path / name).mkdir()
    write(tmp_path / "slides/labels.csv", LABELS)
    write(tmp_path / "slides/splits_0.csv", "train,test\ns1,s3\n")
    try:
        (tmp_path / "slides/batch").symlink_to(slides(tmp_path / "store"))
    except OSError:
        pytest.skip("needs the right to make links")
    return tmp_path / "slides"


def test_linked_folders_are_read_once_and_missed_if_gone(linked):
    (linked / "loop").symlink_to(linked)
    (linked / "same").symlink_to(linked / "batch")
    assert bw.read_bags(linked).bags.ids.tolist() == list(SLIDES)
    (linked / "more").symlink_to(linked / "unmounted")
    refuses("more' lead nowhere", linked)


@pytest.mark.parametrize(
    ("output", "harm"),
    [
        ("slides/labels.csv", "overwrite"),
        ("slides/splits_0.csv", "overwrite"),
        ("store/s1.npy", "overwrite"),
        ("slides/labels.tsv", "add to"),
        ("slides/batch/new.npz", "add to"),
    ],
)
def test_no_output_changes_what_a_folder_holds(output, harm, linked):
    bw.save_model(trained(linked), "model")
    assert f"would {harm} the files" in error_of(f"predict model slides -o {output}")
    output_of("predict model slides -o slides/scores.csv")


def test_one_array_among_many_tables_is_not_the_only_bag(tmp_path):
    np.save(in_folders(tmp_path, "{slide}", ".csv") / "mean", ALL_ROWS[0])
    refuses("could be its 12 tables or 'mean.npy'", tmp_path)


def test_numbered_csv_files_are_bags_and_their_splits_are_not(tmp_path):
    for name in ("data_1", "data_2"):
        write(tmp_path / f"{name}.csv", "a,b\n0.5,1.5\n")
    write(tmp_path / "splits.csv", "bag,split\ndata_1,train\n")
    assert bw.read_bags(tmp_path).bags.ids.tolist() == ["data_1", "data_2"]


@pytest.mark.parametrize("name", ["t.parquet", "lr=0.5/t"])
def test_parquet_in_parts_is_one_table_in_their_order(name, tmp_path):
    (folder := tmp_path / name).mkdir(parents=True)
    table = molecules()
    for number in range(19):  # the last is empty
        table[2 * number :][:2].to_parquet(folder / f"part-{number}.parquet", index=False)
    write(folder / "_SUCCESS", "")
    assert_holds(bw.read_bags(folder, bag="molecule"), table)


@pytest.mark.parametrize("by", [["molecule"], ["label", "molecule"]])
def test_hive_partitions_are_columns(by, tmp_path):
    table = molecules(4).replace({"m0": "m 0/a"})
    cells = pa.Table.from_pandas(table)
    parquet.write_to_dataset(cells, tmp_path, by, basename_template="rows{i}.parquet")
    assert_holds(bw.read_bags(tmp_path), table.sort_values(by, kind="stable"))


def test_a_partition_of_blanks_is_no_class(tmp_path):
    parquet.write_to_dataset(pa.table(molecules(4).replace({"active": None})), tmp_path, ["label"])
    assert bw.read_bags(tmp_path).bags.ids.tolist() == ["m0", "m2"]


def test_a_model_of_patients_folders_scores_one_such_folder_only_on_request(tmp_path):
    for number in range(4):
        (folder := tmp_path / f"p{number}").mkdir()
        for name, rows in SLIDES.items():
            np.save(folder / f"{name}-{number}", rows + number)
    model = trained(tmp_path, labels={"p0": 0, "p1": 0, "p2": 1, "p3": 1}, bag="folder")
    refuses("--bag file or --bag folder", folder, for_model=model)
    bags = bw.read_bags(folder, for_model=model, bag="folder").bags
    assert (bags.ids.tolist(), bags.sizes.tolist()) == (["p3"], [84])
