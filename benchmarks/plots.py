"""One plot a suite: a dot for every case and contender, grouped by routine."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter
from PIL import Image

from .report import CEILING, Result, speeds
from .suite import OURS

COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#777777"]


def write(results: list[Result], folder: Path) -> None:
    for result in results:
        if result.timed:
            path = folder / f"{result.name}.png"
            draw(result).savefig(path, dpi=110)
            Image.open(path).convert("RGB").quantize(64).save(path)  # a third of the size


def draw(result: Result) -> Figure:
    shares = CEILING in result.contenders
    base = CEILING if shares else OURS
    drawn = [who for who in result.contenders if who != base and speeds(result.timed, [base], who)]
    groups = {group: rows for group, rows in result.groups.items() if speeds(rows, [base])}
    height = 1.6 + 0.17 * len(groups) * (len(drawn) + 0.5)
    figure = Figure(figsize=(8, height), layout="constrained")
    axes = figure.subplots()
    lane = 0.8 / max(1, len(drawn))
    for place, who in enumerate(drawn):
        xs, ys = [], []
        for line, rows in enumerate(groups.values()):
            found = speeds(rows, [CEILING], who) if shares else speeds(rows, [who])
            spread = np.linspace(0.1, 0.9, len(found) + 2)[1:-1]
            xs += found.values()
            ys += list(line - 0.4 + lane * (place + spread))
        colour = COLOURS[(place + (not shares)) % len(COLOURS)]
        axes.scatter(xs, ys, s=9 if len(xs) > 60 else 22, c=colour, linewidths=0, label=who)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_yticks(range(len(groups)), list(groups))
    axes.set_yticks(np.arange(len(groups) + 1) - 0.5, minor=True)
    axes.set_ylim(len(groups) - 0.5, -0.5)
    axes.tick_params(axis="y", which="both", length=0)
    axes.grid(axis="y", which="minor", color="#dddddd")
    if shares:
        axes.set_xlim(left=0)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.set_xlabel("share of the memory ceiling")
    else:
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 1.5, 2, 3, 5, 7)))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.set_xlabel("the peer's time over blasfacade's (left of 1, blasfacade loses)")
    axes.set_title(f"{result.title}\n{result.machine.split(';')[0]}", fontsize=10)
    figure.legend(loc="outside lower center", ncols=4, frameon=False, markerscale=1.5)
    return figure
