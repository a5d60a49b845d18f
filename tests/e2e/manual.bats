#!/usr/bin/env bats
# The man pages and the completion, held against the programs. tests/unit/config/schema.c does the config's keys.
source "$BATS_TEST_DIRNAME/harness.bash"

help_verbs() {
        perfctl --help | sed -n 's/^  \([a-z][a-z-]*\) .*/\1/p' | sort
}

# Both print a line for each option, as "-t --thread" or "--tid".
help_options() {
        sed -nE 's/^  (-., | {4})(--[a-z-]+).*/\1\2/p' | sed 's/^ *//; s/,//' | sort -u
}

manual_options() {
        sed -nE 's/^\.It Fl ((.) , Fl )?(-[a-z-]+).*/-\2 -\3/p' "$SOURCE/man/$1" | sed 's/^- //' | sort -u
}

# completions LINE: what Tab offers at its end.
completions() {
        # shellcheck source=/dev/null
        LINE=$1 bash -c 'source "$SOURCE/client/completion/perfctl"
                COMP_LINE=$LINE COMP_POINT=${#LINE}
                _perfctl perfctl
                echo "${COMPREPLY[*]}"'
}

@test "perfctl(1) has every verb, and no other" {
        assert_contains "$(help_verbs)" stat
        assert_equal "$(sed -n '/^\.Sh VERBS/,/^\.Sh /s/^\.It Ic \([a-z-]*\).*/\1/p' "$SOURCE/man/perfctl.1" | sort)" "$(help_verbs)"
}

@test "perfctl(1) has every option, and no other" {
        help_verbs | xargs -I VERB perfctl VERB --help | help_options >offered
        grep -x -- '-t --thread' offered
        manual_options perfctl.1 | diff offered -
}

@test "threadperfd(8) has every option, and no other" {
        threadperfd --help | help_options >offered
        manual_options threadperfd.8 | diff offered -
        assert_equal "$(grep -cE '_argument, NULL' "$SOURCE/daemon/server/settings.c")" "$(wc -l <offered)"
}

@test "threadperf-protocol(7) has every kind of frame" {
        local kinds kind
        kinds=$(grep -oE '\[FRAME_[A-Z]+\] = "[a-z]+' "$SOURCE/lib/wire/frame.c" | cut -d '"' -f 2)
        assert_contains "$kinds" exit
        for kind in $kinds; do grep -x ".It Ic $kind" "$SOURCE/man/threadperf-protocol.7"; done
}

@test "verbs, options and their values are completed" {
        assert_equal "$(completions 'perfctl sta')" 'stat start'
        assert_equal "$(completions 'perfctl --socket x sho')" show
        assert_equal "$(completions 'perfctl show w --dec')" --decimal-comma
        assert_equal "$(completions 'perfctl show w --by p')" 'pool process'
        assert_equal "$(completions 'perfctl show w --format=j')" json
        assert_equal "$(completions 'perfctl bench --test read,random-c')" read,random-copy
        assert_equal "$(completions 'perfctl bench --mode=c')" concurrent
}

@test "watches, their tags and events are completed" {
        start_daemon
        perfctl add web -c "$APP" -e faults=page-faults,cs
        assert_equal "$(completions 'perfctl show --bom -f csv w')" web
        assert_equal "$(THREADPERF_SOCKET=none completions "perfctl --socket $WORK/socket end ")" web
        assert_equal "$(completions 'perfctl get web f')" faults
        assert_equal "$(completions 'perfctl stat -e cs,task-cl')" cs,task-clock
        assert_equal "$(completions 'perfctl stat -e mine=task-cl')" task-clock
        assert_equal "$(completions 'perfctl events runqueue-w')" runqueue-wait
}

@test "top's watch and a histogram's tag are completed" {
        ENGINE=bpf start_daemon
        perfctl add web -c "$APP" -e wait=runqueue-wait@latency,cs
        assert_equal "$(completions 'perfctl top w')" web
        assert_equal "$(completions 'perfctl show web --histogram ')" wait
}
