# shellcheck shell=bash
# libthreadperf on a PMU.

# One event in six spellings, for all the general counters; and twelve, for more than there are.
six=a=r8:u,b=r08:u,c=r008:u,d=r0008:u,e=inst_retired:u,f=instructions:u
twelve=$six,g=r8:uh,h=r08:uh,i=r008:uh,j=r0008:uh,k=inst_retired:uh,l=instructions:uh

# assert_each FILE COLUMN LOW HIGH
assert_each() {
        local value values
        values=$(cells "$1" "$2")
        [[ $values ]] || fail "no rows"
        for value in $values; do
                assert_between "$value" "$3" "$4"
        done
}

test_a_loop_reads_its_instructions_plus_a_small_constant() {
        local access count
        for access in 0 1; do
                set_sysctl kernel.perf_user_access $access
                for count in 1000 100000000; do
                        library-loop instructions:u $count 3 >sheet
                        assert_each sheet instructions:u $count "$count + 400"
                        note "perf_user_access=$access: $count instructions read $(cells sheet instructions:u | xargs)"
                done
        done
}

test_with_user_access_it_makes_no_system_call_though_preempted_and_overflowing() {
        set_sysctl kernel.perf_user_access 1
        background bash -c 'while :; do sleep 0.05; done'
        # Arm's counters have 32 bits.
        library-loop -s instructions:u,cycles:u 1200000000 4 >sheet
        assert_equal "$(rows sheet status=ok)" 4
        assert_each sheet instructions:u 1200000000 '1200000000 * 1.00001'
        assert_each sheet cycles:u 1200000000 '1200000000 * 1.00001'
}

test_without_user_access_that_filter_does_catch_a_system_call() {
        set_sysctl kernel.perf_user_access 0
        run 159 library-loop -s instructions:u 1000 1
}

test_an_ordinary_user_counts_user_space() {
        set_sysctl kernel.perf_event_paranoid 2
        set_sysctl kernel.perf_user_access 1
        as_user "$(command -v library-loop)" -s -m ipc instructions:u,instructions 10000000 1 >sheet
        assert_each sheet instructions:u 10000000 10000600
        assert_equal "$(cell sheet instructions)" NA
        assert_near "$(cell sheet ipc:u)" 1 0.01
}

test_at_paranoid_3_only_the_schedulers_counts_remain() {
        as_user "$(command -v library-loop)" task-clock,cs,instructions:u 1000 1 >sheet
        assert_equal "$(cell sheet task-clock) $(cell sheet instructions:u)" 'NA NA'
        assert_between "$(cell sheet cs)" 0 5
}

test_twelve_events_are_scaled_each_by_its_own_share() {
        local access tag
        for access in 0 1; do
                set_sysctl kernel.perf_user_access $access
                library-loop "$twelve" 500000000 1 >sheet
                assert_equal "$(cell sheet status)" scaled
                for tag in a b c d e f g h i j k l; do
                        assert_near "$(cell sheet $tag)" 500000000 2%
                done
        done
}

test_a_window_too_short_for_every_event_gives_na_and_not_0() {
        library-loop "$twelve" 1000 1 >sheet
        assert_contains "$(cell sheet status)" na
        assert_lacks "$(<sheet)" ,0,
}

test_a_group_larger_than_the_pmu_is_split() {
        library-loop "{$twelve}" 500000000 1 >sheet
        assert_near "$(cell sheet a)" 500000000 2%
        assert_near "$(cell sheet l)" 500000000 2%
}

# The pinned event stands for the NMI watchdog.
test_a_group_that_never_runs_is_split() {
        library-loop -p instructions:uD "{$six}" 300000000 1 >sheet
        assert_near "$(cell sheet f)" 300000000 2%

        # On a thread named by id, that shows only once it has run for a while.
        library-loop -t -p instructions:uD "{$six}" 300000000 2 >sheet
        assert_equal "$(cells sheet f | head -n 1)" NA
        assert_near "$(cells sheet f | tail -n 1)" 300000000 2%
}

test_a_pinned_event_without_a_counter_is_na() {
        library-loop -p "${six//:u/:uD}" r8:uD 1000000 1 >sheet
        assert_equal "$(cell sheet r8:uD)" NA
}

test_every_spelling_counts_the_same_instructions() {
        local name pmu
        pmu=$(basename /sys/bus/event_source/devices/armv8*)
        for name in INST_RETIRED:u "$pmu/inst_retired/u" "$pmu/event=0x8/u" "$pmu/instructions/u"; do
                library-loop "n=$name,cache-misses" 10000000 1 >sheet
                assert_each sheet n 10000000 10000600
                assert_equal "$(cell sheet cache-misses)" NA
        done
}

test_a_tracepoint_counts() {
        [[ -d /sys/kernel/tracing/events ]] || mount -t tracefs nodev /sys/kernel/tracing
        # The one that it sees is the read at the end.
        library-loop n=syscalls:sys_enter_read 1000 1 >sheet
        assert_equal "$(cell sheet n)" 1
}

test_the_fast_path_agrees_with_plain_reads() {
        library-fast-path 1 500 root
        set_sysctl kernel.perf_event_paranoid 2
        library-fast-path 2 500 user
}
