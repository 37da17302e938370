@compute(CompileFor.deviceOnly) module kernels;

import ldc.dcompute;

pragma(LDC_intrinsic, "llvm.nvvm.read.ptx.sreg.tid.x") uint threadIndex();
pragma(LDC_intrinsic, "llvm.nvvm.read.ptx.sreg.ntid.x") uint blockSize();
pragma(LDC_intrinsic, "llvm.nvvm.read.ptx.sreg.ctaid.x") uint blockIndex();
pragma(LDC_intrinsic, "llvm.sin.f32") float sin(float);
pragma(LDC_intrinsic, "llvm.exp.f32") float exp(float);
pragma(LDC_intrinsic, "llvm.sqrt.f32") float sqrt(float);
pragma(LDC_intrinsic, "llvm.log.f32") float log(float);

uint id() => blockIndex * blockSize + threadIndex;

struct Step
{
    ushort factor;
    ubyte shift;
    uint offset;
}

extern (C):

@kernel() void odd(GlobalPointer!uint output) { output[id] = 2 * id + 1; }
@kernel() void odd_again(GlobalPointer!uint output) { output[id] = 2 * id + 1; }

@kernel() void maths(GlobalPointer!float output)
{
    const x = id / 8.0f + 1;
    output[id] = sin(x) + exp(x / 16) + sqrt(x) + log(x) + x % 0.75f;
}

@kernel() void by_value(GlobalPointer!uint output, Step step)
{
    output[id] = (id * step.factor << step.shift) + step.offset;
}
