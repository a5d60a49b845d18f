# Judging history in the daemon, against exporting it to a script.
need_program hyperfine

end=$(make-history "$STATE" 44 20 20)
start_daemon
wait_for sh -c 'perfctl doctor | grep -q "history-size  *[0-9]"'

# compare TITLE OPTION...
compare() {
        perfctl check w 'task-clock >= 0' "${@:2}" >/dev/null
        echo "perfctl export w ${*:2} | awk -F , 'NR > 1 && \$7 < 0 { exit 1 }'" >peer
        for _ in $(rounds 3); do
                sample "ours $1" "$(RUNS=3 command_us perfctl check w 'task-clock>=0' "${@:2}")"
                sample "peer $1" "$(RUNS=3 command_us sh peer)"
        done
        figure "a check on $1" us "$(median "ours $1")" "export and awk" "$(median "peer $1")" '<= 0.5'
}

compare "5 minutes of 40 pools" --by pool --since "@$((end - 300))" --until "@$end"
compare "40 hours of 40 pools" --by pool --since "@$((end - 42 * 3600))" --until "@$((end - 7200))"
