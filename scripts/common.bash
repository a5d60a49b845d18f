# Shared by scripts/run and scripts/test.

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
export THREADPERF_READERS=${THREADPERF_READERS:-${XDG_CACHE_HOME:-${HOME:-/tmp}/.cache}/threadperf/readers}

# Ubuntu's bpftool and perf are wrappers that refuse to run without the tools of the running kernel.
for tools in /usr/lib/linux-tools/*/ "/usr/lib/linux-tools/$(uname -r)/"; do
        if [[ -x $tools/perf ]]; then PATH=${tools%/}:$PATH; fi
done

# make_in FOLDER [ARGUMENT...]
make_in() {
        make -s --no-print-directory -j "$(nproc)" -C "$@"
}

# build_in FOLDER [CONFIGURE-OPTION...]: the options count only the first time.
build_in() {
        local folder=$1
        shift
        [[ -x $root/configure ]] || autoreconf -i "$root" || return
        if [[ ! -f $folder/Makefile ]]; then
                mkdir -p "$folder" && (cd "$folder" && ../configure -q "$@") || return
        fi
        make_in "$folder"
}
