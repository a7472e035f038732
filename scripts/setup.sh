# shellcheck shell=bash
# Sourced by the other scripts: finds or installs Rust, a C linker and Z3.

# shellcheck disable=SC2034 # The scripts that source this one use it.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${WARPCHECK_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/warpcheck}

say() { printf 'warpcheck: %s\n' "$*" >&2; }
have() { command -v "$1" >/dev/null 2>&1; }

# Installs Debian packages, and fails where that is not possible without asking.
install_packages() {
  local as_root=()
  have apt-get || return 1
  if [ "$(id -u)" != 0 ]; then
    sudo -n true 2>/dev/null || return 1
    as_root=(sudo -n)
  fi
  say "installing $*"
  "${as_root[@]}" apt-get update -qq >&2 &&
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
      apt-get install -y -qq --no-install-recommends "$@" >&2
}

# need COMMAND PACKAGE...
need() {
  have "$1" || install_packages "${@:2}" || {
    say "$1 is missing: install it (Debian: ${*:2}) and try again"
    exit 2
  }
}

need_rust() {
  need cc gcc libc6-dev
  PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
  have cargo && return
  need curl curl ca-certificates
  say "installing Rust with rustup"
  curl --proto '=https' -sSf https://sh.rustup.rs | sh -s -- -y --no-modify-path >&2
}

# fetch_wheel REQUIREMENT FOLDER: unpacks a wheel once, atomically, without root.
fetch_wheel() {
  [ -d "$2" ] && return
  python3 -m pip --version >/dev/null 2>&1 || install_packages python3-pip || {
    say "pip is missing: install Python 3 with pip and try again"
    exit 2
  }
  say "fetching $1"
  mkdir -p "$(dirname "$2")"
  local partial
  partial=$(mktemp -d "$2.XXXXXX")
  python3 -m pip install --quiet --no-deps --only-binary :all: --root-user-action ignore \
    --target "$partial" "$1" >&2 || {
    rm -rf "$partial"
    say "could not fetch $1"
    exit 2
  }
  mv "$partial" "$2"
}

# Debian 12's lavapipe has no maximal reconvergence, and conda-forge's has. Without it, the tests that need it are skipped.
want_lavapipe() {
  local version=26.2
  local folder=$cache/lavapipe-$version
  if [ -n "${WARPCHECK_LAVAPIPE:-}" ]; then return; fi
  if [ ! -e "$folder/complete" ]; then
    have micromamba || return 0
    say "fetching lavapipe $version"
    # Its files name their own folder, so it cannot be made elsewhere and moved.
    rm -rf "$folder"
    micromamba create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge \
      "mesa-lavapipe=$version" >&2 || return 0
    touch "$folder/complete"
  fi
  WARPCHECK_LAVAPIPE=$(echo "$folder"/share/vulkan/icd.d/lvp_icd*.json)
  export WARPCHECK_LAVAPIPE
}

# The z3 crate needs a newer Z3 than Debian 12 has. Z3's own wheel holds one, ready to link.
need_z3() {
  local version=5.5.0
  local folder=$cache/z3-$version
  fetch_wheel "z3-solver==$version.0" "$folder"
  export Z3_NO_PKG_CONFIG=1 Z3_SYS_Z3_VERSION=$version Z3_LIBRARY_PATH_OVERRIDE=$folder/z3/lib
}
