# shellcheck shell=bash
# The shipped units and config under systemd. The service goes on running from one test to the next.

output='' # set by run

before_test() {
        unset THREADPERF_SOCKET
}

# start_unit NAME STEP...: the workload as NAME.service, which stays until it is stopped.
start_unit() {
        systemd-run -q --unit "$1" --working-directory "$WORK" -p Type=exec /tests/support/workload "${@:2}" sleep=1000000000
        at_exit systemctl stop "$1"
}

add_watch() {
        perfctl add "$@"
        at_exit perfctl remove "$1"
}

holds_sys_admin() {
        local set sys_admin=21 all=0
        while read -r _ set; do
                ((all |= 0x$set))
        done < <(grep -E '^Cap(Inh|Prm|Eff|Amb)' "/proc/$(service_property MainPID)/status")
        echo $((all >> sys_admin & 1))
}

# systemd refuses more than five starts in ten seconds.
restart_service() {
        systemctl reset-failed threadperfd.service
        systemctl restart threadperfd.service
}

is_back_from() {
        [[ $(service_property MainPID) != "$1" && $(service_property SubState) == running ]]
}

assert_service_counts() {
        perfctl stat -t exact -e instructions:u,page-faults -f csv -o sheet -- \
                workload threads=1 [ name=exact fault=1000 loop=50000000 ]
        assert_near "$(cell sheet instructions:u pool=exact)" 50000000 0.1%
        assert_between "$(cell sheet page-faults pool=exact)" 1000 1010
        assert_equal "$(cell sheet status pool=exact)" ok
}

assert_resolves_namespaced_pid() {
        unshare --pid --fork --mount-proc perfctl threads --pid 1 -f csv >sheet
        assert_equal "$(cell sheet process)" perfctl
}

test_the_first_query_starts_the_service() {
        systemctl start threadperfd.socket
        assert_equal "$(service_property ActiveState)" inactive
        perfctl list
        assert_equal "$(service_property ActiveState)" active
        assert_equal "$(stat -c %U "/proc/$(service_property MainPID)")" threadperf
        assert_equal "$(stat -c '%U %a' /var/lib/threadperf)" "threadperf 700"
}

test_the_shipped_config_counts_every_service_at_paranoid_3() {
        assert_equal "$(paranoid)" 3
        systemctl start threadperfd
        start_unit shop threads=2 [ name=till-% fault=500 say=ready ]
        await ready 2
        assert_contains "$(perfctl show all)" systemd-journald
        sheet all pool
        assert_between "$(cell pool page-faults unit=shop.service 'pool=till-*')" 1000 1020
        assert_equal "$(cell pool status unit=shop.service 'pool=till-*')" ok
        assert_service_counts
}

test_the_exposure_is_2_or_lower() {
        note "$(systemd-analyze security --threshold=20 threadperfd.service | tail -n 1)"
        systemd-analyze security --threshold=20 threadperfd.service
}

test_a_group_member_may_ask_and_a_stranger_is_told_how_to_join() {
        systemctl start threadperfd
        sed -i 's/^threadperf:.*:$/&member/' /etc/group
        assert_between "$(run_as member perfctl get all task-clock)" 1 1000000000000
        run -1 run_as stranger perfctl get all task-clock
        assert_contains "$output" "usermod -aG threadperf"
}

test_a_stranger_is_refused_even_if_the_socket_is_open_to_all() {
        systemctl start threadperfd
        at_exit chmod 660 /run/threadperf/threadperf.sock
        chmod 666 /run/threadperf/threadperf.sock
        run -1 run_as stranger perfctl get all task-clock
        assert_contains "$output" "usermod -aG threadperf"
}

test_a_tracepoint_is_counted_through_the_sandbox() {
        systemctl start threadperfd
        add_watch maps -t mapper -e maps=syscalls:sys_enter_munmap
        workload threads=1 [ name=mapper repeat=123 [ fault=1 ] ]
        assert_equal "$(perfctl get maps maps)" 123
}

test_a_unit_is_followed_across_its_restart() {
        systemctl start threadperfd
        add_watch web --unit web -e page-faults
        start_unit web threads=1 [ name=worker fault=1000 say=ready ]
        await ready
        workload threads=1 [ name=worker fault=5000 ]
        systemctl restart web
        await ready 2
        assert_between "$(perfctl get web page-faults --pool worker)" 2000 2020
}

test_two_services_of_one_process_name_are_kept_apart() {
        systemctl start threadperfd
        start_unit blue threads=1 [ name=worker fault=1000 say=ready ]
        start_unit green threads=1 [ name=worker fault=3000 say=ready ]
        await ready 2
        sheet all pool
        assert_between "$(cell pool page-faults unit=blue.service process=workload pool=worker)" 1000 1010
        assert_between "$(cell pool page-faults unit=green.service process=workload pool=worker)" 3000 3010
}

