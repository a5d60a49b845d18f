# The loops of `perfctl bench` against glibc on the same buffers, in each level of cache and in memory.
declare -A peer_of=([read]=memchr [write]=memset [copy]=memcpy)

for test in read write copy; do
        for size in ${SIZES:-8K 32K 256K 4M 512M}; do
                for _ in $(rounds 3); do
                        rates=$(memory "$test" "$size")
                        read -r ours peer code <<<"$rates"
                        sample "$test-$size" "$ours"
                        sample "$test-$size-peer" "$peer"
                done
                figure "bench: $test $size, $code" GB/s "$(median "$test-$size")" \
                        "${peer_of[$test]}" "$(median "$test-$size-peer")" '>= 0.95'
        done
done

# random_read [OPTION...]
random_read() {
        perfctl bench --test random-read --workers single --size 256M --launches 1 -f csv "$@" | cell - GB/s
}

figure "bench: random-read 256M, the default prime" GB/s "$(random_read)" "--prime 3" "$(random_read --prime 3)"
