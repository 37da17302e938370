"""The functions that run the ptxlink program."""

import functools
import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path
from typing import Literal

StrPath = str | os.PathLike[str]
Input = StrPath | bytes | bytearray | memoryview


class LinkError(Exception):
    """A link or a build failed. The text is ptxlink's, after any of cargo's."""


class LinkWarning(UserWarning):
    """A link did something that its user might not expect."""


@functools.cache
def executable() -> Path:
    """Return the path of the ptxlink program."""
    name = "ptxlink.exe" if sys.platform == "win32" else "ptxlink"
    recorded = [Path(str(file.locate())) for file in metadata.files("ptxlink") or [] if file.name == name]
    # pip install --target moves the program after recording its place.
    for path in [Path(__file__).parent.parent / "bin" / name, *recorded]:
        if path.is_file():
            return path.resolve()
    raise LinkError("the ptxlink program is missing from its package\n  help: install the package again")


def link(
    inputs: Iterable[Input],
    *,
    arch: str | Iterable[str] = (),
    emit: Literal["ptx", "cubin", "fatbin", "object", "staticlib", "bc", "ll"] = "ptx",
    whole_program: bool = False,
    flags: Iterable[str] = (),
) -> bytes:
    """Link files, or bytes in place of files, and return the output.

    `arch` is a GPU such as "sm_90" or "native", or several for a fatbin. `whole_program` inlines calls between
    the inputs. `flags` are more of the command line's. Raises LinkError if the link fails.
    """
    if isinstance(inputs, (str, os.PathLike, bytes, bytearray, memoryview)):
        raise TypeError("inputs must be a list of paths or bytes, even if there is only one")
    with tempfile.TemporaryDirectory(prefix="ptxlink-") as folder:
        paths = []
        for i, given in enumerate(inputs):
            if isinstance(given, (bytes, bytearray, memoryview)):
                paths.append(os.path.join(folder, f"inputs[{i}]"))
                Path(paths[-1]).write_bytes(given)
            elif isinstance(given, str) and "\n" in given:
                raise TypeError(f"inputs[{i}] is a str, and so a path, but has several lines: pass PTX as bytes")
            else:
                paths.append(os.path.join(os.curdir, given))  # so that it cannot start as a flag does
        options = [*_each("--arch=", arch), *(["--whole-program"] if whole_program else []), *_each("", flags)]
        return _run("link", folder, emit, [*paths, *options])


def build_crate(
    folder: StrPath | Iterable[StrPath],
    *,
    arch: str | Iterable[str] = (),
    emit: Literal["ptx", "cubin", "fatbin"] = "ptx",
    profile: str = "release",
    features: str | Iterable[str] = (),
    flags: Iterable[str] = (),
    work: StrPath | None = None,
) -> bytes:
    """Build the Rust crate in a folder with cargo, or several as one, and return its GPU code.

    That has the crate's kernels and its `no_mangle` functions. `flags` are for the link. Cargo's files stay in
    `work`, by default under the crate's `target`, so a second call is quick. Raises LinkError if the build fails.
    """
    folders = [folder] if isinstance(folder, (str, os.PathLike)) else folder
    arguments = [os.path.join(os.curdir, path) for path in folders]
    arguments += [*_each("--arch=", arch), f"--profile={profile}", *_each("--features=", features)]
    if work is not None:
        arguments.append(f"--work={os.fspath(work)}")
    with tempfile.TemporaryDirectory(prefix="ptxlink-") as scratch:
        return _run("crate", scratch, emit, [*arguments, "--", *_each("", flags)])


def _each(prefix: str, values: str | Iterable[str]) -> list[str]:
    return [f"{prefix}{value}" for value in ([values] if isinstance(values, str) else values)]


def _run(command: str, folder: str, emit: str, arguments: list[str]) -> bytes:
    output = Path(folder, "output")
    done = subprocess.run(
        [executable(), command, f"--emit={emit}", f"--output={output}", *arguments],
        # The program looks there for NVIDIA's packages.
        env={**os.environ, "PYTHONPATH": os.pathsep.join(path for path in sys.path if os.path.isabs(path))},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
        encoding="utf-8",
        errors="replace",
    )
    print(done.stdout, end="")
    said = done.stderr.replace(folder + os.sep, "")
    if done.returncode != 0:
        raise LinkError(said.removeprefix("ptxlink: error: ").strip() or f"ptxlink ended with {done.returncode}")
    log, *doubts = ("\n" + said).split("\nptxlink: warning: ")
    if log.strip():
        print(log.strip(), file=sys.stderr)
    for doubt in doubts:
        warnings.warn(doubt.strip(), LinkWarning, stacklevel=3)
    if not output.exists():
        raise LinkError("the link wrote no output\n  help: take -o, --dry-run and --help out of flags")
    return output.read_bytes()
