# Sourced by scripts/demo and scripts/test, from the checkout's root. Each function installs
# only what is missing.

cache="${XDG_CACHE_HOME:-$HOME/.cache}/shillwatch"

fail() {
    echo "$0: $*" >&2
    exit 1
}

has() { command -v "$1" >/dev/null; }

# debian_install PACKAGE...
debian_install() {
    local as_root=()
    has apt-get || fail "install these with your package manager, then run this again: $*"
    if [ "$(id -u)" != 0 ]; then
        has sudo || fail "run this as root, then try again: apt-get install $*"
        as_root=(sudo)
    fi
    echo "Installing with apt-get: $*" >&2
    ${as_root[@]+"${as_root[@]}"} apt-get update -qq &&
        ${as_root[@]+"${as_root[@]}"} env DEBIAN_FRONTEND=noninteractive \
            apt-get install -qq --no-install-recommends "$@" >/dev/null ||
        fail "apt-get could not install: $*"
}

# need_programs PROGRAM:DEBIAN_PACKAGE...
need_programs() {
    local pair missing=""
    for pair in "$@"; do
        has "${pair%:*}" || missing+=" ${pair#*:}"
    done
    [ -z "$missing" ] || debian_install $missing
}

need_java() {
    need_programs java:default-jre-headless mvn:maven
    local version
    version=$(java -version 2>&1 | sed -n 's/.* version "\([0-9]*\).*/\1/p')
    [ "${version:-0}" -ge 17 ] || fail "Kafka 4 needs Java 17 or later on PATH"
}

find_compose() {
    PATH="$PATH:$cache/compose/bin"
    has docker-compose || docker compose version >/dev/null 2>&1
}

# Only the client is needed, to validate docker-compose.yml.
need_compose() {
    find_compose && return
    if has micromamba; then
        echo "Installing docker-compose into $cache/compose" >&2
        micromamba create -q -y -p "$cache/compose" -c conda-forge docker-compose && return
    fi
    debian_install docker-compose
}

compose() {
    if has docker-compose; then docker-compose "$@"; else docker compose "$@"; fi
}

# Unpacked and not installed, since Debian's package would start a public web server.
need_nginx() {
    PATH="$PATH:/usr/sbin:$cache/nginx/usr/sbin"
    has nginx && return
    has apt-get || fail "install nginx with your package manager, then run this again"
    debian_install libpcre2-8-0 zlib1g
    mkdir -p "$cache/nginx"
    (cd "$cache/nginx" && apt-get download -qq nginx && dpkg-deb -x nginx_*.deb .) ||
        fail "apt-get could not download nginx"
}

create_venv() {
    local python
    for python in python3.11 python3 python3.12 python3.13 ""; do
        [ -n "$python" ] || fail "Python 3.11 or later is needed on PATH"
        "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && break
    done
    "$python" -c 'import ensurepip' 2>/dev/null || debian_install "$python-venv"
    "$python" -m venv .venv
}

# need_venv [EXTRA]: .venv with the project and its pinned libraries, first on PATH.
need_venv() {
    local target=".${1:+[$1]}" stamp=".venv/installed${1:+-$1}" wanted
    wanted=$(pwd -P | cat - pyproject.toml constraints.txt | cksum)
    [ -x .venv/bin/python ] || create_venv
    PATH="$PWD/.venv/bin:$PATH"
    [ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ] || return 0
    echo "Installing Shillwatch and its libraries into .venv" >&2
    if uv --version >/dev/null 2>&1; then
        uv pip install --quiet --python .venv -c constraints.txt -e "$target"
    else
        python -m pip --version >/dev/null 2>&1 || python -m ensurepip >/dev/null
        python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e "$target"
    fi
    echo "$wanted" >"$stamp"
}
