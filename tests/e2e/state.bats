#!/usr/bin/env bats
# A state directory that cannot be used leaves counting alive, and is not made worse.
source "$BATS_TEST_DIRNAME/harness.bash"
# shellcheck source=history.bash
source "$E2E/history.bash"

before_test() {
        need_program sqlite3
}

# assert_counts_without_history REASON
assert_counts_without_history() {
        start_pools
        perfctl add fresh -c "$APP"
        burst 1
        assert_near "$(perfctl get fresh page-faults)" 1000 10
        wait_for history_is no
        assert_contains "$(perfctl doctor)" "$1"
        assert_contains "$(<"$DAEMON_LOG")" "$1"
}

# assert_refused_untouched REASON
assert_refused_untouched() {
        cp "$STATE/history.db" original
        start_daemon
        assert_counts_without_history "$1"
        stop_daemon
        cmp "$STATE/history.db" original
}

mount_state() {
        need_root
        mount -t tmpfs -o "size=$1" tmpfs "$STATE" || skip "cannot mount a tmpfs"
        at_exit umount "$STATE"
}

@test "a missing state directory" {
        rmdir "$STATE"
        start_daemon
        assert_counts_without_history 'cannot open the state directory'
        run -3 perfctl export fresh
        assert_contains "$output" --state-dir
        [[ ! -e $STATE ]]
}

@test "a second daemon on the same state directory" {
        start_daemon
        perfctl add web -c "$APP"
        local THREADPERF_SOCKET=$WORK/second
        background threadperfd --config "$CONFIG" --socket "$THREADPERF_SOCKET" --state-dir "$STATE" 2>>"$DAEMON_LOG"
        wait_for perfctl list
        assert_counts_without_history 'another daemon uses the state directory'
        assert_equal "$(ask_database 'SELECT group_concat(name) FROM watches')" web
}

@test "history that is turned off touches nothing" {
        printf '[History]\nenabled = no\n' >"$CONFIG"
        start_daemon
        perfctl add web -c "$APP"
        run -3 perfctl show web --since 1m
        assert_contains "$output" 'turned off'
        stop_daemon
        assert_equal "$(ls -A "$STATE")" ''
}

@test "limits that would erase the history by a slip are refused" {
        for line in 'keep = 30' 'keep = 3600' 'keep = 5s' 'max-size = 256'; do
                printf '[history]\n%s\n' "$line" >"$CONFIG"
                run -2 threadperfd --config "$CONFIG" --check-config
                assert_contains "$output" "$CONFIG:2"
        done
}

@test "only the daemon's user can read the database" {
        start_daemon
        perfctl add web -c "$APP"
        assert_equal "$(stat -c %a "$STATE"/* | uniq)" 600
}

@test "a newer format" {
        use_sample
        ask_database 'UPDATE format SET version = 2'
        assert_refused_untouched 'format version 2'
}

@test "a file that is no database" {
        seq 5000 >"$STATE/history.db"
        assert_refused_untouched damaged
}

@test "another program's database" {
        ask_database 'CREATE TABLE notes (text)'
        assert_refused_untouched 'holds no history'
}

@test "a database that is cut short" {
        use_sample
        truncate -s 10000 "$STATE/history.db"
        assert_refused_untouched damaged
}

@test "damage in a page that start-up does not read" {
        use_sample
        local page
        page=$(ask_database 'CREATE TABLE spare (x); INSERT INTO spare VALUES (1)' "SELECT rootpage FROM sqlite_master WHERE name = 'spare'")
        seq 100 | dd of="$STATE/history.db" bs=4096 seek=$((page - 1)) conv=notrunc status=none
        assert_refused_untouched damaged
}

@test "a record whose bytes have changed" {
        use_sample
        ask_database "UPDATE minutes SET data = CAST(substr(data, 1, 30) || 'x' || substr(data, 32) AS BLOB)"
        assert_refused_untouched damaged
}

@test "a read-only database is still read" {
        mount_state 4M
        start_daemon
        perfctl add web -c "$APP"
        stop_daemon
        mount -o remount,ro "$STATE"
        start_daemon
        assert_counts_without_history 'readonly'
        assert_equal "$(perfctl list -f csv | cell - id watch=web)" 1
        run -0 perfctl export web --by total
        assert_contains "$output" 'history is not being saved'
}

@test "a full disk leaves a gap, and saving resumes with the totals whole" {
        mount_state 2M
        start_daemon
        start_pools
        perfctl add web -c "$APP"
        run ! dd if=/dev/zero of="$STATE/ballast" bs=4096
        burst 1
        wait_for history_is no
        assert_contains "$(<"$DAEMON_LOG")" 'free some space'
        run -0 perfctl add late -c "$APP"
        assert_near "$(perfctl get web page-faults)" 1000 10

        rm "$STATE/ballast"
        wait_for history_is ok
        burst 2
        assert_contains "$(perfctl export web --by total | cells - status)" gap
        stop_daemon
        assert_equal "$(ask_database 'PRAGMA integrity_check')" ok
        start_daemon
        assert_near "$(perfctl get web page-faults)" 2000 10
        assert_near "$(perfctl get late page-faults)" 1000 10
}

@test "a disk that is full from the start" {
        mount_state 1M
        run ! dd if=/dev/zero of="$STATE/ballast" bs=4096
        start_daemon
        assert_counts_without_history 'free some space'
        rm "$STATE/ballast"
        wait_for history_is ok
}

@test "a disk that does not answer holds up no query, and loses nothing" {
        need_root
        need_program mkfs.ext4 fsfreeze
        truncate -s 16M disk
        mkfs.ext4 -q disk
        mount -o loop disk "$STATE" || skip "cannot mount a loop device"
        at_exit umount "$STATE"
        start_daemon
        start_pools
        perfctl add web -c "$APP"
        fsfreeze --freeze "$STATE"
        FROZEN=yes
        run -0 timeout 20 perfctl add late -c "$APP"
        assert_contains "$output" 'the disk is slow'
        burst 1
        assert_near "$(timeout 20 perfctl get web page-faults)" 1000 10
        timeout 20 perfctl check web --by process 'sum(page-faults) > 900'
        after_test
        assert_near "$(perfctl get web page-faults --since 1h)" 1000 10
        assert_lacks "$(perfctl export web --by total)" gap
}

after_test() {
        if [[ ${FROZEN-} ]]; then fsfreeze --unfreeze "$STATE"; fi
        FROZEN=''
}
