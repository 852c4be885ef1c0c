"""Frequent itemsets in simulated baskets, beside pyfim and rusket: python benchmarks/rules.py [N].

Each tool starts from the same lists, from the same file, and from the form that suits it best.
A trial on a tenth of the baskets drops the peers' ways that take over twice as long as their best.
"""

import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from time import perf_counter
from typing import Any

import fim
import numpy as np
import rusket
from scipy import sparse
from timing import HEADER, _duration, best_time

import voxpop as vp
from voxpop.jobs.mining.rules.itemsets import frequent, least_count
from voxpop.readers.baskets import Baskets, from_column, from_lists, split_lines


def shop(size: int) -> sparse.csr_matrix:
    """About 10 of 1,000 items: two of 500 popular bundles with gaps, and some single items."""
    rng = np.random.default_rng(0)
    bundles, liked = rng.integers(1000, size=(500, 5)), rng.dirichlet(np.ones(500))
    bundled = bundles[rng.choice(500, (size, 2), p=liked)].reshape(size, 10)
    items = np.hstack([bundled, (1000 * rng.random((size, 4)) ** 3).astype(int)])
    rows, places = np.nonzero(rng.random(items.shape) < 0.7)
    return sparse.csr_matrix((np.ones(len(rows), bool), (rows, items[rows, places])))


def survey(size: int) -> sparse.csr_matrix:
    """About 20 of 40 items, each more likely for the keener respondents."""
    rng = np.random.default_rng(0)
    keen, noise = rng.normal(size=(size, 1)), rng.standard_normal((size, 40), np.float32)
    return sparse.csr_matrix(0.5 * keen + noise < np.linspace(-1.8, 1.8, 40))


def run(
    shape: str, matrix: sparse.csr_matrix, support: float, path: Path, slow: set[Any], trial: bool
) -> None:
    matrix = matrix[np.diff(matrix.indptr) > 0]
    flat, ends = matrix.indices.tolist(), matrix.indptr.tolist()
    lists = [flat[start:end] for start, end in pairwise(ends)]
    path.write_text("".join(" ".join(map(str, basket)) + "\n" for basket in lists))
    least, held = least_count(support, len(lists)), from_lists(lists)
    grids: list[Any] = [matrix.astype(np.uint8), *[matrix.toarray()] * (matrix.shape[1] < 100)]

    def ours(baskets: Baskets) -> int:
        return len(frequent(baskets, support))

    def lines() -> list[list[str]]:
        return [line.split() for line in path.read_text().splitlines()]

    def peers(get: Callable[[], Any], *ready: Any) -> dict[str, Callable[[], int]]:
        ways = {
            f"pyfim {mine.__name__}": lambda mine=mine: len(mine(get(), supp=-least))
            for mine in (fim.eclat, fim.fpgrowth)
        }
        for mine in (rusket.eclat, rusket.fpgrowth):
            for grid in ready or [None]:
                ways[f"rusket {mine.__name__} {type(grid).__name__ if ready else ''}".strip()] = (
                    lambda mine=mine, grid=grid: len(
                        mine(
                            rusket.from_transactions(get()) if grid is None else grid,
                            min_support=(least - 0.5) / len(lists),
                        )
                    )
                )
        return ways

    for start, way, others in (
        ("own form", lambda: ours(held), peers(lambda: lists, *grids)),
        ("lists", lambda: ours(from_lists(lists)), peers(lambda: lists)),
        ("file", lambda: ours(from_column(split_lines(path.read_text(), " ", ""))), peers(lines)),
    ):
        seconds, found = best_time(way, 3)
        times = {}
        for name in (name for name in others if (start, name) not in slow):
            began = perf_counter()
            assert others[name]() == found, name
            times[name] = perf_counter() - began
        best = min(times, key=times.__getitem__)
        theirs = min(times[best], best_time(others[best], 2)[0])
        if trial:
            slow |= {(start, name) for name in times if times[name] > 2 * times[best]}
            continue
        print(
            f"| {found:,} itemsets, {shape}, from {start} | {best} | {_duration(theirs)} "
            f"| {_duration(seconds)} | {theirs / seconds:.1f}x | 2x |",
            flush=True,
        )
    if trial:
        return
    whole = best_time(lambda: vp.mine.rules(path, min_support=support), 2)[0]
    began = perf_counter()
    with suppress(vp.InputError):
        vp.mine.rules(path, min_support=1e-6)
    refusal = _duration(perf_counter() - began)
    print(f"| {shape}: file to rules {_duration(whole)}, to a refusal {refusal} | | | | | |")


if __name__ == "__main__":
    size = int(float(sys.argv[1])) if sys.argv[1:] else 200_000
    print(f"{size:,} simulated baskets\n\n{HEADER}")
    with tempfile.TemporaryDirectory() as folder:
        for shape, make, support in (("sparse", shop, 0.001), ("dense", survey, 0.5)):
            slow: set[Any] = set()
            for part in (size // 10, size):
                run(shape, make(part), support, Path(folder, "baskets.dat"), slow, part < size)
