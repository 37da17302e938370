"""The commands of cuda_library. Each names its tools by their paths from the execution root."""

load("@rules_cc//cc:action_names.bzl", "ACTION_NAMES")
load("@rules_cc//cc:defs.bzl", "cc_common")

_OPTIMISATION = {"opt": ["-O2", "-DNDEBUG"], "dbg": [], "fastbuild": []}

def _number(arch):
    kind, _, number = arch.partition("_")
    if kind not in ("sm", "compute") or not number:
        fail("unknown architecture %r: write it as sm_90 or compute_90" % arch)
    return number

def _nvcc(ctx, tools, cc, archs, source, args):
    host = cc_common.get_tool_for_action(feature_configuration = cc.features, action_name = ACTION_NAMES.cpp_compile)

    # nvcc's profile would have it look beside its real path, outside the sandbox.
    args.add_all(["--dont-use-profile", "--libdevice-directory", tools.cuda + "/nvvm/libdevice", "-ccbin", host])
    args.add_all(["-isystem", tools.cuda + "/include/cccl", "-dc", "-Xcompiler=-fPIC,-fdebug-prefix-map=/proc/self/cwd=."])

    # These keep the process's number and the source's absolute path out of the object's symbols.
    args.add_all(["--objdir-as-tempdir", "-Xcudafe=--orig_src_path_name=" + source.path, "-Xcicc=--orig_src_path_name=" + source.path])
    if tools.cuda_version >= [12, 9]:
        args.add("--frandom-seed=%s/%s" % (ctx.label, source.path))
    for arch in archs:
        args.add("-gencode=arch=compute_{0},code=[{1},compute_{0}]".format(_number(arch), arch))
    path = [tools.cuda + "/bin", tools.cuda + "/nvvm/bin", host.rpartition("/")[0], "/usr/bin", "/bin"]
    return tools.nvcc, [tools.nvcc_files, cc.toolchain.all_files], {"PATH": ":".join([p for p in path if p]), "CICC_PATH": path[1]}

def _clang(ctx, tools, cc, archs, source, args):
    if not tools.clang:
        fail("no clang was found: put it on PATH, or name it with --repo_env=PTXLINK_CLANG=PATH")
    args.add_all(["-x", "cuda", "-c", "-fgpu-rdc", "--no-offload-new-driver", "-fPIC", "-Wno-unknown-cuda-version"])
    args.add_all(["--cuda-path=" + tools.cuda, "-idirafter", tools.cuda + "/fallback", "-resource-dir", tools.clang.dirname + "/../resources"])
    args.add_all(["-no-canonical-prefixes", "-ffile-compilation-dir=.", "-cuid=%s/%s" % (ctx.label, source.path), "--cuda-include-ptx=all"])
    if cc.toolchain.sysroot:
        args.add("--sysroot=" + cc.toolchain.sysroot)
    args.add_all(["--offload-arch=sm_" + _number(arch) for arch in archs], uniquify = True)
    return tools.clang, [tools.clang_files, cc.toolchain.all_files], {"PATH": "/usr/bin:/bin"}

def compile(ctx, tools, cc, compiler, archs, context, source):
    """Compiles one CUDA file.

    Args:
      ctx: the rule's context.
      tools: the ptxlink toolchain.
      cc: the C++ toolchain and its features.
      compiler: "nvcc" or "clang".
      archs: names such as sm_90.
      context: the headers, folders and macros to compile with.
      source: the file.

    Returns:
      An object with relocatable device code.
    """
    if compiler not in ("nvcc", "clang"):
        fail("unknown compiler %r: choose nvcc or clang" % compiler)
    output = ctx.actions.declare_file("_objs/%s/%s.pic.o" % (ctx.label.name, source.short_path.replace("../", "_/")))
    args = ctx.actions.args()
    program, inputs, env = (_nvcc if compiler == "nvcc" else _clang)(ctx, tools, cc, archs, source, args)
    args.add_all(_OPTIMISATION[ctx.var["COMPILATION_MODE"]])
    if ctx.var["COMPILATION_MODE"] == "dbg":
        # For the host alone. clang would have ptxas record the names of its temporary files.
        args.add_all(["-g"] if compiler == "nvcc" else ["-Xarch_host", "-g"])
    args.add_all(context.defines, format_each = "-D%s")
    args.add_all(depset(transitive = [context.includes, context.quote_includes]), format_each = "-I%s")
    args.add_all(depset(transitive = [context.system_includes, context.external_includes]), before_each = "-isystem")
    args.add_all(ctx.attr.copts + [source, "-o", output])
    ctx.actions.run(
        # GCC takes the folder for its debug information from PWD. Some executors replace that in an action's own variables.
        executable = "/usr/bin/env",
        arguments = ["PWD=/proc/self/cwd", program.path, args],
        inputs = depset(ctx.files.srcs + [program], transitive = inputs + [context.headers]),
        outputs = [output],
        env = env,
        mnemonic = "CudaCompile",
        progress_message = "Compiling %s with %s" % (source.short_path, compiler),
    )
    return output

def device_link(ctx, tools, archs, objects):
    """Links the device code of some objects.

    Args:
      ctx: the rule's context.
      tools: the ptxlink toolchain.
      archs: names such as sm_90.
      objects: a depset of files.

    Returns:
      The object that holds and registers the linked code.
    """
    output = ctx.actions.declare_file("_objs/%s/device_link.pic.o" % ctx.label.name)
    args = ctx.actions.args()
    args.use_param_file("@%s")
    args.add_all(["-dlink", "--no-cache", "--cuda-path=" + tools.cuda, "-o", output])
    args.add_all(archs, format_each = "--arch=%s")
    args.add_all(ctx.attr.device_linkopts)
    args.add_all(objects)
    ctx.actions.run(
        executable = tools.ptxlink,
        arguments = [args],
        inputs = depset(transitive = [objects, tools.link_files]),
        outputs = [output],
        mnemonic = "PtxLink",
        progress_message = "Device-linking %{label}",
    )
    return output
