#!/usr/bin/env bats
# The exposition, and a real Prometheus reading it.
source "$BATS_TEST_DIRNAME/harness.bash"
source "$BATS_TEST_DIRNAME/serve.bash"

# Fails if a counter or a histogram's series is lower in one scrape than in the one before.
assert_never_falls() {
        awk '/^# TYPE/ { grows = $4 != "gauge" } /^#/ || !grows { next }
                { value = $NF + 0; $NF = "" }
                $0 in last { compared++; if (value < last[$0]) { print "fell:", $0, last[$0], value; bad = 1 } }
                { last[$0] = value }
                END { exit bad || !compared }' "$@"
}

@test "metrics has every watch by pool, and the daemon's health" {
        start_daemon
        start_app threads=2 [ name=io-% say=ready wait=go fault=500 say=finished wait=end ]
        await_asleep ready 2
        perfctl add one -c "$APP" -t 'io-*'
        perfctl add two -c "$APP" -e faults=page-faults
        open_gate go
        await_asleep finished 2
        perfctl end two

        perfctl metrics -o scrape
        assert_near "$(series scrape threadperf_page_faults_total 'watch="one"' 'pool="io-*"')" 1000 20
        assert_equal "$(series scrape threadperf_faults_total 'pool="io-*"')" "$(perfctl get two faults --pool 'io-*')"
        assert_equal "$(series scrape threadperf_watch_faults_total)" "$(perfctl get two faults)"
        assert_equal "$(series scrape threadperf_live_threads 'pool="io-*"')" 2
        assert_equal "$(series scrape threadperf_watch_running | xargs)" '1 0'
        assert_equal "$(series scrape threadperf_daemon_lost_total)" 0
        assert_near "$(series scrape threadperf_daemon_start_time_seconds)" "$EPOCHSECONDS" 120
        run -1 grep -E '[{,](pid|tid|thread|run|repeat)=' scrape
}

@test "series by id are refused" {
        start_daemon
        perfctl add w -c "$APP"
        run -2 perfctl show w --by thread -f prometheus
        assert_contains "$output" '--by pool'
        run -2 perfctl stat -c "$APP" --for 1ms --by process -f prometheus
}

@test "promtool accepts odd names, odd tags and histograms" {
        need_program promtool
        ENGINE=bpf start_daemon
        perfctl add w -c "$APP" -e 'task-clock@latency,wait=runqueue-wait@latency,off-cpu,page-faults@rate,daemon_cpu=cpu-clock' \
                -m 'wait_seconds_count=threads'
        perfctl add v -c "$APP" -e 'wait=task-clock,wait_seconds=task-clock@average,task-clock@cpu=each,cycles'
        start_app threads=1 [ 'name=a"b\c' sleep=1 ] threads=1 [ $'name=two\nlines\xff' sleep=1 ]
        finish_app
        perfctl metrics >scrape
        grep -F 'pool="a\"b\\c"' scrape
        grep -x '# TYPE threadperf_wait_seconds histogram' scrape
        promtool check metrics <scrape
        perfctl show w --by total -f prometheus | promtool check metrics
}

@test "a histogram has fixed buckets, which hold the spans" {
        ENGINE=bpf start_daemon
        perfctl add w -c "$APP" -t nap -e off=off-cpu@latency
        start_app threads=1 [ name=nap repeat=40 [ sleep=5 ] ]
        finish_app
        perfctl show w -f prometheus >scrape
        perfctl show w --histogram off -f csv >buckets

        assert_equal "$(series scrape threadperf_off_seconds_bucket | wc -l)" 26
        series scrape threadperf_off_seconds_bucket | sort -nc
        local count
        count=$(sum buckets spans)
        assert_equal "$(series scrape threadperf_off_seconds_count)" "$count"
        assert_equal "$(series scrape threadperf_off_seconds_bucket +Inf)" "$count"
        assert_between "$(series scrape threadperf_off_seconds_bucket 0.004194304)" 0 "$count - 39"
        assert_near "$(series scrape threadperf_off_seconds_sum)" "$(perfctl get w off-cpu) / 1000000000" 10%
}

@test "off-cpu of a thread that hardly leaves its CPU never falls" {
        start_daemon
        start_app threads=1 [ name=spinner say=ready until=end [ spin=5 ] ]
        await ready
        perfctl add w -c "$APP" -t spinner -e off-cpu,task-clock
        for _ in {1..300}; do perfctl metrics; done >scrapes
        assert_equal "$(series scrapes threadperf_off_cpu_seconds_total | wc -l)" 300
        assert_never_falls scrapes
}

