# A Prometheus scrape under the shipped config, with 4,000 threads. curl times both, from connect to last byte.
need_bpf
need_program curl prometheus-process-exporter
# shellcheck source=../../e2e/serve.bash
source "$E2E/serve.bash"

# scrape_ms ADDRESS
scrape_ms() {
        local seconds
        seconds=$(http --fail --output scraped --write-out '%{time_total}' "http://$1/metrics") || return
        calc "$seconds * 1000"
}

use_shipped_config
start_crowd 4000
ENGINE=bpf start_daemon

# The peer does not say which port it was given, so it takes one that was just seen to be free.
start_serve
peer=$SERVED
kill "$SERVE_PID"
wait "$SERVE_PID"
echo 'process_names: [{ name: "{{.Comm}}", cmdline: [".+"] }]' >peer.yml
background prometheus-process-exporter -config.path peer.yml -web.listen-address "$peer" 2>peer.log
wait_for scrape_ms "$peer"
start_serve

for _ in $(rounds 9); do
        sleep 0.5
        sample ours "$(scrape_ms "$SERVED")"
        assert_equal "$(series scraped threadperf_live_threads "$APP" 'pool="idle-*"')" 3959
        sample peer "$(scrape_ms "$peer")"
        assert_equal "$(series scraped namedprocess_namegroup_num_threads "$APP")" 4000
done
figure "a scrape, 4,000 threads" ms "$(median ours)" process-exporter "$(median peer)" '<= 1/50'
