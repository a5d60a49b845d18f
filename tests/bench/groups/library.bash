# A start and an end inside a program.
need_root

cost() {
        "$BUILD/tests/library/library-cost" "$@"
}

three=task-clock,context-switches,cpu-migrations
for _ in $(rounds 7); do
        sample each "$(cost each 4)"
        sample group "$(cost group 4)"
        sample group-3 "$(cost group 3)"
        sample four "$(cost window "$three,page-faults")"
        sample three "$(cost window "$three")"
        # The worst case: each fault comes just as the library has stopped reading their counter.
        sample faulting "$(cost window "$three,page-faults" 1030)"
        sample faulting-group "$(cost group 4 1030)"
        sample region "$(cost region "$three,page-faults")"
done

figure "start and end, four defaults" ns "$(median four)" "ThreadPerf" "$(median each)" '<= 1/8'
figure "start and end, four defaults" ns "$(median four)" "two group reads" "$(median group)" '<= 0.8'
figure "the same, with page faults at the worst moments" ns "$(median faulting)" "two group reads" "$(median faulting-group)" '<= 0.8'
figure "start and end, without page-faults" ns "$(median three)" "two group reads" "$(median group-3)" '<= 1/10'
figure "a region's begin and end, four defaults" ns "$(median region)" "two group reads" "$(median group)"
