#include "client/top/view.h"

#include <curses.h>
#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>

#include "base/array.h"

#define CONTROL(letter) ((letter) &0x1f)

enum {
        ESCAPE = 0x1b,
        DELETE = 0x7f,
};

void view_init(struct view *view)
{
        *view = (struct view){ .pools.sort = FIELD_CPU, .threads.sort = FIELD_CPU };
}

void view_done(struct view *view)
{
        buffer_done(&view->pool_title);
        strings_done(&view->notes);
        free(view->rows);
}

void view_start_over(struct view *view)
{
        view_done(view);
        view_init(view);
}

size_t view_field_count(const struct view *view)
{
        return FIELD_COLUMNS + (view->step ? view->step->n_columns : 0);
}

bool view_has_field(const struct view *view, size_t field)
{
        switch (field) {
        case FIELD_PID:
        case FIELD_TID:
                return view->opened;
        case FIELD_UNIT:
        case FIELD_PROCESS:
        case FIELD_THREADS:
        case FIELD_TRAIL:
        case FIELD_BUSIEST:
                return !view->opened;
        default:
                return true;
        }
}

const char *entry_text(const struct entry *entry, size_t field)
{
        if (field == FIELD_UNIT)
                return entry->unit;
        return field == FIELD_PROCESS ? entry->process : field == FIELD_NAME ? entry->name : NULL;
}

double entry_number(const struct view *view, const struct entry *entry, size_t field)
{
        switch (field) {
        case FIELD_PID:
                return entry->pid;
        case FIELD_TID:
                return entry->tid;
        case FIELD_THREADS:
                return entry->threads;
        case FIELD_CPU:
                return entry->cpu;
        case FIELD_SHARE:
                return view->whole->cpu == 0 ? 0 : 100 * entry->cpu / view->whole->cpu;
        case FIELD_BUSIEST:
                return entry->n_listed > 0 ? view->step->threads.items[entry->first].cpu : 0;
        default:
                return field < FIELD_COLUMNS ? 0 : view->step->values[entry->values + field - FIELD_COLUMNS];
        }
}

static int compare_field(const struct view *view, const struct entry *a, const struct entry *b, size_t field)
{
        if (entry_text(a, field))
                return strcasecmp(entry_text(a, field), entry_text(b, field));

        double x = entry_number(view, a, field), y = entry_number(view, b, field);
        return field == FIELD_PID || field == FIELD_TID ? COMPARE(x, y) : COMPARE(y, x);
}

static int compare_rows(const void *a_pointer, const void *b_pointer, void *context)
{
        const struct entry *a = *(const struct entry *const *) a_pointer,
                           *b = *(const struct entry *const *) b_pointer;
        const struct view *view = context;
        const struct listing *listing = VIEW_LISTING(view);

        /* NA comes last either way. */
        int r = !!isnan(entry_number(view, a, listing->sort)) - !!isnan(entry_number(view, b, listing->sort));
        return r ?: compare_field(view, a, b, listing->sort) * (listing->reversed ? -1 : 1)
                 ?: compare_field(view, a, b, FIELD_PROCESS)
                 ?: compare_field(view, a, b, FIELD_NAME)
                 ?: COMPARE(a->id, b->id);
}

static bool matches(const char *filter, const struct entry *entry)
{
        const char *const names[] = { entry->unit, entry->process, entry->name };

        for (size_t i = 0; i < ELEMENTSOF(names); i++)
                if (strcasestr(names[i], filter) || fnmatch(filter, names[i], FNM_CASEFOLD) == 0)
                        return true;
        return false;
}

static const struct entry *find_opened(const struct view *view)
{
        for (size_t i = 0; i < view->step->pools.count; i++)
                if (view->step->pools.items[i].id == view->pools.selected)
                        return &view->step->pools.items[i];
        return NULL;
}

int view_arrange(struct view *view)
{
        const struct step *step = view->step;
        struct listing *listing = VIEW_LISTING(view);

        view->n_rows = 0;
        view->whole = !step ? NULL : view->opened ? find_opened(view) : &step->total;
        if (!view->whole)
                return 0;

        size_t count = view->opened ? view->whole->n_listed : step->pools.count;
        if (array_reserve(&view->rows, &view->rows_capacity, count + 1, sizeof(const struct entry *)) < 0)
                return -ENOMEM;
        for (size_t i = 0; i < count; i++) {
                const struct entry *entry =
                        view->opened ? &step->threads.items[view->whole->first + i] : &step->pools.items[i];
                if (matches(listing->filter, entry))
                        view->rows[view->n_rows++] = entry;
        }
        qsort_r(view->rows, view->n_rows, sizeof(const struct entry *), compare_rows, view);

        /* A thread that was renamed is listed twice: the cursor may rest on either. */
        bool stays = listing->cursor < view->n_rows && view->rows[listing->cursor]->id == listing->selected;
        for (size_t i = 0; listing->moved && !stays && i < view->n_rows; i++)
                if (view->rows[i]->id == listing->selected)
                        listing->cursor = i;
        listing->cursor = listing->moved ? MIN(listing->cursor, MAX(view->n_rows, 1) - 1) : 0;
        return 0;
}

