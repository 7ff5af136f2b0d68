"""The command line."""

import argparse
import re
import sys
from importlib.util import find_spec
from pathlib import Path

from . import report, runner
from .suite import Settings


def have_gpu() -> bool:
    if find_spec("cupy") is None:
        return False
    import cupy

    return bool(cupy.cuda.is_available())


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description="Check and time blasfacade beside its peers. The exit status is 1 if a case "
        "fails or gives a wrong result; a missed target is only reported.",
    )
    add = parser.add_argument
    names = ", ".join(runner.SUITES)
    add("suites", nargs="*", metavar="SUITE", help=f"cpu, gpu, {names} (default: all that can run)")
    add("--only", default="", metavar="TEXT", help="cases that match this regular expression")
    add("--quick", action="store_true", help="tiny operands, to see that the suites run")
    add("--out", type=Path, default=Path("build/benchmarks"), metavar="DIR", help="for results")
    add("--shapes-seed", type=int, metavar="N", help="draw shapes at random, or other traps")
    add("--no-plots", action="store_true", help="skip the plots, which need matplotlib")
    add("--render", action="store_true", help="time nothing: redo tables and plots from DIR")
    add("--page", type=Path, metavar="FILE", help="refresh the tables and plots of this page")
    args = parser.parse_args()

    try:
        re.compile(args.only)
    except re.error as error:
        parser.error(f"--only is not a regular expression: {error}")
    if unknown := set(args.suites) - {"cpu", "gpu", *runner.SUITES}:
        parser.error(f"no suite is called {', '.join(sorted(unknown))}")
    if not args.no_plots and find_spec("matplotlib") is None:
        parser.error("the plots need matplotlib: install it, or pass --no-plots")
    if not args.suites:
        args.suites = ["cpu", "gpu"] if args.render or have_gpu() else ["cpu"]
    chosen = [name for name in runner.SUITES if name.startswith(tuple(args.suites))]

    if not args.render:
        runner.run(chosen, Settings(args.quick, args.shapes_seed), args.only, args.out)
    saved = report.load(args.out, runner.SUITES)
    wanted = [result for result in saved if result.name in chosen]
    if not wanted:
        parser.error(f"no case matched, or {args.out} holds no results")
    report.write(saved, args.out)
    if not args.no_plots:
        from . import plots

        plots.write(wanted, args.out)
    if args.page:
        report.refresh_page(args.page, saved, args.out)
    print(report.summary(wanted), f"Every case is in {args.out}.", sep="\n")
    return int(any("error" in row for result in wanted for row in result.rows))


if __name__ == "__main__":
    sys.exit(main())
