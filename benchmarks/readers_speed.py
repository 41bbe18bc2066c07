"""How fast the readers are.

    python -m benchmarks.readers_speed [csv] [scaling] [streaming] [--megabytes N] [--threads N]

csv        a large CSV file against pandas, pyarrow and polars, each in a fresh process
scaling    every reader at one size and at ten times that size
streaming  passes over a folder of bag files, and samples of its rows, against h5py and NumPy

Files are written to the temporary folder and read from the system's cache.
"""

import argparse
import gc
import os
import pkgutil
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import h5py
import numpy as np
import pandas as pd
import polars as pl
from scipy.io import savemat

import bagwise as bw
from bagwise.support.threads import limit_threads
from benchmarks.common import show, timed

BAG_SIZE = 100
CSV_READERS = {
    "bagwise": "bagwise:read_bags",
    "pandas": "pandas:read_csv",
    "pyarrow": "pyarrow.csv:read_csv",
    "polars": "polars:read_csv",
}
# The number of features, and their decimals.
CSV_SHAPES = {"narrow": (100, 6), "wide": (1024, 6), "precise": (100, None), "whole": (100, 0)}


def instances(n_bags: int, width: int, decimals: int | None = 6, first: int = 0) -> pl.DataFrame:
    rng = np.random.default_rng(first)
    bag = np.repeat(np.arange(first, first + n_bags), BAG_SIZE)
    values = rng.normal(size=(len(bag), width))
    if decimals is not None:
        values = values.round(decimals) if decimals else (1000 * values).astype(int)
    return pl.DataFrame({"bag": bag, "label": bag % 2}).hstack(
        pl.DataFrame(values, [f"f{i}" for i in range(width)], orient="row")
    )


def write_large_csv(path: Path, n_bytes: float, width: int, decimals: int | None) -> None:
    n_bags, step = 0, 20_000 // width
    with path.open("wb", buffering=0) as file:
        while path.stat().st_size < n_bytes:
            instances(step, width, decimals, n_bags).write_csv(file, include_header=not n_bags)
            n_bags += step


def peak_megabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak * (1 if sys.platform == "darwin" else 1024) / 1e6


def read_once(reader: str, path: Path, small: Path) -> dict[str, float]:
    """After a small file has loaded the reader's code."""
    read = pkgutil.resolve_name(CSV_READERS[reader])
    read(small)
    before = peak_megabytes()
    start, cpu_start = time.perf_counter(), time.process_time()
    result = read(path)
    record = {"seconds": time.perf_counter() - start, "cpu": time.process_time() - cpu_start}
    record |= {"process MB": peak_megabytes(), "added MB": peak_megabytes() - before}
    return record | (
        {"array MB": result.bags.instances.nbytes / 1e6} if reader == "bagwise" else {}
    )


