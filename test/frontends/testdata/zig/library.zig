const Terms = extern struct { values: [5]u32, weight: u64 };

export var bias: u32 addrspace(.global) = 1000;

export fn weigh(terms: Terms) u32 {
    var sum: u64 = 0;
    for (terms.values) |value| sum += value * terms.weight;
    return @truncate(sum);
}

comptime {
    @export(&weigh, .{ .name = "weigh_alias" });
}
