"""A small cohort with a label for every task, all of which follow the feature `u` and the age."""

import numpy as np
import pandas as pd

GRADES = ["low", "intermediate", "high"]


def cohort(n_bags=60, seed=0):
    """The instances, and a sheet with one row a bag."""
    rng = np.random.default_rng(seed)
    ids = [f"s{1000 * seed + bag:04}" for bag in range(n_bags)]
    signal, age = rng.normal(size=n_bags), rng.integers(40, 80, n_bags)
    rows = pd.DataFrame(rng.normal(size=(4 * n_bags, 3)), columns=["u", "v", "w"])
    rows["u"] += 2 * signal.repeat(4)
    level = signal + (age - 60) / 20
    death, leaving = rng.exponential(30 * np.exp(-1.5 * level)), rng.exponential(80, n_bags)
    sheet = {
        "slide": ids,
        "age": age,
        "sex": rng.choice(["F", "M"], n_bags),
        "purity": (level + rng.normal(0, 0.3, n_bags)).round(3),
        "grade": np.array(GRADES)[np.digitize(level + rng.normal(0, 0.3, n_bags), [-0.5, 0.5])],
        "months": np.minimum(death, leaving).round(1),
        "died": 1 * (death < leaving),
    }
    return rows.assign(slide=np.repeat(ids, 4)), pd.DataFrame(sheet)
