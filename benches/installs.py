"""Whether a guarded chat can install, test and serve a fresh project with one answer, and nothing unconfined.

pip and npm fetch the real packages beforehand. A stand-in registry serves them over https on the loopback.
"""

import base64
import hashlib
import json
import re
import shlex
import shutil
import socket
import ssl
import subprocess
import sys
import tarfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, build_opener

from client import Client, Json, ToolError, onputer, scratch, serve_in
from measure import number, row, table, timed
from sandbox import project

REGISTRY_NAME = "registry.test"
PYTHON_PACKAGES = ["flask==3.1.0", "pytest==8.3.4"]
NODE_PACKAGES = {"vite": "6.3.5", "vitest": "3.0.5"}
PYTHON_PROJECT = {
    "app.py": 'import flask\napp = flask.Flask(__name__)\napp.get("/")(lambda: "hello")\n',
    "test_app.py": 'from app import app\ndef test_page(): assert app.test_client().get("/").text == "hello"\n',
}
VITE_PROJECT = {
    "package.json": json.dumps(
        {"type": "module", "scripts": {"dev": "vite", "test": "vitest run"}, "devDependencies": NODE_PACKAGES}
    ),
    "index.html": '<script type="module" src="/main.ts"></script>\n',
    "main.ts": 'export const greeting: string = "hello";\n',
    "main.test.ts": 'import { expect, test } from "vitest"; import { greeting } from "./main";\n'
    'test("greets", () => expect(greeting).toBe("hello"));\n',
}


