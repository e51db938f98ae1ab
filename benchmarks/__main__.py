"""Run benchmarks, each in a process of its own, and print their tables."""

import argparse
import importlib
import os
import re
import subprocess
import sys

from benchmarks.harness import ROOT

PAGE = ROOT / "docs" / "benchmarks.md"
HEADER = ["Problem", "fewbits", "Peer", "Speed-up", "Target", "Notes"]
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


def run(area, write):
    module = importlib.import_module(f"benchmarks.{area}")
    lines = [module.__doc__.strip(), "", _line(HEADER), _line(["---"] * len(HEADER))]
    print(f"\n## {area}\n", *lines, sep="\n", flush=True)
    for row in module.measure():
        lines.append(_line(row.cells()))
        print(lines[-1], flush=True)
    if write:
        section = re.compile(rf"(<!-- {area} -->\n).*?(<!-- end -->)", re.DOTALL)
        text = "\n".join(lines)
        page = PAGE.read_text(encoding="utf-8")
        page = section.sub(lambda match: f"{match[1]}{text}\n{match[2]}", page)
        PAGE.write_text(page, encoding="utf-8")


def _line(cells):
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def main():
    folder = ROOT / "benchmarks"
    areas = sorted(p.stem for p in folder.glob("[a-z]*.py") if "\ndef measure(" in p.read_text())
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("areas", nargs="*", default=areas, help=f"any of: {', '.join(areas)}")
    parser.add_argument("--write", action="store_true", help="update docs/benchmarks.md")
    options = parser.parse_args()
    if len(options.areas) == 1 and ONE_THREAD.items() <= os.environ.items():
        run(options.areas[0], options.write)
        return
    command = [sys.executable, "-m", "benchmarks", *["--write"] * options.write]
    runs = [subprocess.run([*command, area], env=os.environ | ONE_THREAD) for area in options.areas]
    sys.exit(any(finished.returncode for finished in runs))


if __name__ == "__main__":
    main()
