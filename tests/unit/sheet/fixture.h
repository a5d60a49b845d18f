/* Sheets for the tests, and their renderings. */
#pragma once

#include "tests/support/unit.h"

#include "base/cleanup.h"
#include "sheet/sheet.h"

#define _cleanup_sheet_ _cleanup_(sheet_freep)

#define NA ((struct cell){ .kind = CELL_NA })
#define BLANK ((struct cell){ .kind = CELL_BLANK })
#define STYLE(...) (&(struct sheet_style){ __VA_ARGS__ })
#define ADD_ROW(sheet, ...) add_row(sheet, (struct cell[]){ __VA_ARGS__ })

/* 2027-01-02T13:12:17.045 */
#define SOME_MOMENT UINT64_C(1798895537045000000)

void add_column(struct sheet *sheet, const char *name, enum column_kind kind, enum unit unit);
void add_row(struct sheet *sheet, const struct cell *cells);
/* watch, pool, threads, task-clock, page-faults, ipc, time and status, with three rows. */
struct sheet *pool_sheet(const char *watch);

/* These results hold until the next call of any of them. */
const char *render(const struct sheet *sheet, const struct sheet_style *style, enum sheet_part part);
/* The result of a sheet of one cell. */
const char *render_cell(enum format format, enum column_kind kind, enum unit unit, struct cell cell);

/* Runs a program with the input on its stdin. Returns its exit status, or -ENOENT if it is not installed. */
int run_program(const char *const *arguments, const char *input);
/* Comes before any allocation: a skip jumps past cleanups. */
void require_promtool(void);
void assert_promtool_accepts(const char *exposition);