def in_fresh_process(work: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def compare_csv(folder: Path, settings: argparse.Namespace) -> None:
    os.environ["OMP_NUM_THREADS"] = os.environ["POLARS_MAX_THREADS"] = str(settings.threads)
    path, small = folder / "large.csv", folder / "small.csv"
    instances(4, 4).write_csv(small)
    for shape in settings.shapes:
        width, decimals = CSV_SHAPES[shape]
        in_fresh_process(write_large_csv, path, settings.megabytes * 1e6, width, decimals)
        records = [
            {"reader": reader} | in_fresh_process(read_once, reader, path, small)
            for _ in range(settings.repeats)
            for reader in settings.readers
        ]
        table = pd.DataFrame(records).groupby("reader", sort=False).median()
        table["× fastest rival"] = table["seconds"] / table["seconds"].drop("bagwise").min()
        array = table.pop("array MB")["bagwise"]
        for name in ("added", "process"):
            table[f"{name} ÷ array"] = table[f"{name} MB"] / array
        size = path.stat().st_size / 1e6
        show(f"{size:,.0f} MB, {shape}: {width:,} features, {settings.threads} threads", table, 2)


def split(table: pl.DataFrame) -> list[np.ndarray]:
    return np.split(table[:, 2:].to_numpy(order="c"), len(table) // BAG_SIZE)


def lines(table: pl.DataFrame) -> str:
    return table.write_csv(include_header=False)


def write_arff(table: pl.DataFrame, path: Path, relational: bool) -> None:
    features = "".join(f"@attribute {name} real\n" for name in table.columns[2:])
    rows = lines(table.select(pl.exclude("label"), "label"))
    if relational:
        features = f"@attribute rows relational\n{features}@end rows\n"
        bags = (lines(bag[:, 2:]).replace("\n", r"\n") for bag in table.iter_slices(BAG_SIZE))
        rows = "".join(f"{number},'{bag}',{number % 2}\n" for number, bag in enumerate(bags))
    path.write_text(f"@attribute bag string\n{features}@attribute class {{0,1}}\n@data\n{rows}")


def write_c45(table: pl.DataFrame, path: Path) -> None:
    features = "".join(f"{name}: continuous.\n" for name in table.columns[2:])
    path.with_suffix(".names").write_text(f"0,1.\nbag: label.\n{features}")
    path.write_text(lines(table.select(pl.exclude("label"), "label")))


def write_three_files(table: pl.DataFrame, path: Path) -> None:
    np.savetxt(path, table[:, 2:].to_numpy().T, "%g", "\t")
    np.savetxt(path.with_name("bagids.csv"), table["bag"], "%d")
    np.savetxt(path.with_name("labels.csv"), table["label"], "%d")


def write_matlab(table: pl.DataFrame, path: Path) -> None:
    bags = np.fromiter(split(table), object)
    savemat(path, {"bags": bags, "labels": np.arange(len(bags)) % 2}, do_compression=True)


def write_h5(path: Path, rows: np.ndarray, **storage: Any) -> None:
    with h5py.File(path, "w") as file:
        file.create_dataset("features", data=rows, **storage)


BAG_WRITERS = {
    "h5": write_h5,
    "npy": np.save,
    "npz": np.savez,
    "csv": partial(np.savetxt, fmt="%g", delimiter=","),
}


def write_folder(table: pl.DataFrame, path: Path) -> None:
    path.mkdir()
    for number, bag in enumerate(split(table)):
        BAG_WRITERS[path.stem](path / f"{number}.{path.stem}", bag)
    table[::BAG_SIZE, :2].write_csv(path / "labels.csv")


# From a reader to its file's name and writer.
FORMATS: dict[str, tuple[str, Callable[[pl.DataFrame, Path], Any]]] = {
    "CSV": ("table.csv", pl.DataFrame.write_csv),
    "CSV, decimal commas": (
        "table.csv",
        partial(pl.DataFrame.write_csv, separator=";", decimal_comma=True),
    ),
    "CSV, gzip": ("table.csv.gz", lambda table, path: table.to_pandas().to_csv(path, index=False)),
    "Parquet": ("table.parquet", pl.DataFrame.write_parquet),
    "Excel": ("table.xlsx", lambda table, path: table.to_pandas().to_excel(path, index=False)),
    "ARFF, relational": ("bags.arff", partial(write_arff, relational=True)),
    "ARFF, flat, and KEEL": ("bags.arff", partial(write_arff, relational=False)),
    "C4.5": ("bags.data", write_c45),
    "MILL": ("bags.data", lambda table, path: path.write_text(lines(table.with_row_index()))),
    "three files": ("data.csv", write_three_files),
    "MATLAB": ("bags.mat", write_matlab),
    **{f"folder of .{suffix}": (suffix, write_folder) for suffix in BAG_WRITERS},
}


def measure_scaling(folder: Path, settings: argparse.Namespace) -> None:
    def seconds(reader: str, n_bags: int, width: int) -> float:
        name, write = FORMATS[reader]
        with TemporaryDirectory(dir=folder) as place:
            write(instances(n_bags, width), path := Path(place, name))
            median, matrix = timed(lambda: bw.read_bags(path).bags.instances, settings.repeats)
        assert matrix.shape == (n_bags * BAG_SIZE, width)
        return median

    seconds("CSV", 2, 2)
    gc.freeze()  # or one collection over all imported modules would outweigh a small file
    sizes = {"1×": (20, 50), "10× rows": (200, 50), "10× columns": (20, 500)}
    table = pd.DataFrame(
        {size: {reader: seconds(reader, *sizes[size]) for reader in FORMATS} for size in sizes}
    )
    table["worst growth"] = table.max(axis=1) / table["1×"]
    show("Seconds to read 2,000 instances of 50 features, and ten times as many", table, 3)


STORAGES = {
    ".npy": ("npy", np.save),
    ".h5, contiguous": ("h5", write_h5),
    ".h5, one row a chunk": ("h5", partial(write_h5, chunks=(1, 1024), maxshape=(None, 1024))),
    ".h5, automatic chunks": ("h5", partial(write_h5, chunks=True)),
    ".h5, gzip": ("h5", partial(write_h5, compression=1)),
}


def read_directly(paths: list[Path], rows: Any) -> None:
    for path in paths:
        if path.suffix == ".npy":
            np.array(np.load(path, mmap_mode="r")[rows])
        else:
            with h5py.File(path) as file:
                file["features"][rows]


def stream(paths: list[Path], repeats: int) -> dict[str, float]:
    def one_pass(bags: bw.Bags) -> None:
        list(bags.scan(lambda chunk: None))

    bags = bw.read_bags(paths[0].parent).bags
    within = np.flatnonzero(np.random.default_rng(0).random(bags.sizes[0]) < 0.05)
    sample = (bags.offsets[:-1, None] + within).ravel()
    work = {
        "open and first pass": lambda: one_pass(bw.read_bags(paths[0].parent).bags),
        "later pass": lambda: one_pass(bags),
        "pass, direct": lambda: read_directly(paths, slice(None)),
        "5% sample": lambda: bags.take(sample),
        "sample, direct": lambda: read_directly(paths, within),
    }
    return {name: 1000 * timed(task, repeats)[0] for name, task in work.items()}


def measure_streaming(folder: Path, settings: argparse.Namespace) -> None:
    rows = np.random.default_rng(0).random((5000, 1024), np.float32)
    records = {}
    for storage, (suffix, write) in STORAGES.items():
        with TemporaryDirectory(dir=folder) as place:
            paths = [Path(place, f"{number}.{suffix}") for number in range(8)]
            for path in paths:
                write(path, rows)
            records[storage] = stream(paths, settings.repeats)
    title = "Milliseconds for 8 slides of 5,000 × 1,024 float32; direct is one call a file"
    show(title, pd.DataFrame(records).T, 0)


PARTS = {"csv": compare_csv, "scaling": measure_scaling, "streaming": measure_streaming}


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--megabytes", type=float, default=1000)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--shapes", nargs="+", choices=CSV_SHAPES, default=list(CSV_SHAPES))
    parser.add_argument("--readers", nargs="+", choices=CSV_READERS, default=list(CSV_READERS))
    settings = parser.parse_args()
    with TemporaryDirectory() as folder, limit_threads(settings.threads):
        for part in settings.parts:
            PARTS[part](Path(folder), settings)


if __name__ == "__main__":
    main()
