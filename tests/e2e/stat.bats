#!/usr/bin/env bats
# How stat begins and ends, and what it leaves behind.
source "$BATS_TEST_DIRNAME/harness.bash"
source "$BATS_TEST_DIRNAME/wire.bash"

before_test() {
        is_privileged || need_user_counters
}

# child_of PID NAME
child_of() {
        pgrep -P "$1" -x "$2"
}

# What a process holds of the kernel's counting: perf events and attached BPF programs.
attachments() {
        find "/proc/$1/fd" -lname '*perf_event*' -o -lname '*bpf_link*' | wc -l
}

is_counting() {
        (($(attachments "$1") > 0))
}

# has_written PID: to a file that has no name yet.
has_written() {
        [[ $(find -L "/proc/$1/fd" -maxdepth 1 -type f -links 0 -size +0) ]]
}

microseconds() {
        echo "${EPOCHREALTIME//[!0-9]/}"
}

@test "a command keeps its input and output, and the sheet goes to stderr" {
        echo hello | perfctl stat -f csv -- cat >out 2>sheet
        assert_equal "$(<out)" hello
        assert_equal "$(grep -v ^perfctl: sheet | cell - threads pool=cat)" 1
}

@test "a command inherits no descriptor of perfctl's" {
        assert_equal "$(perfctl stat -o sheet -- ls /proc/self/fd)" "$(ls /proc/self/fd)"
}

@test "a failing command's status wins, and its sheet is still written" {
        run -7 perfctl stat -f csv --by total -o sheet -- sh -c 'exit 7'
        assert_equal "$(rows sheet)" 1
        # shellcheck disable=SC2016
        run -143 perfctl stat -- sh -c 'kill $$'
        run -7 env --ignore-signal=CHLD perfctl stat -- sh -c 'exit 7'
}

@test "a command that cannot run gives the shell's status and no sheet" {
        echo precious >sheet
        run -127 perfctl stat -o sheet -- ./missing
        assert_contains "$output" 'cannot run ./missing'
        run -126 perfctl stat -o sheet -- ./sheet
        assert_equal "$(<sheet)" precious
}

@test "a command does not run after a bad event, sort key or output file" {
        run -2 perfctl stat -e nonsense -- touch ran
        run -2 perfctl stat --sort nonsense -- touch ran
        run -1 perfctl stat -o missing/sheet -- touch ran
        [[ ! -e ran ]]
}

@test "when nothing can be counted the status is 3" {
        if [[ $(perfctl events -f csv | cell - countable event=iTLB-loads) == yes ]]; then
                skip "this machine counts iTLB-loads"
        fi
        run -3 perfctl stat -e iTLB-loads -p $$
        assert_contains "$output" 'cannot count iTLB-loads'
        run -3 perfctl stat -e iTLB-loads -- touch ran
        [[ -e ran ]]
        run -0 perfctl stat -e iTLB-loads,task-clock -- true
}

@test "Ctrl-C ends it with a whole document, though the private daemon is in the same job" {
        background setsid perfctl stat -p $$ -I 20ms --by total -f json >sheet
        local client=$!
        wait_for test -s sheet
        kill -INT -- "-$client"
        wait "$client"
        assert_between "$(rows sheet)" 1 10000
}

@test "SIGTERM reaches the command, and the sheet is written" {
        background perfctl stat -f csv -o sheet -- sleep 1000
        local client=$! status=0
        wait_for child_of "$client" sleep
        kill -TERM "$client"
        wait "$client" || status=$?
        assert_equal "$status" 143
        assert_equal "$(cell sheet threads pool=sleep)" 1
}

@test "it ends when its --pid does" {
        need_root
        start_daemon
        start_app say=ready wait=go fault=100
        await ready
        background perfctl stat -p "$APP_PID" --by total -f csv -o sheet
        local client=$!
        wait_for doctor_says lasting-replies 1
        open_gate go
        finish_app
        wait_for is_gone "$client"
        wait "$client"
        assert_between "$(cell sheet page-faults)" 100 1000
}

