# The throughput that a real server loses, on a Unix socket, to clients that each await their answer.
need_bpf
need_program perf redis-server memcached socat
need_two_cpus

# Fifty clients keep a server from ever sleeping. One makes it switch at every request: the worst case.
# shellcheck disable=SC2016
both='for clients in 50 1; do taskset -c "$1" load "$2" $clients 1 40 "$3" "$4"; done | xargs'

# sample_loss NAME BEFORE WITH AFTER: each is two rates, for fifty clients and for one.
sample_loss() {
        local rates
        read -ra rates <<<"${*:2}"
        sample "$1-50" "$(calc "100 - 200 * ${rates[2]} / (${rates[0]} + ${rates[4]})")"
        sample "$1-1" "$(calc "100 - 200 * ${rates[3]} / (${rates[1]} + ${rates[5]})")"
}

# compare NAME PID REQUEST LINES-IN-AN-ANSWER. An ended watch leaves nothing attached, so that is bare.
# Rounds differ by more than the loss, so there are many. perf has fewer, as each needs a second to wear off.
compare() {
        local name=$1 round before with after clients
        local load=(bash -c "$both" load "$CPU_A" "$WORK/$name" "$3" "$4")
        before=$("${load[@]}")
        for round in $(rounds 400); do
                perfctl start all
                with=$("${load[@]}")
                perfctl end all
                after=$("${load[@]}")
                sample "$name-bare-50" "${after% *}"
                sample "$name-bare-1" "${after#* }"
                sample_loss "$name-ours" "$before" "$with" "$after"
                before=$after
                ((round % 5 == 1)) || continue
                with=$(under_perf "$2" "${load[@]}")
                before=$("${load[@]}")
                sample_loss "$name-perf" "$after" "$with" "$before"
        done
        for clients in 50 1; do
                figure "$name, $clients at once, bare" /s "$(median "$name-bare-$clients")" '' ''
                figure "  lost to the shipped config ($(confidence "$name-ours-$clients"))" % \
                        "$(median "$name-ours-$clients")" '' '' '< 1'
                figure "  beside perf's loss ($(confidence "$name-perf-$clients"))" % "$(median "$name-ours-$clients")" \
                        "perf stat" "$(median "$name-perf-$clients")" '<= 1/4'
        done
}

# answers SOCKET REQUEST START-OF-THE-ANSWER
answers() {
        [[ $(socat - "UNIX-CONNECT:$1" <<<"$2") == "$3"* ]]
}

use_shipped_config
ENGINE=bpf start_daemon
perfctl end all

background taskset -c "$CPU_B" redis-server --port 0 --unixsocket "$WORK/redis" --save '' >redis.log
server=$!
wait_for answers redis $'SET key value\r' +OK
compare redis "$server" $'GET key\r\n' 2

background taskset -c "$CPU_B" memcached -u "$(id -un)" -s "$WORK/memcached" -t 4
server=$!
wait_for answers memcached $'set key 0 0 5\r\nvalue\r' STORED
compare memcached "$server" $'get key\r\n' 3
