#pragma once

// Counts the amicable pairs whose smaller number is below limit. Returns null, or what went wrong.
const char *count_amicable(unsigned limit, unsigned *pairs);
