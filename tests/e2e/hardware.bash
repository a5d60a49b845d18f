# Checks of hardware counters, shared by conformance/hardware.bats and the guest's tests.

# count_loops EVENTS LENGTH: thread `once` runs LENGTH instructions and `twice` twice as many, under a
# watch of those events. Leaves the sheet in the file `pool`.
count_loops() {
        start_app threads=1 [ name=once say=ready wait=go "loop=$2" say=looped wait=end ] \
                threads=1 [ name=twice say=ready wait=go "loop=$(($2 * 2))" say=looped wait=end ]
        await ready 2
        perfctl add loops -c "$APP" -e "$1"
        open_gate go
        await looped 2
        sheet loops pool
}

check_instructions_are_exact() {
        start_daemon
        count_loops instructions:u 100000000
        assert_near "$(cell pool instructions:u pool=once)" 100000000 0.1%
        assert_near "$(cell pool instructions:u pool=twice)" 200000000 0.1%
        assert_lacks "$(cells pool status)" scaled
}

# check_multiplexing LENGTH 'EVENT...' 'OTHER...': each EVENT counts one for each instruction of the
# loops. With the others, they must outnumber the counters.
check_multiplexing() {
        local event
        start_daemon
        count_loops "$(tr -s ' \n' , <<<"$2 $3" | sed 's/,$//')" "$1"
        for event in $2; do
                assert_near "$(cell pool "$event" pool=once)" "$1" 2%
                assert_near "$(cell pool "$event" pool=twice)" "$1 * 2" 2%
        done
        assert_contains "$(cell pool status pool=once)" scaled
        assert_contains "$(cell pool status pool=twice)" scaled
}
