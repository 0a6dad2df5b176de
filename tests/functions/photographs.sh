#!/usr/bin/env bash
# Puts real photographs into the folder $1. They come from Debian's python3-skimage, which is
# unpacked and not installed, since it depends on most of scientific Python.
set -euo pipefail

folder=$1
names=(astronaut.png brick.png camera.png chelsea.png coffee.png coins.png grass.png gravel.png
  hubble_deep_field.jpg ihc.png moon.png motorcycle_left.png page.png retina.jpg rocket.jpg)
[[ -d $folder ]] && exit 0

work=$(mktemp -d "$folder.XXXXXX")
trap 'rm -rf "$work"' EXIT
data=/usr/lib/python3/dist-packages/skimage/data
if [[ ! -f $data/${names[0]} ]]; then
  if ! (cd "$work" && apt-get download -qq python3-skimage); then
    echo "davit: cannot download python3-skimage. Run apt-get update, or install it." >&2
    exit 1
  fi
  dpkg -x "$work"/python3-skimage_*.deb "$work/package"
  data=$work/package$data
fi
mkdir "$work/photographs"
cp "${names[@]/#/$data/}" "$work/photographs"
mv "$work/photographs" "$folder"
