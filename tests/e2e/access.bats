#!/usr/bin/env bats
# Who may connect, and who may change a watch.
source "$BATS_TEST_DIRNAME/harness.bash"

GROUP=61234 ALICE=61001 BOB=61002

# The daemon alone sees a group threadperf, in a mount namespace of its own.
before_test() {
        need_root
        prepare_user
        printf 'root:x:0:\nthreadperf:x:%d:\n' "$GROUP" >group
        printf '[watch fixed]\nprocess = %s\n' "$APP" >"$CONFIG"
        # shellcheck disable=SC2016,SC2034
        DAEMON_PREFIX=(unshare --mount sh -c 'mount --bind group /etc/group && exec "$@"' -)
        umask 0
        start_daemon
}

# as_member UID ARGUMENT..., as_stranger ARGUMENT...: run perfctl.
as_member() {
        setpriv --reuid="$1" --regid="$1" --groups="1,$GROUP,2" bin/perfctl "${@:2}"
}

as_stranger() {
        setpriv --reuid="$BOB" --regid="$BOB" --groups=1,2 bin/perfctl "$@"
}

@test "the socket is the group's and closed to others, whatever the umask" {
        assert_equal "$(stat -c '%a %g' "$THREADPERF_SOCKET")" "660 $GROUP"
}

@test "the group may connect, as a primary or a supplementary one" {
        as_member "$ALICE" show fixed
        setpriv --reuid="$ALICE" --regid="$GROUP" --clear-groups bin/perfctl show fixed
}

@test "a stranger is told how to join" {
        run -1 as_stranger show fixed
        assert_contains "$output" 'Permission denied'
        assert_contains "$output" 'usermod -aG threadperf'
}

@test "a stranger is refused even if the socket's mode lets everyone in, and cannot flood the log" {
        chmod 666 "$THREADPERF_SOCKET"
        for _ in {1..20}; do
                run -1 as_stranger list
                assert_contains "$output" "does not serve uid $BOB"
                assert_contains "$output" 'usermod -aG threadperf'
                assert_lacks "$output" fixed
        done
        assert_equal "$(grep -c 'refused a client' "$DAEMON_LOG")" 5
}

@test "a stranger's stat falls back to a private daemon, after either refusal" {
        need_user_counters
        local mode
        for mode in 660 666; do
                chmod "$mode" "$THREADPERF_SOCKET"
                run -0 as_stranger stat -f csv -o "$USER_DIR/$mode" -- sleep 0.1
                assert_contains "$output" 'private daemon'
                assert_contains "$(cell "$USER_DIR/$mode" status pool=sleep)" polled
        done
}

@test "only root and its creator may change a watch, but every member may read it" {
        local verb
        as_member "$ALICE" add hers -c "$APP"
        as_member "$BOB" show hers
        for verb in start end remove; do
                run -1 as_member "$BOB" "$verb" hers
                assert_contains "$output" "creator, uid $ALICE"
                run -1 as_member "$ALICE" "$verb" fixed
                assert_contains "$output" 'only root'
        done
        assert_equal "$(perfctl list -f csv | rows - state=running)" 2

        as_member "$ALICE" end hers
        perfctl start hers
        as_member "$ALICE" remove hers
        perfctl end fixed
}

@test "the group is looked up at a reload, not for each client, and outlasts a failed look-up" {
        chmod 666 "$THREADPERF_SOCKET"
        : >group
        as_member "$ALICE" list
        kill -HUP "$DAEMON_PID"
        wait_for grep -q reloaded "$DAEMON_LOG"
        as_member "$ALICE" list

        printf 'threadperf:x:%d:\n' "$BOB" >group
        kill -HUP "$DAEMON_PID"
        wait_for as_stranger list
        run -1 as_member "$ALICE" list
}
