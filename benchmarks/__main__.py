"""Run suites and rewrite their pages under docs/benchmarks.

A suite is a module in `suites/`. Its docstring opens its page, and its `run()` yields the page's Markdown blocks.
"""

import argparse
import os
import pkgutil
import platform
from importlib import import_module
from pathlib import Path

import psutil

from benchmarks import suites
from benchmarks.harness import Unavailable
from fewmark.runtime.threads import usable_cores

PAGES = Path(__file__).resolve().parents[1] / "docs" / "benchmarks"


def hardware():
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    name = next((line.split(":")[1].strip() for line in lines if "model name" in line), platform.machine())
    vectors = " with AVX-512" if any("avx512f" in line for line in lines) else ""
    memory = psutil.virtual_memory().total / 2**30
    return f"{usable_cores()} cores of an {name}{vectors}, {memory:.0f} GiB, Python {platform.python_version()}"


def run_suite(name):
    suite = import_module(f"benchmarks.suites.{name}")
    title, _, introduction = suite.__doc__.strip().partition("\n")
    blocks, load = [], os.getloadavg()[0]
    for block in suite.run():
        print(block, end="\n\n", flush=True)
        blocks.append(block)
    busy = " Other work was running, so clock times are upper bounds." if load > 1.5 else ""
    origin = f"Written by `python -m benchmarks {name}` on {hardware()}.{busy}"
    page = [f"# {title.rstrip('.')}", origin, introduction.strip(), *blocks]
    PAGES.mkdir(exist_ok=True)
    (PAGES / f"{name}.md").write_text("\n\n".join(filter(None, page)) + "\n", encoding="utf-8")


def main():
    names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"default: all of {', '.join(names)}")
    for name in parser.parse_args().suites or names:
        try:
            run_suite(name)
        except Unavailable as reason:
            print(f"{name} skipped: {reason}")


if __name__ == "__main__":
    main()
