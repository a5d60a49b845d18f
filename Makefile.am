# One non-recursive build. Each folder's local.am adds its part to these lists.
ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -include config.h -I$(top_srcdir)/lib -I$(top_srcdir) -I$(top_builddir) \
	-DHASH_NONFATAL_OOM=1 \
	-DSYSCONFDIR='"$(sysconfdir)"' -DLOCALSTATEDIR='"$(localstatedir)"' \
	-DBINDIR='"$(bindir)"' -DSBINDIR='"$(sbindir)"' -DPKGLIBEXECDIR='"$(pkglibexecdir)"' \
	-DPKGDATADIR='"$(pkgdatadir)"'
AM_CFLAGS = -std=gnu11 -Wall -Wextra -ffunction-sections -fdata-sections
AM_LDFLAGS = -Wl,--as-needed -Wl,--gc-sections

bin_PROGRAMS =
sbin_PROGRAMS =
pkglibexec_PROGRAMS =
check_PROGRAMS =
EXTRA_PROGRAMS =
lib_LTLIBRARIES =
noinst_LTLIBRARIES =
check_LTLIBRARIES =
dist_man_MANS =
unit_tests =
TESTS =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = LICENSE README.md docs

include lib/base/local.am
include lib/sheet/local.am
include lib/metric/local.am
include lib/counter/local.am
include lib/wire/local.am
include lib/config/local.am
include lib/api/local.am
include daemon/local.am
include client/local.am
include conf/local.am
include systemd/local.am
include debian/local.am
include man/local.am
include scripts/local.am
include tests/local.am
