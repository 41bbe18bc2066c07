"""Whatever a file holds, a reader gives data or our own error, and runs and allocates nothing."""

import pickle
import struct
import tracemalloc
import zipfile

import h5py
import numpy as np
import pytest
from scipy import io

import bagwise as bw
from tests.readers.samples import molecules, refuses, write
from tests.readers.test_formats import FLAT, LAYOUTS, RELATIONAL

N_MUTANTS = 120
TABLE = molecules(n_bags=4)
TOKENS = [
    *(bytes([byte]) for byte in b"\0\n\r\t ,;:|'\"\\{}%?@.-e019\xff"),
    *(b"nan", b"inf", b"1e999", b"9" * 25, b"@data\n", b"@end", b"\xff\xff\xff\x7f", b"\xc3\xa9"),
]


def text(content):
    return lambda path: write(path, content)


def matlab(layout):
    return lambda path: io.savemat(path, LAYOUTS[layout])


# The file to damage, how to write it, and the sound files that go with it.
SAMPLES = {
    "table.csv": (text(TABLE.assign(patient="p", ring=list("ab") * 6).to_csv(index=False)), {}),
    "plain.csv": (text("1;7;0,5;2\n1;7;1,5;3\n0;8;2,5;4\n"), {}),
    "labels.csv": (text("case,slide,label\np,a,1\nq,b,0\n"), {"a.csv": "1.5\n", "b.csv": "2.5\n"}),
    "relational.arff": (text(RELATIONAL + "'a, 1','1,2\\n{1 4}',yes,{2}\nb,'5,?',no\n"), {}),
    "flat.dat": (text(FLAT + "a,1,1.5,0,yes\n{0 b,2 5,3 6}\n"), {}),
    "c45.data": (text("a,1.5,1.\nb,2,0.\n"), {"c45.names": "0,1.\nbag: a,b.\nf: continuous.\n"}),
    "c45.names": (text("0,1.\nbag: a,b.\nf: continuous.\n"), {"c45.data": "a,1.5,1.\nb,2,0.\n"}),
    "dense.data": (text("i,a,1,1.5,0\nj,a,0,0,4\nk,b,0,5,6\n"), {}),
    "sparse.data": (text("i,a,1,1:1.5\nj,a,0,2:4\nk,b,0,1:5,2:6\n"), {}),
    "data.csv": (text("1\t2\t3\n4\t5\t6\n"), {"bagids.csv": "1 1 2", "labels.csv": "1 1 0"}),
    "matrix.mat": (matlab("sparse matrix, a label a bag"), {}),
    "cells.mat": (matlab("label in the last column"), {}),
    "prtools.mat": (matlab("PRTools"), {}),
    "bag.npy": (lambda path: np.save(path, np.eye(3)), {}),
    "bag.npz": (lambda path: np.savez(path, features=np.eye(3), coords=np.eye(3)), {}),
    "table.parquet": (TABLE.to_parquet, {}),
    "book.xlsx": (TABLE.to_excel, {}),
}


def mutant(content, rng):
    if rng.random() < 0.05:
        return rng.bytes(rng.integers(300))
    for _ in range(rng.integers(1, 4)):
        at, token = rng.integers(len(content) + 1), TOKENS[rng.integers(len(TOKENS))]
        token = [token, token, rng.bytes(1), b""][rng.integers(4)]
        n_dropped = [len(token), len(token), 0, rng.integers(20), len(content)][rng.integers(5)]
        content = content[:at] + token + content[at + n_dropped :]
    return content


def is_read(source):
    try:
        data = bw.read_bags(source)
        assert data.bags.read(slice(0, 1)).shape == (1, data.describe()["n_features"])
    except bw.BagwiseError as error:
        message = str(error)
    else:
        assert data.y is None or len(data.y) == len(data.bags)
        return True
    assert message.isprintable()
    return False


@pytest.mark.parametrize("name", SAMPLES)
def test_any_bytes_give_data_or_our_error(name, tmp_path):
    save, companions = SAMPLES[name]
    save(path := tmp_path / name)
    for other, content in companions.items():
        write(tmp_path / other, content)
    source, sound = tmp_path if name == "labels.csv" else path, path.read_bytes()
    assert is_read(source)
    rng, outcomes = np.random.default_rng(list(name.encode())), set()
    for _ in range(N_MUTANTS):
        write(path, mutant(sound, rng))
        outcomes.add(is_read(source))
    assert False in outcomes


def test_a_sparse_matrix_that_points_beyond_its_values_is_refused(tmp_path):
    io.savemat(path := tmp_path / "bags.mat", LAYOUTS["sparse matrix, a label a bag"])
    sound, damaged = struct.pack("<4i", 0, 1, 2, 4), struct.pack("<4i", 0, 10**6, 2, 0)
    refuses("sparse matrices is damaged", write(path, path.read_bytes().replace(sound, damaged)))


class Trap:
    """Unpickling it creates a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_nothing_is_unpickled(tmp_path):
    trap = np.array([[Trap(sprung := tmp_path / "sprung")]])
    np.save(tmp_path / "objects.npy", trap)
    np.savez(tmp_path / "objects.npz", features=trap)
    np.savez_compressed(tmp_path / "coords.npz", features=np.ones((1, 1)), coords=trap)
    for suffix in ("pkl", "pt", "npy", "npz", "h5", "mat", "parquet", "csv"):
        write(tmp_path / f"pickle.{suffix}", pickle.dumps(trap))
    for path in list(tmp_path.iterdir()):
        refuses(path.name, path)
    assert not sprung.exists()
    pickle.loads(pickle.dumps(trap))
    assert sprung.exists()


def huge_npy(path):
    with path.open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**8, 2)}
        np.lib.format.write_array_header_1_0(file, header)
    return path


def huge_npz(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(huge_npy(path.with_suffix(".npy")), "features.npy")


def huge_h5(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("features", (10**9, 1000), "f4", chunks=(1, 1000), compression=1)[0] = 1


def huge_cells(path):
    io.savemat(path, LAYOUTS["cells"])
    write(
        path,
        path.read_bytes().replace(struct.pack("<2i", 1, 2), struct.pack("<2i", 10**4, 10**4), 1),
    )


def huge_arff(path):
    attributes = "".join(f"@attribute f{i} real\n" for i in range(8000))
    write(path, attributes + "@data\n" + "{}\n" * 8000)


@pytest.mark.parametrize(
    ("name", "save", "message"),
    [
        ("bag.npy", huge_npy, "more than the file holds"),
        ("bag.npz", huge_npz, "more than the file holds"),
        ("bag.h5", huge_h5, "more than the file holds"),
        ("bags.mat", huge_cells, "sizes that it declares"),
        ("bags.arff", huge_arff, "sparse rows stand for more than"),
        ("bags.data", text("i,a,1,99999999999:1\n"), "indices must run from 1"),
    ],
)
def test_absurd_sizes_are_refused_before_memory_is_allocated(name, save, message, tmp_path):
    save(path := tmp_path / name)
    refuses(message, path)  # loads the reader's modules, which are not to be counted
    tracemalloc.start()
    try:
        refuses(message, path)
        assert tracemalloc.get_traced_memory()[1] < 10**7
    finally:
        tracemalloc.stop()
