"""Markdown tables from saved results. A speed is a peer's time over ours: above 1, we lead."""

import json
import re
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from .figures import FIGURES, Figure
from .suite import OURS, Target

Row = dict[str, Any]
CEILING = "ceiling"
LOSS = 0.95  # speeds nearer to 1 are within the noise


@dataclass
class Result:
    name: str
    rows: list[Row]
    title: str = ""
    machine: str = "unknown machine"
    targets: list[dict[str, Any]] = field(default_factory=list)
    cases: int = 0  # that the run set out to measure
    furthest: int = 0
    quick: bool = False
    shapes_seed: int | None = None

    @property
    def timed(self) -> list[Row]:
        return [row for row in self.rows if "seconds" in row]

    @property
    def contenders(self) -> list[str]:
        return list(dict.fromkeys([OURS, *(who for row in self.timed for who in row["seconds"])]))

    @property
    def groups(self) -> dict[str, list[Row]]:
        groups: dict[str, list[Row]] = {}
        for row in self.timed:
            groups.setdefault(row["group"], []).append(row)
        return groups


def read(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def load(folder: Path, names: Iterable[str]) -> list[Result]:
    results = []
    for name in names:
        if records := read(folder / f"{name}.jsonl"):
            header = records.pop(0) if "title" in records[0] else {}
            results.append(Result(name, records, **header))
    return results


def duration(seconds: float) -> str:
    units = [(1, "s"), (1e-3, "ms"), (1e-6, "µs")]
    scale, unit = next((pair for pair in units if seconds >= pair[0] * 0.9995), (1e-9, "ns"))
    return f"{seconds / scale:.3g} {unit}"


def label(row: Row) -> str:
    return f"{row['group']} {row['name']}".strip()


def table(heads: Sequence[str], lines: Iterable[Sequence[object]]) -> str:
    rows = [heads, ["---"] * len(heads), *lines]
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in rows)


def speeds(rows: Iterable[Row], against: Sequence[str], of: str = OURS) -> dict[str, float]:
    """By case, the time of the fastest in `against` over the time of `of`."""
    return {
        label(row): min(peers) / row["seconds"][of]
        for row in rows
        if of in row["seconds"]
        and (peers := [row["seconds"][who] for who in against if who in row["seconds"]])
    }


def judge(target: Target, result: Result) -> list[object]:
    rows = [row for row in result.rows if re.search(target.only, label(row))]
    found = speeds([row for row in rows if "seconds" in row], target.against)
    if not found:
        return [target.text, 0, "", "", "not measured"]
    mean, worst = geometric_mean(found.values()), min(found, key=found.__getitem__)
    under = sum(speed < (target.at_least or 0) for speed in found.values())
    if target.at_least is None or result.quick:
        verdict = ""
    elif target.of == "mean" and mean < target.at_least:
        verdict = "**missed**"
    elif target.of == "worst" and under:
        verdict = f"**missed** in {under}"
    else:
        lost = any("seconds" not in row for row in rows) or len(result.rows) < result.cases
        verdict = "incomplete" if lost else "met"
    return [target.text, len(found), f"{mean:.2f}", f"{found[worst]:.2f} ({worst})", verdict]


def targets_table(result: Result) -> str:
    heads = ["Target", "Cases", "Mean speed", "Lowest speed", "Verdict"]
    return table(heads, (judge(Target(**target), result) for target in result.targets))


def lost_cases(results: list[Result]) -> str:
    lost = [row for result in results for row in result.rows if "seconds" not in row]
    notes = [f"- {label(row)}: {row.get('skipped') or 'FAILED, ' + row['error']}\n" for row in lost]
    more = [f"- and {len(notes) - 8} more\n"] * (len(notes) > 8)
    return "".join(["\n" * bool(notes), *notes[:8], *more])


def figure_cells(figure: Figure, result: Result) -> dict[str, object]:
    rows = [row for row in result.timed if re.search(figure.only, label(row))]
    present = dict.fromkeys(who for row in rows for who in row["seconds"])
    peers = [who for who in figure.against or present if who in present.keys() - {OURS, CEILING}]
    found, shares = speeds(rows, peers), speeds(rows, [CEILING])
    cells: dict[str, object] = {"Calls": figure.text, "Cases": len(found or shares)}
    if shares:
        cells["Ceiling"] = f"{geometric_mean(shares.values()):.0%}"
    if found:
        worst = min(found, key=found.__getitem__)
        cells["Against"] = ", ".join(peers)
        cells["Speed"] = f"{geometric_mean(found.values()):.2f}"
        cells["Losses"] = sum(speed < LOSS for speed in found.values())
        cells["Lowest"] = f"{found[worst]:.2f}: {worst}" if len(found) > 1 else ""
    return cells


def figures_table(results: list[Result]) -> str:
    lines = [figure_cells(each, r) for r in results for each in FIGURES.get(r.name, ())]
    heads = ["Calls", "Cases", "Ceiling", "Against", "Speed", "Losses", "Lowest"]
    heads = [head for head in heads if any(head in line for line in lines)]
    text = table(heads, ([line.get(head, "") for head in heads] for line in lines))
    return text * bool(lines) + lost_cases(results)


