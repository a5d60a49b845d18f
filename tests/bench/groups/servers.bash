# The throughput that a real server loses, on a Unix socket, to 50 clients that each await their answer.
need_bpf
need_program perf redis-server memcached socat
need_two_cpus

# compare NAME PID REQUEST LINES-IN-AN-ANSWER
compare() {
        local name=$1 before with after
        local load=(taskset -c "$CPU_A" load "$WORK/$name" 50 1 500 "$3" "$4")
        for _ in $(rounds 11); do
                before=$("${load[@]}")
                ENGINE=bpf start_daemon
                with=$("${load[@]}")
                stop_daemon
                after=$("${load[@]}")
                sample "$name-bare" "$after"
                sample "$name-ours" "$(calc "100 - 200 * $with / ($before + $after)")"
                with=$(under_perf "$2" "${load[@]}")
                sample "$name-perf" "$(calc "100 - 200 * $with / ($after + $("${load[@]}"))")"
        done
        figure "$name, bare" /s "$(median "$name-bare")" '' ''
        figure "  lost to the shipped config ($(spread "$name-ours"))" % "$(median "$name-ours")" '' '' '< 1'
        figure "  beside perf's loss ($(spread "$name-perf"))" % "$(median "$name-ours")" "perf stat" \
                "$(median "$name-perf")" '<= 1/4'
}

# answers SOCKET REQUEST START-OF-THE-ANSWER
answers() {
        [[ $(socat - "UNIX-CONNECT:$1" <<<"$2") == "$3"* ]]
}

use_shipped_config

background taskset -c "$CPU_B" redis-server --port 0 --unixsocket "$WORK/redis" --save '' >redis.log
server=$!
wait_for answers redis $'SET key value\r' +OK
compare redis "$server" $'GET key\r\n' 2

background taskset -c "$CPU_B" memcached -u "$(id -un)" -s "$WORK/memcached" -t 4
server=$!
wait_for answers memcached $'set key 0 0 5\r\nvalue\r' STORED
compare memcached "$server" $'get key\r\n' 3
