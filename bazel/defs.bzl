"""Compiles CUDA files separately, and device-links them with ptxlink."""

# Only this file of rules_cc's has CcInfo and cc_common in all its releases.
load("@rules_cc//cc:defs.bzl", "CcInfo", "cc_common")
load("@rules_cc//cc:find_cc_toolchain.bzl", "find_cc_toolchain", "use_cc_toolchain")
load("//private:actions.bzl", "compile", "device_link")
load("//private:settings.bzl", "SettingInfo")

_TOOLCHAIN = Label("//:toolchain_type")

DeviceCodeInfo = provider(
    "What a cuda_library brings to a device link.",
    fields = {
        "objects": "depset of its objects and those of the cuda_library targets under it",
        "unlinked": "CcInfo for all of those, without any device link",
    },
)

def _library(ctx, cc, name, objects, linkopts = []):
    if not objects and not linkopts:
        return CcInfo()
    linking, _ = cc_common.create_linking_context_from_compilation_outputs(
        name = name,
        actions = ctx.actions,
        cc_toolchain = cc.toolchain,
        feature_configuration = cc.features,
        compilation_outputs = cc_common.create_compilation_outputs(objects = depset(objects), pic_objects = depset(objects)),
        user_link_flags = linkopts,
        alwayslink = True,  # an object registers its kernels from a constructor
        disallow_dynamic_library = True,
    )
    return CcInfo(linking_context = linking)

def _headers(ctx):
    roots = [ctx.label.workspace_root or ".", ctx.bin_dir.path + "/" + ctx.label.workspace_root]
    return CcInfo(compilation_context = cc_common.create_compilation_context(
        headers = depset(ctx.files.hdrs),
        quote_includes = depset(roots),
        includes = depset(["/".join([root, ctx.label.package or ".", path]) for path in ctx.attr.includes for root in roots]),
        defines = depset(ctx.attr.defines),
    ))

def _cuda_library(ctx):
    tools = ctx.toolchains[_TOOLCHAIN]
    toolchain = find_cc_toolchain(ctx)
    cc = struct(toolchain = toolchain, features = cc_common.configure_features(
        ctx = ctx,
        cc_toolchain = toolchain,
        requested_features = ctx.features,
        unsupported_features = ctx.disabled_features,
    ))
    archs = ctx.attr.archs or ctx.attr._archs[SettingInfo].value
    compiler = ctx.attr.compiler or ctx.attr._compiler[SettingInfo].value
    deps = [dep[DeviceCodeInfo].unlinked if DeviceCodeInfo in dep else dep[CcInfo] for dep in ctx.attr.deps]
    below = cc_common.merge_cc_infos(direct_cc_infos = [_headers(ctx)], cc_infos = deps + [tools.runtime])

    own = [compile(ctx, tools, cc, compiler, archs, below.compilation_context, source) for source in ctx.files.srcs if source.extension == "cu"]
    objects = depset(own, transitive = [dep[DeviceCodeInfo].objects for dep in ctx.attr.deps if DeviceCodeInfo in dep] + [depset(ctx.files.device_inputs)])
    unlinked = cc_common.merge_cc_infos(direct_cc_infos = [_library(ctx, cc, ctx.label.name, own, ctx.attr.linkopts), below])

    # Only a C++ target asks for this. Another cuda_library makes its own, so this one may leave device symbols undefined.
    linked = device_link(ctx, tools, archs, objects)
    return [
        DefaultInfo(files = depset(own), runfiles = ctx.runfiles().merge_all([dep[DefaultInfo].default_runfiles for dep in ctx.attr.deps])),
        OutputGroupInfo(device_link = depset([linked])),
        DeviceCodeInfo(objects = objects, unlinked = unlinked),
        cc_common.merge_cc_infos(direct_cc_infos = [_library(ctx, cc, ctx.label.name + ".dlink", [linked]), unlinked]),
    ]

cuda_library = rule(
    _cuda_library,
    doc = "Relocatable device code. A C++ target that depends on it gets it device-linked with every cuda_library under it.",
    attrs = {
        "srcs": attr.label_list(doc = "CUDA files, and headers that only they include.", allow_files = [".cu", ".cuh", ".h", ".hpp", ".inc"]),
        "hdrs": attr.label_list(doc = "Headers for dependents too.", allow_files = True),
        "deps": attr.label_list(doc = "cuda_library and C++ targets.", providers = [CcInfo]),
        "device_inputs": attr.label_list(doc = "More for the device link: PTX, cubins or archives of them.", allow_files = True),
        "includes": attr.string_list(doc = "Folders of headers, from this package, for dependents too."),
        "defines": attr.string_list(doc = "Macros, for dependents too."),
        "copts": attr.string_list(doc = "Flags for the CUDA compiler."),
        "device_linkopts": attr.string_list(doc = "Flags for ptxlink, such as --whole-program."),
        "linkopts": attr.string_list(doc = "Flags for the host's linker."),
        "archs": attr.string_list(doc = "Architectures, in place of --@ptxlink//:archs."),
        "compiler": attr.string(doc = "nvcc or clang, in place of --@ptxlink//:compiler."),
        "_archs": attr.label(default = "//:archs"),
        "_compiler": attr.label(default = "//:compiler"),
        "_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
    },
    fragments = ["cpp"],
    toolchains = [_TOOLCHAIN] + use_cc_toolchain(),
    provides = [CcInfo, DeviceCodeInfo],
)
