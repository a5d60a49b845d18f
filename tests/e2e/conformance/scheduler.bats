#!/usr/bin/env bats
# Scheduler events and metric options, on threads whose answers are known.
source "$BATS_TEST_DIRNAME/../harness.bash"

before_test() {
        need_root
        start_daemon
}

switches() {
        sed -n "s/^$2_ctxt_switches:\s*//p" "/proc/$1/task/$1/status"
}

@test "voluntary and involuntary switches equal the kernel's, and add up to context-switches" {
        need_two_cpus
        local tid voluntary involuntary
        start_app "pin=$CPU_A" threads=1 [ name=worker say=ready wait=go repeat=100 [ sleep=1 ] spin=60 say=finished \
                wait=end ] wait=go spin=250
        await_asleep ready
        tid=$(<ready) voluntary=$(switches "$tid" voluntary) involuntary=$(switches "$tid" nonvoluntary)
        perfctl add w --tid "$tid" -e voluntary-switches,involuntary-switches,context-switches
        open_gate go
        await_asleep finished
        sheet w total
        voluntary=$(($(switches "$tid" voluntary) - voluntary))
        involuntary=$(($(switches "$tid" nonvoluntary) - involuntary))
        assert_between "$voluntary" 90 110
        assert_equal "$(cell total voluntary-switches)" "$voluntary"
        assert_equal "$(cell total involuntary-switches)" "$involuntary"
        assert_equal "$(cell total context-switches)" $((voluntary + involuntary))
}

@test "two spinners on one CPU each wait for the other, as schedstat says" {
        need_two_cpus
        local tid
        local -A before
        start_app "pin=$CPU_A" threads=2 [ name=spinner-% say=ready wait=go spin=150 say=finished wait=end ]
        await_asleep ready 2
        while read -r tid; do before[$tid]=$(waited "$tid"); done <ready
        perfctl add w -c "$APP" -t 'spinner-*' -e task-clock,runqueue-wait
        open_gate go
        await_asleep finished 2
        sheet w thread
        while read -r tid; do
                assert_near "$(cell thread runqueue-wait "tid=$tid")" "$(waited "$tid") - ${before[$tid]}" 5%
                # Half the time on an idle machine; more beside other work.
                assert_between "$(cell thread runqueue-wait "tid=$tid")" "0.85 * $(cell thread task-clock "tid=$tid")" "10^11"
        done <ready
}

@test "off-cpu and task-clock add up to a thread's time in the window" {
        start_app threads=1 [ name=worker say=ready wait=go repeat=20 [ spin=2 sleep=8 ] say=finished wait=end ]
        await_asleep ready
        perfctl add w -c "$APP" -t worker -e task-clock,off-cpu
        open_gate go
        await_asleep finished
        sheet w total
        assert_between "$(cell total off-cpu)" 160000000 "$(cell total time)"
        assert_near "$(($(cell total off-cpu) + $(cell total task-clock)))" "$(cell total time)" 2%
}

@test "four threads with a 25% duty cycle fill their pool by 25%" {
        is_polled && skip "polling does not see when a thread's life begins and ends"
        perfctl add w -c "$APP" -t 'duty-*' -e full=task-clock@utilization
        # shellcheck disable=SC2034
        APP_PREFIX=(nice -n -20)
        start_app threads=4 [ meter name=duty-% repeat=25 [ spin=5 pace=20 ] book=duty ] join report=own
        finish_app
        assert_near "$(awk "BEGIN { printf \"%.0f\", $(perfctl get w full) / 100 * $(own elapsed duty) }")" "$(own cpu duty)" 3%
        # Only where the machine had the room for it.
        if (($(own elapsed duty) < 4 * 510000000 && $(own cpu duty) < 4 * 128000000)); then
                assert_near "$(perfctl get w full)" 25 1
        fi
}

