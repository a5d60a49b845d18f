#!/usr/bin/env bats
# Bad input, exit statuses, and where output goes.
source "$BATS_TEST_DIRNAME/harness.bash"

# refused STATUS TEXT COMMAND...: it says so on stderr, and prints nothing else.
refused() {
        run "-$1" --separate-stderr "${@:3}"
        # shellcheck disable=SC2154
        assert_contains "$stderr" "$2"
        assert_equal "$output" ''
}

@test "help and version need no daemon" {
        run -0 perfctl --help
        assert_contains "$output" 'get WATCH EVENT'
        run -0 perfctl get --help
        assert_contains "$output" --pool
        assert_equal "$(perfctl help get)" "$output"
        run -0 perfctl --version
        assert_equal "$(threadperfd --version)" "${output/perfctl/threadperfd}"
}

@test "wrong usage exits with 2 and offers the nearest word" {
        refused 2 'verb is missing' perfctl
        refused 2 "did you mean 'show'" perfctl shwo web
        refused 2 "did you mean '--format'" perfctl show web --fromat csv
        refused 2 'get needs WATCH EVENT' perfctl get web
        refused 2 'put -- before a command' perfctl stat sleep 1
        refused 2 '\x1b[2J' perfctl $'\e[2J'
        refused 2 'path takes 1 to 107 bytes' perfctl --socket "$(printf %200s '')" list
        refused 2 "did you mean '--config'" threadperfd --confg x
        refused 2 'a value must follow' threadperfd --socket
        refused 2 bpf threadperfd --engine bfp
}

@test "bad values are refused, and the daemon carries on" {
        start_daemon
        perfctl add web -c "$APP"
        refused 1 "did you mean 'web'" perfctl show wbe
        refused 1 'already a watch' perfctl add web
        refused 2 name perfctl add 'a b'
        refused 2 page-faults perfctl add other -e page-fautls
        refused 2 page-faults perfctl get web page-fautls
        refused 2 thread perfctl show web --by thraed
        refused 2 json perfctl show web -f jsno
        refused 2 nothing perfctl show web --sort nothing
        refused 2 --limit perfctl show web --limit many
        refused 2 'add -f csv' perfctl show web --bom
        refused 2 Prometheus perfctl list -f prometheus
        refused 2 --for perfctl stat --for soon
        refused 2 10ms perfctl stat -I 1ms
        refused 2 Prometheus perfctl stat -I 1 -f prometheus
        assert_equal "$(perfctl list -f csv | cells - watch)" web
}

@test "a number that is not there is NA, with status 3" {
        start_daemon
        perfctl add web -c "$APP"
        run -3 --separate-stderr perfctl get web task-clock --pool nothing
        assert_equal "$output" NA
        assert_contains "$stderr" nothing
}

@test "with no daemon, the message says how to get one" {
        refused 1 "$THREADPERF_SOCKET" perfctl list
        assert_contains "$stderr" 'systemctl start threadperfd'
}

@test "--socket wins over THREADPERF_SOCKET, before or after the verb" {
        start_daemon
        THREADPERF_SOCKET=$WORK/none perfctl --socket "$WORK/socket" list
        THREADPERF_SOCKET=$WORK/none perfctl list --socket "$WORK/socket"
}

@test "list shows each watch's state and definition, and ids are not reused" {
        printf '[watch fixed]\nprocess = %s\n' "$APP" >"$CONFIG"
        start_daemon
        local first second
        first=$(perfctl add web -t 'GC Thread*' -e cs)
        perfctl end "$first"
        perfctl list -f json >list
        assert_equal "$(cell list state "id=$first")" ended
        assert_equal "$(cell list definition watch=web)" "thread='GC Thread*' events=cs"
        assert_equal "$(cell list origin watch=fixed)" config

        perfctl remove web
        second=$(perfctl add web -c "$APP")
        ((second > first))
        refused 1 'defined in the config' perfctl remove fixed
}

@test "-o replaces a file only on success, through a link, and keeps its mode" {
        start_daemon
        perfctl add web -c "$APP"
        mkdir out
        echo precious >out/file
        chmod 640 out/file
        ln -s out/file link

        refused 1 nothing perfctl show nothing -o link
        # shellcheck disable=SC2016
        refused 1 'cannot write' bash -c 'trap "" XFSZ; (ulimit -f 0; exec perfctl show web -o link) 2>&1 | cat >&2
                exit "${PIPESTATUS[0]}"'
        assert_equal "$(<out/file)" precious

        perfctl head web -o link
        assert_equal "$(<out/file)" "$(perfctl head web)"
        assert_equal "$(stat -c %a out/file)" 640
        assert_equal "$(ls -A out)" file
}

@test "-o writes to devices in place, and a failed write is an error" {
        start_daemon
        perfctl add web -c "$APP"
        echo before >log
        perfctl head web -o /dev/stdout >>log
        assert_equal "$(<log)" "before"$'\n'"$(perfctl head web)"
        refused 1 'No space left' perfctl show web -o /dev/full
        refused 1 'No such file' perfctl show web -o missing/file
        refused 1 'cannot write' bash -c 'perfctl show web >&-'
}

@test "events and threads answer with no daemon" {
        is_privileged || need_user_counters
        assert_equal "$(perfctl events -f csv | cell - id event=task-clock)" 1
        assert_equal "$(perfctl events --limit 2 -f json | rows -)" 2
        assert_equal "$(perfctl threads -p $$ -f csv | cell - tid)" $$
}

@test "doctor says that there is no daemon, and what works without one" {
        is_privileged || need_user_counters
        perfctl doctor -f csv >findings 2>said
        assert_contains "$(<said)" 'systemctl start threadperfd'
        assert_equal "$(cell findings state check=daemon)" no
        assert_equal "$(cell findings state check=user-space-events)" ok
}

@test "doctor gives the daemon's cost, and why an ordinary user's has no BPF" {
        start_user_daemon
        as_user perfctl doctor -f json >findings
        assert_equal "$(cell findings detail check=engine)" fd
        assert_contains "$(cell findings remedy check=bpf)" root
        assert_near "$(cell findings value check=memory)" "$(rss_kb) * 1024" 25%
        assert_equal "$(cell findings value check=lost)" 0
        run -0 as_user perfctl doctor
        assert_contains "$output" 'remedy: '
}
