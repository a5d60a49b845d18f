#!/usr/bin/env bats
# perfctl top, in a tmux of the test's own.
source "$BATS_TEST_DIRNAME/harness.bash"

before_test() {
        need_program tmux
        export LC_ALL=C.UTF-8
        unset NO_COLOR
}

after_test() {
        if terminal has-session 2>/dev/null; then stop_top; fi
}

# Not by a hang-up: its SIGCONT can leave LeakSanitizer waiting for ever for the process to stop.
stop_top() {
        local result=0
        press C-c
        wait_for shows 'exit [0-9]' || result=1
        terminal kill-server
        wait_for eval '! terminal has-session'
        return $result
}

terminal() {
        tmux -u -f /dev/null -S "$WORK/tmux" "$@" 3>&-
}

# start_top ARGUMENT...: when it ends, its exit status is shown.
start_top() {
        # shellcheck disable=SC2016
        terminal new-session -d -x 150 -y 24 \
                bash -c 'trap : INT; perfctl top -I 200ms "$@"; echo "exit $?"; trap "" INT; read' bash "$@"
}

press() {
        terminal send-keys "$@"
}

screen() {
        terminal capture-pane -p "$@"
}

# shows PATTERN: on the screen as one line, with ~ between its lines.
shows() {
        screen | tr '\n' '~' | grep -E -- "$1" || fail "$(screen)"
}

lacks() {
        ! shows "$1"
}

start_pools() {
        start_app threads=1 [ name=busy-1 say=ready wait=end ] threads=1 [ name=busy-2 say=ready until=end [ spin=5 ] ] \
                threads=3 [ name=asleep-% say=ready wait=end ]
        await ready 5
}

@test "pools are listed by CPU, with their threads, the busiest one and a sparkline" {
        start_daemon
        start_pools
        start_top -c "$APP"
        wait_for shows '6 threads in 3 pools'
        wait_for shows "busiest thread[^~]*~[^~]*$APP +busy-\* +2 +[0-9.]+ +100.0% +[▁▂▃▄▅▆▇█]{3,} +[0-9.]+ busy-2 "
        shows 'asleep-\* +3 +0.0 +0.0% +▁+ +0 +0 +0'
        press q
        wait_for shows 'exit 0'
}

@test "rates are per second, whatever the step" {
        start_daemon
        start_app threads=1 [ name=steady say=ready begin until=end [ fault=10 pace=10 ] ]
        await ready
        start_top -c "$APP" -t steady -e page-faults
        wait_for shows 'faults/s~.* steady +(9[0-9]{2}|10[0-9]{2})~'
}

@test "keys sort, filter, open a pool and give help" {
        start_daemon
        start_pools
        start_top -c "$APP"
        wait_for shows 'busy-\*.*asleep-\*'
        press Left
        wait_for shows 'asleep-\*.*busy-\*'
        press r
        wait_for shows 'busy-\*.*asleep-\*'
        press / A S L x BSpace Enter
        wait_for shows 'filter: ASL +\(1 shown'
        lacks 'busy-\*'
        press Escape
        wait_for shows 'busy-\*'

        press Down Enter
        wait_for shows "pool busy-\* of $APP.*~ *$APP_PID +[0-9]+ +busy-2 [^~]*~[^~]* busy-1 +0.0 "
        press Escape
        wait_for shows '3 pools'
        press '?'
        wait_for shows 'reverse the order'
        press x
        wait_for shows '3 pools'
}

@test "pause holds the screen" {
        start_daemon
        start_pools
        start_top -c "$APP"
        wait_for shows '6 threads'
        press Space
        wait_for shows paused
        screen >paused
        open_gate end
        finish_app
        sleep 1
        screen | diff paused -
        press Space
        wait_for shows '0 threads'
}

@test "w goes from watch to watch, and leaves their counts alone" {
        start_daemon
        start_pools
        perfctl add first -p "$APP_PID" -t 'busy-*'
        perfctl add second -c "$APP" -t 'asleep-*' -e mine=page-faults
        local before
        before=$(perfctl get first time)
        start_top first
        wait_for shows 'watch first.*2 threads in 1 pool,'
        press w
        wait_for shows 'watch second.*3 threads in 1 pool,.*mine/s'
        press w
        wait_for shows 'watch first.*busy-2'
        assert_between "$(perfctl get first time)" "$before + 600000000" 1000000000000
        assert_equal "$(perfctl list -f csv | rows -)" 2
}

@test "it follows the terminal's size, down to nothing" {
        start_daemon
        start_pools
        start_top -c "$APP"
        wait_for shows migrations
        terminal resize-window -x 44 -y 8
        wait_for shows '^([^~]*~){7}<> sort[^~]*>~$'
        shows 'busy-\* +2 +[0-9.]+'
        terminal resize-window -x 2 -y 1
        press Down Enter Escape
        terminal resize-window -x 150 -y 24
        wait_for shows migrations
}

@test "NO_COLOR and a locale without UTF-8 are respected" {
        start_daemon
        start_pools
        start_top -c "$APP"
        wait_for shows busy-2
        screen -e | grep -qE $'\e\\[3[0-7]m'
        stop_top

        NO_COLOR=1 LC_ALL=C start_top -c "$APP"
        wait_for shows 'asleep-\* +3 +0.0 +0.0% +_+ '
        screen -e >plain
        run -1 grep -E $'\e\\[[34][0-8]' plain
}

@test "odd names stay text" {
        start_daemon
        start_app threads=1 [ $'name=\e[2Jwipe' say=ready wait=end ] threads=1 [ $'name=a\nend\n' say=ready wait=end ] \
                threads=1 [ "name=日本 'x\\" say=ready wait=end ]
        await ready 3
        start_top -c "$APP"
        wait_for shows '4 pools'
        assert_contains "$(screen)" '\x1b[2Jwipe'
        assert_contains "$(screen)" 'a\x0aend\x0a'
        assert_contains "$(screen)" "日本 'x\\"
}

@test "a large pool lists only the threads that ran" {
        start_daemon
        start_app threads=100 [ name=w-% say=ready wait=end ] threads=1 [ name=w-777 until=end [ spin=5 ] ]
        await_asleep ready 100
        start_top -c "$APP" -t 'w-*'
        wait_for shows w-777
        press Enter
        wait_for shows '101 threads.*listing the 1 busiest.*w-777'
}

@test "with no daemon it runs a private one, and ends with what it selected" {
        is_privileged || need_user_counters
        start_pools
        start_top -p "$APP_PID"
        wait_for shows 'private daemon.*busy-2'
        open_gate end
        wait_for shows 'has exited~exit 0'
}

@test "Ctrl-C ends it, and so does the daemon's end" {
        start_daemon
        start_top -c "$APP"
        wait_for shows '0 threads'
        press C-c
        wait_for shows 'exit 0'
        stop_top

        start_top -c "$APP"
        wait_for shows '0 threads'
        stop_daemon
        wait_for shows 'hung up.*exit 1'
}

@test "it ends when its terminal goes away" {
        local pid
        start_daemon
        ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 start_top -c "$APP"
        wait_for shows '0 threads'
        pid=$(pgrep -P "$(terminal display-message -p '#{pane_pid}')")
        terminal kill-server
        wait_for is_gone "$pid"
}

@test "an unknown watch, and no terminal, are refused" {
        start_daemon
        perfctl add web -c "$APP"
        run -2 perfctl top web </dev/null
        assert_contains "$output" 'stat -I'
        start_top wep
        wait_for shows "wep.*web.*exit 1"
}
