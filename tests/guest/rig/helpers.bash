# What a test in the guest can call: the end-to-end harness, without bats, and these.

bats_require_minimum_version() { :; }

BUILD=/
# shellcheck source=../../e2e/harness.bash
source /tests/e2e/harness.bash

# The guest has all that its tests need.
skip() {
        fail "cannot be skipped here: $*"
}

# run -STATUS COMMAND...: as in bats, expects that exit status and leaves what it printed in $output.
run() {
        local status=0
        output=$("${@:2}" 2>&1) || status=$?
        ((status == ${1#-})) || fail "exit status $status, not ${1#-}: ${*:2}" "$output"
}

# note TEXT: shown even if the test passes.
note() {
        echo "$*" >&3
}

# run_as USER COMMAND...: `member` and `stranger` are ordinary users, at first in no other group.
run_as() {
        setpriv --reuid="$1" --regid="$1" --init-groups "${@:2}"
}

# set_sysctl NAME VALUE: until the test ends.
set_sysctl() {
        at_exit sysctl -qw "$1=$(sysctl -n "$1")"
        sysctl -qw "$1=$2"
}

# service_property NAME: of threadperfd.service.
service_property() {
        systemctl show --value -p "$1" threadperfd.service
}

report_failure() {
        local depth=0 line function file
        echo "failed: $BASH_COMMAND"
        while read -r line function file < <(caller "$depth") && [[ $function != run_test ]]; do
                echo "  in $function, ${file##*/}:$line"
                depth=$((depth + 1))
        done
} >&2

end_test() {
        local status=$?
        trap - ERR
        if ((status != 0)); then journalctl -q -n 25 -o short-monotonic -u threadperfd.service -u threadperfd.socket; fi
        teardown || status=1
        exit "$status"
}
