#!/usr/bin/env bash
# A compiler launcher that precompiles cmake/precompiled.hpp, once for each set of flags. Parsing
# the standard library is half of the work on a typical source. CMake's own precompiled headers
# belong to one target, and most targets here are too small to pay for one.
#
# usage: precompile.sh FOLDER CLANG ARGUMENT...
set -euo pipefail

folder=$1
shift
header=${0%/*}/../cmake/precompiled.hpp

# Any flag but these may change what the compiler makes, as the plugin's do, or is too rare to pay.
flags=() skip=
for word in "${@:2}"; do
  if [[ $skip ]]; then
    skip=
    continue
  fi
  case $word in
  -o | -c | -MT | -MF | -isystem) skip=yes ;;
  -DDAVIT_PRECOMPILE_* | -DNDEBUG | -D_*) flags+=("$word") ;;
  -[DIW]* | -MD | -pthread | -flto=thin | -fno-plt | -ffp-contract=*) ;;
  -[Og]* | -std=* | -fPI[CE] | -fvisibility=* | -f*sanitize* | --target=* | --sysroot=*)
    flags+=("$word")
    ;;
  *) exec "$@" ;;
  esac
done
[[ " $* " != *" -pthread "* ]] || flags+=(-pthread)

key=$(cksum <<<"$1 ${flags[*]} $(<"$header")")
precompiled=$folder/${key%% *}.pch
mkdir -p "$folder"
{
  flock 9
  [[ -f $precompiled ]] ||
    "$1" "${flags[@]}" -fpch-instantiate-templates -x c++-header "$header" -o "$precompiled"
} 9>"$precompiled.lock"

if messages=$("$@" -include-pch "$precompiled" 2>&1); then
  [[ -z $messages ]] || printf '%s\n' "$messages" >&2
  exit
fi
# The plain command gives the true errors. If there are none, the system's headers have changed.
"$@"
rm -f "$precompiled"
