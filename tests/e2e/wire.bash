# Speaks to the daemon without perfctl. Source it after harness.bash.

# talk: sends stdin, and prints every reply.
talk() {
        timeout 60 socat -t 60 - "UNIX-CONNECT:$THREADPERF_SOCKET"
}

# repeated N LINE
repeated() {
        LINE=$2 awk "BEGIN { for (i = 0; i < $1; i++) print ENVIRON[\"LINE\"] }"
}

# hold N FILE: N clients send the file and never read. Their process is $HOLDER.
hold() {
        rm -f held
        background clients "$1" "$2" >held
        HOLDER=$!
        wait_for grep -q ready held
}

release() {
        kill "$HOLDER"
        wait_for is_gone "$HOLDER"
}

# doctor_value CHECK, doctor_says CHECK VALUE
doctor_value() {
        perfctl doctor -f csv | cell - value "check=$1"
}

doctor_says() {
        assert_equal "$(doctor_value "$1")" "$2"
}

# A watch, `witness`, that counts through whatever a test does to the daemon.
begin_witness() {
        need_root
        start_app name=witness say=ready wait=go begin fault=1000 book=witness say=done wait=leave report=own
        await_asleep ready
        perfctl add witness -c witness -p "$APP_PID" -e page-faults
}

assert_witness_counted() {
        open_gate go
        await_asleep 'done'
        assert_near "$(perfctl get witness page-faults)" 1000 10
}

# many_events N: a list of that many items.
many_events() {
        seq -s , -f 'a-rather-long-tag-for-column-%g=task-clock' "$1"
}