@test "folding moves no series, and the watch's total keeps the folded work" {
        ENGINE=bpf start_daemon
        perfctl add w -c "$APP" -e page-faults
        start_app threads=1 [ name=steady fault=100 say=ready wait=end ] wait=go serial=2500 [ name=%-job fault=1 ] \
                say=finished wait=end
        await_asleep ready
        perfctl metrics >before
        open_gate go
        await_asleep finished
        perfctl metrics >after

        assert_between "$(perfctl get w page-faults --pool '(exited)')" 400 5000
        run -1 grep -F '(exited)' after
        assert_equal "$(series after threadperf_page_faults_total steady)" "$(series before threadperf_page_faults_total steady)"
        assert_equal "$(series after threadperf_watch_page_faults_total)" "$(perfctl get w page-faults)"
        assert_never_falls before after
}

@test "totals that were carried over a crash go on as new series" {
        start_daemon
        start_app threads=1 [ name=busy say=ready until=end [ spin=5 ] ]
        await ready
        perfctl add w -c "$APP" -t busy
        for run in 1 2 3; do
                sleep 0.3
                perfctl metrics | grep -v _daemon_ >"scrape$run"
                kill_daemon
                start_daemon
        done
        perfctl metrics | grep -x 'threadperf_daemon_history_saving{} 1'
        grep -h '^threadperf_task_clock_seconds_total' scrape? | sed 's/ [^ ]*$//' | sort -u >names
        assert_equal "$(wc -l <names)" 3
        assert_equal "$(grep -c 'run="[0-9]' names)" 2
}

@test "the example alerts fire when they should, on series that exist" {
        need_program promtool
        promtool check rules "$SOURCE/conf/prometheus-alerts.yml"
        promtool test rules "$E2E/prometheus-alerts.test.yml"

        printf '[watch w]\nevents = task-clock,wait=runqueue-wait@latency\n[check c]\nwatch = w\nexpr = number(task-clock)\n' >"$CONFIG"
        ENGINE=bpf start_daemon
        perfctl metrics >scrape
        grep -oE 'threadperf_[a-z_]+' "$SOURCE/conf/prometheus-alerts.yml" | sort -u >names
        while read -r name; do grep -q "^$name{" scrape || fail "there is no $name"; done <names
}

promql() {
        http --fail "http://$PROMETHEUS/api/v1/query" --data-urlencode "query=$1" |
                jq -r '.data.result[] | [.metric.pool // empty, .value[1]] | join(" ")' | sort
}

promql_is() {
        assert_equal "$(promql "$1")" "$2"
}

# machine NAME FAULTS: a daemon and its endpoint, which have watched two pools.
machine() {
        export THREADPERF_SOCKET=$WORK/$1.socket
        local STATE=$WORK/$1.state
        mkdir "$STATE"
        start_daemon
        start_serve
        start_app threads=2 [ name=io-% "say=$1.ready" "wait=$1.go" "fault=$2" ] \
                threads=1 [ name=gc "say=$1.ready" "wait=$1.go" fault=700 ]
        await_asleep "$1.ready" 3
        perfctl add app -p "$APP_PID" -t 'io-*' -t gc
        open_gate "$1.go"
        finish_app
}

@test "Prometheus scrapes two daemons, and sums their pools to the known totals" {
        need_program prometheus curl
        machine a 1000
        local first=$SERVED
        STARTED+=("$DAEMON_PID")
        machine b 3000

        cat >prometheus.yml <<-EOF
		global: { scrape_interval: 1s }
		rule_files: ["$SOURCE/conf/prometheus-alerts.yml"]
		scrape_configs:
		  - job_name: threadperf
		    static_configs: [{ targets: ["$first", "$SERVED"] }]
	EOF
        background prometheus --config.file=prometheus.yml --storage.tsdb.path=tsdb \
                --web.listen-address=127.0.0.1:0 2>prometheus.log
        wait_for grep -q 'msg="Listening on"' prometheus.log
        PROMETHEUS=$(sed -n 's/.*msg="Listening on" address=//p' prometheus.log)
        PATIENCE=90 wait_for promql_is 'sum(up)' 2

        promql 'sum by (pool) (threadperf_page_faults_total)' >sums
        assert_near "$(sed -n 's/^io-\* //p' sums)" 8000 40
        assert_near "$(sed -n 's/^gc //p' sums)" 1400 20
        promql_is 'sum by (pool) (threadperf_threads)' $'gc 2\nio-* 4'

        stop_daemon
        wait_for promql_is 'sum(up)' 1
        promql_is 'sum by (pool) (threadperf_threads)' $'gc 1\nio-* 2'
}
