#!/usr/bin/env bats
# perfctl validate, on real counters. tests/unit/validate/ has the scripted ones.
source "$BATS_TEST_DIRNAME/../harness.bash"

before_test() {
        need_program jq
}

# named VERDICT: the checks in the file `report` that have it, each between spaces.
named() {
        echo " $(jq -r "[.$1[].name] | join(\" \")" report) "
}

assert_software_counters_pass() {
        local name
        for name in task-clock page-faults minor-faults context-switches voluntary-switches timeline-{tracks,totals}; do
                assert_contains "$(named passed)" " generic/$name " || fail "$(<report)"
        done
}

@test "the software counters and the timeline pass, and nothing else is passed over in silence" {
        start_daemon
        perfctl validate -f json -o report || true
        assert_software_counters_pass
        assert_equal "$(jq '[.missing[] | select(.reasons == [])] | length' report)" 0
        if (($(nproc) > 1)); then assert_contains "$(named passed)" " generic/cpu-migrations "; fi
        if is_polled; then
                assert_contains "$(named missing)" " generic/timeline-nesting "
        else
                assert_contains "$(named passed)" " generic/timeline-nesting "
        fi

        # Where there is a PMU, its verdict is the machine's and not ours.
        if ! perfctl stat -e instructions:u -- true; then
                assert_contains "$(named missing)" " generic/instructions generic/cycles "
                assert_equal "$(jq -r .verdict report)" passed
        fi
}

@test "a counter that reads wrong fails by name, whatever the threshold" {
        start_daemon
        printf '%s\n' '[validator]' 'pass = 1' \
                '[counter good]' 'workload = pages' 'events = n=page-faults:u' 'expr = near(n, expected, 100)' \
                '[counter liar]' 'workload = instructions' 'events = instructions=page-faults:u' \
                'expr = near(instructions, expected, expected / 100)' >mine.conf
        run -1 perfctl validate mine.conf
        assert_contains "$output" "passed   mine/good: "
        assert_contains "$output" "failed   mine/liar: "
        assert_contains "$output" "expected = 10,000,000"
}

@test "every workload runs, on the engine that is asked for" {
        if [[ $ENGINE == bpf ]]; then need_bpf; else is_privileged || need_user_counters; fi
        local workload expr
        for workload in pages sleeps spin instructions branches mispredictions cached-reads memory-reads; do
                # Over many short runs, perf's task-clock can be well below the thread's own clock.
                expr=$([[ $workload == sleeps ]] && echo 'task-clock > 0 and elapsed > expected * 200us' || echo 'task-clock > own-time / 2')
                printf '[counter %s]\nworkload = %s\nevents = task-clock\nexpr = %s\n' "$workload" "$workload" "$expr"
        done >mine.conf
        run perfctl validate --engine "$ENGINE" mine.conf -f tap
        ((status == 0)) || fail "$output"
        assert_contains "$output" "ok 8 - mine/memory-reads"

        printf '[validator]\ntimeline = yes\n' >mine.conf
        run "-$([[ $ENGINE == bpf ]] && echo 0 || echo 3)" perfctl validate --engine "$ENGINE" mine.conf
}

@test "an ordinary user on one CPU passes, with the rest missing" {
        [[ $ENGINE == fd ]] || skip "an ordinary user has only the fd engine"
        need_user_counters
        prepare_user
        cp -rL "$BUILD/validators" "$WORK/bin"
        as_user taskset -c "$(sed -n 's/^Cpus_allowed_list:\s*\([0-9]*\).*/\1/p' /proc/self/status)" \
                perfctl validate generic -f json >report || true
        assert_software_counters_pass
        assert_contains "$(named missing)" " generic/cpu-migrations "
        assert_contains "$(<report)" "two CPUs"
}

@test "a bad validator is refused before any work" {
        local text
        for text in "workload = page\nevents = cs\nexpr = cs > 0|:2: unknown workload 'page'" \
                "workload = pages\nevents = cs\nexpr = cs >|:4: expected a tag" \
                "workload = pages\nevents = cs\nexpr = cs > expectd|:1: unknown tag 'expectd'" \
                "workload = pages\nevents = expected=cs\nexpr = expected > 0|:1: the tag 'expected' is taken" \
                "workload = pages\nevents = cs|:1: [counter c] lacks the key 'expr'" \
                "workload = pages\nevents = cs\nexpr = cs > 0\n[validator]\npass = 2|: 2 checks cannot pass" \
                "enabled = no| has nothing to check"; do
                printf '[counter c]\n%b\n' "${text%|*}" >mine.conf
                run -2 perfctl validate mine.conf
                assert_contains "$output" "mine.conf${text#*|}"
        done
        run -2 perfctl validate sparc
        assert_contains "$output" "generic, intel, amd or arm"
        run -2 perfctl validate --engine steam
        run -1 perfctl validate ./absent.conf
}
