# perfctl serve, and reading what it gives. For use after harness.bash.

# start_serve [ADDRESS]: on a free port. Sets SERVE_PID, and SERVED to its HOST:PORT.
start_serve() {
        local log
        log=$(mktemp "$WORK/serve.XXXXXX")
        background perfctl serve --listen "${1:-127.0.0.1:0}" 2>"$log"
        # shellcheck disable=SC2034
        SERVE_PID=$! SERVE_LOG=$log
        wait_for grep -q '/metrics$' "$log"
        SERVED=$(sed -n 's|.*http://\(.*\)/metrics$|\1|p' "$log")
}

http() {
        curl --disable --silent --show-error --noproxy '*' --globoff --max-time 60 "$@"
}

scrape() {
        http --fail "http://$SERVED/metrics"
}

# series FILE NAME [PART...]: the values of that name's samples whose lines hold every part.
series() {
        local lines part
        lines=$(grep "^$2{" "$1") || true
        for part in "${@:3}"; do lines=$(grep -F -- "$part" <<<"$lines") || true; done
        [[ -z $lines ]] || awk '{ print $NF }' <<<"$lines"
}