test_a_pid_is_resolved_in_the_namespace_of_the_caller() {
        systemctl start threadperfd
        assert_resolves_namespaced_pid
}

test_reload_takes_a_good_file_and_refuses_a_bad_one() {
        local file=/etc/threadperf/conf.d/extra.conf pid faults
        systemctl start threadperfd
        pid=$(service_property MainPID)
        at_exit systemctl reload threadperfd
        at_exit rm "$file"

        printf '[watch extra]\nthread = extra\n' >"$file"
        systemctl reload threadperfd
        wait_for perfctl show extra
        workload threads=1 [ name=extra fault=1000 ]
        faults=$(perfctl get extra page-faults)
        assert_between "$faults" 1000 1010

        printf '[watch extra]\nthraed = other\n' >"$file"
        run -1 systemctl reload threadperfd
        wait_for journal_has_error "extra.conf:2"
        # The daemon must hold by itself too, without the unit's check.
        kill -HUP "$pid"
        wait_for journal_has_error "extra.conf:2" "_PID=$pid"
        assert_equal "$(perfctl get extra page-faults)" "$faults"
        assert_equal "$(service_property MainPID)" "$pid"
}

journal_has_error() {
        assert_contains "$(journalctl -q -p err SYSLOG_IDENTIFIER=threadperfd "${@:2}")" "$1"
}

test_a_jump_of_the_wall_clock_changes_no_count_and_no_window() {
        local jump
        systemctl start threadperfd
        add_watch steady -t steady -e instructions:u
        for jump in +31536000 -63072000 +31536000; do
                date -s "@$(($(date +%s) + jump))"
                workload threads=1 [ name=steady loop=20000000 ]
                sleep 2
        done
        assert_near "$(perfctl get steady instructions:u)" 60000000 0.1%
        assert_between "$(perfctl get steady time)" 6000000000 8000000000
}

test_history_is_kept_in_the_sandbox() {
        systemctl start threadperfd.socket
        add_watch kept -c "$APP"
        start_app fault=1000
        finish_app
        restart_service
        assert_equal "$(perfctl doctor -f csv | cell - state check=history)" ok
        assert_between "$(perfctl get kept page-faults --since 1h)" 1000 1500
}

test_it_is_restarted_after_kill_9() {
        local pid
        restart_service
        pid=$(service_property MainPID)
        kill -KILL "$pid"
        wait_for is_back_from "$pid"
        perfctl show all
        assert_service_counts
}

test_the_watchdog_spares_a_quiet_daemon_and_replaces_a_hung_one() {
        local pid lines
        restart_service
        pid=$(service_property MainPID)
        perfctl show all
        lines=$(journalctl -q "_PID=$pid" | wc -l)
        sleep 70
        assert_equal "$(service_property MainPID)" "$pid"
        assert_equal "$(journalctl -q "_PID=$pid" | wc -l)" "$lines"

        kill -STOP "$pid"
        sleep 30
        wait_for is_back_from "$pid"
        assert_contains "$(journalctl -q -u threadperfd)" "Watchdog timeout"
        perfctl show all
}

test_cap_sys_admin_is_kept_only_where_the_kernel_needs_it() {
        restart_service
        assert_equal "$(holds_sys_admin)" 1

        at_exit restart_service
        set_sysctl kernel.perf_event_paranoid 2
        restart_service
        assert_equal "$(holds_sys_admin)" 0
        assert_service_counts
        add_watch maps -t mapper -u stranger -e maps=syscalls:sys_enter_munmap
        workload threads=1 [ name=mapper fault=1 user=1001 repeat=45 [ fault=1 ] ]
        assert_equal "$(perfctl get maps maps)" 45
}

test_the_fd_engine_works_in_the_sandbox() {
        local file=/etc/threadperf/conf.d/engine.conf
        at_exit restart_service
        at_exit rm "$file"
        printf '[daemon]\nengine = fd\n[watch all]\nenabled = no\n' >"$file"
        restart_service

        start_unit polled threads=1 [ name=worker say=ready wait=go loop=50000000 say=ready wait=end ]
        await ready
        add_watch polled --unit polled -e instructions:u
        open_gate go
        await ready 2
        sheet polled pool
        assert_near "$(cell pool instructions:u pool=worker)" 50000000 0.1%
        assert_equal "$(cell pool status pool=worker)" polled
        assert_resolves_namespaced_pid
}

scrape() {
        busybox wget -q -O scraped http://127.0.0.1:9753/metrics
}

test_the_prometheus_endpoint_serves_without_privilege() {
        local pid
        busybox ip link set lo up
        at_exit systemctl stop threadperf-serve
        systemctl start threadperf-serve
        wait_for scrape
        grep '^threadperf_task_clock_seconds_total{watch="all"' scraped

        pid=$(systemctl show -P MainPID threadperf-serve)
        assert_between "$(stat -c %u "/proc/$pid/")" 61184 65519
        grep -x 'CapBnd:.0*' "/proc/$pid/status"
}
