#!/usr/bin/env bats
source "$BATS_TEST_DIRNAME/harness.bash"

before_test() {
        ENGINE=bpf start_daemon
        perfctl add w -c "$APP" -t 'short-*' -t long -e off=off-cpu@latency,page-faults
}

nap() {
        start_app threads=2 [ name=short-% repeat=30 [ sleep=5 ] ] threads=1 [ name=long repeat=3 [ sleep=300 ] ]
        finish_app
        perfctl end w
}

# spans_from NANOSECONDS POOL
spans_from() {
        paste <(cells buckets high "pool=$2") <(cells buckets spans "pool=$2") |
                awk -v "from=$1" '$1 >= from { sum += $2 } END { print sum + 0 }'
}

@test "the buckets hold each row's own spans" {
        nap
        perfctl show w --histogram off -f csv >buckets
        assert_equal "$(head -n 1 buckets)" $'watch,unit,process,pool,low,high,spans,status\r'
        assert_between "$(spans_from 4900000 'short-*')" 60 80
        assert_between "$(spans_from 290000000 long)" 3 4
        assert_equal "$(perfctl show w --histogram off --by total -f json | sum - spans)" "$(sum buckets spans)"
        assert_equal "$(perfctl show w --histogram off --by thread -f csv | sum - spans)" "$(sum buckets spans)"
}

@test "the drawing has the same spans, in the order and number asked for" {
        nap
        perfctl show w --histogram off -f csv >buckets
        perfctl show w --histogram off >drawing
        assert_equal "$(grep -o 'pool .*' drawing)" $'pool long\npool short-*'
        assert_equal "$(awk '/\|/ { sum += $6 } END { print sum }' drawing)" "$(sum buckets spans)"
        grep -E '\|#{36}$' drawing
        run -1 grep -E ' [1-9][0-9]* +[0-9.]+% \|$' drawing
        assert_equal "$(perfctl show w --histogram off --sort threads --limit 1 | grep -o 'pool .*')" 'pool short-*'
}

@test "history gives the same buckets" {
        nap
        diff <(perfctl show w --histogram off -f csv | cut -d , -f 1-7) \
                <(perfctl show w --histogram off -f csv --since 1h | cut -d , -f 1-7)
        perfctl show w --histogram off --since 1h --by total | grep '|#'
}

@test "no spans, and a tag that has none, are explained" {
        run -0 perfctl show w --histogram off
        assert_contains "$output" 'no span of off'
        run -2 perfctl show w --histogram page-faults
        assert_contains "$output" 'has one for off'
}
