#!/usr/bin/env bats
# libthreadperf as programs get it. tests/unit/api/ has its behaviour, as root and as an ordinary user.
source "$BATS_TEST_DIRNAME/harness.bash"

before_test() {
        is_privileged || need_user_counters
        PATH=$BUILD/tests/library:$PATH
}

install_library() {
        ! is_sanitized || skip "a sanitized library needs its runtime linked first"
        make -s -C "$BUILD" DESTDIR="$WORK/root" install-libLTLIBRARIES install-includeHEADERS \
                install-nodist_pkgconfigDATA >install.log 2>&1 || fail "$(<install.log)"
        LIBRARY=$(find "$WORK/root" -name libthreadperf.so)
        export PKG_CONFIG_SYSROOT_DIR=$WORK/root PKG_CONFIG_LIBDIR=${LIBRARY%/*}/pkgconfig \
                PKG_CONFIG_ALLOW_SYSTEM_CFLAGS=1 PKG_CONFIG_ALLOW_SYSTEM_LIBS=1 LD_LIBRARY_PATH=${LIBRARY%/*}
}

# run_example COMPILER OPTION...
run_example() {
        need_program "$1"
        install_library
        # shellcheck disable=SC2046
        "$@" -Wall -Wextra -Wpedantic -Werror -o example "$SOURCE/examples/sort.c" $(pkg-config --cflags --libs threadperf)
        run -0 ./example
        [[ ${lines[0]} =~ ^filling\ took\ [1-9][0-9]*\ page\ faults$ ]] || fail "$output"
        [[ ${lines[2]} =~ ^sort\ +[0-9]+\ +example\ +1,000\ .*\ ok$ ]] || fail "$output"
}

@test "the example builds against the installed library as C" {
        run_example cc -std=c99
}

@test "the example builds against the installed library as C++" {
        run_example c++ -x c++ -std=c++11
}

@test "it exports the functions of its header, versioned, and nothing else" {
        install_library
        assert_equal "$(nm -D --defined-only "$LIBRARY" | awk '$2 != "A" { print $3 }' | sort)" \
                "$(cc -E -P "$SOURCE/lib/api/threadperf.h" | grep -oE '\bthreadperf_[a-z_]+\(' | sed 's/(/@@THREADPERF_1/' | sort)"
}

@test "it links only libpfm4, libcsv, libm and libc, and neither prints nor exits" {
        install_library
        objdump -p "$LIBRARY" | awk '$1 == "NEEDED" { print $2 }' >needed
        assert_contains "$(<needed)" libpfm.so
        run -1 grep -vE '^(lib(pfm|csv|m|c)|ld[^.]*)\.so' needed
        nm -D --undefined-only "$LIBRARY" >imports
        run -1 grep -E ' _*(_?exit|v?f?printf(_chk)?|f?puts|perror|v?(err|warn)x?|syslog|stdout|stderr)@' imports
}

@test "it is unmoved by a host's Turkish locale and use of libpfm4" {
        need_program localedef
        localedef -i tr_TR -f UTF-8 "$WORK/tr_TR.UTF-8" || skip "needs the sources of the locales"
        env LOCPATH="$WORK" LC_ALL=tr_TR.UTF-8 library-host >sheet
        assert_equal "$(rows sheet status=ok eighths=0.3125)" 2
        assert_between "$(sum sheet faults)" 4000 4300
}

# check_fast_path root|user
check_fast_path() {
        library-fast-path "${SEED:-1}" 4000 "$1" >sums
        assert_between "$(cell sums faults)" 1000 1000000
        assert_between "$(cell sums switches)" 400 1000000
        (($(nproc) == 1)) || assert_between "$(cell sums migrations)" 100 1000000
}

@test "the fast path agrees with plain reads under preemption and migration" {
        need_root
        check_fast_path root
}

@test "the fast path agrees with plain reads for an ordinary user" {
        need_user_counters
        [[ -e /proc/self/sched ]] || skip "this kernel does not show migrations to ordinary users"
        check_fast_path user
}

@test "regions are clean under ThreadSanitizer" {
        local flags=(-std=gnu11 -g -fsanitize=thread -include "$BUILD/config.h" -I"$SOURCE/lib" -I"$SOURCE" -DHASH_NONFATAL_OOM=1)
        echo 'int main(void) { return 0; }' >probe.c
        # The sanitizer cannot cope with the wide address randomization of newer kernels.
        cc "${flags[@]}" probe.c -lcmocka -o probe && setarch -R ./probe || skip "needs ThreadSanitizer and cmocka"

        cc "${flags[@]}" -ffunction-sections -fdata-sections -Wl,--gc-sections -o regions \
                "$SOURCE/tests/unit/api/region.c" "$SOURCE"/lib/{api,counter,metric,base}/*.c \
                "$SOURCE"/lib/sheet/{csv,order,printf,sheet,spreadsheet,value}.c -lcmocka -lpfm -lcsv -lm
        run -0 env -u CMOCKA_MESSAGE_OUTPUT TSAN_OPTIONS=halt_on_error=1 setarch -R ./regions
        assert_contains "$output" "PASSED"
}

@test "a loop of N instructions reads N on this machine's PMU" {
        library-loop instructions:u 100000000 1 >sheet
        [[ $(cell sheet status) != na ]] || skip "needs a PMU"
        assert_near "$(cell sheet instructions:u)" 100000000 0.1%
}
