# Every call of the library, on small and large inputs. Growth beyond the job's own is a fault.
need_root

# events N: the defaults, and others that are looked up in sysfs.
events() {
        local i list=task-clock,page-faults,context-switches,cpu-migrations
        for ((i = 1; i <= $1 - 4; i++)); do list+=",e$i=software/config=$((i % 2 ? 5 : 2)),config1=$i/"; done
        echo "$list"
}

# Events, threads and tags.
inputs=("4,10,10" "8,10,10" "32,10,10" "4,1000,10" "4,2000,10" "4,10,1000" "4,10,2000")
for _ in $(rounds 3); do
        for input in "${inputs[@]}"; do
                IFS=, read -r count threads tags <<<"$input"
                "$BUILD/tests/library/library-calls" "$(events "$count")" "$threads" "$tags" >calls
                while read -r call ns; do sample "$input $call" "$ns"; done <calls
        done
done
mapfile -t calls < <(cut -d ' ' -f 1 calls)

printf '%-28s' 'us; events, threads, tags'
printf '%12s' "${inputs[@]}"
for call in "${calls[@]}"; do
        printf '\n%-28s' "$call"
        for input in "${inputs[@]}"; do printf '%12.2f' "$(calc "$(median "$input $call") / 1000")"; done
done
echo

# growth CALL WHAT INPUT SMALLER-INPUT TARGET
growth() {
        figure "$1, $2" ns "$(median "$3 $1")" "$4" "$(median "$4 $1")" "$5"
}

growth new+free "28 events from sysfs" 32,10,10 8,10,10 '<= 8'
for call in start+end result_csv regions_csv; do growth "$call" "32 events" 32,10,10 4,10,10 '<= 8'; done
for call in result_by_id result_by_name; do growth "$call" "32 events" 32,10,10 4,10,10 '<= 2'; done
for call in region_begin+end region_result:own region_result:tid; do
        growth "$call" "2,000 threads" 4,2000,10 4,10,10 '<= 2'
done
growth region_result:own "2,000 tags" 4,10,2000 4,10,10 '<= 2'

# These visit every thread or tag. Ten fit in the caches, so the peer is half as many.
for call in region_result:all regions_csv; do growth "$call" "2,000 threads" 4,2000,10 4,1000,10 '<= 3'; done
growth regions_csv "2,000 tags" 4,10,2000 4,10,1000 '<= 3'
growth region_begin+end "2,000 tags in turn" 4,10,2000 4,10,1000 '<= 1.5'