def groups_table(result: Result) -> str:
    """Mean (lowest) by routine: shares of the ceiling if there is one, else our speeds."""

    def cell(rows: list[Row], who: str) -> str:
        found = (speeds(rows, [CEILING], who) if shares else speeds(rows, [who])).values()
        style = ".0%" if shares else ".2f"
        return f"{geometric_mean(found):{style}} ({min(found):{style}})" if found else ""

    shares = CEILING in result.contenders
    base = CEILING if shares else OURS
    columns = [
        who for who in result.contenders if who != base and speeds(result.timed, [base], who)
    ]
    lines = [
        [group, len(rows), *(cell(rows, who) for who in columns)]
        for group, rows in result.groups.items()
    ]
    heads = columns if shares else [f"Speed against {who}" for who in columns]
    return table(["Routine", "Cases", *heads], (line for line in lines if any(line[2:])))


def cases_table(result: Result) -> str:
    columns = result.contenders
    lines = (
        [label(row), *(duration(t) if (t := row["seconds"].get(who)) else "" for who in columns)]
        for row in result.timed
    )
    return table(["Case", *columns], lines)


def furthest_table(result: Result, count: int) -> str:
    """The cases with the lowest shares of the ceiling, and our speed against the best peer."""
    shares = speeds(result.timed, [CEILING])
    against = speeds(result.timed, [who for who in result.contenders if who not in {OURS, CEILING}])
    times = {label(row): duration(row["seconds"][OURS]) for row in result.timed}
    lines = (
        [
            case,
            times[case],
            f"{shares[case]:.1%}",
            f"{against[case]:.2f}" if case in against else "",
        ]
        for case in sorted(shares, key=shares.__getitem__)[:count]
    )
    return table(["Furthest from the limit", "Time", "Share", "Speed"], lines)


def break_even_list(result: Result) -> str:
    """For suites whose cases are named by size: from which one we lead the last contender."""
    lines = []
    for group, rows in result.groups.items():
        found = speeds(rows, result.contenders[-1:])
        by_size = {int(case.split()[-1]): speed for case, speed in found.items()}
        last_loss = max((size for size, speed in by_size.items() if speed < 1), default=0)
        wins = [size for size in by_size if size > last_loss]
        verdict = f"pays from n = {min(wins)}" if wins else f"does not pay at n = {last_loss}"
        lines += [f"- {group} {verdict}.\n"] * bool(by_size)
    return "".join(lines)


def machine_line(result: Result) -> str:
    seed = f"; shapes from seed {result.shapes_seed}" * (result.shapes_seed is not None)
    return f"{result.machine}{seed}{'; quick run, so the times mean nothing' * result.quick}.\n"


def summary(results: list[Result]) -> str:
    return "\n".join(
        f"## {result.name}: {result.title}\n\n{machine_line(result)}\n"
        f"{targets_table(result)}\n{figures_table([result])}"
        + f"\n{furthest_table(result, result.furthest)}"
        * bool(result.furthest)
        for result in results
    )


def write(results: list[Result], folder: Path) -> None:
    preface = "Speed is the peer's time over blasfacade's. Means are geometric.\n"
    (folder / "summary.md").write_text(f"# Benchmarks\n\n{preface}\n{summary(results)}", "utf-8")
    for result in results:
        parts = summary([result]), groups_table(result), cases_table(result)
        (folder / f"{result.name}.md").write_text("\n".join(parts), "utf-8")


def refresh_page(page: Path, results: list[Result], folder: Path) -> None:
    """Rewrite what lies between `<!-- SUITE... PART... -->` and `<!-- end -->`, and the plots.

    A part is machine, figures, cases, pays, or furthest-N for the N cases furthest from the
    ceiling. A block is left alone unless all its suites have results.
    """
    by_name = {result.name: result for result in results}
    singly = {"machine": machine_line, "cases": cases_table, "pays": break_even_list}

    def part(name: str, chosen: list[Result]) -> str:
        if name == "figures":
            return figures_table(chosen)
        if count := re.fullmatch(r"furthest-(\d+)", name):
            return "\n".join(furthest_table(result, int(count[1])) for result in chosen)
        return "\n".join(dict.fromkeys(map(singly[name], chosen)))

    def block(match: re.Match[str]) -> str:
        suites = match[2].split()
        if not by_name.keys() >= set(suites):
            return match[0]
        chosen = [by_name[suite] for suite in suites]
        body = "\n".join(part(name, chosen) for name in match[3].split())
        return f"{match[1]}\n\n{body}\n<!-- end -->"

    pattern = r"(<!-- ((?:[cg]pu-\w+ )+)([a-z0-9 -]+?) -->).*?<!-- end -->"
    text = re.sub(pattern, block, page.read_text("utf-8"), flags=re.S)
    for name in by_name:
        plot = folder / f"{name}.png"
        if plot.exists() and (link := re.search(rf"\]\((\S*{plot.name})\)", text)):
            shutil.copyfile(plot, page.parent / link[1])
    page.write_text(text, "utf-8")
