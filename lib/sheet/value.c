#include "sheet/value.h"

#include <stdlib.h>

#include "base/clock.h"

enum {
        /* 39 digits, 12 marks between them, a sign, and a fraction. */
        NUMBER_SIZE = 96,
};

/* Reals outside this range get an exponent. */
#define FIXED_MIN 1e-12
#define FIXED_MAX 1e21

/* These write backwards from `end`, and return where the text starts. */
static char *put_digits(char *end, uint64_t value, ptrdiff_t at_least)
{
        static const char pairs[] = "00010203040506070809101112131415161718192021222324"
                                    "25262728293031323334353637383940414243444546474849"
                                    "50515253545556575859606162636465666768697071727374"
                                    "75767778798081828384858687888990919293949596979899";
        char *start = end;

        for (; value >= 10; value /= 100) {
                start -= 2;
                memcpy(start, pairs + value % 100 * 2, 2);
        }
        if (value > 0)
                *--start = (char) ('0' + value);
        while (end - start < at_least)
                *--start = '0';
        return start;
}

static char *put_count(char *end, wide_t count, char group)
{
        /* Dividing 128 bits is slow, so that is done only for what does not fit in 64. */
        while (count > (group ? 999 : UINT64_MAX)) {
                wide_t thousands = count > UINT64_MAX ? count / 1000 : (uint64_t) count / 1000;
                end = put_digits(end, (uint64_t) (count - thousands * 1000), 3);
                if (group)
                        *--end = group;
                count = thousands;
        }
        return put_digits(end, (uint64_t) count, 1);
}

void value_add_count(struct buffer *out, wide_t count, char group)
{
        char text[NUMBER_SIZE], *end = text + sizeof(text);
        const char *start = put_count(end, count, group);
        buffer_add(out, start, (size_t) (end - start));
}

static void add_fixed(struct buffer *out, double magnitude, const struct notation *notation)
{
        /* As far as 15 digits of FIXED_MIN reach. */
        static const double tens[] = { 1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,
                                       1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
                                       1e20, 1e21, 1e22, 1e23, 1e24, 1e25, 1e26, 1e27 };
        double enough = tens[MAX(notation->significant, 1) - 1];

        ptrdiff_t decimals = 2;
        while (magnitude > 0 && magnitude * tens[decimals] < enough)
                decimals++;
        double scale = tens[decimals];

        /* Casts, as trunc() and llround() are library calls. From 2^53 on, a double has no fraction. */
        double whole = magnitude < 0x1p53 ? (double) (int64_t) magnitude : magnitude;
        uint64_t fraction = (uint64_t) (int64_t) ((magnitude - whole) * scale + 0.5);
        if ((double) fraction >= scale) {
                whole++;
                fraction = 0;
        }
        for (; decimals > (notation->for_people ? 2 : 0) && fraction % 10 == 0; decimals--)
                fraction /= 10;

        char text[NUMBER_SIZE], *end = text + sizeof(text), *start = end;
        /* A spreadsheet with the other decimal mark would read 248.650 as 248650. */
        if (decimals == 3 && !notation->for_people)
                *--start = '0';
        if (decimals > 0) {
                start = put_digits(start, fraction, decimals);
                *--start = notation->point;
        }
        start = put_count(start, whole < 0x1p64 ? (uint64_t) whole : (wide_t) whole, notation->group);
        buffer_add(out, start, (size_t) (end - start));
}

void value_add_real(struct buffer *out, double real, const struct notation *notation)
{
        double magnitude = fabs(real);

        if (real < 0)
                buffer_putc(out, '-');
        if (magnitude == 0 || (magnitude >= FIXED_MIN && magnitude < FIXED_MAX)) {
                add_fixed(out, magnitude, notation);
                return;
        }

        int exponent = (int) floor(log10(magnitude));
        add_fixed(out, (double) (magnitude / powl(10, exponent)), notation);
        buffer_puts(out, exponent < 0 ? "e-" : "e+");
        value_add_count(out, (wide_t) abs(exponent), 0);
}

void value_add_number(struct buffer *out, const struct cell *cell, const struct notation *notation)
{
        if (cell->kind == CELL_COUNT)
                value_add_count(out, cell->count, notation->group);
        else if (cell->kind == CELL_REAL && cell_has_value(cell))
                value_add_real(out, cell->real, notation);
        else
                buffer_puts(out, "NA");
}

void cell_render_bare(const struct cell *cell, struct buffer *out)
{
        value_add_number(out, cell, &NOTATION_PLAIN);
}

void value_add_timestamp(struct buffer *out, uint64_t ns_since_epoch, bool milliseconds)
{
        time_t seconds = (time_t) (ns_since_epoch / NSEC_PER_SEC);
        struct tm utc;
        gmtime_r(&seconds, &utc);

        char text[] = "YYYY-MM-DDThh:mm:ss.mmm";
        put_digits(text + 4, (uint64_t) utc.tm_year + 1900, 4);
        put_digits(text + 7, (uint64_t) utc.tm_mon + 1, 2);
        put_digits(text + 10, (uint64_t) utc.tm_mday, 2);
        put_digits(text + 13, (uint64_t) utc.tm_hour, 2);
        put_digits(text + 16, (uint64_t) utc.tm_min, 2);
        put_digits(text + 19, (uint64_t) utc.tm_sec, 2);
        put_digits(text + 23, ns_since_epoch % NSEC_PER_SEC / NSEC_PER_MSEC, 3);
        buffer_add(out, text, milliseconds ? 23 : 19);
}

void value_add_status(struct buffer *out, uint32_t status)
{
        static const char *const words[] = { "na", "scaled", "polled", "lost", "gap" };

        if (status == 0)
                buffer_puts(out, "ok");
        for (size_t i = 0; status != 0 && i < ELEMENTSOF(words); i++, status >>= 1) {
                if (!(status & 1))
                        continue;
                buffer_puts(out, words[i]);
                if (status > 1)
                        buffer_putc(out, ' ');
        }
}
