#!/usr/bin/env bats
# The commands of docs/cookbook.md, as they stand there, in seconds where they say minutes.
source "$BATS_TEST_DIRNAME/harness.bash"

# recipe HEADING
# shellcheck disable=SC2016 # the backticks are Markdown
recipe() {
        sed -n "/^## $1/,/^## /p" "$SOURCE/docs/cookbook.md" | sed -En '/^`{3}sh/,/^`{3}/{/^`/!p}' |
                sed -E "/perfctl diff/s/([0-9])m\b/\1s/g; s/redis-server/$APP/" >recipe.sh
        [[ -s recipe.sh ]] || fail "the cookbook has no recipe '$1'"
        bash -e recipe.sh
}

@test "every recipe answers its question" {
        cp "$SOURCE/conf/threadperf.conf" "$CONFIG"
        ENGINE=bpf start_daemon
        start_app threads=2 [ name=io_thd_% say=ready until=end [ spin=5 sleep=1 ] ]
        await ready 2
        assert_equal "$(grep -c '^## ' "$SOURCE/docs/cookbook.md")" 6

        run -0 recipe 'Which pool'
        assert_contains "$output" cpu-percent
        assert_contains "$output" io_thd_

        run -0 recipe 'Is this pool waiting'
        assert_contains "$output" runqueue-wait@utilization
        assert_contains "$output" 'io_thd_*'

        recipe 'What was it waiting'
        grep -aq io_thd_1 redis.pftrace

        recipe Yesterday
        assert_contains "$(head -n 1 day.csv)" 'io_thd_*'
        assert_contains "$(<day.svg)" 'io_thd_*'

        printf '#!/bin/sh\nexec workload fault=1000\n' >run-tests
        chmod +x run-tests
        recipe 'Fail the build'
        sed -i s/1000/30000/ run-tests
        sed -i 1d recipe.sh
        run -1 bash -e recipe.sh

        wait_for perfctl get all time --until 6s
        run -0 recipe 'What changed'
        assert_contains "$output" task-clock
}
