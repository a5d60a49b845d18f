# Answers to `get` on one connection, 100 requests at a time, with 4,000 threads.
need_bpf
need_program socat

request=$'v1 get w task-clock\n'
start_crowd 4000
ENGINE=bpf start_daemon
perfctl add w -c "$APP" >/dev/null
assert_equal "$(printf %s "$request" | socat - "UNIX-CONNECT:$THREADPERF_SOCKET" | sed -n '3p')" 'exit 0'
background socat "UNIX-LISTEN:$WORK/echo,fork" EXEC:cat,nofork
wait_for test -S echo

for _ in $(rounds 5); do
        sample ours "$(load "$THREADPERF_SOCKET" 1 100 500 "$request" 3)"
        sample echo "$(load "$WORK/echo" 1 100 500 "$request" 1)"
done
figure "pipelined get answers" /s "$(median ours)" '' '' '>= 50000'
figure "the same, beside the floor" /s "$(median ours)" "a bare echo" "$(median echo)"
