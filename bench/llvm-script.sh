#!/usr/bin/env bash
# The linker that one would write in an afternoon, taking rustc's command line.
set -euo pipefail

objects=() rlibs=() exports=() level=O0
while (($# > 0)); do
	case $1 in
	--export-symbol) exports+=("$2") && shift ;;
	--target-cpu) arch=$2 && shift ;;
	-o) out=$2 && shift ;;
	-O*) level=${1#-} ;;
	*.o) objects+=("$1") ;;
	*.rlib) rlibs+=("$1") ;;
	esac
	shift
done
printf '%s\n' "${exports[@]}" >"$out.exports"

# --only-needed spares the first input alone, so the crate's objects must be one.
crate() { if ((${#objects[@]} == 1)); then cat "${objects[0]}"; else llvm-link "${objects[@]}"; fi; }

crate | llvm-link --only-needed --ignore-non-bitcode - "${rlibs[@]}" |
	opt --strip-debug --internalize-public-api-file="$out.exports" -passes="internalize,globaldce,default<$level>,globaldce" |
	llc -mcpu="$arch" "-$level" -o "$out"
