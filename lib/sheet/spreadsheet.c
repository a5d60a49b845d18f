/* Spreadsheets differ by maker, version and language, so this describes all that they might convert: digits,
 * with nothing but the marks and words of numbers, sums of money, dates and times around them. */
#include "sheet/spreadsheet.h"

#include "base/text.h"

enum {
        WORD_SIZE = sizeof(" donnerstag ")
};

/* In English and German. */
static const char truth_words[] = " true false wahr falsch ";
static const char date_and_money_words[] =
        " jan feb mar apr may jun jul aug sep sept oct nov dec january february march april june july august"
        " september october november december mär mrz mai okt dez januar februar märz juni juli oktober"
        " dezember jän jänner mon tue wed thu fri sat sun monday tuesday wednesday thursday friday saturday "
        "sunday"
        " mo di mi do fr sa so montag dienstag mittwoch donnerstag freitag samstag sonntag eur usd gbp chf ";
/* As in 1e5, 2027-01-02T13:12 and 5 pm. */
static const char words_after_digits[] = " e t a p am pm ";

static const char *const error_values[] = { "#N/A",   "#NV",   "#DIV/0!", "#NAME?",  "#NULL!", "#NUM!",
                                            "#ZAHL!", "#REF!", "#BEZUG!", "#VALUE!", "#WERT!" };

static bool is_digit(uint32_t character)
{
        return (character >= '0' && character <= '9') || (character >= U'０' && character <= U'９');
}

static bool is_space(uint32_t character)
{
        return character == ' ' || (character >= '\t' && character <= '\r') || character == 0xa0 ||
               character == 0x202f;
}

static bool is_mark(uint32_t character)
{
        if (character < 0x80)
                return strchr(".,:/-+%()$'", (int) character);
        return character == U'€' || character == U'£' || character == U'¥' || character == U'−' ||
               character == U'’';
}

/* The length of the run of letters at the start. */
static size_t word_length(const char *text)
{
        for (size_t length = 0;;) {
                int lower = text[length] | 0x20;
                if (lower >= 'a' && lower <= 'z')
                        length++;
                else if (startswith(text + length, "ä") || startswith(text + length, "Ä"))
                        length += strlen("ä");
                else
                        return length;
        }
}

static bool word_is_in(const char *list, const char *text, size_t length)
{
        if (length + 3 > WORD_SIZE)
                return false;

        /* One bit makes a letter small, also in both bytes of an Ä. */
        char word[WORD_SIZE] = " ";
        for (size_t i = 0; i < length; i++)
                word[i + 1] = (char) (text[i] == "ä"[0] ? text[i] : text[i] | 0x20);
        word[length + 1] = ' ';
        return strstr(list, word);
}

static const char *skip_spaces(const char *text)
{
        uint32_t character;
        size_t length;

        while ((length = text_decode(text, &character)) > 0 && is_space(character))
                text += length;
        return text;
}

static bool reads_as_number(const char *text)
{
        /* Most names have no digit, or end in a pool's star. Looking words up costs far more than this. */
        const char *telling = text;
        while (*telling && *telling != '*' && (uint8_t) *telling < 0x80 && !is_digit((uint8_t) *telling))
                telling++;
        if (!*telling || strchr(telling, '*'))
                return false;

        bool has_digit = false;
        for (size_t length; *text; text += length) {
                length = word_length(text);
                if (length > 0) {
                        if (!word_is_in(date_and_money_words, text, length) &&
                            !(has_digit && word_is_in(words_after_digits, text, length)))
                                return false;
                        continue;
                }

                uint32_t character;
                length = text_decode(text, &character);
                if (length == 0 || !(is_digit(character) || is_space(character) || is_mark(character)))
                        return false;
                has_digit |= is_digit(character);
        }
        return has_digit;
}

static bool reads_as_constant(const char *text)
{
        for (size_t i = 0; *text == '#' && i < ELEMENTSOF(error_values); i++)
                if (streq(text, error_values[i]))
                        return true;

        size_t length = word_length(text);
        return length > 0 && !*skip_spaces(text + length) && word_is_in(truth_words, text, length);
}

bool spreadsheet_would_convert(const char *text)
{
        if (*text == '\t' || *text == '\r')
                return true;

        /* An import may trim spaces first. */
        text = skip_spaces(text);
        return *text && (strchr("=+-@", *text) || reads_as_constant(text) || reads_as_number(text));
}
