#!/usr/bin/env bats
# Each way to get threadperf gives programs that work away from any source or build folder.
# It builds the project three times, so `make check-install` runs it, and `make check` does not.
source "$BATS_TEST_DIRNAME/harness.bash"

setup_file() {
        make -s -C "$BUILD" dist-gzip "distdir=threadperf-release"
        mv "$BUILD/threadperf-release.tar.gz" "$BATS_FILE_TMPDIR"
}

before_test() {
        PATH=${PATH#"$BUILD":}
        unset MAKEFLAGS MAKELEVEL THREADPERF_SOCKET
        CC=$(sed -n 's/^CC = //p' "$BUILD/Makefile")
        export CC
        is_privileged || need_user_counters
}

unpack_tarball() {
        mkdir source
        tar -xf "$BATS_FILE_TMPDIR/threadperf-release.tar.gz" -C source --strip-components=1
}

# install_from_source [CONFIGURE-OPTION...]
install_from_source() {
        (cd source && ./configure -q --disable-dependency-tracking CFLAGS=-O0 "$@" && make -s -j"$(nproc)" install)
        rm -rf source
}

# assert_counts PERFCTL: with no daemon on that socket, it must find its own.
assert_counts() {
        "$1" --socket "$WORK/none" stat -e page-faults:u -f csv -o sheet -- \
                workload threads=2 [ name=io-% sleep=500 fault=1000 sleep=500 ]
        assert_between "$(cell sheet page-faults:u 'pool=io-*')" 2000 2020
}

# assert_library_works FOLDER: the one that holds libthreadperf.so.
assert_library_works() {
        local flags
        flags=$(PKG_CONFIG_LIBDIR=$1/pkgconfig pkg-config --cflags --libs threadperf)
        eval "$CC -o sort '$SOURCE/examples/sort.c' $flags"
        LD_LIBRARY_PATH=$1 ./sort >sorted
        assert_contains "$(<sorted)" task-clock
}

@test "the Debian packages have no lintian errors, and count when unpacked" {
        need_program dpkg-buildpackage dh lintian
        unpack_tarball
        (cd source && DEB_BUILD_OPTIONS="nocheck noopt noautodbgsym parallel=$(nproc)" dpkg-buildpackage -b -uc -us)
        rm -rf source
        lintian --fail-on error ./*.changes

        local package
        for package in ./*.deb; do dpkg-deb -x "$package" root; done
        assert_counts root/usr/bin/perfctl
        root/usr/sbin/threadperfd --check-config --config root/etc/threadperf/threadperf.conf
        PKG_CONFIG_SYSROOT_DIR=$WORK/root assert_library_works "$WORK"/root/usr/lib/*-linux-gnu
}

@test "the tarball installs and counts, also after the installation has moved" {
        unpack_tarball
        install_from_source --prefix="$WORK/local"
        assert_counts local/bin/perfctl
        assert_library_works "$WORK/local/lib"
        mv local moved
        assert_counts moved/bin/perfctl
}

@test "a clone installs and counts under an odd prefix, and its unit names that daemon" {
        [[ -e $SOURCE/.git ]] || skip "the sources are not a git checkout"
        need_program git systemd-analyze
        local prefix=$WORK/opt/thread+perf_0.1/größe
        git clone -q "file://$SOURCE" source
        autoreconf -i source
        install_from_source --prefix="$prefix" --sbindir="$prefix/daemons/64"

        ln -s "$prefix/bin/perfctl" perfctl
        assert_counts ./perfctl
        assert_contains "$(<"$prefix/lib/systemd/system/threadperfd.service")" "$prefix/daemons/64/threadperfd"
        systemd-analyze verify --man=no "$prefix"/lib/systemd/system/threadperfd.{service,socket}
        systemd-analyze security --offline=true --threshold=20 "$prefix/lib/systemd/system/threadperfd.service"
}
