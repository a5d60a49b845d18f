AC_PREREQ([2.69])
AC_INIT([threadperf], [0.1.0])
AC_CONFIG_SRCDIR([lib/base/error.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-pax -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AM_PROG_AR
LT_INIT([disable-static])
PKG_PROG_PKG_CONFIG

AC_CHECK_TYPE([unsigned __int128], [], [AC_MSG_ERROR([threadperf needs a 64-bit target])])

AC_ARG_VAR([CLANG], [the compiler for the BPF programs])
AC_ARG_VAR([BPFTOOL], [bpftool, which embeds the BPF programs])
AC_CHECK_PROGS([CLANG], [clang])
AS_IF([test -z "$CLANG"], [AC_MSG_ERROR([clang is needed to build the BPF programs])])
AC_PATH_PROG([BPFTOOL], [bpftool], [], [$PATH:/usr/sbin:/sbin])
AS_IF([test -z "$BPFTOOL"], [AC_MSG_ERROR([bpftool is needed to embed the BPF programs])])
AS_CASE([$host_cpu], [aarch64], [BPF_ARCH=arm64], [x86_64], [BPF_ARCH=x86], [BPF_ARCH=other])
AC_SUBST([BPF_ARCH])
# For the BPF target clang leaves out the folder that holds <asm/types.h>.
BPF_INCLUDES=$($CLANG -v -E - </dev/null 2>&1 | sed -n '/^#include </,/^End/s|^ /|-idirafter /|p' | tr '\n' ' ')
AC_SUBST([BPF_INCLUDES])

PKG_CHECK_MODULES([BPF], [libbpf >= 1.0])
PKG_CHECK_MODULES([INIH], [inih])
PKG_CHECK_MODULES([EVENT], [libevent_core >= 2.1])
PKG_CHECK_MODULES([EVENT_HTTP], [libevent_extra >= 2.1 libevent_core])
PKG_CHECK_MODULES([CURSES], [ncursesw])
PKG_CHECK_MODULES([SYSTEMD], [libsystemd])
PKG_CHECK_MODULES([SQLITE], [sqlite3 >= 3.35])
PKG_CHECK_MODULES([JSON], [json-c])
PKG_CHECK_MODULES([PROTOBUF], [libprotobuf-c])
AC_ARG_VAR([PROTOC_C], [the protobuf-c compiler])
AC_CHECK_PROGS([PROTOC_C], [protoc-c])
AS_IF([test -z "$PROTOC_C"], [AC_MSG_ERROR([protoc-c is needed (Debian: protobuf-c-compiler)])])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])

# These three have no .pc file.
AC_CHECK_LIB([pfm], [pfm_initialize], [AC_SUBST([PFM_LIBS], [-lpfm])],
             [AC_MSG_ERROR([libpfm4 is needed (Debian: libpfm4-dev)])])
AC_CHECK_LIB([csv], [csv_write], [AC_SUBST([CSV_LIBS], [-lcsv])],
             [AC_MSG_ERROR([libcsv is needed (Debian: libcsv-dev)])])
AC_CHECK_HEADER([uthash.h], [], [AC_MSG_ERROR([uthash is needed (Debian: uthash-dev)])])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
