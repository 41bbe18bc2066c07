"""Small imitations of what the pathology tools write, read as their users would read them."""

import json
import shutil

import h5py
import numpy as np
import pandas as pd
import pytest

import bagwise as bw
from tests.cli.running import error_of, output_of
from tests.readers.samples import refuses, trained, write

RNG = np.random.default_rng(0)
IDS = [f"s{number}" for number in range(8)]
PATIENTS = [f"p{number // 2}" for number in range(8)]
Y = ["normal", "normal", "tumour", "tumour"] * 2
ROWS = {name: RNG.integers(99, size=(3 + i, 5)).astype(np.float32) for i, name in enumerate(IDS)}
COORDS = {name: 256 * RNG.integers(99, size=(len(rows), 2)) for name, rows in ROWS.items()}
SHEET = pd.DataFrame({"case_id": PATIENTS, "slide_id": IDS, "label": Y})
QUICK = "-m qpmil --set C=1 --set n_prototypes=None"
TRIDENT = "20x_256px_0px_overlap"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def made(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def save_h5(path, attributes=None, **arrays):
    """`attributes` has those of each array, and under "/" the file's."""
    with h5py.File(made(path), "w") as file:
        for name, values in arrays.items():
            file.create_dataset(name, data=values, chunks=True if np.size(values) else None)
        for name, own in (attributes or {}).items():
            file[name].attrs.update(own)


def assert_slides(data, encoder=None, patch_size=None, side=None, ids=IDS):
    assert data.bags.ids.tolist() == ids
    assert data.bags.sizes.tolist() == [len(rows) for rows in ROWS.values()]
    np.testing.assert_array_equal(data.bags.instances, np.concatenate([*ROWS.values()]))
    np.testing.assert_array_equal(data.bags.extras["coords"], np.concatenate([*COORDS.values()]))
    assert (data.schema.encoder, data.schema.patch_size) == (encoder, patch_size)
    assert set(data.bags.extras.get("patch_size", [None])) == {side}


def assert_labelled(data):
    assert (data.y.tolist(), data.groups.tolist()) == (Y, PATIENTS)


def clam(root, torch=None):
    patching = {"patch_size": 256, "patch_level": 1, "downsample": [4.0002, 4.0001]}
    for name, rows in ROWS.items():
        save_h5(root / f"h5_files/{name}.h5", features=rows, coords=COORDS[name])
        save_h5(root / f"patches/{name}.h5", {"coords": patching}, coords=COORDS[name])
        write(made(root / f"masks/{name}.jpg"), "")
        if torch:
            torch.save(torch.from_numpy(rows), made(root / f"pt_files/{name}.pt"))
    write(root / "process_list_autogen.csv", "slide_id,process,status\ns0.svs,0,processed\n")
    return root


@pytest.mark.parametrize("given", ["", "h5_files", "pt_files", "pt_files/../h5_files"])
def test_clam(given, tmp_path, torch):
    data = bw.read_bags(clam(tmp_path, torch) / given, labels=SHEET)
    assert_slides(data, None, "256 pixels", 1024)
    assert_labelled(data)
    passed_over = {"masks/", "pt_files/", "process_list_autogen.csv"}
    assert set(data.reading.unused) == (set() if given else passed_over)


@pytest.mark.parametrize("deleted", ["h5_files/*", "h5_files/s[67].h5"])
def test_clam_without_some_of_its_h5_files(deleted, tmp_path, torch):
    for path in clam(tmp_path, torch).glob(deleted):
        path.unlink()
    data = bw.read_bags(tmp_path, labels=SHEET)
    assert_slides(data, None, "256 pixels", 1024)
    assert_labelled(data)


def test_clam_tensors_take_coords_from_the_h5_files(tmp_path, torch):
    shutil.rmtree(clam(tmp_path, torch) / "patches")
    assert_slides(bw.read_bags("pt_files"))


def test_clam_patches_of_another_run_say_nothing(tmp_path):
    clam(tmp_path)
    for name, coords in COORDS.items():
        save_h5(tmp_path / f"patches/{name}.h5", {"coords": {"patch_size": 9}}, coords=coords + 1)
    write(tmp_path / "patches/s0.h5", "cut short")
    assert_slides(bw.read_bags(tmp_path))
    refuses("has 'coords'; name the folder of extracted features", "patches/s1.h5")


def trident(root, encoder="uni_v1", is_named=True):
    patching = {"patch_size": 256, "patch_size_level0": 512, "target_magnification": 20}
    notes = {"coords": patching, "features": {"encoder": encoder if is_named else "None"}}
    job = root / TRIDENT
    for name, rows in ROWS.items():
        coords = COORDS[name]
        save_h5(job / f"patches/{name}_patches.h5", {"coords": patching}, coords=coords)
        save_h5(job / f"features_{encoder}/{name}.h5", notes, features=rows, coords=coords)
        save_h5(job / f"slide_features_titan/{name}.h5", features=rows[0], coords=coords)
        write(made(root / f"thumbnails/{name}.jpg"), "")
    write(job / "_config_coords.json", "{}")
    write(job / "_logs_coords.txt", "")
    return root


@pytest.mark.parametrize("is_named", [True, False])
@pytest.mark.parametrize("given", ["", TRIDENT, f"{TRIDENT}/features_uni_v1"])
def test_trident(given, is_named, tmp_path):
    data = bw.read_bags(trident(tmp_path, is_named=is_named) / given, labels=SHEET)
    assert_slides(data, "uni_v1", "256 pixels at 20×", 512)
    assert_labelled(data)


def test_trident_slide_vectors_are_bags_of_one(tmp_path):
    data = bw.read_bags(trident(tmp_path) / TRIDENT / "slide_features_titan")
    np.testing.assert_array_equal(data.bags.instances, [rows[0] for rows in ROWS.values()])
    assert (data.schema.encoder, list(data.bags.extras)) == ("titan", [])


def test_trident_with_two_encoders_asks(tmp_path):
    trident(trident(tmp_path), "conch_v15")
    refuses("name one of '.*features_conch_v15', '.*features_uni_v1'", ".")


def test_an_unfinished_extraction_is_said(tmp_path):
    (trident(tmp_path) / TRIDENT / "features_uni_v1/s3.h5").unlink()
    unused = bw.read_bags(tmp_path).reading.unused
    assert [name for name in unused if "not extracted" in unused[name]] == ["s3_patches.h5"]


def test_slides_without_patches_are_all_set_aside(tmp_path):
    home = trident(tmp_path) / TRIDENT / "features_uni_v1"
    save_h5(home / "a.h5", features=np.empty((0, 5)), coords=np.empty((0, 2)))
    save_h5(home / "z.h5", features=np.empty(0), coords=np.empty(0))
    sheet = pd.concat([SHEET, SHEET[:1].assign(slide_id="a")])
    data = bw.read_bags(tmp_path, labels=sheet)
    assert_slides(data, "uni_v1", "256 pixels at 20×", 512)
    assert (data.reading.empty_bags, data.reading.unmatched_labels) == (["a", "z"], [])


@pytest.mark.parametrize("is_named", [True, False])
def test_another_encoder_is_refused_at_predict(is_named, tmp_path):
    bw.save_model(trained(trident(tmp_path / "old"), labels=SHEET), "model")
    trident(tmp_path / "new", "phikon", is_named)
    assert "'phikon', but those in training came from 'uni_v1'" in error_of("predict model new")
    assert output_of("predict model old").count("\n") == 9


def test_a_folder_name_alone_is_no_encoder(tmp_path):
    np.save(made(tmp_path / "features/features_train/s0.npy"), ROWS["s0"])
    assert bw.read_bags(tmp_path).schema.encoder is None


def stamp_1(root):
    extractor = "STAMP-extract-1.1.1_xiyuewang-ctranspath-7c998680"
    for name, rows in ROWS.items():
        arrays = {"feats": rows.astype("f2"), "augmented": np.zeros(len(rows), bool)}
        save_h5(root / f"{name}.h5", {"/": {"extractor": extractor}}, coords=COORDS[name], **arrays)
    settings = {"extractor": extractor, "microns": 256, "patch_size": [224, 224]}
    write(root / "info.json", json.dumps(settings))
    return IDS, ("xiyuewang-ctranspath", "256 µm", 224)


def stamp_2(root):
    notes = {"/": {"extractor": "uni2", "unit": "um", "tile_size_um": 256.0, "tile_size_px": 224}}
    names = [f"{'ab'[i // 4]}/{name}.h5" for i, name in enumerate(IDS)]
    for name, own in zip(names, IDS, strict=True):
        path = root / "uni2-0a1b2c3d" / name
        save_h5(path, notes, feats=ROWS[own].astype("f2"), coords=COORDS[own].astype("f4"))
        write(path.with_suffix(".jpg"), "")
    return names, ("uni2", "256 µm", 256)


def stamp_tables(names):
    pd.DataFrame({"PATIENT": PATIENTS, "FILENAME": names}).to_csv("slide.csv", index=False)
    pd.DataFrame({"PATIENT": PATIENTS, "isMSIH": Y})[::2].to_csv("clini.csv", index=False)


@pytest.mark.parametrize("stamp", [stamp_1, stamp_2])
def test_stamp(stamp, tmp_path):
    names, facts = stamp(tmp_path / "feats")
    stamp_tables(names)
    data = bw.read_bags("feats", labels="clini.csv", groups="slide.csv")
    assert_slides(data, *facts)
    assert list(data.reading.unused) == ["augmented" if stamp is stamp_1 else "*.jpg"]
    assert_labelled(data)


@pytest.mark.parametrize("stamp", [stamp_1, stamp_2])
def test_patients_as_bags_from_training_to_instance_scores(stamp, tmp_path):
    stamp_tables(stamp(tmp_path / "feats")[0])
    data = bw.read_bags("feats", labels="clini.csv", groups="slide.csv", bag="PATIENT")
    assert (data.bags.ids.tolist(), data.y.tolist()) == (PATIENTS[::2], Y[::2])
    np.testing.assert_array_equal(data.bags[1], np.concatenate([ROWS["s2"], ROWS["s3"]]))

    output_of(f"fit feats --labels clini.csv --groups slide.csv --bag PATIENT {QUICK} -o model")
    assert "--groups" in error_of("predict model feats")
    output_of("predict model feats --groups slide.csv -o bags.csv --instances tiles.csv")
    assert pd.read_csv("bags.csv")["bag"].tolist() == PATIENTS[::2]
    tiles = pd.read_csv("tiles.csv")
    assert tiles["file"].tolist() == [name for name in IDS for _ in ROWS[name]]
    np.testing.assert_array_equal(tiles[["x", "y"]], np.concatenate([*COORDS.values()]))


@pytest.mark.parametrize(
    ("folds", "tested"),
    [("k=all.tsv", ["s0 s1 s2 s3", "s4 s5 s6 s7"]), ("fold_1", ["s4 s5 s6 s7"])],
)
def test_patho_bench_has_one_table_for_labels_and_folds(folds, tested, tmp_path):
    sides = ["test"] * 4 + ["train"] * 4
    table = SHEET.rename(columns={"label": "TP53"}).assign(fold_0=sides, fold_1=sides[::-1])
    table.to_csv("k=all.tsv", sep="\t", index=False)
    trident(tmp_path / "job")
    output_of(f"evaluate job --labels k=all.tsv --folds {folds} {QUICK} --predictions out.csv")
    scored = pd.read_csv("out.csv")
    assert scored.groupby("fold")["bag"].agg(" ".join).tolist() == tested


@pytest.mark.parametrize(
    ("save", "kind", "size", "said"),
    [(np.savez, "npz", 302, "302 µm"), (np.save, "npy", "10x", "299 pixels at 10x")],
)
def test_slideflow(save, kind, size, said, tmp_path, torch):
    for name, rows in ROWS.items():
        torch.save(torch.from_numpy(rows), f"{name}.pt")
        save(f"{name}.index.{kind}", COORDS[name])
    extractor = {"class": "slideflow.model.extractors.uni.UNIFeatures", "kwargs": {}}
    settings = {"extractor": extractor, "tile_px": 299, "tile_um": size}
    write(tmp_path / "bags_config.json", json.dumps(settings))
    data = bw.read_bags(".", labels=SHEET.set_axis(["patient", "slide", "category"], axis=1))
    assert_slides(data, "UNIFeatures", said)
    assert_labelled(data)
    assert data.reading.unused == {}


@pytest.mark.parametrize("shape", [(), (1,)])
@pytest.mark.parametrize(
    "given", ["", "patches_512", "patches_512/features", "patches_512/features/features_UNI"]
)
def test_torchmil(given, shape, tmp_path):
    marks = [np.arange(len(rows)) < i % 2 for i, rows in enumerate(ROWS.values())]
    for name, own in zip(IDS, marks, strict=True):
        arrays = {"features/features_UNI": ROWS[name], "coords": COORDS[name]}
        arrays |= {"labels": np.full(shape, int(own.any())), "patch_labels": own.astype(int)}
        for folder, values in arrays.items():
            np.save(made(tmp_path / "patches_512" / folder / name), values)
    write(tmp_path / "splits.csv", "bag_name,split\ns0,train\n")
    data = bw.read_bags(tmp_path / given)
    assert_slides(data, "UNI", "512 pixels", 512)
    assert data.y.tolist() == [0, 1] * 4
    np.testing.assert_array_equal(np.concatenate(data.instance_y), np.concatenate(marks))


@pytest.mark.parametrize("listed", ["patients", "slides"])
def test_published_uni_features(listed, tmp_path):
    patients = [f"TCGA-ZZ-000{name[1]}" for name in PATIENTS]
    slides = [f"{patient}-01Z-00-DX{1 + i % 2}" for i, patient in enumerate(patients)]
    ids = [f"{slide}.0A1B2C3D-0000-4000-8000-00000000000{i}" for i, slide in enumerate(slides)]
    for name, own in zip(ids, IDS, strict=True):
        save_h5(
            tmp_path / f"{name}.h5",
            {"coords_patching": {"patch_size": 512}},
            features=ROWS[own][None],
            coords=COORDS[own][None],
            coords_patching=COORDS[own],
            annots=np.zeros((1, len(ROWS[own]), 1)),
        )
    labels = dict(zip(patients if listed == "patients" else slides, Y, strict=True))
    data = bw.read_bags(tmp_path, labels=labels)
    assert_slides(data, None, "512 pixels", 512, ids)
    assert (data.y.tolist(), data.groups.tolist()) == (Y, patients)
