module library;

extern (C):

struct Terms
{
    uint[5] values;
    ulong weight;
}

__gshared uint bias = 1000;

uint weigh(Terms terms)
{
    ulong sum;
    foreach (value; terms.values)
        sum += value * terms.weight;
    return cast(uint) sum;
}
