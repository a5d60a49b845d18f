# What the live view costs at 20,000 threads, the daemon's part included, against top showing threads.
need_bpf
need_program tmux top

# in_terminal NAME PROGRAM...: prints its pid.
in_terminal() {
        tmux -u -f /dev/null -S "$WORK/tmux" new-session -d -s "$1" -x 150 -y 40 -P -F '#{pane_pid}' "${@:2}"
}

shows() {
        tmux -S "$WORK/tmux" capture-pane -p -t "$1" | grep -F "$2"
}

use_shipped_config
start_crowd 20000
ENGINE=bpf start_daemon
at_exit tmux -S "$WORK/tmux" kill-server

ours=$(in_terminal ours perfctl top all)
wait_for shows ours 'active-*'
for _ in $(rounds 3); do
        sample daemon "$(cpu_ms_per_s "$DAEMON_PID" sleep 3)"
        sample client "$(cpu_ms_per_s "$ours" sleep 2)"
done

peer=$(in_terminal peer top -H -d 1)
kill "$ours"
wait_for shows peer Threads:
for _ in $(rounds 3); do sample peer "$(cpu_ms_per_s "$peer" sleep 3)"; done

figure "perfctl top and daemon, 20,000 threads" ms/s "$(calc "$(median daemon) + $(median client)")" \
        "top -H" "$(median peer)" '<= 1/10'
figure "of that, perfctl top" ms/s "$(median client)" '' ''
