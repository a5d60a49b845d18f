# shellcheck shell=bash
# Hardware counters, and the BPF programs on this kernel. Here an instruction takes one cycle.

# shellcheck source=../e2e/hardware.bash
source "$E2E/hardware.bash"

hold_counters() {
        background hold-counters "$1" >holding
        await holding
}

test_100_and_200_million_instructions_are_counted_within_a_thousandth_on_each_engine() {
        check_instructions_are_exact
        note "$(cell pool instructions:u pool=once) and $(cell pool instructions:u pool=twice)"
}

test_12_events_on_7_counters_scale_to_within_2_percent_on_each_engine() {
        assert_equal "$(dmesg | sed -n 's/.*PMU driver, \([0-9]*\) .*counters available/\1/p')" 7
        check_multiplexing 200000000 \
                "$(echo {instructions:,cycles:,r8:,r11:,armv8_pmuv3/inst_retired/,armv8_pmuv3/cpu_cycles/}{u,uh})" ''
        note "$(grep ',once,' pool)"
}

test_a_group_larger_than_the_pmu_is_split_and_counted_on_each_engine() {
        local tag
        start_daemon
        count_loops '{a=instructions:u,b=instructions:uh,c=r8:u,d=r8:uh,e=cycles:u,f=cycles:uh,g=r11:u,h=r11:uh}' 200000000
        for tag in a b c d e f g h; do
                assert_near "$(cell pool "$tag" pool=once)" 200000000 2%
                assert_near "$(cell pool "$tag" pool=twice)" 400000000 2%
        done
}

# The fd engine splits it after 100 ms on a CPU, and the BPF engine after a second.
test_a_group_that_opens_but_never_runs_is_na_until_it_is_split_on_each_engine() {
        local tag
        hold_counters 4
        start_daemon
        start_app threads=1 [ name=worker say=ready wait=one loop=20000000 say=did wait=two loop=100000000 say=did \
                wait=three loop=200000000 say=did wait=end ]
        await ready
        perfctl add w -c "$APP" -t worker -e 'task-clock,{a=instructions:u,b=instructions:uh,c=r8:u,d=r8:uh}'
        open_gate one
        await did
        sheet w pool
        assert_equal "$(cell pool a) $(cell pool b) $(cell pool c) $(cell pool d)" "NA NA NA NA"
        assert_near "$(cell pool task-clock)" 20000000 5%

        open_gate two
        await did 2
        sleep 2
        perfctl start w
        open_gate three
        await did 3
        sheet w pool
        note "$(grep ',worker,' pool)"
        for tag in a b c d; do
                assert_near "$(cell pool "$tag")" 200000000 2%
        done
}

test_an_event_that_gets_no_counter_is_na_on_each_engine() {
        hold_counters 6
        start_daemon
        count_loops instructions:u 10000000
        assert_equal "$(cell pool instructions:u pool=twice)" NA
        run -3 perfctl get loops instructions:u
}

test_an_event_that_the_pmu_lacks_is_na_and_the_others_count_on_each_engine() {
        start_daemon
        count_loops cache-misses,lacked=L1D_CACHE_REFILL,ARM=INST_RETIRED:u 10000000
        assert_equal "$(cell pool lacked pool=twice)" NA
        assert_equal "$(cell pool cache-misses pool=twice)" NA
        assert_near "$(cell pool ARM pool=twice)" 20000000 0.1%
}

test_multiplexing_does_not_undercount_a_pool_of_1_ms_threads() {
        ENGINE=bpf start_daemon
        perfctl add jobs -c "$APP" \
                -e "$(printf '%s,' {instructions:,cycles:,r8:,r11:,armv8_pmuv3/inst_retired/,armv8_pmuv3/cpu_cycles/}{u,uh})cs"
        start_app serial=300 [ name=job-% loop=1000000 ]
        finish_app
        sheet jobs pool
        note "$(grep ',job-' pool)"
        assert_equal "$(cell pool threads 'pool=job-*')" 300
        assert_near "$(cell pool instructions:u 'pool=job-*')" 300000000 5%
        assert_near "$(cell pool r11:uh 'pool=job-*')" 300000000 5%
}

# This kernel has no fentry on arm64, so the BPF engine learns of the change another way.
test_a_thread_that_changes_owner_is_counted_from_then() {
        ENGINE=bpf start_daemon
        perfctl add before -c "$APP" -u root -e instructions:u
        perfctl add after -c "$APP" -u stranger -e instructions:u
        start_app threads=1 [ name=turncoat loop=10000000 user=1001 loop=30000000 ]
        finish_app
        assert_near "$(perfctl get before instructions:u --pool turncoat)" 10000000 0.1%
        assert_near "$(perfctl get after instructions:u --pool turncoat)" 30000000 0.1%
}
