"""Tables of scores, and convergence plots."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from experiments.suite.curves import Curve, Curves
from experiments.suite.scoring import Score, geometric_mean, median_curve, score
from problems.benchmarks.catalogue import GROUP_OF, budget_of
from problems.benchmarks.simulation import Array


def medians(methods: Mapping[str, Mapping[int, Curve]]) -> dict[str, Array]:
    return {
        name: median_curve([one.gap for one in runs.values()]) for name, runs in methods.items()
    }


def _means(group: str, scores: Sequence[Score], unlucky: Sequence[Score]) -> dict[str, str]:
    return {
        "group": group,
        "cases": f"{len(scores)}",
        "gap ratio": f"{geometric_mean(one.gap_ratio for one in scores):.2f}",
        "evals ratio": f"{geometric_mean(one.evals_ratio for one in scores):.2f}",
        "worst gap ratio": f"{min(one.gap_ratio for one in scores):.2f}",
        "early ratio": f"{geometric_mean(one.early_ratio for one in scores):.2f}",
        "unlucky ratio": f"{geometric_mean(one.gap_ratio for one in unlucky):.2f}",
        "worst unlucky ratio": f"{min(one.gap_ratio for one in unlucky):.2f}",
    }


def _crashes(curves: Curves) -> list[dict[str, str]]:
    return [
        {
            "case": name,
            "method": method,
            "gap %": f"{100 * np.median([one.gap[-1] for one in runs.values()]):.2f}",
            "second half failing %": f"{100 * np.mean([one.failing for one in runs.values()]):.1f}",
            "front to edge": f"{np.median([one.edge for one in runs.values()]):.3f}",
        }
        for name, methods in curves.items()
        for method, runs in methods.items()
        if not any(np.isnan(one.edge) for one in runs.values())
    ]


def report(
    curves: Curves, ours: str, seconds: Mapping[str, float], per_seed: bool
) -> dict[str, pd.DataFrame]:
    """A row per case, the crash cases' further figures, and the geometric means by group."""
    rows, scores, unlucky = [], {}, {}
    for name, methods in curves.items():
        others = medians(methods)
        curve = others.pop(ours)
        one = scores[name] = score(curve, others)
        seeds = [score(run.gap, others) for run in methods[ours].values()]
        worst = unlucky[name] = max(seeds, key=lambda seed: seed.gap)
        later = (len(curve) // 2, len(curve)) if len(curve) > budget_of(name) else ()
        row = {
            "case": name,
            "gap %": f"{100 * one.gap:.2f}",
            "worst seed %": f"{100 * worst.gap:.2f}",
            "best peer": one.peer,
            "its gap %": f"{100 * one.peer_gap:.2f}",
            "gap ratio": f"{one.gap_ratio:.2f}",
            "evals ratio": f"{one.evals_ratio:.2f}",
            "early ratio": f"{one.early_ratio:.2f}",
            "unlucky ratio": f"{worst.gap_ratio:.2f}",
            "CPU s": f"{seconds[name]:.1f}",
            **{f"gap % at {n}": f"{100 * curve[n - 1]:.2f}" for n in later},
        }
        if per_seed:
            row["by seed"] = " ".join(f"{100 * c.gap[-1]:.2f}" for c in methods[ours].values())
        rows.append(row)
    groups: dict[str, list[str]] = {}
    for name in scores:
        groups.setdefault(GROUP_OF[name], []).append(name)
    if len(groups) > 1:
        groups["all"] = list(scores)
    means = [
        _means(group, [scores[name] for name in names], [unlucky[name] for name in names])
        for group, names in groups.items()
    ]
    found = {"cases": rows, "crashes": _crashes(curves), "means": means}
    return {part: pd.DataFrame(table) for part, table in found.items() if table}


def plot(curves: Curves, ours: str, path: Path) -> None:
    """A panel per case: each method's median gap against true evaluations."""
    from matplotlib.figure import Figure
    from PIL import Image

    columns = min(len(curves), 4)
    rows = math.ceil(len(curves) / columns)
    figure = Figure((max(2.6 * columns, 7), 1.9 * rows + 1), layout="constrained")
    peers = sorted({method for methods in curves.values() for method in methods} - {ours})
    styles = {peer: {"color": f"C{i}", "lw": 1} for i, peer in enumerate(peers)}
    styles[ours] = {"color": "black", "lw": 2}
    lines = {}
    for i, (name, methods) in enumerate(curves.items(), 1):
        axes = figure.add_subplot(rows, columns, i, yscale="log", title=name)
        axes.yaxis.set_major_formatter("{x:g}")
        axes.tick_params(which="minor", labelleft=False)
        for method, gap in medians(methods).items():
            (lines[method],) = axes.plot(range(1, len(gap) + 1), 100 * gap, **styles[method])
        axes.set_ylim(min(axes.get_ylim()[0], 9), 120)
    figure.legend(lines.values(), lines, loc="outside upper center", ncols=4, frameon=False)
    figure.supxlabel("true evaluations")
    figure.supylabel("hypervolume gap, %")
    figure.savefig(path, dpi=90)
    paletted = Image.open(path).convert("RGB").quantize(64, Image.Quantize.FASTOCTREE)
    paletted.save(path)  # far smaller
