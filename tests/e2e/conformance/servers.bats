#!/usr/bin/env bats
source "$BATS_TEST_DIRNAME/../harness.bash"

before_test() {
        need_root
        start_daemon
}

has_used() {
        (($(workload "clock=$1") >= $2))
}

# A stopped process's clock and counts can be read at the same moment of its life.
freeze() {
        kill -STOP "$1"
        wait_for is_frozen "$1"
}

is_frozen() {
        ! grep -qsE '^State:.[^T]' "/proc/$1/task"/*/status
}

# follow_named NAME PID GLOB
follow_named() {
        local task tids=()
        for task in "/proc/$2/task"/*; do
                # shellcheck disable=SC2053
                if [[ $(<"$task/comm") == $3 ]]; then tids+=("${task##*/}"); fi
        done
        follow "$1" "${tids[@]}"
}

@test "Redis with I/O threads: the busiest pool is named, and the pools add up" {
        need_program redis-server redis-benchmark redis-cli
        local redis all io main busiest='io_thd_*'
        background redis-server --port 0 --unixsocket "$WORK/redis" --save '' --io-threads 3 --io-threads-do-reads yes >redis.log
        redis=$!
        wait_for redis-cli -s "$WORK/redis" ping
        freeze "$redis"
        all=$(workload "clock=$redis")
        follow_named all "$redis" '*'
        follow_named io "$redis" 'io_thd_*'
        follow main "$redis"
        perfctl add w -p "$redis"
        kill -CONT "$redis"
        background redis-benchmark -s "$WORK/redis" -t set,get -c 50 -P 16 -l -q >benchmark.log
        wait_for has_used "$redis" $((all + 800000000))
        freeze "$redis"

        sheet w pool
        io=$(followed io) main=$(followed main)
        assert_near "$(sum pool task-clock)" "$(followed all)" 2%
        assert_near "$(cell pool task-clock 'pool=io_thd_*')" "$io" 2%
        assert_equal "$(cell pool threads 'pool=io_thd_*')" 2
        if ((main > io)); then busiest='redis-server'; fi
        if ((main > io * 105 / 100 || io > main * 105 / 100)); then
                assert_equal "$(cells pool pool | head -n 1)" "$busiest"
        fi
}

@test "a JVM whose cached pool's threads come and go: the busiest pool is named, and the pools add up" {
        need_program java javac
        local java threads cpu
        background java -XX:TieredStopAtLevel=1 -XX:-UsePerfData "$SOURCE/tests/support/CachedPool.java"
        java=$!
        PATIENCE=120 wait_for test -e ready
        freeze "$java"
        follow_named all "$java" '*'
        perfctl add w -p "$java"
        kill -CONT "$java"
        touch go
        wait_for test -e finished
        freeze "$java"

        sheet w pool
        assert_near "$(sum pool task-clock)" "$(followed all)" 2%
        if is_polled; then
                assert_contains "$(cells pool status)" polled
                assert_between "$(($(sum_or_0 pool task-clock 'pool=cached-worker-*') + $(sum pool task-clock 'pool=(unattributed)')))" \
                        1560000000 "10^10"
                return
        fi
        assert_equal "$(cells pool pool | head -n 1)" 'cached-worker-*'
        read -r threads cpu <finished
        assert_equal "$(cell pool threads 'pool=cached-worker-*')" "$threads"
        assert_cpu "$(cell pool task-clock 'pool=cached-worker-*')" "$cpu" 5
}