# Left alone, the BPF engine collects a second after the start. Of several tries, one is spared by the load.
@test "it ends promptly with its --pid or --tid, and its time ends with the exit" {
        printf '[history]\nenabled = no\n' >"$CONFIG"
        ENGINE=bpf start_daemon
        local option try client began exited took
        for option in --pid --tid; do
                for try in {1..10}; do
                        start_app "wait=go$option$try"
                        began=$(microseconds)
                        background perfctl stat "$option" "$APP_PID" -I 1m --by total -f csv >sheet
                        client=$!
                        wait_for doctor_says lasting-replies 1
                        open_gate "go$option$try"
                        wait "$APP_PID"
                        exited=$(microseconds)
                        wait "$client"
                        took=$(($(microseconds) - began))
                        assert_between "$(cell sheet time)" 1 "($exited - $began) * 1000"
                        ((took >= 1000000)) || break
                done
                assert_between "$took" 0 999999
        done
}

@test "it ends with its command, though it was started with SIGCHLD blocked" {
        run -0 timeout 60 env --block-signal=CHLD perfctl stat -- true
}

@test "it says when no thread matched" {
        run -0 perfctl stat -c "$APP" --for 10ms
        assert_contains "$output" 'no thread matched'
}

@test "a killed stat leaves no watch, counter or attached program in the daemon" {
        start_daemon
        local before client
        before=$(attachments "$DAEMON_PID")
        background perfctl stat -p $$ -o sheet
        client=$!
        wait_for is_counting "$DAEMON_PID"
        kill -KILL "$client"

        wait_for doctor_says lasting-replies 0
        assert_equal "$(attachments "$DAEMON_PID")" "$before"
        assert_equal "$(find . -name sheet -o -name '.perfctl*')" ''
}

@test "a killed stat leaves no private daemon, even while its command runs on" {
        background perfctl stat -- sleep 1000
        local client=$! daemon command
        wait_for child_of "$client" sleep
        command=$(child_of "$client" sleep) daemon=$(child_of "$client" threadperfd)
        at_exit kill "$command"
        is_counting "$daemon"
        kill -KILL "$client"
        wait_for is_gone "$daemon"
}

@test "when the daemon dies, stat fails and says so" {
        start_daemon
        background perfctl stat -p $$ 2>said
        local client=$! status=0
        wait_for doctor_says lasting-replies 1
        kill_daemon
        wait "$client" || status=$?
        assert_equal "$status" 1
        assert_contains "$(<said)" 'hung up'
}

@test "when the daemon dies, the steps so far are kept beside the output file" {
        start_daemon
        echo precious >sheet
        background perfctl stat -p $$ -I 10ms --by total -f csv -o sheet 2>said
        local client=$! status=0
        wait_for has_written "$client"
        kill_daemon
        wait "$client" || status=$?
        assert_equal "$status" 1
        assert_equal "$(<sheet)" precious
        assert_contains "$(<said)" "sheet.partial-$client"
        assert_between "$(rows "sheet.partial-$client")" 1 100000
}

@test "perfctl finds its daemon in an installed tree that has moved" {
        local bindir sbindir
        read -r bindir sbindir < <(MAKEFLAGS='' make -s -C "$BUILD" --no-print-directory -o Makefile \
                --eval "folders: ; @echo \$(bindir) \$(sbindir)" folders)
        install -D "$BUILD/perfctl" "moved$bindir/perfctl"
        install -D "$BUILD/threadperfd" "moved$sbindir/threadperfd"
        ln -s "moved$bindir/perfctl" link

        background ./link stat -p $$
        local client=$!
        wait_for child_of "$client" threadperfd
        assert_equal "$(readlink "/proc/$(child_of "$client" threadperfd)/exe")" "$(realpath "moved$sbindir/threadperfd")"
}