static void move_cursor(struct view *view, size_t up, size_t down)
{
        struct listing *listing = VIEW_LISTING(view);

        if (view->n_rows == 0)
                return;
        listing->cursor = MIN(listing->cursor - MIN(up, listing->cursor) + down, view->n_rows - 1);
        listing->selected = view->rows[listing->cursor]->id;
        listing->moved = listing->cursor > 0;
}

static void shift_sort(struct view *view, bool right)
{
        struct listing *listing = VIEW_LISTING(view);
        size_t count = view_field_count(view), field = listing->sort;

        do
                field = (field + (right ? 1 : count - 1)) % count;
        while (!view_has_field(view, field) || field == FIELD_SHARE || field == FIELD_TRAIL ||
               field == FIELD_STATUS);
        listing->sort = field;
        listing->reversed = listing->moved = false;
}

static void open_pool(struct view *view)
{
        if (view->opened || view->n_rows == 0)
                return;

        const struct entry *pool = view->rows[view->pools.cursor];
        buffer_clear(&view->pool_title);
        buffer_printf(&view->pool_title, "pool %s%s%s%s%s", pool->name, *pool->process ? " of " : "",
                      pool->process, *pool->unit ? " in " : "", pool->unit);
        view->pools.selected = pool->id;
        view->threads = (struct listing){ .sort = view->threads.sort, .reversed = view->threads.reversed };
        view->opened = true;
}

static void go_back(struct view *view)
{
        struct listing *listing = VIEW_LISTING(view);

        if (*listing->filter)
                *listing->filter = '\0';
        else
                view->opened = false;
}

static void type(struct view *view, int key)
{
        struct listing *listing = VIEW_LISTING(view);
        char *filter = listing->filter;
        size_t length = strlen(filter);

        if (key == KEY_BACKSPACE || key == DELETE || key == '\b') {
                while (length > 0 && (filter[--length] & 0xc0) == 0x80)
                        ;
        } else if (key == ESCAPE || key == CONTROL('u')) {
                length = 0;
        } else if (key >= ' ' && key <= 0xff && length + 1 < sizeof(listing->filter)) {
                filter[length++] = (char) key;
        }
        filter[length] = '\0';
        listing->moved = false;
        view->typing = key != ESCAPE && key != '\n' && key != KEY_ENTER;
}

static bool navigate(struct view *view, int key, size_t page)
{
        if (key == KEY_UP || key == 'k' || key == KEY_PPAGE)
                move_cursor(view, key == KEY_PPAGE ? page : 1, 0);
        else if (key == KEY_DOWN || key == 'j' || key == KEY_NPAGE)
                move_cursor(view, 0, key == KEY_NPAGE ? page : 1);
        else if (key == KEY_HOME || key == 'g')
                move_cursor(view, view->n_rows, 0);
        else if (key == KEY_END || key == 'G')
                move_cursor(view, 0, view->n_rows);
        else if (key == KEY_LEFT || key == '<')
                shift_sort(view, false);
        else if (key == KEY_RIGHT || key == '>' || key == 's')
                shift_sort(view, true);
        else if (key == '\n' || key == KEY_ENTER)
                open_pool(view);
        else if (key == ESCAPE || key == KEY_BACKSPACE || key == DELETE)
                go_back(view);
        else
                return false;
        return true;
}

enum action view_press(struct view *view, int key, size_t page)
{
        if (key == KEY_RESIZE)
                return ACTION_NONE;
        if (view->helping) {
                view->helping = false;
                return ACTION_NONE;
        }
        if (view->typing) {
                type(view, key);
                return ACTION_NONE;
        }
        if (navigate(view, key, page))
                return ACTION_NONE;

        switch (key) {
        case 'r':
                VIEW_LISTING(view)->reversed ^= true;
                VIEW_LISTING(view)->moved = false;
                return ACTION_NONE;
        case '/':
                view->typing = true;
                return ACTION_NONE;
        case ' ':
        case 'p':
                view->paused ^= true;
                return ACTION_NONE;
        case '?':
        case 'h':
        case KEY_F(1):
                view->helping = true;
                return ACTION_NONE;
        case CONTROL('l'):
                clearok(curscr, TRUE);
                return ACTION_NONE;
        case 'w':
        case '\t':
                return ACTION_NEXT_WATCH;
        case 'W':
        case KEY_BTAB:
                return ACTION_PREVIOUS_WATCH;
        default:
                return key == 'q' ? ACTION_QUIT : ACTION_NONE;
        }
}
