#!/usr/bin/env bats
source "$BATS_TEST_DIRNAME/harness.bash"
source "$BATS_TEST_DIRNAME/serve.bash"

before_test() {
        need_program curl
}

status_of() {
        http --output body --write-out '%{http_code}' "$@"
}

@test "/metrics gives the daemon's exposition, and other paths say where it is" {
        start_daemon
        perfctl add w -c "$APP"
        start_serve
        assert_equal "$(status_of --dump-header head "http://$SERVED/metrics?any=query")" 200
        assert_equal "$(series body threadperf_watch_running 'watch="w"')" 1
        grep -i '^content-type: text/plain; version=0.0.4' head

        assert_equal "$(status_of --head "http://$SERVED/metrics")" 200
        assert_equal "$(status_of "http://$SERVED/")" 200
        assert_equal "$(status_of "http://$SERVED/other")" 404
        assert_contains "$(<body)" /metrics
        assert_equal "$(status_of --data x "http://$SERVED/metrics")" 405
        kill -TERM "$SERVE_PID"
        wait "$SERVE_PID"
}

@test "a reply of many frames arrives whole" {
        ENGINE=bpf start_daemon
        perfctl add w -c "$APP"
        start_app serial=1500 [ name=%-job fault=1 ]
        finish_app
        perfctl end w
        start_serve
        diff <(scrape | grep -v _daemon_) <(perfctl metrics | grep -v _daemon_)
        assert_between "$(scrape | wc -c)" 500000 5000000
}

@test "a daemon that is down fails the scrape, until it is back" {
        start_serve
        assert_equal "$(status_of "http://$SERVED/metrics")" 503
        assert_contains "$(<body)" 'cannot reach the daemon'
        start_daemon
        scrape | grep threadperf_daemon_info
        stop_daemon
        assert_equal "$(status_of "http://$SERVED/metrics")" 503
        assert_equal "$(status_of "http://$SERVED/metrics")" 503
        assert_lacks "$(<body)" threadperf_
        assert_equal "$(grep -c 'cannot reach' "$SERVE_LOG")" 2
}

@test "a daemon that hangs fails the scrape in time, and a silent client is dropped" {
        start_daemon
        start_serve
        local silent
        exec {silent}<>"/dev/tcp/${SERVED/://}"
        kill -STOP "$DAEMON_PID"
        run -28 http --max-time 0.2 "http://$SERVED/metrics"
        run status_of "http://$SERVED/metrics"
        kill -CONT "$DAEMON_PID"
        assert_equal "$output" 503
        assert_contains "$(<body)" 'not answered'
        timeout 30 cat <&"$silent"
        scrape >/dev/null
}

@test "requests past the size limits are refused" {
        start_daemon
        start_serve
        assert_equal "$(status_of --header "X: $(printf '%020000d' 0)" "http://$SERVED/metrics")" 400
        assert_equal "$(status_of --request GET --data "$(printf '%02000d' 0)" "http://$SERVED/metrics")" 413
        scrape >/dev/null
}

@test "more connections than it takes only make later ones wait" {
        start_daemon
        start_serve
        local held=() fd
        for _ in {1..270}; do
                exec {fd}<>"/dev/tcp/${SERVED/://}"
                held+=("$fd")
        done
        assert_between "$(descriptors "$SERVE_PID")" 1 256
        for fd in "${held[@]}"; do exec {fd}>&-; done
        wait_for scrape
}

@test "it listens on loopback unless told otherwise" {
        start_serve :0
        assert_equal "${SERVED%:*}" 127.0.0.1

        unshare --net true || skip "needs a network namespace, to leave the default port alone"
        background unshare --net sh -c 'ip link set lo up; exec perfctl serve' 2>log
        wait_for grep -F 'http://127.0.0.1:9753/metrics' log
}

@test "a bad or busy address is refused with a remedy" {
        run -2 perfctl serve --listen 127.0.0.1
        assert_contains "$output" 127.0.0.1:9753
        run -2 perfctl serve --listen 127.0.0.1:65536
        run -2 perfctl serve --listen ::1:0
        start_serve
        run -1 perfctl serve --listen "$SERVED"
        assert_contains "$output" 'in use'
}

@test "it needs no privilege" {
        start_user_daemon
        background "${AS_USER[@]}" perfctl serve --listen 127.0.0.1:0 2>log
        wait_for grep -q /metrics log
        http --fail "$(grep -o 'http://.*' log)" | grep threadperf_daemon_info
}
