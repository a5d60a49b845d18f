#!/usr/bin/env bats
# perfctl bench. No daemon runs here, and no test judges a speed.
source "$BATS_TEST_DIRNAME/harness.bash"

# bench OPTION...: one short launch, into the file `sheet`.
bench() {
        perfctl bench --launches 1 --runs 2 -f csv "$@" >sheet
}

# refused PART OPTION...: with so many runs that work before the refusal would not end in time.
refused() {
        run -2 --separate-stderr timeout 60 perfctl bench --warm-up 1000000000 "${@:2}"
        assert_equal "$output" ''
        # shellcheck disable=SC2154
        assert_contains "$stderr" "$1"
}

# Sets CGROUP to a new one below ours, with that memory limit.
make_memory_cgroup() {
        local own file=memory.limit_in_bytes
        need_root
        own=$(sed -n 's|^[0-9]*:memory:|/sys/fs/cgroup/memory|p' /proc/self/cgroup)
        if [[ ! $own ]]; then own=$(sed -n 's|^0::|/sys/fs/cgroup|p' /proc/self/cgroup) file=memory.max; fi
        CGROUP=$own/$APP
        mkdir "$CGROUP" || skip "cannot make a cgroup"
        at_exit wait_for rmdir "$CGROUP"
        [[ -e $CGROUP/$file ]] || skip "this cgroup does not pass the memory controller on"
        echo "$1" >"$CGROUP/$file"
}

in_cgroup() {
        (echo "$BASHPID" >"$CGROUP/cgroup.procs" && "$@")
}

@test "every combination runs, on unaligned ranges, under a name of its own" {
        bench --mode all --workers single,multi,all,3 --element all --range 3:4112,10001:48
        assert_equal "$(cells sheet name chunk=total | sort -u | wc -l)" $((6 * 3 * 4 * 4))
        assert_equal "$(rows sheet)" $((6 * 4 * 4 * (3 + 3 + 1)))
        assert_equal "$(rows sheet threads=0)" 0
        assert_equal "$(cell sheet threads name=copy/concurrent/3/16B chunk=total)" 6
}

@test "GB/s is the bytes read and written over the time" {
        perfctl bench --test write,copy --workers 2 --size 1M --chunks 3 --runs 5 --launches 4 -f json >sheet
        assert_equal "$(cell sheet bytes test=write)" $((3 * 5 * 4 << 20))
        assert_equal "$(cell sheet bytes test=copy)" $((2 * 3 * 5 * 4 << 20))
        assert_equal "$(cell sheet threads test=copy)" 2
        local rate
        rate=$(cell sheet GB/s test=copy)
        assert_near "$rate" "$(cell sheet bytes test=copy) / $(cell sheet time test=copy)" 0.001%
        assert_between "$rate" "$(cell sheet slowest test=copy)" "$(cell sheet fastest test=copy)"
}

@test "chunks add up to the total; their times only when they run in turn" {
        is_privileged || need_user_counters
        local mode column
        for mode in concurrent sequential; do
                bench --test read --mode $mode --workers 2 --range 0:2M --range 4M:1M
                assert_equal "$(cells sheet size | xargs)" "$((2 << 20)) $((1 << 20)) $((3 << 20))"
                for column in bytes threads task-clock; do
                        assert_equal "$(sum sheet $column)" $((2 * $(cell sheet $column chunk=total)))
                done
                assert_between "$(cell sheet time chunk=chunk-0)" 1 "$(cell sheet time chunk=total)"
        done
        assert_equal "$(sum sheet time)" $((2 * $(cell sheet time chunk=total)))
}

@test "counters cover the timed runs alone, with formulas" {
        need_root
        perfctl bench --test copy --workers 1 --size 16M --warm-up 100 --runs 1 --launches 1 \
                -e task-clock,faults=page-faults -m 'busy=100 * task-clock / time' -f csv >sheet
        assert_between "$(cell sheet task-clock)" 10000 "$(cell sheet time)"
        assert_near "$(cell sheet busy)" "100 * $(cell sheet task-clock) / $(cell sheet time)" 0.01
        # Touching the buffers takes 16 faults even in huge pages. A sanitizer's shadow takes more.
        is_sanitized || assert_between "$(cell sheet faults)" 0 8
}

@test "an event that cannot be counted is NA, says why once, and stops nothing" {
        ! perfctl stat -e cycles -- true 2>/dev/null || skip "this machine counts cycles"
        bench --test read,write --size 64K -e cycles -m ipc 2>errors
        assert_equal "$(rows sheet cycles=NA ipc=NA status=na)" 4
        assert_equal "$(grep -c 'count cycles' errors)" 1
        assert_between "$(cell sheet GB/s name=read/distributed/single/8B)" 0.000001 10000
}

@test "an ordinary user can run it" {
        as_user perfctl bench --test copy --workers 2 --size 64K --runs 2 -f csv >sheet
        assert_equal "$(cell sheet bytes)" $((2 * 2 * 3 << 16))
}

@test "workers are named threads" {
        background perfctl bench --test random-write --workers 2 --size 64K --runs 1000000000
        wait_for grep -x rand-write-0 -r "/proc/$!/task" --include comm -s -q
        wait_for grep -x rand-write-1 -r "/proc/$!/task" --include comm -s -q
}

