"""Packs a binary as a wheel and as npm packages, writes the MCP registry's server.json, and prints their paths.

It runs on the release containers' Python 3.9, with the standard library alone.
"""

from __future__ import annotations

import argparse
import base64
import hashlib
import io
import json
import os
import re
import struct
import subprocess
import sys
import tarfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
# The MCP registry allows 100 characters.
DESCRIPTION = "Works on your computer's files, documents, code, Git and commands, with a history and undo."
# The libraries that a manylinux wheel may expect of every system.
SYSTEM_LIBRARY = re.compile(r"(lib(c|m|dl|rt|util|pthread|gcc_s)|ld-linux-[\w-]+)\.so\.\d+")
MACH_O_HEADER_BYTES = 32
# Mach-O's load commands that name the oldest system, each with the offset of that version in it.
MACOS_VERSION_OFFSETS = {0x24: 8, 0x32: 12}


@dataclass(frozen=True)
class Platform:
    """The system and the processor as Node names them, and the processor as a wheel's tag does."""

    system: str
    processor: str
    wheel_processor: str

    @property
    def npm_package(self) -> str:
        return f"onputer-{self.system}-{self.processor}"

    @property
    def program(self) -> str:
        return "onputer.exe" if self.system == "win32" else "onputer"


# The targets that the release workflow builds.
PLATFORMS = {
    "x86_64-unknown-linux-gnu": Platform("linux", "x64", "x86_64"),
    "aarch64-unknown-linux-gnu": Platform("linux", "arm64", "aarch64"),
    "x86_64-apple-darwin": Platform("darwin", "x64", "x86_64"),
    "aarch64-apple-darwin": Platform("darwin", "arm64", "arm64"),
    "x86_64-pc-windows-msvc": Platform("win32", "x64", "amd64"),
}


def linux_tag(binary: Path) -> str:
    """Promises the oldest glibc that has every symbol that the binary needs."""
    command = ["readelf", "--wide", "--dynamic", "--version-info", str(binary)]
    needs = subprocess.check_output(command, text=True, env={**os.environ, "LC_ALL": "C"})
    if not all(SYSTEM_LIBRARY.fullmatch(name) for name in re.findall(r"Shared library: \[(.*)\]", needs)):
        return "linux"
    minor = max(int(minor) for minor in re.findall(r"GLIBC_2\.(\d+)", needs))
    return f"manylinux_2_{minor}"


def macos_tag(binary: Path) -> str:
    """Promises the oldest macOS that the binary was linked for."""
    content = binary.read_bytes()
    (command_count,) = struct.unpack_from("<I", content, 16)
    offset = MACH_O_HEADER_BYTES
    for _ in range(command_count):
        kind, size = struct.unpack_from("<II", content, offset)
        if kind in MACOS_VERSION_OFFSETS:
            _, minor, major = struct.unpack_from("<BBH", content, offset + MACOS_VERSION_OFFSETS[kind])
            if major >= 11 and minor > 0:
                # From macOS 11 on, installers know only whole versions.
                major, minor = major + 1, 0
            return f"macosx_{major}_{minor}"
        offset += size
    sys.exit(f"{binary} does not say which macOS it needs")


def as_json(value: object) -> bytes:
    return (json.dumps(value, indent=2) + "\n").encode()


def registry_name() -> str:
    """The registry gives a GitHub account the names under io.github. Outside a workflow, this is a placeholder."""
    owner = os.environ.get("GITHUB_REPOSITORY_OWNER")
    return f"io.github.{owner}/onputer" if owner else "com.example/onputer"


def readme() -> str:
    """The registry takes the comment as proof that the package on PyPI belongs to the name."""
    return (PROJECT / "packaging/README.md").read_text("utf-8") + f"\n<!-- mcp-name: {registry_name()} -->\n"


