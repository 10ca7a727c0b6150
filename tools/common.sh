# shellcheck shell=bash
# What the scripts share: the Debian packages that each needs, how to build, and how to run a
# program in namespaces of its own.

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
cores=$(nproc)

# PACKAGE:PROGRAM is not needed where that program is on the PATH, wherever it came from.
declare -A packages=(
  [product]="gcc:cc libc6-dev make:make cmake:cmake pkg-config:pkg-config
             libzmq3-dev libczmq-dev libmsgpack-dev liblmdb-dev libjson-c-dev libcurl4-openssl-dev
             libsodium-dev libutf8proc-dev libedit-dev libgumbo-dev libseccomp-dev libyaml-dev
             libpcre2-dev libmicrohttpd-dev libmd4c-dev libqrencode-dev
             ca-certificates git:git ripgrep:rg shfmt:shfmt diffutils:diff bubblewrap:bwrap"
  [criterion]="libcriterion-dev ninja-build:ninja"
  [test]="iproute2:ip util-linux:unshare procps:ps lmdb-utils:mdb_dump nodejs:node npm:npm
          python3-zmq python3-msgpack tmux:tmux systemd:systemd-analyze groff-base:groff
          dpkg-dev:dpkg-shlibdeps file:file zsh:zsh jq:jq"
  [browser]="chromium:chromium nodejs:node npm:npm"
  [isolation]="iproute2:ip util-linux:unshare"
  [npm]="nodejs:node npm:npm"
  [fuzz]="clang:clang libclang-rt-dev llvm:llvm-symbolizer"
  [lint]="clang-format:clang-format clang-tidy:clang-tidy shellcheck:shellcheck
          python3-mypy python3-flake8 python3-zmq python3-msgpack nodejs:node npm:npm"
)

# Put before a command, this leaves it only loopback, and ends all that it started when it ends.
# The inner shell stays as process 1, to reap orphans. Criterion names its socket in /tmp and its shared
# memory by pids, which two runs would share. So the pids inside start at unshare's pid outside, and
# /dev/shm is new.
namespaces="--net --pid --fork --kill-child --mount-proc"
((EUID == 0)) || namespaces+=" --map-root-user"
# shellcheck disable=SC2016,SC2034 # those shells expand it, and the scripts use it
isolation=(bash -c 'exec unshare $0 bash -c "$1" $$ "${@:2}"' "$namespaces"
  'PATH=$PATH:/usr/sbin:/sbin ip link set lo up || exit
  { mount -t tmpfs shm /dev/shm; echo $(($0 - 1)) >/proc/sys/kernel/ns_last_pid; } 2>/dev/null
  "$@"; exit $?')

say() { echo "${0##*/}: $*" >&2; }
die() { say "$@"; exit 1; }
has() { PATH=$PATH:/usr/sbin:/sbin command -v "$1" >/dev/null; }

# Shows a command's output only if it fails, and leaves it none of the caller's input.
quietly() {
  local output
  output=$("$@" 2>&1 </dev/null) || { echo "$output" >&2; return 1; }
}

is_installed() {
  if [[ $1 == *:* ]]; then
    has "${1#*:}"
  else
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed* ]]
  fi
}

# install_packages GROUP...
install_packages() {
  local group entry missing=() as_root=()
  for group; do
    for entry in ${packages[$group]}; do
      is_installed "$entry" || missing+=("${entry%:*}")
    done
  done
  ((${#missing[@]})) || return 0
  if ! has apt-get; then
    say "there is no apt here; going on in the hope that you have the likes of: ${missing[*]}"
    return 0
  fi
  if ((EUID != 0)); then
    has sudo || die "there is no sudo here; as root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  say "installing ${missing[*]}"
  local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300)
  # One broken source fails the update, though the others may have all that we need.
  quietly "${apt[@]}" update || true
  quietly "${apt[@]}" install -y --no-install-recommends "${missing[@]}" ||
    die "cannot install ${missing[*]}"
}

# install_from_npm FOLDER
install_from_npm() {
  local folder=$root/$1
  [[ $folder/package-lock.json -nt $folder/node_modules/.package-lock.json ]] || return 0
  say "installing the npm packages of $1"
  (cd "$folder" && quietly npm ci --ignore-scripts --no-audit --no-fund) || die "npm ci failed"
}

# configure FOLDER [CMAKE OPTION...]
configure() {
  quietly cmake -S "$root" -B "$root/$1" "${@:2}" || die "cannot configure $root/$1"
}

# build FOLDER TARGET...
build() {
  say "building in $root/$1"
  quietly cmake --build "$root/$1" --parallel "$cores" --target "${@:2}" || die "cannot build $root/$1"
}

# Prints a new folder that is on a disk. /tmp is often in memory, where a sync takes no time.
new_disk_folder() {
  mktemp -d -p "${TMPDIR:-/var/tmp}" "troupe-${0##*/}.XXXXXX"
}

# An overlay leaves a folder that is closed even to its owner.
remove_folder() {
  chmod -R u+rwX "$1"
  rm -rf "$1"
}
