"""The text of small tables, for the tests of reading them."""

import numpy as np

CLEAN = "größe,mass,species\n1.5,1200,émeu\n-2.25,30,cat\n3.125,4,émeu\n4,5,cat\n"
SIZES = [round(1 + i * 7 % 23 * 0.37, 2) for i in range(40)]
COUNTS = [i * 5 % 11 for i in range(40)]
KINDS = ["cat" if i % 3 else "dog" for i in range(40)]
INPUTS = [list(pair) for pair in zip(SIZES, COUNTS)]
NAMES = "size,count,kind\n"


def table(form="{size},{count},{kind}"):
    return "".join(
        form.format(
            i=i + 1, size=size, count=count, kind=kind, code=842302 + i * 7919, d=i % 28 + 1
        )
        + "\n"
        for i, (size, count, kind) in enumerate(zip(SIZES, COUNTS, KINDS))
    )


def noise(count, seed=0):
    return np.random.default_rng(seed).random(count).round(2).tolist()


def csv(header, *columns):
    return "".join(",".join(map(str, row)) + "\n" for row in [header.split(","), *zip(*columns)])
