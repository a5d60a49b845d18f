#include "sheet/value.h"

#include <endian.h>

#include "base/clock.h"

/* Reals outside this range get an exponent. */
#define FIXED_MIN 1e-12
#define FIXED_MAX 1e21

#define E8 UINT64_C(100000000)
#define E16 (E8 * E8)

/* The eight digits of a number below 10^8, a byte each, with the first in the lowest. All are worked out at
 * once, in lanes, and the multiplications are divisions by 100 and 10. */
static inline uint64_t eight_digits(uint64_t value)
{
        uint64_t fours = (uint32_t) value / 10000 | (uint64_t) ((uint32_t) value % 10000) << 32;
        uint64_t hundreds = fours * 10486 >> 20 & 0x0000007f0000007f;
        uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
        uint64_t tens = twos * 103 >> 10 & 0x000f000f000f000f;
        return tens | (twos - tens * 10) << 8;
}

/* The put functions return the end of their text, and may scribble on eight bytes past it. */
static inline char *put_last(char *at, uint64_t digits, int count)
{
        uint64_t text = htole64((digits | 0x3030303030303030) >> (8 - count) * 8);
        memcpy(at, &text, sizeof(text));
        return at + count;
}

/* The value must be below 10^8. */
static inline char *put_short(char *at, uint64_t value)
{
        uint64_t digits = eight_digits(value);
        return put_last(at, digits, 8 - __builtin_ctzll(digits | UINT64_C(1) << 56) / 8);
}

static inline char *put_plain(char *at, uint64_t value)
{
        if (value < 10) {
                *at = (char) ('0' + value);
                return at + 1;
        }
        if (value < E8)
                return put_short(at, value);

        at = value < E16 ? put_short(at, value / E8)
                         : put_last(put_short(at, value / E16), eight_digits(value / E8 % E8), 8);
        return put_last(at, eight_digits(value % E8), 8);
}

static char *put_in_threes(char *at, wide_t count, char group)
{
        uint16_t threes[sizeof("340282366920938463463374607431768211455") / 3];
        size_t n = 0;

        /* Dividing 128 bits is slow, so that is done only for what does not fit in 64. */
        while (count > 999) {
                wide_t thousands = count > UINT64_MAX ? count / 1000 : (uint64_t) count / 1000;
                threes[n++] = (uint16_t) (count - thousands * 1000);
                count = thousands;
        }
        at = put_short(at, (uint64_t) count);
        while (n > 0) {
                *at = group;
                at = put_last(at + (group != 0), eight_digits(threes[--n]), 3);
        }
        return at;
}

static inline char *put_count(char *at, wide_t count, char group)
{
        return count > (group ? 999 : UINT64_MAX) ? put_in_threes(at, count, group)
                                                  : put_plain(at, (uint64_t) count);
}

/* The fraction must be above 0 and below 10^16. Returns how many decimals there are before final zeroes. */
static inline int put_fraction(char *at, uint64_t fraction, int decimals)
{
        uint64_t high = eight_digits(fraction / E8), low = eight_digits(fraction % E8);

        for (int i = decimals; i > 16; i--)
                *at++ = '0';
        if (decimals > 8)
                at = put_last(at, high, MIN(decimals, 16) - 8);
        put_last(at, low, MIN(decimals, 8));
        return decimals - (low ? __builtin_clzll(low) : 64 + __builtin_clzll(high)) / 8;
}

static inline char *put_fixed(char *at, double magnitude, const struct notation *notation)
{
        /* As far as 15 digits of FIXED_MIN reach. */
        static const double tens[] = { 1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,
                                       1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
                                       1e20, 1e21, 1e22, 1e23, 1e24, 1e25, 1e26, 1e27 };
        /* Casts, as trunc() and llround() are library calls. From 2^53 on, a double has no fraction. */
        double whole = magnitude < 0x1p53 ? (double) (int64_t) magnitude : magnitude;
        int64_t fraction = 0;
        int decimals = 2;

        if (magnitude > whole) {
                /* The binary exponent times log10(2) tells the decimal one, or one more. */
                uint64_t bits;
                memcpy(&bits, &magnitude, sizeof(bits));
                int exponent = ((int) (bits >> 52) - 1022) * 1233 >> 12;
                int significant = MAX(notation->significant, 1);

                decimals = MAX(significant - 1 - exponent, 2);
                decimals += magnitude * tens[decimals] < tens[significant - 1];
                fraction = (int64_t) ((magnitude - whole) * tens[decimals] + 0.5);
                if ((double) fraction >= tens[decimals]) {
                        whole++;
                        fraction = 0;
                }
        }
        at = put_count(at, whole < 0x1p63 ? (uint64_t) (int64_t) whole : (wide_t) whole, notation->group);

        *at = notation->point;
        if (fraction == 0)
                return notation->for_people ? mempcpy(at + 1, "00", 2) : at;

        decimals = put_fraction(at + 1, (uint64_t) fraction, decimals);
        if (notation->for_people)
                return at + 1 + MAX(decimals, 2);
        /* A spreadsheet with the other decimal mark would read 248.650 as 248650. */
        if (decimals == 3)
                at[1 + decimals++] = '0';
        return at + 1 + decimals;
}

static inline char *put_real(char *at, double real, const struct notation *notation)
{
        double magnitude = fabs(real);
        int exponent = 0;

        *at = '-';
        at += real < 0;
        if (magnitude >= FIXED_MAX || (magnitude < FIXED_MIN && magnitude > 0)) {
                exponent = (int) floor(log10(magnitude));
                magnitude = (double) (magnitude / powl(10, exponent));
        }
        at = put_fixed(at, magnitude, notation);
        return exponent == 0
                       ? at
                       : put_short(mempcpy(at, exponent < 0 ? "e-" : "e+", 2), (uint64_t) abs(exponent));
}

char *value_put_number(char *at, const struct cell *cell, const struct notation *notation)
{
        if (cell->kind == CELL_COUNT)
                return put_count(at, cell->count, notation->group);
        if (cell->kind == CELL_REAL && cell_has_value(cell))
                return put_real(at, cell->real, notation);
        return mempcpy(at, "NA", 2);
}

void value_add_count(struct buffer *out, wide_t count, char group)
{
        const struct cell cell = cell_count(count);
        value_add_number(out, &cell, &(struct notation){ .group = group });
}

void value_add_real(struct buffer *out, double real, const struct notation *notation)
{
        const struct cell cell = cell_real(real);
        value_add_number(out, &cell, notation);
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

        char text[NUMBER_SIZE], *at = put_last(text, eight_digits((uint64_t) utc.tm_year + 1900), 4);
        const int fields[] = { utc.tm_mon + 1, utc.tm_mday, utc.tm_hour, utc.tm_min, utc.tm_sec };
        for (size_t i = 0; i < ELEMENTSOF(fields); i++) {
                *at = "--T::"[i];
                at = put_last(at + 1, eight_digits((uint64_t) fields[i]), 2);
        }
        if (milliseconds) {
                *at = '.';
                at = put_last(at + 1, eight_digits(ns_since_epoch % NSEC_PER_SEC / NSEC_PER_MSEC), 3);
        }
        buffer_add(out, text, (size_t) (at - text));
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
