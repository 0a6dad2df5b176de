# shellcheck shell=bash
# Installs the Debian packages that packages/*.txt list. Sourced from the root, with $llvm set.

# install_packages GROUP...
install_packages() {
  local wanted=() missing=() package
  mapfile -t wanted < <(awk -v groups=" $* " '!/^#/ && index(groups, " " $1 " ") { print $2 }' \
    packages/*.txt | sed "s/@LLVM@/${llvm:?}/" | sort -u)

  if ! command -v dpkg-query >/dev/null || ! command -v apt-get >/dev/null; then
    echo "davit: this system has no apt, so nothing is installed for you. Davit needs what Debian" \
      "calls: ${wanted[*]}" >&2
    return
  fi
  for package in "${wanted[@]}"; do
    if [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) != installed* ]]; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]})) || return 0

  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "davit: packages are missing, and there is no sudo. As root, run: apt-get install" \
        "${missing[*]}" >&2
      exit 1
    fi
    as_root=(sudo "${as_root[@]}")
  fi
  echo "davit: installing ${missing[*]}" >&2
  # One unreachable source should not stop what the others can serve.
  "${as_root[@]}" apt-get update -qq >&2 || true
  if ! "${as_root[@]}" apt-get install -y -qq --no-install-recommends -o DPkg::Lock::Timeout=300 \
    "${missing[@]}" >/dev/null; then
    echo "davit: apt could not install those packages. Debian 12 has them all; elsewhere, add a" \
      "source for LLVM $llvm first" >&2
    exit 1
  fi
}
