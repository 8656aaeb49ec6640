"""A real service on loopback ports, as plain processes. The benchmarks use it too."""

import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

from tests.service.tools import tool
from tsnemble import Client
from tsnemble.service.catalogue import open_store
from tsnemble.service.leases import Attempt

TOKEN = "a-token-for-tests"
TSNEMBLE = str(Path(sys.executable).with_name("tsnemble"))


def free_port():
    """Below the range from which an outgoing connection could take it meanwhile."""
    while True:
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", 20_000 + secrets.randbelow(12_000)))
            return probe.getsockname()[1]


def until(condition, seconds=120, pause=0.02):
    """Poll until `condition` returns something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"{condition} did not hold within {seconds} s"
        time.sleep(pause)
    return value


def answers(url):
    with suppress(httpx.TransportError):
        # It is plain HTTP, and loading certificates is slow.
        return httpx.get(url, verify=False, trust_env=False).is_success
    return False


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def clean_environment():
    return {k: v for k, v in os.environ.items() if not k.startswith(("TSNEMBLE_", "AWS_"))}


def aws_variables(port):
    """For a local S3 server."""
    return {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ALLOW_HTTP": "true",
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_REGION": "us-east-1",
    }


class Cluster:
    """With `workers=None`, the embedded set-up. `settings` are named as in `Settings`."""

    def __init__(self, folder, workers=None, *, environment=None, token=TOKEN, **settings):
        self.folder, self.token, self._n_workers = Path(folder), token, workers
        self.port, self.redis_port = free_port(), free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.settings = {"store": str(self.folder / "store"), "token": token or ""} | settings
        if workers is not None:
            self.settings["broker_url"] = f"redis://127.0.0.1:{self.redis_port}/0"
        variables = {f"TSNEMBLE_{name.upper()}": str(v) for name, v in self.settings.items()}
        self.environment = variables | (environment or {})
        self.client = Client(self.url, token)
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self.http = httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False)
        self.workers, self._processes = [], []

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for process in self._processes:
            self.kill(process)
        self.client.close()
        self.http.close()

    def start(self):
        if self._n_workers is not None:
            self.start_redis()
        for _ in range(self._n_workers or 0):
            self.start_worker()
        self.start_api()
        until(lambda: len(self.logged("working")) >= len(self.workers))

    def launch(self, *command, environment=None):
        """Each gets a process group of its own, so that it can be ended with its children."""
        with (self.folder / "log").open("ab") as log:
            process = subprocess.Popen(
                list(map(str, command)),
                env=clean_environment()
                | (self.environment if environment is None else environment),
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._processes.append(process)
        return process

    def start_redis(self, *more):
        options = "--bind", "127.0.0.1", "--port", self.redis_port, "--save", ""
        self.redis = self.launch(tool("redis-server"), *options, *more)

    def start_api(self, wait=True):
        self.api = self.launch(TSNEMBLE, "serve", "--port", self.port)
        if wait:
            self.wait_for_api()

    def wait_for_api(self):
        until(lambda: self.api.poll() is not None or answers(f"{self.url}/readyz"), pause=0.1)
        assert self.api.poll() is None, (self.folder / "log").read_text()

    def start_worker(self, *wrapper):
        self.workers.append(self.launch(*wrapper, TSNEMBLE, "worker"))
        return self.workers[-1]

    def kill(self, process):
        with suppress(ProcessLookupError):
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        if process in self.workers:
            self.workers.remove(process)

    @property
    def store(self):
        return open_store(self.settings["store"])

    def holders(self, job=""):
        """Attempt → process, for the tasks that this cluster's processes are running."""
        ours, leases, found = {p.pid for p in self._processes}, self.store.leases, {}
        for name in leases.folder.listing():
            if name.startswith(job) and (lease := leases.read(name)):
                with suppress(psutil.NoSuchProcess, ProcessLookupError):
                    process = psutil.Process(lease.pid)
                    if os.getpgid(lease.pid) in ours and process.status() != psutil.STATUS_ZOMBIE:
                        found[Attempt.named(name)] = process
        return found

    def worker_of(self, process):
        return next(worker for worker in self.workers if worker.pid == os.getpgid(process.pid))

    def logged(self, event, **fields):
        lines = (self.folder / "log").read_text().split("\n")[:-1]
        entries = (json.loads(line) for line in lines if line.startswith("{"))
        return [entry for entry in entries if entry.items() >= ({"event": event} | fields).items()]
