# shellcheck shell=bash
# Installs outside programs under target/peers, each once for each list of packages.

peers="$PWD/target/peers"

# install_once NAME INSTALLER PACKAGE...
install_once() {
  local folder="$peers/$1" installer="$2"
  shift 2
  if [[ "$(cat "$folder/.installed" 2>/dev/null)" != "$*" ]]; then
    echo "Installing $*"
    rm -rf "$folder"
    mkdir -p "$folder"
    "$installer" "$folder" "$@"
    echo "$*" >"$folder/.installed"
  fi
}

install_with_npm() {
  npm install --prefix "$1" --silent --ignore-scripts --no-audit --no-fund "${@:2}"
}

install_with_pip() {
  python3 -m venv "$1"
  "$1/bin/pip" install --quiet --disable-pip-version-check "${@:2}"
}

install_with_micromamba() {
  rmdir "$1"
  micromamba create --quiet --yes --prefix "$1" --override-channels --channel conda-forge "${@:2}"
}

conda_peer() { install_once "$1" install_with_micromamba "${@:2}"; }
npm_peer() { install_once "$1" install_with_npm "${@:2}"; }
python_peer() { install_once "$1" install_with_pip "${@:2}"; }
