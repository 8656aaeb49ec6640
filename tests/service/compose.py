"""The services of docker-compose.yml as plain processes, from the commands and variables in it."""

import json
import re
import subprocess
import sys
from pathlib import Path

from tests.service.cluster import Cluster, clean_environment, until
from tests.service.tools import tool

ROOT = Path(__file__).parents[2]


def compose_config(folder, dotenv):
    """Have Compose validate and resolve the file, with a .env of our own."""
    (folder / ".env").write_text(dotenv)
    command = [tool("docker-compose"), "--file", ROOT / "docker-compose.yml"]
    command += ["--project-directory", folder, "config", "--format", "json"]
    return subprocess.run(command, env=clean_environment(), capture_output=True, text=True)


class ComposeCluster(Cluster):
    """Only what a container would provide is replaced: addresses, volumes and program paths."""

    def start(self):
        dotenv = f"TSNEMBLE_TOKEN={self.token}\nTSNEMBLE_N_JOBS=1\n"
        self.services = json.loads(compose_config(self.folder, dotenv).stdout)["services"]
        self.redis = self._run("redis", self.services["redis"]["command"], "--bind", "127.0.0.1")
        self.workers = [self._run("worker", self.services["worker"]["command"]) for _ in range(2)]
        self.api = self._run("api", self.services["api"]["command"])
        self.wait_for_api()
        until(lambda: len(self.logged("working")) == 2)

    def is_healthy(self, service):
        kind, *command = self.services[service]["healthcheck"]["test"]
        assert kind == "CMD"
        return self._run(service, command).wait() == 0

    def _run(self, service, command, *more):
        program, *arguments = map(self._local, command)
        redis = program.startswith("redis")
        beside = Path(tool("redis-server")).resolve() if redis else Path(sys.executable)
        variables = self.services[service].get("environment", {})
        environment = {name: self._local(value) for name, value in variables.items()}
        return self.launch(beside.parent / program, *arguments, *more, environment=environment)

    def _local(self, text):
        local = {
            "//redis:": "//127.0.0.1:",
            "0.0.0.0": "127.0.0.1",
            "6379": str(self.redis_port),
            "8000": str(self.port),
            "/store": self.settings["store"],
        }
        return re.sub("|".join(map(re.escape, local)), lambda match: local[match[0]], text)
