# Many threads at once, and many in a row.
need_bpf

# shellcheck disable=SC2034
DAEMON_PREFIX=(prlimit --nofile=1024)
ENGINE=bpf start_daemon
perfctl add w -c "$APP" >/dev/null
few=$(descriptors)
start_crowd 20000
figure "threads counted under ulimit -n 1024" '' "$(perfctl show w --by total -f csv | cell - threads)" running 20000 '== 1'
figure "descriptors with 20,000 threads" '' "$(descriptors)" "with none" "$few" '<= 1'
open_gate end
finish_app

perfctl start w
start_app repeat=3000 [ serial=11 [ name=job-% fault=5 book=job ] pace=1 ] book=all report=own
finish_app
sheet w pool
figure "threads born and gone" /s "$(calc "33000 * 10^9 / $(own elapsed all)")" '' '' '>= 10000'
figure "of them counted (status: $(cell pool status 'pool=job-*'))" '' "$(cell pool threads 'pool=job-*')" born 33000 '== 1'
figure "their page faults" '' "$(cell pool page-faults 'pool=job-*')" "own count" "$(own faults job)" '>= 0.995'
