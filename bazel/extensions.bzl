"""Sets up cuda_library from a MODULE.bazel."""

load("//:repositories.bzl", "ptxlink_tools")

def _tools(ctx):
    paths = {}
    for module in ctx.modules:
        for tag in module.tags.paths if module.is_root else []:
            paths = {"ptxlink": tag.ptxlink, "cuda_path": tag.cuda_path, "clang": tag.clang}
    ptxlink_tools(name = "ptxlink_tools", **paths)

tools = module_extension(
    _tools,
    tag_classes = {"paths": tag_class(
        doc = "Where the tools are, as for ptxlink_tools. Only the root module's count.",
        attrs = {"ptxlink": attr.string(), "cuda_path": attr.string(), "clang": attr.string()},
    )},
)
