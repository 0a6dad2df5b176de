#!/usr/bin/env bash
# Runs a fuzzer from its seeds, which it leaves as they are.
#
# usage: run.sh FUZZER FOLDER [LIBFUZZER_OPTION...]
#   FUZZER   the program fuzz-NAME; an input that fails is saved beside it
#   FOLDER   keeps the inputs that reach new code, for the next run; if empty, none are kept
set -euo pipefail

here=$(dirname "$(realpath "$0")")
fuzzer=$1 folder=$2
name=${fuzzer##*/fuzz-}
if [[ -z $folder ]]; then
  folder=$(mktemp -d)
  trap 'rm -rf "$folder"' EXIT
fi
mkdir -p "$folder"
options=(-artifact_prefix="$fuzzer-" -max_len=4096 -timeout=60 -print_funcs=0)
[[ ! -f $here/$name.dict ]] || options+=(-dict="$here/$name.dict")
"$fuzzer" "${options[@]}" "${@:3}" "$folder" "$here/corpus/$name"
