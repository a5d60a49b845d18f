# What ten formulas add to a sheet of 4,000 rows.
need_program hyperfine

formulas=()
for i in 1 2 3 4 5; do
        formulas+=(-m "share$i=100 * task-clock / time / $i" -m "mix$i=(page-faults + cpu-migrations * $i) / context-switches")
done

# Every thread works, so that no formula is spared by a zero divisor.
start_app threads=3999 [ name=worker-% say=ready wait=go fault=3 spin=0.05 sleep=1 say=finished wait=end ]
await ready 3999
start_daemon
events=task-clock,page-faults,context-switches,cpu-migrations
perfctl add plain -c "$APP" -e "$events" >/dev/null
perfctl add computed -c "$APP" -e "$events" "${formulas[@]}" >/dev/null
open_gate go
await finished 3999
assert_equal "$(perfctl show computed --by thread -f csv | rows -)" 4000

for _ in $(rounds 5); do
        for watch in plain computed; do
                sample "$watch" "$(calc "$(RUNS=20 command_us perfctl show "$watch" --by thread -f csv) / 1000")"
        done
done
figure "CSV of 4,000 rows with ten formulas" ms "$(median computed)" "with none" "$(median plain)" '<= 1.25'