@test "all means the CPUs that we may use" {
        taskset -c "$(sed -n 's/^Cpus_allowed_list:\s*\([0-9]*\).*/\1/p' /proc/self/status)" \
                perfctl bench --test read --workers all --size 64K --runs 1 -f csv >sheet
        assert_equal "$(cell sheet threads)" 1
}

@test "it prints every format, sorts, and writes a file" {
        local short=(perfctl bench --test 'read,copy' --workers 1 --size 64K --runs 2)
        run -0 --separate-stderr "${short[@]}"
        [[ ${lines[0]} =~ ^name\ +chunk\ +size\ +threads\ +GB/s && ${lines[2]} == copy/distributed/1/8B* ]]

        "${short[@]}" -f csv --sort bytes --limit 1 -o best
        assert_equal "$(cell best test)" copy
        assert_contains "$("${short[@]}" -f csv --decimal-comma)" 'name;test;mode'

        "${short[@]}" -f prometheus >metrics
        assert_near "$(awk '/^threadperf_bandwidth_bytes_per_second.*"copy"/ { print $2 }' metrics)" \
                "$((2 * 2 * 3 << 16)) / $(awk '/^threadperf_window_seconds.*"copy"/ { print $2 }' metrics)" 0.001%
        if command -v promtool >/dev/null; then promtool check metrics <metrics; fi
}

@test "progress shows on a terminal only" {
        need_program script
        local line='perfctl bench --test read --workers 1,2 --size 64K --runs 1'
        assert_contains "$(script -qec "$line" /dev/null)" '[2/2] read/distributed/2/8B, launch 3 of 3'
        assert_lacks "$($line 2>&1)" launch
}

@test "unknown words and counts of zero are refused" {
        refused 'use read, write, copy, random-read' --test read,wrote
        refused 'an item is missing' --test read,,copy
        refused 'use sequential, concurrent, distributed, or all' --mode parallel
        refused 'use 1, 4, 8, 16, or all' --element 2
        refused 'or a number' --workers -1
        refused 'limit of 32' --workers "$(seq -s , 33)"
        local option
        for option in workers chunks runs launches; do
                refused "--$option: the least is 1" --$option 0
                refused "--$option: " --$option 99999999999
        done
        refused 'limit of 1024' --mode sequential,concurrent --size 4K --chunks 600 --workers 2
}

@test "impossible sizes and ranges are refused" {
        refused 'cannot be empty' --size 0
        refused 'not a size' --size lots
        refused 'use 112' --size 100 --element 4,16
        refused 'available' --size 900T
        refused 'available' --size 4194304T --chunks 1024
        refused 'available' --range 8000000T:8000000T
        refused 'cannot be empty' --range 4K:0
        refused 'START:SIZE' --range 4K-8K
        refused 'not a size' --range :4K
        refused 'whole number' --range 0:7
        refused '--range 4095:8: it overlaps 0:4K' --range 0:4K,8K:8 --range 4095:8
        refused 'either --range' --range 0:4K --size 4K
        refused 'limit of 1024' --range "$(seq -s , -f '%.0f:8' 0 8 8192)"
}

@test "a prime that is none, or that would skip elements, is refused" {
        refused 'the next is 1009' --prime 1001
        refused 'not a prime' --prime 1
        refused 'not a prime' --prime 0
        refused "divides a worker's 70 elements" --size 560 --prime 7
        bench --size 568 --workers 1 --prime 7
        assert_equal "$(rows sheet)" 6
}

@test "bad events and output are refused before any work" {
        refused task-clock -e task-clokc
        refused latency -e task-clock@latency
        refused position -m 'x=task-clock +'
        refused "tag 'bytes' is taken" -e bytes=page-faults
        refused 'cannot sort' --sort speed
        refused 'unknown format' -f xml
        refused 'only for CSV' --bom
        run -1 timeout 60 perfctl bench --warm-up 1000000000 -o missing/sheet
        assert_contains "$output" missing/sheet
}

@test "a cgroup's memory limit shrinks the default, and refuses more" {
        make_memory_cgroup 128M
        in_cgroup bench --test copy --workers 1
        assert_between "$(cell sheet size)" $((4 << 20)) $((16 << 20))
        run -2 in_cgroup bench --test copy --size 64M
        assert_contains "$output" 'needs 128.0 MiB'
        is_sanitized || in_cgroup bench --test write --size 100M
}

@test "running out of address space or descriptors is an error, and keeps the old file" {
        ! is_sanitized || skip "a sanitizer needs the address space"
        echo old >sheet
        run -1 prlimit --as=$((64 << 20)) perfctl bench --test read --size 128M -o sheet
        assert_contains "$output" 'cannot map'
        run -1 prlimit --as=$((64 << 20)) perfctl bench --test read --size 64K --workers 500 -o sheet
        assert_contains "$output" 'cannot start a worker'
        is_privileged || need_user_counters
        run -1 prlimit --nofile=16 perfctl bench --test read --size 64K --workers 20 -o sheet
        assert_contains "$output" descriptors
        assert_equal "$(<sheet)" old
}
