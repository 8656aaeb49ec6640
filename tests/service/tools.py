"""The programs that the tests drive. Run as a module, it fetches those that are not installed."""

import asyncio
import os
import shutil
import subprocess
import sys
from pathlib import Path

TOOLS = Path(__file__).parents[2] / ".tools"
_FROM_CONDA_FORGE = ("redis-server", "docker-compose", "nginx")


def _which(name):
    return shutil.which(name) or shutil.which(name, path=TOOLS / "bin")


def tool(name):
    """The path of a program, which is fetched first if need be."""
    if not _which(name):
        print(f"Fetching {name}", file=sys.stderr)
        (TOOLS / "bin").mkdir(parents=True, exist_ok=True)
        _fetch_chromium() if name == "chromium" else asyncio.run(_fetch_package(name))
    return _which(name)


async def _fetch_package(name):
    import rattler

    present = rattler.VirtualPackage.detect()
    packages = await rattler.solve(["conda-forge"], [name], virtual_packages=present)
    await rattler.install(packages, TOOLS / name, show_progress=False)
    # nginx's entry in bin is a script that cannot be called through a link.
    _link(name, TOOLS / name / ("sbin" if name == "nginx" else "bin") / name)


def _fetch_chromium():
    if shutil.which("apt-get") and os.geteuid() == 0:  # a bare container lacks its libraries too
        for step in (["update"], ["install", "--yes", "--no-install-recommends", "chromium"]):
            subprocess.run(["apt-get", "-qq", *step], stdout=subprocess.DEVNULL)
    if not _which("chromium"):
        from playwright.sync_api import sync_playwright

        subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=True)
        with sync_playwright() as playwright:
            _link("chromium", playwright.chromium.executable_path)


def _link(name, program):
    (TOOLS / "bin" / name).unlink(missing_ok=True)
    (TOOLS / "bin" / name).symlink_to(program)


if __name__ == "__main__":
    for name in (*_FROM_CONDA_FORGE, "chromium"):
        tool(name)
    os._exit(0)  # Python can crash if it shuts down just after rattler has installed something
