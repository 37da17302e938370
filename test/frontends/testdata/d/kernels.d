module kernels;

import ldc.attributes : callingConvention, llvmAttr;
import ldc.intrinsics;
import ldc.llvmasm : __asm;
import library;

pragma(LDC_intrinsic, "llvm.nvvm.read.ptx.sreg.tid.x") uint threadIndex();
pragma(LDC_intrinsic, "llvm.nvvm.read.ptx.sreg.ntid.x") uint blockSize();
pragma(LDC_intrinsic, "llvm.nvvm.read.ptx.sreg.ctaid.x") uint blockIndex();

enum kernel = callingConvention("ptx_kernel");

private uint id() => blockIndex * blockSize + threadIndex;

// D has no way to declare a variable in shared memory.
private uint exchange(uint value, uint from)
{
    auto tile = __asm!(uint*)("{ .shared .align 4 .b32 tile[64]; cvta.shared.u64 $0, tile; }", "=l");
    tile[threadIndex] = value;
    __asm("bar.sync 0;", "~{memory}");
    return tile[from];
}

extern (C):

struct Step
{
    ushort factor;
    ubyte shift;
    uint offset;
}

__gshared uint scale = 3;
shared uint total;
immutable uint[8] primes = [2, 3, 5, 7, 11, 13, 17, 19];

@kernel void odd(uint* output) { output[id] = 2 * id + 1; }
@kernel void odd_again(uint* output) { output[id] = 2 * id + 1; }

@kernel @llvmAttr("nvvm.maxntid", "64") void reverse(uint* output) { output[id] = exchange(id * id, 63 - threadIndex); }
@kernel void rotate_tile(uint* output) { output[id] = exchange(id, (threadIndex + 33) % 64); }

@kernel void look_up(uint* output) { output[id] = primes[id % 8] * scale; }

@kernel void count(shared(uint)* output)
{
    llvm_atomic_rmw_add(&total, id);
    llvm_atomic_rmw_umax(&output[0], id, AtomicOrdering.Monotonic);
    for (uint seen = 0;;)
    {
        const result = llvm_atomic_cmp_xchg(&output[1], seen, seen + 3);
        if (result.exchanged)
            break;
        seen = result.previousValue;
    }
}

@kernel void maths(float* output)
{
    const x = id / 8.0f + 1;
    output[id] = llvm_sin(x) + llvm_exp(x / 16) + llvm_sqrt(x) + llvm_log(x) + x % 0.75f;
}

@kernel void by_value(uint* output, Step step) { output[id] = (id * step.factor << step.shift) + step.offset; }

@kernel void two_files(uint* output)
{
    const terms = Terms([id, 1, 2, 3, 4], 5);
    output[id] = weigh(terms) + weigh(terms) + bias;
}

@kernel void sort_digits(uint* output)
{
    ubyte[10] counts;
    for (uint n = id * 7919; n > 0; n /= 10)
        counts[n % 10]++;
    foreach (uint digit, times; counts)
        foreach (_; 0 .. times)
            output[id] = output[id] * 10 + digit;
}
