#include "tests/unit/sheet/fixture.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/file.h"

void add_column(struct sheet *sheet, const char *name, enum column_kind kind, enum unit unit)
{
        struct column column = { .name = name, .kind = kind, .unit = unit, .id = COLUMN_NO_ID };
        assert_int_equal(sheet_add_column(sheet, &column), 0);
}

void add_row(struct sheet *sheet, const struct cell *cells)
{
        struct cell *row = sheet_add_row(sheet);
        assert_non_null(row);
        for (size_t i = 0; row && i < sheet_column_count(sheet); i++)
                row[i] = cells[i];
}

struct sheet *pool_sheet(const char *watch)
{
        static const struct column columns[] = {
                { "watch", COLUMN_TEXT, UNIT_NONE, COLUMN_NO_ID, .width = 3 },
                { "pool", COLUMN_TEXT, UNIT_NONE, .id = COLUMN_NO_ID },
                { "threads", COLUMN_THREADS, UNIT_COUNT, .id = COLUMN_NO_ID },
                { "task-clock", COLUMN_TOTAL, UNIT_NANOSECONDS, .id = 1 },
                { "page-faults", COLUMN_TOTAL, UNIT_COUNT, .id = 4 },
                { "ipc", COLUMN_GAUGE, UNIT_NONE, .id = 100 },
                { "time", COLUMN_TIME, UNIT_NANOSECONDS, .id = -1 },
                { "status", COLUMN_STATUS, UNIT_NONE, .id = COLUMN_NO_ID },
        };
        struct sheet *sheet = sheet_new();
        for (size_t i = 0; i < ELEMENTSOF(columns); i++)
                assert_int_equal(sheet_add_column(sheet, &columns[i]), 0);

        struct cell name = cell_text(watch), time = cell_count(2000000000), scaled = cell_count(1234567);
        scaled.share = 0.25F;
        ADD_ROW(sheet, name, cell_text("gc"), cell_count(2), cell_count(950), cell_count(0), cell_real(1.5),
                time, cell_count(0));
        ADD_ROW(sheet, name, cell_text("io-*"), cell_count(1200), cell_count(1500000001), scaled, NA, time,
                cell_count(STATUS_NA | STATUS_SCALED));
        ADD_ROW(sheet, name, cell_text("(exited)"), cell_count(7), cell_count(12345678), cell_count(42),
                cell_real(0.125), time, cell_count(0));
        return sheet;
}

const char *render(const struct sheet *sheet, const struct sheet_style *style, enum sheet_part part)
{
        static struct buffer out;

        buffer_clear(&out);
        assert_int_equal(sheet_render(sheet, style, part, &out), 0);
        return buffer_text(&out);
}

const char *render_cell(enum format format, enum column_kind kind, enum unit unit, struct cell cell)
{
        _cleanup_sheet_ struct sheet *sheet = sheet_new();

        add_column(sheet, "x", kind, unit);
        add_row(sheet, &cell);
        return render(sheet, STYLE(.format = format, .fit = true), SHEET_RESULT);
}

int run_program(const char *const *arguments, const char *input)
{
        _cleanup_close_ int fd = memfd_create("input", MFD_CLOEXEC);
        assert_int_equal(file_write_all(fd, input, strlen(input)), 0);
        assert_int_equal(lseek(fd, 0, SEEK_SET), 0);

        pid_t pid;
        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_adddup2(&actions, fd, STDIN_FILENO);
        int r = posix_spawnp(&pid, arguments[0], &actions, NULL, (char *const *) arguments, environ);
        posix_spawn_file_actions_destroy(&actions);
        if (r != 0)
                return -r;

        int status;
        assert_int_equal(waitpid(pid, &status, 0), pid);
        assert_true(WIFEXITED(status));
        return WEXITSTATUS(status);
}

static int promtool_check(const char *exposition)
{
        return run_program((const char *[]){ "promtool", "check", "metrics", NULL }, exposition);
}

void require_promtool(void)
{
        if (promtool_check("") == -ENOENT) {
                print_message("# promtool is not installed\n");
                skip();
        }
}

void assert_promtool_accepts(const char *exposition)
{
        assert_int_equal(promtool_check(exposition), 0);
}
