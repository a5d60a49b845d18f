#!/usr/bin/env bats
source "$BATS_TEST_DIRNAME/harness.bash"

# write_config LINE...
write_config() {
        printf '%s\n' "$@" >"$CONFIG"
}

reloads_logged() {
        grep -cE 'reloaded|reload failed' "$DAEMON_LOG" || true
}

reloaded_since() {
        (($(reloads_logged) > $1))
}

reload() {
        local before
        before=$(reloads_logged)
        kill -HUP "$DAEMON_PID"
        wait_for reloaded_since "$before"
}

id_of() {
        perfctl list -f csv | cell - id "watch=$1"
}

# Leaves a thread job-0 asleep after 500 page faults, all counted by the watch `kept`; sets FAULTS.
count_some_work() {
        need_root
        start_daemon
        start_app threads=1 [ name=job-% say=ready wait=go fault=500 say=worked wait=leave ] join
        await ready
        wait_for perfctl get kept page-faults --pool 'job-*'
        open_gate go
        await_asleep worked
        FAULTS=$(perfctl get kept page-faults)
        assert_between "$FAULTS" 500 600
}

@test "--check-config passes the shipped config, and starts nothing" {
        run -0 threadperfd --check-config --config "$SOURCE/conf/threadperf.conf" --socket "$THREADPERF_SOCKET"
        assert_equal "$output" ""
        [[ ! -e $THREADPERF_SOCKET ]]
}

@test "--check-config names the file, the line, the cause and the nearest word" {
        write_config '[watch web]' 'thread = a' 'evnts = cs'
        run -2 threadperfd --check-config --config "$CONFIG"
        assert_contains "$output" "$CONFIG:3: unknown key 'evnts'"
        assert_contains "$output" "did you mean 'events'?"

        write_config '[watch web]'
        printf '[watch db]\n\nevents = page-fualts\n' >etc/conf.d/db.conf
        run -2 threadperfd --check-config --config "$CONFIG"
        assert_contains "$output" "conf.d/db.conf:3: unknown event 'page-fualts'"
        assert_contains "$output" "'page-faults'"

        run -1 threadperfd --check-config --config missing.conf
        assert_contains "$output" "cannot read missing.conf"
}

@test "a daemon does not start on a bad config, and its message cannot steer the terminal" {
        write_config '[watch web]' $'\e[2J = 1'
        run -2 timeout 30 threadperfd --config "$CONFIG" --socket "$THREADPERF_SOCKET" --state-dir "$STATE"
        assert_contains "$output" ":2: unknown key '\\x1b[2J'"
        [[ ! -e $THREADPERF_SOCKET ]]
}

@test "a pattern that is cut is told once" {
        write_config '[watch web]' 'thread = http-nio-8080-exec-*'
        start_daemon
        assert_equal "$(grep -c "is cut to 'http-nio-8080-e'" "$DAEMON_LOG")" 1
}

@test "a reload keeps an unchanged watch, renews a changed one, and adds and removes others" {
        local select=("process = $APP" 'thread = job-*') kept changed
        write_config '[watch kept]' "${select[@]}" 'events = page-faults,cs' \
                '[watch changed]' "${select[@]}" '[watch gone]' "${select[@]}"
        count_some_work
        kept=$(id_of kept) changed=$(id_of changed)
        perfctl add added-by-hand -c "$APP"

        write_config '[watch changed]' "${select[@]}" 'events = page-faults' '[watch gone]' "${select[@]}" \
                '[Watch kept] # reworded' 'Events = page-faults,' '  cs' "${select[1]}" "${select[0]}"
        printf '[watch gone]\nenabled = no\n[watch new]\nprocess = %s\n' "$APP" >etc/conf.d/more.conf
        reload

        assert_equal "$(id_of kept)" "$kept"
        assert_equal "$(perfctl get kept page-faults)" "$FAULTS"
        (($(id_of changed) > changed))
        assert_equal "$(perfctl get changed page-faults)" 0
        assert_equal "$(perfctl list -f csv | cells - watch | sort | xargs)" "added-by-hand changed kept new"
}

@test "a reload renews a watch whose metric has a new formula" {
        local watch=('[watch kept]' "process = $APP" 'thread = job-*' 'metric = mine') id
        write_config "${watch[@]}" '[metric mine]' 'formula = 2 + 3'
        start_daemon
        id=$(id_of kept)

        write_config "${watch[@]}" '[metric mine]' 'formula = 2 + 3' '[metric unused]' 'formula = 1'
        reload
        assert_equal "$(id_of kept)" "$id"

        write_config "${watch[@]}" '[metric mine]' 'formula = 2 * 3'
        reload
        (($(id_of kept) > id))
        assert_near "$(perfctl get kept mine)" 6 0
}

@test "a pool added by a reload takes later work, and earlier counts stay" {
        local watch=('[watch kept]' "process = $APP" 'thread = job-*')
        write_config "${watch[@]}"
        count_some_work

        write_config "${watch[@]}" '[pool jobs]' 'thread = job-*'
        reload
        assert_equal "$(perfctl get kept page-faults)" "$FAULTS"
        assert_equal "$(perfctl get kept page-faults --pool jobs)" 0
}

@test "a reload of a bad or missing file changes nothing" {
        write_config '[watch kept]' "process = $APP" 'thread = job-*'
        count_some_work
        local id bad
        id=$(id_of kept)

        for bad in 'rubbish' 'events = page-fualts' 'user = no-such-user'; do
                write_config '[watch kept]' 'thread = other' '[watch new]' "$bad"
                reload
        done
        rm "$CONFIG"
        reload

        assert_equal "$(grep -c "$CONFIG:4: " "$DAEMON_LOG")" 3
        assert_equal "$(grep -c 'reload failed' "$DAEMON_LOG")" 4
        assert_equal "$(perfctl list -f csv | cell - id)" "$id"
        assert_equal "$(perfctl get kept page-faults)" "$FAULTS"
}

@test "make install leaves an existing config alone, and uninstall an edited one" {
        need_program make
        local make=(env -u MAKEFLAGS make -s -C "$BUILD" -o Makefile "DESTDIR=$WORK/root" sysconfdir=/etc)
        local installed=root/etc/threadperf/threadperf.conf

        "${make[@]}" install-config
        cmp "$SOURCE/conf/threadperf.conf" $installed
        [[ -d root/etc/threadperf/conf.d ]]
        "${make[@]}" uninstall-config
        [[ ! -e root/etc/threadperf ]]

        "${make[@]}" install-config
        echo '[watch mine]' >$installed
        "${make[@]}" install-config uninstall-config
        assert_equal "$(<$installed)" '[watch mine]'
}
