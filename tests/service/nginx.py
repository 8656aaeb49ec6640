"""A real nginx in front of a cluster, with the configuration that the manual gives."""

import re
import socket
from contextlib import contextmanager
from pathlib import Path

import trustme

from tests.service.cluster import free_port, until
from tests.service.tools import tool

MANUAL = Path(__file__).parents[2] / "docs/deployment.md"
# What a distribution's nginx.conf has around a site's file.
MAIN = """
user root;  # unused with no master process, but the default's group may not exist
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path unused; scgi_temp_path unused; uwsgi_temp_path unused;
    {site}
}}
"""


@contextmanager
def nginx(cluster):
    """Yield the server's URL behind it, and the file of the authority that signed its certificate.

    Only the two ports and the certificate's folder differ from the manual.
    """
    folder, port, authority = cluster.folder / "nginx", free_port(), trustme.CA()
    folder.mkdir()
    issued = authority.issue_cert("127.0.0.1")
    authority.cert_pem.write_to_path(folder / "authority.pem")
    issued.cert_chain_pems[0].write_to_path(folder / "fullchain.pem")
    issued.private_key_pem.write_to_path(folder / "privkey.pem")

    (site,) = re.findall(r"```nginx\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)
    site = site.replace("listen 443", f"listen 127.0.0.1:{port}")
    site = site.replace("127.0.0.1:8000", f"127.0.0.1:{cluster.port}")
    (folder / "nginx.conf").write_text(MAIN.format(site=site.replace("/etc/ssl/lab", str(folder))))

    def listens():
        assert process.poll() is None, (cluster.folder / "log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    process = cluster.launch(tool("nginx"), "-e", "stderr", "-p", folder, "-c", "nginx.conf")
    try:
        until(listens)
        yield f"https://127.0.0.1:{port}/tsnemble", str(folder / "authority.pem")
    finally:
        cluster.kill(process)
