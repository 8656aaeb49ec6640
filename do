#!/usr/bin/env python3
"""Set up .venv from the lock files, then do one thing in it. Needs only Python 3.11 or later.

./do demo     run `tsnemble demo`
./do check    run ruff, mypy, import-linter and pytest; fetches Redis, Compose, nginx and
              Chromium into .tools if they are not installed
./do test     run pytest alone
./do lock     rewrite the lock files from pyproject.toml
./do wheels   check that the lock files install with no compiler on every platform

On Windows, write `python ./do demo`.
"""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
LOCKS = "requirements/runtime.txt", "requirements/dev.txt"
PYTHONS = "3.11", "3.12", "3.13"
PLATFORMS = (
    "x86_64-manylinux_2_28",
    "aarch64-manylinux_2_28",
    "x86_64-apple-darwin",
    "aarch64-apple-darwin",
    "x86_64-pc-windows-msvc",
)
OLDEST_MACOS = "13.0"
PURE_PYTHON_SOURCES = "flowio", "flowcal"  # these have no wheel, and need no compiler either


def run(program, *arguments, **options):
    status = subprocess.call([BIN / program, *arguments], cwd=ROOT, **options)
    if status:
        sys.exit(status)


def install_uv():
    if not shutil.which("uv", path=BIN):
        venv.create(VENV, with_pip=True)
        run("python", "-m", "pip", "install", "--quiet", "uv")


def install(lock):
    options = "--quiet", "--compile-bytecode", "--python", VENV
    run("uv", "pip", "install", *options, "-r", lock, "--editable", ".")


def demo(*arguments):
    install("requirements/runtime.txt")
    run("tsnemble", "demo", *arguments)


def check(*arguments):
    install("requirements/dev.txt")
    run("ruff", "check", ".", "do")
    run("ruff", "format", "--check", ".", "do")
    run("mypy")
    run("lint-imports")
    run("python", "-m", "tests.service.tools")
    os.environ["PATH"] += os.pathsep + str(ROOT / ".tools" / "bin")
    run("pytest", "--numprocesses=2", "--dist=loadfile", *arguments)


def test(*arguments):
    install("requirements/dev.txt")
    run("pytest", *arguments)


def lock(*arguments):
    pin = ("pip", "compile", "pyproject.toml", "--quiet", "--universal", "--python-version=3.11")
    pin += ("--no-annotate", "--custom-compile-command=./do lock", *arguments)
    run("uv", *pin, "-o", "requirements/runtime.txt")
    run("uv", *pin, "--group=dev", "-c", "requirements/runtime.txt", "-o", "requirements/dev.txt")


def wheels():
    os.environ["MACOSX_DEPLOYMENT_TARGET"] = OLDEST_MACOS
    options = ["--quiet", "--only-binary=:all:", *(f"--no-binary={x}" for x in PURE_PYTHON_SOURCES)]
    for platform in PLATFORMS:
        for python in PYTHONS:
            target = f"--python-platform={platform}", f"--python-version={python}"
            run("uv", "pip", "compile", *LOCKS, *target, *options, stdout=subprocess.DEVNULL)
            print(f"{platform}, Python {python}: ok")


if __name__ == "__main__":
    commands = {command.__name__: command for command in (demo, check, test, lock, wheels)}
    if len(sys.argv) < 2 or sys.argv[1] not in commands:
        sys.exit(__doc__)
    install_uv()
    commands[sys.argv[1]](*sys.argv[2:])
