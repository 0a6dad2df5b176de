#!/usr/bin/env bash
# Runs a command as the client of a service of its own, which has the simulated devices.
#
# usage: with-service.sh DAVIT COMMAND...
set -euo pipefail

folder=$(mktemp -d)
export DAVIT_SOCKET=$folder/socket DAVIT_BACKEND=service DAVIT_SET=
"$1" serve --backend smmu &
service=$!
trap 'kill "$service" 2>/dev/null; wait; rm -rf "$folder"' EXIT
until "$1" status >/dev/null 2>&1; do
  kill -0 "$service"
  sleep 0.05
done
"${@:2}"
