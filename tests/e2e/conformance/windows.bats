#!/usr/bin/env bats
source "$BATS_TEST_DIRNAME/../harness.bash"

before_test() {
        need_root
        start_daemon
}

now() {
        echo "${EPOCHREALTIME/[.,]/}000"
}

@test "end freezes a window, and start opens a new one from zero" {
        local frozen
        start_app threads=1 [ name=worker say=ready wait=one fault=1000 say=did wait=two fault=2000 say=did \
                wait=three fault=4000 say=did wait=end ] threads=1 [ name=brief say=ready wait=one ]
        await ready 2
        perfctl add w -c "$APP"
        open_gate one
        await did
        perfctl end w
        frozen=$(perfctl show w --by thread -f csv)
        assert_near "$(cell - page-faults thread=worker <<<"$frozen")" 1000 0.5%
        open_gate two
        await did 2
        assert_equal "$(perfctl show w --by thread -f csv)" "$frozen"

        perfctl start w
        open_gate three
        await did 3
        sheet w total
        assert_near "$(cell total page-faults)" 4000 0.5%
        assert_equal "$(cell total threads)" 2
        perfctl start w
        assert_between "$(perfctl get w page-faults)" 0 2
}

@test "time is the window's length, and a window over a spinner holds no more than that" {
        local before_add after_add before_end after_end
        start_app say=ready until=end [ spin=1 ]
        await ready
        # The first watch keeps the engine running, so that earlier work is there to be leaked.
        perfctl add first -c "$APP"
        sleep 0.1
        before_add=$(now)
        perfctl add w -c "$APP"
        after_add=$(now)
        sleep 0.2
        before_end=$(now)
        perfctl end w
        after_end=$(now)
        assert_between "$(perfctl get w time)" $((before_end - after_add)) $((after_end - before_add))
        assert_between "$(perfctl get w task-clock)" 1 "$(perfctl get w time) * 1.02"
}

@test "stat --for counts for that long" {
        start_app say=ready wait=end
        await_asleep ready
        perfctl stat -c "$APP" --for 200ms --by total -f csv >total
        assert_between "$(cell total time)" 200000000 "10^10"
        assert_equal "$(cell total threads) $(cell total task-clock)" "1 0"
}

has_steps() {
        (($(grep -c ',idle,' steps) >= $1))
}

@test "-I gives each step its own counts, and an idle pool 0" {
        local stat
        start_app threads=1 [ name=idle say=ready wait=end ] threads=2 [ name=busy-% say=ready wait=go \
                repeat=10 [ fault=200 sleep=30 ] say=finished wait=end ]
        await_asleep ready 3
        background env --default-signal=INT perfctl stat -c "$APP" -I 100ms -f csv >steps
        stat=$!
        wait_for has_steps 1
        open_gate go
        await finished 2
        wait_for has_steps $(($(grep -c ',idle,' steps) + 2))
        kill -INT "$stat"
        wait "$stat"

        assert_contains "$(head -n 1 steps)" time_utc,watch,unit,
        assert_near "$(sum steps page-faults 'pool=busy-*')" 4000 0.5%
        assert_between "$(cells steps page-faults 'pool=busy-*' | grep -cvx 0)" 2 100
        assert_equal "$(cells steps page-faults 'pool=busy-*' | sed -n '1p;$p' | xargs)" "0 0"
        assert_equal "$(cells steps task-clock pool=idle | sort -u)" 0
        assert_equal "$(cells steps threads 'pool=busy-*' | sort -u)" 2
        assert_equal "$(cells steps time_utc pool=idle)" "$(cells steps time_utc pool=idle | sort -u)"
        assert_near "$(date -ud "$(cells steps time_utc | tail -n 1)" +%s)" "$EPOCHSECONDS" 30
}

@test "in a step, threads is the most alive at once" {
        is_polled && skip "polling does not see threads this brief"
        install_app
        perfctl stat -I 1h -f csv -o steps -- "./$APP" repeat=5 [ threads=3 [ name=job-% sleep=100 ] join sleep=20 ]
        assert_equal "$(cells steps threads 'pool=job-*' | sort -n | tail -n 1)" 3
}
