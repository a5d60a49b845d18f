# shellcheck shell=bash
# perfctl bench on arm64, with hardware counters and cgroup v2.

test_every_test_verifies_on_unaligned_ranges() {
        perfctl bench --workers 3 --element all --range 3:4112,10001:48 --runs 2 --launches 1 -f csv >sheet
        assert_equal "$(rows sheet status=ok)" 24
        assert_equal "$(rows sheet code=simd128)" 12
}

test_instructions_follow_the_runs_and_not_the_warm_up() {
        local bench=(perfctl bench --test random-read --workers 2 --size 1M --launches 1 -e instructions:u -f csv)
        local once elements=131072
        once=$("${bench[@]}" --runs 2 --warm-up 9 | cell - instructions:u)
        assert_between "$once" "2 * $elements * 4" "2 * $elements * 12"
        assert_near "$("${bench[@]}" --runs 4 --warm-up 0 | cell - instructions:u)" "2 * $once" 0.5%
        note "$once for $((2 * elements)) elements"
}

test_a_memory_limit_shrinks_the_default_and_refuses_more() {
        local cgroup=/sys/fs/cgroup/bench status=0
        echo +memory >/sys/fs/cgroup/cgroup.subtree_control
        mkdir "$cgroup"
        echo 32M >"$cgroup/memory.max"
        (echo "$BASHPID" >"$cgroup/cgroup.procs" && perfctl bench --test copy --workers 1 --runs 1 -f csv) >sheet
        assert_between "$(cell sheet size)" $((1 << 20)) $((4 << 20))
        (echo "$BASHPID" >"$cgroup/cgroup.procs" && perfctl bench --test copy --size 16M) 2>errors || status=$?
        assert_equal $status 2
        assert_contains "$(<errors)" 'needs 32.0 MiB'
}
