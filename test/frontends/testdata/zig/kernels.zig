const std = @import("std");

const Step = extern struct { factor: u16, shift: u8, offset: u32 };
const Terms = extern struct { values: [5]u32, weight: u64 };

extern fn weigh(terms: Terms) u32;
extern fn weigh_alias(terms: Terms) u32;
extern var bias: u32 addrspace(.global);

export var scale: u32 addrspace(.global) = 3;
export var total: u32 addrspace(.global) = 0;
const primes: [8]u32 addrspace(.constant) = .{ 2, 3, 5, 7, 11, 13, 17, 19 };
var tile: [64]u32 addrspace(.shared) = undefined;

fn index() u32 {
    return @workGroupId(0) * @workGroupSize(0) + @workItemId(0);
}

fn barrier() void {
    asm volatile ("bar.sync 0;" ::: .{ .memory = true });
}

export fn odd(out: [*]u32) callconv(.kernel) void {
    out[index()] = 2 * index() + 1;
}

// Optimised, this becomes a call of odd.
export fn odd_again(out: [*]u32) callconv(.kernel) void {
    out[index()] = 2 * index() + 1;
}

export fn reverse(out: [*]u32) callconv(.kernel) void {
    tile[@workItemId(0)] = index() * index();
    barrier();
    out[index()] = tile[63 - @workItemId(0)];
}

export fn rotate_tile(out: [*]u32) callconv(.kernel) void {
    tile[@workItemId(0)] = index();
    barrier();
    out[index()] = tile[(@workItemId(0) + 33) % 64];
}

export fn look_up(out: [*]u32) callconv(.kernel) void {
    out[index()] = primes[index() % 8] * scale;
}

export fn count(out: [*]u32) callconv(.kernel) void {
    _ = @atomicRmw(u32, @as(*u32, @addrSpaceCast(&total)), .Add, index(), .seq_cst);
    _ = @atomicRmw(u32, &out[0], .Max, index(), .monotonic);
    var seen = @atomicLoad(u32, &out[1], .acquire);
    while (@cmpxchgWeak(u32, &out[1], seen, seen + 3, .acq_rel, .acquire)) |now| seen = now;
}

export fn maths(out: [*]f32) callconv(.kernel) void {
    const x = @as(f32, @floatFromInt(index())) / 8 + 1;
    out[index()] = @sin(x) + @exp(x / 16) + @sqrt(x) + @log(x) + @rem(x, 0.75);
}

export fn by_value(out: [*]u32, step: Step) callconv(.kernel) void {
    out[index()] = (index() * step.factor << @intCast(step.shift)) + step.offset;
}

export fn two_files(out: [*]u32) callconv(.kernel) void {
    const terms = Terms{ .values = .{ index(), 1, 2, 3, 4 }, .weight = 5 };
    out[index()] = weigh(terms) + weigh_alias(terms) + bias;
}

export fn sort_digits(out: [*]u32) callconv(.kernel) void {
    var buffer: [16]u8 = undefined;
    const digits = std.fmt.bufPrint(&buffer, "{d}", .{index() * 7919}) catch return;
    std.sort.insertion(u8, digits, {}, std.sort.asc(u8));
    out[index()] = std.fmt.parseInt(u32, digits, 10) catch return;
}
