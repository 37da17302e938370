"""Brings the installed ptxlink, CUDA toolkit and clang into a repository, so that actions can declare them."""

_BUILD = """\
load("@rules_cc//cc:defs.bzl", "cc_library")
load("{toolchain_bzl}", "ptxlink_toolchain")

package(default_visibility = ["//visibility:public"])

cc_library(
    name = "runtime",
    srcs = ["cuda/lib64/libcudadevrt.a", "cuda/lib64/libcudart_static.a"],
    hdrs = glob(["cuda/include/**"]),
    includes = ["cuda/include"],
    linkopts = ["-ldl", "-lpthread", "-lrt"],
    linkstatic = True,
)

ptxlink_toolchain(
    name = "tools",
    ptxlink = "ptxlink",
    nvcc = "cuda/bin/nvcc",
    clang = {clang},
    cuda_version = {version},
    nvcc_files = ["cuda/bin/cudafe++", "cuda/nvvm/bin/cicc", "wrapped/versions"],
    clang_files = glob(["clang/**", "cuda/fallback/*"], allow_empty = True),
    link_files = ["cuda/bin/fatbinary", "cuda/bin/nvlink", "cuda/bin/ptxas", "cuda/include/cuda_runtime_api.h", "cuda/lib64/libcudadevrt.a"] +
        glob(["cuda/nvvm/lib*/*", "wrapped/*"]),
    runtime = ":runtime",
)

toolchain(name = "toolchain", toolchain = ":tools", toolchain_type = "{toolchain_type}")
"""

def _run(ctx, *command):
    result = ctx.execute(command)
    if result.return_code != 0:
        fail("%s failed: %s" % (command[0], result.stderr))
    return result.stdout

def _find(ctx, named, variable, program):
    named = named or ctx.os.environ.get(variable)
    path = ctx.path(named) if named and "/" in named else ctx.which(named or program)
    if named and not (path and path.exists):
        fail("there is no %s at %s" % (program, named))
    return path

def _watch_tools(ctx, ptxlink, cuda_path):
    """Has Bazel fetch the repository again when a tool changes, since its links are to what the paths now lead to."""
    report = json.decode(_run(ctx, ptxlink, "--print-identity", "--cuda-path=" + cuda_path))
    for name in report["files"] + report["absent"] + [ctx.which("nvcc") or ptxlink]:
        path = ctx.path(name)
        if path.is_dir:
            for part in ["bin/nvcc", "bin/ptxas", "include/cuda_runtime_api.h", "nvvm/libdevice/libdevice.10.bc"]:
                ctx.watch(path.get_child(part))
        elif not path.basename.startswith("libLLVM") and path.basename not in ["opt", "llc"]:  # a device link runs no LLVM
            ctx.watch(path)

    # An action's key has the content of a script, but not that of the program which it starts.
    ctx.file("wrapped/versions", report["versions"], executable = False)
    if ctx.path(report["files"][0]).realpath != ptxlink.realpath:
        _run(ctx, "cp", report["files"][0], "wrapped/ptxlink")

def _add_cuda(ctx, ptxlink):
    # ptxlink knows the ways in which a toolkit can be laid out.
    cuda_path = ctx.attr.cuda_path or ctx.os.environ.get("CUDA_HOME") or ctx.os.environ.get("CUDA_PATH") or ""
    _watch_tools(ctx, ptxlink, cuda_path)
    _run(ctx, ptxlink, "setup", "found", "--cuda-path=" + cuda_path)
    view = ctx.path("found/cuda")
    if not view.exists:
        fail("no CUDA toolkit was found: put nvcc on PATH, or name the toolkit with --repo_env=CUDA_HOME=DIR")
    programs = view.get_child("bin/ptxas").realpath.dirname
    for name in ["nvcc", "cudafe++", "ptxas", "nvlink", "fatbinary"]:
        ctx.symlink(programs.get_child(name), "cuda/bin/" + name)
    for name in ["include", "nvvm", "lib64/libcudadevrt.a", "lib64/libcudart_static.a"]:
        ctx.symlink(view.get_child(name).realpath, "cuda/" + name)
    ctx.delete("found")

    # clang includes this header of cuRAND's in every compilation, and needs nothing from it.
    ctx.file("cuda/fallback/curand_mtgp32_kernel.h", executable = False)
    release = _run(ctx, programs.get_child("nvcc"), "--version").partition("release ")[2].partition(",")[0]
    return [int(number) for number in release.split(".")]

def _add_clang(ctx):
    clang = _find(ctx, ctx.attr.clang, "PTXLINK_CLANG", "clang")
    if not clang:
        return None
    ctx.watch(clang)
    ctx.symlink(clang.realpath, "clang/bin/clang")
    ctx.symlink(_run(ctx, clang, "-print-resource-dir").strip() + "/include", "clang/resources/include")

    # It looks for its libraries in ../lib. Those of the C and C++ runtimes are the executing machine's.
    for line in ctx.execute(["ldd", clang.realpath]).stdout.splitlines():
        name, _, place = line.strip().partition(" => ")
        if place.startswith("/") and name.partition(".so")[0] not in ["libc", "libm", "libdl", "librt", "libpthread", "libgcc_s", "libstdc++"]:
            ctx.symlink(place.rpartition(" (")[0], "clang/lib/" + name)
    return "clang/bin/clang"

def _ptxlink_tools(ctx):
    ptxlink = _find(ctx, ctx.attr.ptxlink, "PTXLINK", "ptxlink")
    if not ptxlink:
        fail("ptxlink was not found: put it on PATH, or name it with --repo_env=PTXLINK=PATH")

    # A copy, since a sandbox hides some of the places that it may be in, such as /tmp.
    ctx.watch(ptxlink)
    _run(ctx, "cp", ptxlink, "ptxlink")
    ctx.file("BUILD.bazel", _BUILD.format(
        version = _add_cuda(ctx, ptxlink),
        clang = repr(_add_clang(ctx)),
        toolchain_bzl = Label("//:toolchain.bzl"),
        toolchain_type = Label("//:toolchain_type"),
    ))

ptxlink_tools = repository_rule(
    _ptxlink_tools,
    attrs = {
        "ptxlink": attr.string(doc = "Its path; by default $PTXLINK, or from PATH."),
        "cuda_path": attr.string(doc = "The toolkit; by default $CUDA_HOME, $CUDA_PATH, or nvcc's on PATH."),
        "clang": attr.string(doc = "Its path; by default $PTXLINK_CLANG, or from PATH."),
    },
    environ = ["PATH", "PTXLINK", "PTXLINK_CLANG", "CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", "VIRTUAL_ENV"],
    configure = True,
    local = True,
)

# buildifier: disable=unnamed-macro
def ptxlink_register_toolchains(**paths):
    """Sets up cuda_library from a WORKSPACE. It takes the attributes of ptxlink_tools."""
    ptxlink_tools(name = "ptxlink_tools", **paths)
    native.register_toolchains("@ptxlink_tools//:all")
