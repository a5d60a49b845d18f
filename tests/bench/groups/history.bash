# Reading history, and its size. What keeping it costs is in the daemon group.
need_program sqlite3 hyperfine

# with_history NAME HOURS BUSY IDLE: a daemon on a new history that ends at $end.
with_history() {
        stop_daemon
        STATE=$WORK/$1
        mkdir "$STATE"
        end=$(make-history "$STATE" "${@:2}")
        start_daemon
        wait_for sh -c 'perfctl doctor | grep -q "history-size  *[0-9]"'
}

last_five_minutes() {
        local range=(--since "@$((end - 300))" --until "@$end")
        assert_equal "$(perfctl export w "${range[@]}" | rows -)" 12000
        for _ in $(rounds 3); do sample "$1" "$(command_us perfctl export w "${range[@]}")"; done
}

# bytes_a_day NAME BUSY IDLE: of the minutes, which is all that stays.
bytes_a_day() {
        mkdir "$1"
        make-history "$1" 26 "${@:2}" >/dev/null
        sqlite3 "$1/history.db" "SELECT 24.0 * (SELECT sum(pgsize) FROM dbstat WHERE name LIKE 'minutes%') / count(*) FROM minutes"
}

with_history hour 1 20 20
last_five_minutes hour
with_history month 720 20 20
last_five_minutes month
figure "the last five minutes of 30 days" us "$(median month)" "of one hour" "$(median hour)" '<= 2'
figure "the sum of 30 days, 40 pools" us "$(RUNS=5 command_us perfctl show w --since 30d)" '' ''

with_history wide 1 278 0
perfctl export w --until "@$((end - 3300))" -o few.csv
heap=$(peak_mb "$DAEMON_PID")
perfctl export w -o rows.csv
assert_between "$(wc -l <rows.csv)" 1000000 1001000
sqlite3 peer.db 'CREATE TABLE steps (a TEXT, b TEXT, c TEXT, d TEXT, e TEXT, f INT, g INT, h INT, i INT, j INT, k INT, l TEXT)' \
        '.import --csv --skip 1 rows.csv steps'
for _ in $(rounds 3); do
        sample export "$(RUNS=2 command_us perfctl export w)"
        sample sqlite "$(RUNS=2 command_us sqlite3 -csv peer.db 'SELECT * FROM steps')"
done
figure "CSV export of a million rows" ms "$(calc "$(median export) / 1000")" "sqlite3 -csv" "$(calc "$(median sqlite) / 1000")" '<= 1'
figure "daemon peak RSS after that" MB "$(peak_mb "$DAEMON_PID")" "after 1/12 of it" "$heap" '<= 1.1'

background sh -c 'until [ -e enough ]; do perfctl export w >/dev/null; done'
RUNS=500 command_us perfctl get w task-clock >/dev/null
figure "slowest of 500 queries during exports" ms "$(jq '.results[0].max * 1000' timing)" '' '' '<= 10'
touch enough
wait $!

none=$(bytes_a_day none 0 0)
figure "stored a day: the watch itself" B "$none" '' ''
figure "stored a day: a busy pool" B "$(calc "($(bytes_a_day busy 50 0) - $none) / 50")" '' ''
figure "stored a day: an idle pool" B "$(calc "($(bytes_a_day idle 0 500) - $none) / 500")" '' ''