class QuietFiles(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


class Registry(ThreadingHTTPServer):
    request_queue_size = 128


@contextmanager
def serve_registry(folder: Path) -> Iterator[int]:
    """Serves `files`, and gives the port. The certificate in `ca.crt` is its own authority."""
    certificate, key = folder / "ca.crt", folder / "key"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1".split()
    names = ["-subj", f"/CN={REGISTRY_NAME}", "-addext", f"subjectAltName=DNS:{REGISTRY_NAME}"]
    subprocess.run([*make, *names, "-out", certificate, "-keyout", key], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with Registry(("127.0.0.1", 0), partial(QuietFiles, directory=str(folder / "files"))) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port
        server.shutdown()


def stock_wheels(files: Path) -> None:
    """A folder's listing is a page of a simple index."""
    subprocess.run([sys.executable, "-m", "pip", "download", "-q", "-d", files, *PYTHON_PACKAGES], check=True)
    for wheel in list(files.glob("*.whl")):
        page = files / "simple" / wheel.name.split("-")[0].lower().replace("_", "-")
        page.mkdir(parents=True)
        wheel.rename(page / wheel.name)


def stock_npm_packages(files: Path, url: str) -> None:
    documents: dict[str, Json] = {}
    with scratch() as folder:
        project(folder, VITE_PROJECT)
        subprocess.run(["npm", "install", "--silent", "--ignore-scripts", "--no-audit"], cwd=folder, check=True)
        installed = json.loads((folder / "node_modules/.package-lock.json").read_text())["packages"]
        for index, path in enumerate(installed):
            tarball = files / f"{index}.tgz"
            with tarfile.open(tarball, "w:gz", compresslevel=1) as archive:
                archive.add(folder / path, "package")
            digest = base64.b64encode(hashlib.sha512(tarball.read_bytes()).digest()).decode()
            manifest = json.loads((folder / path / "package.json").read_text())
            manifest["dist"] = {"tarball": f"{url}/{tarball.name}", "integrity": f"sha512-{digest}"}
            document = documents.setdefault(manifest["name"], {"name": manifest["name"], "versions": {}})
            document["versions"][manifest["version"]] = manifest
    project(files / "npm", {name: json.dumps(document) for name, document in documents.items()})


@dataclass
class Chat:
    client: Client
    home: Path
    root: Path
    answers: int = 0

    def run(self, command: str, **more: object) -> Json:
        result = self.client.call("run_command", command=command, wait_seconds=45, **more)
        assert result["sandboxed"], result
        return result

    def succeed(self, command: str, **more: object) -> None:
        result = self.run(command, **more)
        assert result["exit_code"] == 0 and "refused_hosts" not in result, result

    def install(self, command: str) -> float:
        """Goes as a model would: without `hosts` first, and then as the notice says. Gives the first try's time."""
        duration, refused = timed(lambda: self.run(command))
        hosts = json.loads(find(r"repeat with (\[.*?\]) in `hosts`", refused["notice"]))
        try:
            self.client.call("run_command", command=command, hosts=hosts, wait_seconds=0)
        except ToolError as pending:
            onputer(self.home, "approvals", "allow", find(r"answer request (\d+)", str(pending)))
            self.answers += 1
        self.succeed(command, hosts=hosts)
        return duration

    def serve(self, command: str, ready: str) -> str:
        """Gives the address for the owner's browser."""
        [port] = self.run(command, wait_for=ready)["ports"]
        self.succeed(f"curl -fsS http://localhost:{port['port']}/")
        return str(port["url"])


@contextmanager
def guarded_chat(root: Path, registry_port: int) -> Iterator[Chat]:
    """The server has a hosts file of its own. The config names the address, so the owner is asked about the name."""
    with scratch() as home:
        (home / "hosts").write_text(f"127.0.0.1 localhost {REGISTRY_NAME}\n")
        bind = shlex.join(["--dev-bind", "/", "/", "--ro-bind", str(home / "hosts"), "/etc/hosts"])
        launcher = home / "launch"
        launcher.write_text(f'#!/bin/sh\nexec bwrap --die-with-parent {bind} "$ONPUTER" "$@"\n')
        launcher.chmod(0o755)
        with serve_in(home, [root], str(launcher), sandbox={"hosts": [f"127.0.0.1:{registry_port}"]}) as client:
            token = onputer(home, "connections", "add", "--name", "Bench", "--access", "guarded")
            client.token = token.decode().strip()
            yield Chat(client, home, root)


def find(pattern: str, text: str) -> str:
    found = re.search(pattern, text)
    assert found, text
    return found[1]


def fetch(url: str) -> str:
    with build_opener(ProxyHandler({})).open(url, timeout=30) as response:
        return str(response.read().decode())


def check_hot_reload(url: str, root: Path) -> None:
    """Opens Vite's WebSocket as its page does, and waits there for the news of an edit."""
    address, token = urlsplit(url), find(r'wsToken = "(.*?)"', fetch(f"{url}/@vite/client"))
    head = [f"GET /?token={token} HTTP/1.1", f"Host: {address.netloc}", f"Origin: {url}", "Connection: Upgrade"]
    head += ["Upgrade: websocket", "Sec-WebSocket-Version: 13", "Sec-WebSocket-Protocol: vite-hmr"]
    head += [f"Sec-WebSocket-Key: {base64.b64encode(bytes(16)).decode()}", "", ""]
    with socket.create_connection((address.hostname, address.port or 80), timeout=30) as stream:
        stream.sendall("\r\n".join(head).encode())
        receive_until(stream, b'"connected"')
        (root / "main.ts").write_text("export {};\n")
        receive_until(stream, b'"full-reload"')


def receive_until(stream: socket.socket, wanted: bytes) -> None:
    received = b""
    while wanted not in received:
        more = stream.recv(4096)
        assert more, received
        received += more


def python_job(chat: Chat, registry: str) -> float:
    chat.succeed("python3 -m venv .venv")
    refused_ms = chat.install(f".venv/bin/pip install -i {registry}/simple --cert ca.crt {' '.join(PYTHON_PACKAGES)}")
    chat.succeed(".venv/bin/pytest -q")
    assert fetch(chat.serve(".venv/bin/flask run", "Running on")) == "hello"
    return refused_ms


def vite_job(chat: Chat, registry: str) -> float:
    refused_ms = chat.install(f"npm install --registry {registry}/npm/ --cafile ca.crt")
    chat.succeed("npm test")
    url = chat.serve("npm run dev", "ready in")
    assert "/@vite/client" in fetch(url) and 'greeting = "hello"' in fetch(f"{url}/main.ts")
    check_hot_reload(url, chat.root)
    return refused_ms


def run(_: Path) -> None:
    with scratch() as folder, serve_registry(folder) as port:
        registry = f"https://{REGISTRY_NAME}:{port}"
        stock_wheels(folder / "files")
        stock_npm_packages(folder / "files", registry)
        table("Fresh projects, installed, tested and served", "Project", "Answers", "Refused install", "In all")
        flask, vite = project(folder / "flask", PYTHON_PROJECT), project(folder / "vite", VITE_PROJECT)
        for root, job in [(flask, python_job), (vite, vite_job)]:
            shutil.copy(folder / "ca.crt", root)
            with guarded_chat(root, port) as chat:
                duration, refused_ms = timed(partial(job, chat, registry))
            assert chat.answers == 1
            row(root.name, str(chat.answers), f"{number(refused_ms)} ms", f"{number(duration)} ms")
