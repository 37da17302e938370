"""The tools of cuda_library, as files that Bazel knows."""

load("@rules_cc//cc:defs.bzl", "CcInfo")

def _ptxlink_toolchain(ctx):
    return [platform_common.ToolchainInfo(
        ptxlink = ctx.file.ptxlink,
        cuda = ctx.file.nvcc.dirname.rpartition("/")[0],
        cuda_version = ctx.attr.cuda_version,
        nvcc = ctx.file.nvcc,
        clang = ctx.file.clang,
        nvcc_files = depset(ctx.files.nvcc_files + ctx.files.link_files),
        clang_files = depset(ctx.files.clang_files + ctx.files.link_files),
        link_files = depset(ctx.files.link_files),
        runtime = ctx.attr.runtime[CcInfo],
    )]

ptxlink_toolchain = rule(
    _ptxlink_toolchain,
    doc = "Names ptxlink, a CUDA toolkit in NVIDIA's layout, and perhaps clang. ptxlink_tools makes one from what is installed.",
    attrs = {
        "ptxlink": attr.label(mandatory = True, allow_single_file = True, cfg = "exec"),
        "nvcc": attr.label(doc = "bin/nvcc in the toolkit.", mandatory = True, allow_single_file = True, cfg = "exec"),
        "clang": attr.label(doc = "bin/clang, whose resource folder is ../resources.", allow_single_file = True, cfg = "exec"),
        "cuda_version": attr.int_list(doc = "Such as [13, 0].", mandatory = True),
        "nvcc_files": attr.label_list(doc = "What nvcc needs besides link_files.", allow_files = True, cfg = "exec"),
        "clang_files": attr.label_list(doc = "What clang needs besides link_files.", allow_files = True, cfg = "exec"),
        "link_files": attr.label_list(doc = "ptxas, nvlink, fatbinary, libdevice and cudadevrt.", allow_files = True, cfg = "exec"),
        "runtime": attr.label(doc = "The CUDA runtime and its headers.", mandatory = True, providers = [CcInfo]),
    },
)
