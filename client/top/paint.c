#include "client/top/paint.h"

#include <curses.h>
#include <locale.h>
#include <math.h>
#include <wchar.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "client/output.h"

enum {
        ESCAPE_DELAY_MS = 25,
        CHARACTERS_MAX = 1024,
};

static SCREEN *screen;
static attr_t looks[LOOK_COUNT] = {
        [LOOK_TITLE] = A_BOLD,     [LOOK_HEAD] = A_BOLD,    [LOOK_SORTED] = A_BOLD | A_REVERSE,
        [LOOK_CURSOR] = A_REVERSE, [LOOK_WARNING] = A_BOLD,
};

static void add_color(enum look look, short color)
{
        init_pair((short) look, color, -1);
        looks[look] |= (attr_t) COLOR_PAIR(look);
}

int paint_begin(struct error *error)
{
        /* Only this much of the locale: numbers from the daemon have a point in any. */
        setlocale(LC_CTYPE, "");
        screen = newterm(NULL, stdout, stdin);
        if (!screen || !tigetstr("cup")) {
                paint_end();
                error_set(error, -ENOTTY, "cannot draw on a terminal of type '%.40s'", getenv("TERM") ?: "");
                return error_remedy(error, -ENOTTY, "set TERM, as to xterm, or use 'perfctl stat -I 1s'");
        }

        cbreak();
        noecho();
        curs_set(0);
        keypad(stdscr, TRUE);
        nodelay(stdscr, TRUE);
        set_escdelay(ESCAPE_DELAY_MS);
        if (output_takes_color(STDOUT_FILENO) && has_colors() && start_color() == OK &&
            use_default_colors() == OK) {
                add_color(LOOK_HEAD, COLOR_CYAN);
                add_color(LOOK_SORTED, COLOR_CYAN);
                add_color(LOOK_TRAIL, COLOR_GREEN);
                add_color(LOOK_WARNING, COLOR_YELLOW);
        }
        return 0;
}

void paint_end(void)
{
        if (!screen)
                return;
        endwin();
        delscreen(TAKE_PTR(screen));
}

/* What the locale cannot show becomes a question mark. */
static size_t widen(const char *text, wchar_t wide[CHARACTERS_MAX])
{
        _cleanup_(buffer_done) struct buffer printable = { 0 };
        size_t count = 0;

        text_add_printable(&printable, text);
        for (text = printable.failed ? "?" : buffer_text(&printable); *text && count < CHARACTERS_MAX;
             count++) {
                uint32_t character;
                text += text_decode(text, &character);
                wide[count] = wcwidth((wchar_t) character) < 0 ? L'?' : (wchar_t) character;
        }
        return count;
}

int paint_width(const char *text)
{
        wchar_t wide[CHARACTERS_MAX];
        return wcswidth(wide, widen(text, wide));
}

int paint_text(int y, int x, int width, bool to_right, enum look look, const char *text)
{
        wchar_t wide[CHARACTERS_MAX];
        size_t count = widen(text, wide);
        int used = wcswidth(wide, count);

        width = MIN(width, COLS - x);
        if (width <= 0 || y < 0 || y >= LINES)
                return 0;

        bool cut = used > width;
        while (cut && used >= width && count > 0)
                used -= wcwidth(wide[--count]);

        attr_set(looks[look] & ~A_COLOR, (short) PAIR_NUMBER((int) looks[look]), NULL);
        mvhline(y, x, ' ' | looks[look], width);
        mvaddnwstr(y, x + (to_right ? width - used - cut : 0), wide, (int) count);
        if (cut)
                addch('>');
        return used + cut;
}

void paint_sparkline(int y, int x, enum look look, const float *values, int count, float least)
{
        static const wchar_t blocks[] = L"▁▂▃▄▅▆▇█", plain[] = L"_.,-=+*#";
        const wchar_t *bars = wcwidth(blocks[0]) == 1 ? blocks : plain;
        float highest = least;

        for (int i = 0; i < count; i++)
                highest = fmaxf(highest, values[i]);
        paint_text(y, x, count, false, look, "");
        for (int i = 0; i < count; i++)
                if (values[i] >= 0)
                        mvaddnwstr(y, x + i, &bars[lroundf(values[i] / highest * 7)], 1);
}