@dataclass(frozen=True)
class Packer:
    binary: Path
    platform: Platform
    version: str
    folder: Path
    compression: int

    def wheel_tag(self) -> str:
        if self.platform.system == "linux":
            system = linux_tag(self.binary)
        elif self.platform.system == "darwin":
            system = macos_tag(self.binary)
        else:
            system = "win"
        return f"py3-none-{system}_{self.platform.wheel_processor}"

    def write_wheel(self) -> Path:
        """The binary is the wheel's script, so no Python runs between it and its caller."""
        # A wheel spells 1.0.0-rc.1 as 1.0.0rc1.
        version = re.sub(r"-(\w+?)\.?(\d+)$", r"\1\2", self.version)
        stem, tag = f"onputer-{version}", self.wheel_tag()
        script, about = f"{stem}.data/scripts/{self.platform.program}", f"{stem}.dist-info"
        metadata = (
            f"Metadata-Version: 2.4\nName: onputer\nVersion: {version}\nSummary: {DESCRIPTION}\n"
            f"License-Expression: MIT\nLicense-File: LICENSE\nDescription-Content-Type: text/markdown\n\n{readme()}"
        )
        files = {
            script: self.binary.read_bytes(),
            f"{about}/METADATA": metadata.encode(),
            f"{about}/WHEEL": f"Wheel-Version: 1.0\nGenerator: onputer\nRoot-Is-Purelib: false\nTag: {tag}\n".encode(),
            f"{about}/licenses/LICENSE": (PROJECT / "LICENSE").read_bytes(),
        }
        record = ""
        for name, content in files.items():
            digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
            record += f"{name},sha256={digest},{len(content)}\n"
        files[f"{about}/RECORD"] = f"{record}{about}/RECORD,,\n".encode()
        path = self.folder / f"{stem}-{tag}.whl"
        with zipfile.ZipFile(path, "w") as wheel:
            for name, content in files.items():
                entry = zipfile.ZipInfo(name)
                entry.external_attr = (0o100755 if name == script else 0o100644) << 16
                wheel.writestr(entry, content, zipfile.ZIP_DEFLATED, self.compression)
        return path

    def write_npm_package(self, name: str, fields: dict[str, object], files: dict[str, bytes]) -> Path:
        manifest = {"name": name, "version": self.version, "description": DESCRIPTION, "license": "MIT", **fields}
        files = {"package.json": as_json(manifest), "LICENSE": (PROJECT / "LICENSE").read_bytes(), **files}
        path = self.folder / f"{name}-{self.version}.tgz"
        with tarfile.open(path, "w:gz", compresslevel=self.compression) as archive:
            for file, content in files.items():
                entry = tarfile.TarInfo(f"package/{file}")
                entry.size = len(content)
                entry.mode = 0o755 if file.startswith("bin/") else 0o644
                archive.addfile(entry, io.BytesIO(content))
        return path

    def write_npm_binary(self) -> Path:
        platform = self.platform
        # Yarn would otherwise keep the binary in a ZIP, where it cannot run.
        fields: dict[str, object] = {"os": [platform.system], "cpu": [platform.processor], "preferUnplugged": True}
        if platform.system == "linux":
            fields["libc"] = ["glibc"]
        files = {f"bin/{platform.program}": self.binary.read_bytes()}
        return self.write_npm_package(platform.npm_package, fields, files)

    def write_npm_launcher(self) -> Path:
        fields: dict[str, object] = {
            "mcpName": registry_name(),
            "bin": {"onputer": "bin/onputer.cjs"},
            "engines": {"node": ">=18"},
            "optionalDependencies": {platform.npm_package: self.version for platform in PLATFORMS.values()},
        }
        launcher = (PROJECT / "packaging/onputer.cjs").read_bytes()
        return self.write_npm_package("onputer", fields, {"bin/onputer.cjs": launcher, "README.md": readme().encode()})

    def write_server_json(self) -> Path:
        root = {"description": "A folder to work in", "format": "filepath", "isRequired": True, "isRepeated": True}
        levels = ["read", "write", "guarded", "full"]
        access = {"description": "What the client may do", "choices": levels, "default": "guarded"}
        package = {
            "identifier": "onputer",
            "version": self.version,
            "transport": {"type": "stdio"},
            "packageArguments": [
                {"type": "positional", "value": "stdio"},
                {"type": "named", "name": "--root", **root},
                {"type": "named", "name": "--access", **access},
            ],
        }
        server = {
            "$schema": "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json",
            "name": registry_name(),
            "title": "onputer",
            "description": DESCRIPTION,
            "version": self.version,
            "packages": [
                {"registryType": "npm", "runtimeHint": "npx", **package},
                {"registryType": "pypi", "runtimeHint": "uvx", **package},
            ],
        }
        path = self.folder / "server.json"
        path.write_bytes(as_json(server))
        return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("target", help="the binary's target triple")
    parser.add_argument("version")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--compression", type=int, choices=range(10), default=9)
    given = parser.parse_args()
    if given.target not in PLATFORMS:
        print(f"{given.target} is not released, so it gets no wheel and no npm package", file=sys.stderr)
        return
    packer = Packer(given.binary, PLATFORMS[given.target], given.version, given.folder, given.compression)
    print(packer.write_wheel())
    print(packer.write_npm_binary())
    print(packer.write_npm_launcher())
    print(packer.write_server_json())


if __name__ == "__main__":
    main()
