#!/usr/bin/env bats
# The protocol, and clients that misbehave. After each test the daemon answers, with its counts intact.
source "$BATS_TEST_DIRNAME/harness.bash"
source "$BATS_TEST_DIRNAME/wire.bash"

before_test() {
        need_program socat
        start_daemon
        begin_witness
        DESCRIPTORS=$(descriptors)
}

holds_no_more_descriptors() {
        assert_between "$(descriptors)" 1 "$DESCRIPTORS"
}

after_test() {
        [[ ${BATS_TEST_COMPLETED-} && ! ${BATS_TEST_SKIPPED-} ]] || return 0
        assert_witness_counted && wait_for doctor_says clients 1 && wait_for holds_no_more_descriptors
}

# A watch, `wide`, whose reply to $LARGE has over a megabyte.
LARGE='v1 show wide --by thread -f json'
add_wide_watch() {
        background workload threads=600 [ say=many wait=never ]
        await many 600
        perfctl add wide -p $! -e "$(many_events 60)"
}

@test "pipelined requests are answered in order, errors among them" {
        printf 'v1 get witness threads\r\n\nv1 shwo\nv1 stop\nv1 head witness --by "total" -f c\\x73v\n' | talk >replies
        assert_equal "$(grep -E '^(out|error|exit) ' replies | sed -E '/^exit/!s/ .*//' | xargs)" \
                'out exit 0 error error exit 2 exit 0 out exit 0'
        grep -x $'watch,threads,page-faults,time,status\r' replies
}

@test "100,000 pipelined requests get as many answers" {
        repeated 100000 'v1 get witness threads' | talk >replies
        assert_equal "$(grep -cx 'exit 0' replies)" 100000
        assert_equal "$(grep -cx 1 replies)" 100000
}

@test "a later request on one connection gets a later answer" {
        coproc CLIENT { talk 3>&-; }
        local times=() time
        for _ in 1 2; do
                echo 'v1 get witness time' >&"${CLIENT[1]}"
                { read -r && read -r time && read -r; } <&"${CLIENT[0]}"
                times+=("$time")
        done
        eval "exec ${CLIENT[1]}>&-"
        ((times[1] > times[0]))
}

@test "requests wait behind a lasting reply, and stop ends one" {
        printf 'v1 stat -p %d --for 50ms\nv1 stat -p %d\nv1 stop\nv1 get witness threads\n' $$ $$ | talk >replies
        assert_equal "$(grep -oE '^(begun|out|exit [0-9]+)' replies | xargs)" \
                'begun out exit 0 begun out exit 0 exit 0 out exit 0'
}

@test "half a request is never carried out, and holds nobody up" {
        printf 'v1 remove witness' >half
        hold 100 half
        perfctl show witness
        release
        assert_contains "$(talk <half)" 'lacks its final newline'
}

@test "rubbish gets errors, and the connection goes on" {
        {
                printf 'GET / HTTP/1.1\n\0\0\0\nv1 show "witness\nv2 list\n'
                LC_ALL=C awk 'BEGIN { srand(1); for (i = 0; i < 200000; i++) printf "%c", int(rand() * 256) }'
                printf '\nv1 get witness threads\n'
        } | talk >replies
        assert_contains "$(head -n 2 replies)" 'protocol version'
        assert_equal "$(tail -n 3 replies | xargs)" 'out 2 1 exit 0'
        assert_equal "$(grep -cx 'exit 0' replies)" 1
        assert_equal "$(LC_ALL=C tr -dc '\0-\11\13-\37' <replies | wc -c)" 0
}

@test "the daemon opens no file and runs no command for a client" {
        printf 'v1 show witness -o %s/made\nv1 stat -- touch %s/made\n' "$WORK" "$WORK" | talk >replies
        assert_equal "$(grep -cx 'exit 2' replies)" 2
        [[ ! -e made ]]
}

@test "a client that sends without end delays nobody, and costs no memory" {
        local before flood
        before=$(heap_kb)
        background socat -u /dev/zero "UNIX-CONNECT:$THREADPERF_SOCKET"
        flood=$!
        wait_for doctor_says clients 2
        for _ in {1..20}; do timeout 10 perfctl get witness time; done
        is_sanitized || assert_between "$(heap_kb)" 0 "$before + 1024"
        kill "$flood"
}

@test "256 clients at once are all answered" {
        echo 'v1 get witness threads' >request
        assert_equal "$(clients 256 request read | grep -cx 'exit 0')" 256
}

@test "256 clients run stat at once" {
        echo "v1 stat -p $$ -e task-clock" >request
        hold 256 request
        wait_for doctor_says lasting-replies 256
        release
}

@test "the 512th client is served, and the next is told why not" {
        hold 511 /dev/null
        doctor_says clients 512
        release
        wait_for doctor_says clients 1

        hold 512 /dev/null
        run -1 perfctl list
        assert_contains "$output" 'limit of 512 clients'
        release
        wait_for perfctl list
}

@test "when descriptors run out, a client is told so" {
        prlimit --pid "$DAEMON_PID" --nofile=$((DESCRIPTORS + 20))
        hold 40 /dev/null
        run -1 timeout 30 perfctl list
        assert_contains "$output" 'limit on descriptors'
        release
        wait_for perfctl list
}

@test "clients that ask and ask but never read cost little memory" {
        local before
        before=$(heap_kb)
        repeated 10000 'v1 show witness -f json' >requests
        hold 100 requests
        for _ in {1..50}; do timeout 10 perfctl get witness time; done
        is_sanitized || assert_between "$(heap_kb)" 0 "$before + 100 * 128"
        release
}

@test "large replies that nobody reads are dropped at 64 MiB, and a reader still gets all of its own" {
        add_wide_watch
        local before
        before=$(heap_kb)
        echo "$LARGE" >request
        hold 120 request
        assert_equal "$(perfctl show wide --by thread -f json | rows -)" 601
        assert_between "$(doctor_value clients-dropped)" 1 119
        is_sanitized || assert_between "$(heap_kb)" 0 "$before + 72 * 1024"
        release
        perfctl remove wide
}

@test "clients vanish in the middle of a reply" {
        add_wide_watch
        for _ in {1..10}; do
                assert_equal "$(echo "$LARGE" | talk 2>/dev/null | head -c 3)" out
        done
        perfctl remove wide
}

@test "a stat that is not read takes longer steps, and loses no time" {
        add_wide_watch
        local pid=$!
        perfctl stat -p "$pid" -e "$(many_events 60)" --by thread -I 10ms --for 2s -f json | { sleep 3 && cat; } >steps
        assert_between "$(rows steps "tid=$pid")" 2 20
        assert_between "$(sum steps time "tid=$pid")" 2000000000 30000000000
        perfctl remove wide
}

@test "a client that stops sending, and later vanishes, loses its stat" {
        echo "v1 stat -p $$" >request
        background socat -t 1000 - "UNIX-CONNECT:$THREADPERF_SOCKET" <request >reply
        local client=$!
        wait_for grep -q begun reply
        doctor_says lasting-replies 1
        kill "$client"
        wait_for doctor_says lasting-replies 0
}