@test "rate, average, utilization and formulas are computed from a row's sums" {
        local faults time cpu
        start_app threads=1 [ name=io-1 say=ready wait=go fault=1000 spin=40 say=finished wait=end ] \
                threads=1 [ name=io-2 say=ready wait=go fault=3000 say=finished wait=end ]
        await_asleep ready 2
        perfctl add w -c "$APP" -t 'io-*' -e task-clock,page-faults,major-faults,full=task-clock@utilization \
                -m 'cost=task-clock / page-faults' -m 'none=task-clock / (major-faults - major-faults)'
        open_gate go
        await finished 2
        perfctl end w
        sheet w pool
        faults=$(cell pool page-faults) time=$(cell pool time) cpu=$(cell pool task-clock)
        assert_near "$(perfctl get w page-faults@rate)" "$faults * 10^9 / $time" 0.1%
        assert_near "$(perfctl get w page-faults@average)" "$faults / 2" 0.1%
        assert_near "$(cell pool full)" "100 * $cpu / (2 * $time)" 1%
        assert_near "$(cell pool cost)" "$cpu / $faults" 0.1%
        assert_equal "$(cell pool none)" NA
}

@test "a pinned thread shows only in its CPU's column, and @cpu=each adds up to the whole" {
        need_two_cpus
        local column parts=0
        if is_polled; then
                run -2 perfctl add w -c "$APP" -e "task-clock@cpu=$CPU_A"
                assert_contains "$output" engine
                return
        fi
        start_app threads=1 [ "pin=$CPU_B" name=pinned say=ready wait=go fault=1000 spin=20 ] \
                threads=1 [ name=roaming say=ready wait=go repeat=10 [ "pin=$CPU_A" fault=100 "pin=$CPU_B" fault=300 ] ]
        await_asleep ready 2
        perfctl add w -c "$APP" -e "task-clock,a=page-faults@cpu=$CPU_A,b=page-faults@cpu=$CPU_B,task-clock@cpu=each"
        open_gate go
        finish_app
        sheet w pool
        assert_equal "$(cell pool a pool=pinned)" 0
        assert_near "$(cell pool b pool=pinned)" 1000 1%
        assert_near "$(cell pool a pool=roaming)" 1000 1%
        assert_near "$(cell pool b pool=roaming)" 3000 1%
        for column in $(head -n 1 pool | tr , '\n' | grep '^task-clock.'); do
                parts=$((parts + $(sum pool "$column")))
        done
        assert_equal "$parts" "$(sum pool task-clock)"
}

@test "a pinned thread shows in its NUMA node's column, and @node=each adds up to the whole" {
        need_two_cpus
        local column parts=0 node=0 link
        for link in "/sys/devices/system/cpu/cpu$CPU_B"/node[0-9]*; do
                if [[ -e $link ]]; then node=${link##*node}; fi
        done
        if is_polled; then
                run -2 perfctl add w -c "$APP" -e "page-faults@node=$node"
                assert_contains "$output" engine
                return
        fi
        run -2 perfctl add w -c "$APP" -e page-faults@node=4000
        start_app threads=1 [ "pin=$CPU_B" name=pinned say=ready wait=go fault=1000 ]
        await_asleep ready
        perfctl add w -c "$APP" -e "task-clock,here=page-faults@node=$node,task-clock@node=each"
        open_gate go
        finish_app
        sheet w pool
        assert_near "$(cell pool here pool=pinned)" 1000 1%
        for column in $(head -n 1 pool | tr , '\n' | grep '^task-clock.'); do
                parts=$((parts + $(sum pool "$column")))
        done
        assert_equal "$parts" "$(sum pool task-clock)"
}

@test "5 ms sleeps have an off-cpu median of about 5 ms, and the longest span is exact" {
        if is_polled; then
                run -2 perfctl add w -c "$APP" -e off-cpu@latency
                assert_contains "$output" engine
                return
        fi
        perfctl add w -c "$APP" -t sleeper -e off=off-cpu@latency,queue=runqueue-wait@latency,on=task-clock@latency
        # A real-time thread wakes on time, and keeps its CPU, on a loaded machine too.
        chrt -f 1 true || skip "needs a real-time priority"
        # shellcheck disable=SC2034
        APP_PREFIX=(chrt -f 1)
        start_app threads=1 [ name=sleeper repeat=60 [ spin=1 sleep=5 ] begin sleep=137 book=long ] join report=own
        finish_app
        sheet w total
        assert_near "$(cell total off.p50)" 5100000 10%
        assert_near "$(cell total off.max)" "$(own elapsed long)" 0.5%
        assert_near "$(cell total on.p50)" 1000000 10%
        assert_between "$(cell total queue.p50)" 0 1000000
}
