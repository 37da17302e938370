"""Gives the wheel its version, its platform and the ptxlink program.

scripts/dist sets VERSION and PTXLINK_RELEASE, the folder of a release that it has built. Otherwise Go builds the program.
"""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging.version import InvalidVersion, Version

# The oldest systems that Go's programs run on.
PLATFORMS = {
    "linux/amd64": "manylinux_2_17_x86_64",
    "linux/arm64": "manylinux_2_17_aarch64",
    "darwin/amd64": "macosx_12_0_x86_64",
    "darwin/arm64": "macosx_12_0_arm64",
    "windows/amd64": "win_amd64",
}


def release_name(root: str) -> str:
    if "PTXLINK_RELEASE" in os.environ:
        return os.environ["VERSION"]
    if not Path(root, ".git").exists():
        return "devel"
    return subprocess.check_output(["git", "describe", "--tags", "--always", "--dirty"], cwd=root, text=True).strip()


def python_version(name: str) -> str:
    """Return a version that pip accepts: 1.2.0 for v1.2.0, 1.2.0+3.gabc for v1.2.0-3-gabc, and 0+abc for abc."""
    try:
        if "." in name:  # a commit's name may be all digits
            return str(Version(name))
    except InvalidVersion:
        pass
    tag = re.match(r"v?(\d+(\.\d+)+)", name)
    return f"{tag[1] if tag else 0}+" + ".".join(re.findall(r"[A-Za-z0-9]+", name[tag.end() if tag else 0 :]))


class VersionHook(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        metadata["version"] = python_version(release_name(self.root))


class ProgramHook(BuildHookInterface):  # type: ignore[type-arg]  # hatchling's releases differ in its parameters
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if not shutil.which("go"):
            raise RuntimeError("building ptxlink from its source needs Go: install that, or install a wheel")
        system, machine = subprocess.check_output(["go", "env", "GOOS", "GOARCH"], text=True).split()
        if f"{system}/{machine}" not in PLATFORMS:
            raise RuntimeError(f"there is no wheel for {system}/{machine}, only for {', '.join(PLATFORMS)}")
        program = "ptxlink.exe" if system == "windows" else "ptxlink"
        self.scratch = tempfile.TemporaryDirectory()
        folder = Path(os.environ.get("PTXLINK_RELEASE", self.scratch.name))
        if "PTXLINK_RELEASE" in os.environ:
            build_data["extra_metadata"][str(folder / "THIRD-PARTY-LICENSES")] = "THIRD-PARTY-LICENSES"
        else:
            flags = ["-trimpath", f"-ldflags=-s -X main.version={release_name(self.root)}"]
            command = ["go", "build", *flags, "-o", str(folder / program), "./cmd/ptxlink"]
            subprocess.run(command, cwd=self.root, env={**os.environ, "CGO_ENABLED": "0"}, check=True)
        # The program itself goes on the PATH. A script in front of it would take longer than a small link.
        build_data["shared_scripts"][str(folder / program)] = program
        build_data.update(pure_python=False, tag="py3-none-" + PLATFORMS[f"{system}/{machine}"])

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
