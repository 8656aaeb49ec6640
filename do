#!/usr/bin/env python3
"""Set up .venv from the lock files, then do one thing in it. Needs only Python 3.11 or later.

./do demo     run `tsnemble demo`
./do check    run ruff, mypy, import-linter and pytest; fetches Redis, Compose and Chromium
              into .tools if they are not installed
./do lock     rewrite the lock files from pyproject.toml
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")


def run(program, *arguments):
    status = subprocess.call([BIN / program, *arguments], cwd=ROOT)
    if status:
        sys.exit(status)


def install_uv():
    if not any(BIN.glob("uv*")):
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


def lock(*arguments):
    pin = ("pip", "compile", "pyproject.toml", "--quiet", "--universal", "--python-version=3.11")
    pin += ("--no-annotate", "--custom-compile-command=./do lock", *arguments)
    run("uv", *pin, "-o", "requirements/runtime.txt")
    run("uv", *pin, "--group=dev", "-c", "requirements/runtime.txt", "-o", "requirements/dev.txt")


if __name__ == "__main__":
    commands = {command.__name__: command for command in (demo, check, lock)}
    if len(sys.argv) < 2 or sys.argv[1] not in commands:
        sys.exit(__doc__)
    install_uv()
    commands[sys.argv[1]](*sys.argv[2:])
