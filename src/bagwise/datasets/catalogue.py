"""Which data sets there are, and whom they come from."""

from typing import NamedTuple


class Dataset(NamedTuple):
    layout: str
    description: str
    credit: str


_MUSK = "Dietterich, Lathrop and Lozano-Pérez 1997"
_MUTAGENESIS = "Srinivasan, Muggleton and King 1995"
_ANIMALS = "Andrews, Tsochantaridis and Hofmann 2002"

DATASETS = {
    "digits": Dataset(
        "digits", "bags of handwritten digits, some with a 9", "Alpaydin and Kaynak 1998"
    ),
    "musk1": Dataset("table", "molecules as conformers: musk or not", _MUSK),
    "musk2": Dataset("table", "the same with many more conformers", _MUSK),
    "mutagenesis1": Dataset("three files", "molecules as bonds: mutagenic or not", _MUTAGENESIS),
    "mutagenesis2": Dataset("three files", "a smaller, harder set of the same", _MUTAGENESIS),
    "protein": Dataset(
        "protein",
        "sequences as windows: Trx fold or not",
        "Tao, Scott, Vinodchandran and Osugi 2004",
    ),
    "elephant": Dataset("table", "images as segments: elephant or not", _ANIMALS),
    "fox": Dataset("three files", "images as segments: fox or not", _ANIMALS),
    "tiger": Dataset("three files", "images as segments: tiger or not", _ANIMALS),
    "corel": Dataset("corel", "images as segments, in 20 classes", "Chen, Bi and Wang 2006"),
    "ucsb-breast": Dataset(
        "table", "tissue images as patches: malignant or not", "Kandemir, Zhang and Hamprecht 2014"
    ),
    "birds": Dataset(
        "birds", "recordings as segments, with 13 species labels", "Briggs, Fern and Raich 2012"
    ),
    **{
        f"newsgroups{n}": Dataset(
            "table", "bags of posts: on a topic or not", "Zhou, Sun and Li 2009"
        )
        for n in range(1, 21)
    },
    **{
        f"web{n}": Dataset(
            "table", "index pages as their links: liked or not", "Zhou, Jiang and Li 2005"
        )
        for n in range(1, 10)
    },
}


def list_datasets() -> list[str]:
    """The names that `load_dataset` takes."""
    return list(DATASETS)
