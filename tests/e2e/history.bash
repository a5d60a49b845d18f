# For tests of history, beside harness.bash.

# A pool that takes 1,000 faults at each of the gates go1, go2 and go3, beside an idle one.
start_pools() {
        start_app threads=2 [ name=idle-% say=ready wait=end ] threads=1 [ name=io-% say=ready \
                wait=go1 fault=1000 say=done1 wait=go2 fault=1000 say=done2 wait=go3 fault=1000 say=done3 wait=end ]
        await_asleep ready 3
}

burst() {
        open_gate "go$1"
        await_asleep "done$1"
}

now() {
        date -u +%FT%T
}

is_past() {
        [[ $(now) > $1 ]]
}

# Waits for the next second to begin, and for the daemon to have seen that; prints it.
next_second() {
        wait_for is_past "$(now)"
        perfctl list >/dev/null 2>&1 || true
        now
}

ask_database() {
        sqlite3 -cmd '.timeout 5000' "$STATE/history.db" "$@"
}

# history_is STATE: as doctor says.
history_is() {
        [[ $(perfctl doctor -f csv | cell - state check=history) == "$1" ]]
}

# The stored sample, which would otherwise have expired.
use_sample() {
        need_program sqlite3
        ask_database <"$E2E/history-1.sql"
        printf '[history]\nkeep = 36500d\n' >"$CONFIG"
}
