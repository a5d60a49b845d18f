#include "config/value.h"

#include "base/text.h"

char *value_trim(char *text)
{
        text += strspn(text, BLANKS);

        size_t length = strlen(text);
        while (length > 0 && is_one_of(text[length - 1], BLANKS))
                length--;
        text[length] = '\0';
        return text;
}

static int unquote(char *text, char **ret, struct error *error)
{
        char *end = strchr(text + 1, text[0]);
        if (!end)
                return error_set(error, -EINVAL, "the quote in %.64s is not closed", text);

        const char *rest = value_trim(end + 1);
        if (*rest && !is_one_of(*rest, "#;")) {
                error_set(error, -EINVAL, "'%.64s' follows the closing quote", rest);
                return error_remedy(error, -EINVAL, "quote the whole value, or repeat the key for another");
        }

        *end = '\0';
        *ret = text + 1;
        return 0;
}

static int cut_comment(char *text, enum value_form form, struct error *error)
{
        for (char *at = text; (at = strpbrk(at, "#;")); at++) {
                if (at > text && !is_one_of(at[-1], BLANKS))
                        continue;

                /* Threads are often numbered as in "Worker #3". */
                bool in_name = form == VALUE_NAME && *at == '#';
                if (in_name && is_one_of(at[1], "*?["))
                        continue;
                if (in_name && is_one_of(at[1], DIGITS)) {
                        error_set(error, -EINVAL, "'%.64s' could be part of the name or a comment", at);
                        return error_remedy(error, -EINVAL, "put the name in quotes");
                }
                *at = '\0';
                break;
        }
        return 0;
}

/* Bytes that the writer cannot see, or did not mean, would make a name that matches nothing. */
static int check_characters(const char *text, bool quoted, struct error *error)
{
        for (const char *at = text; *at;) {
                uint32_t character;
                size_t length = text_decode(at, &character);
                if (length == 0) {
                        error_at(error, text, (size_t) (at - text), "the text is not UTF-8");
                        return error_remedy(error, -EINVAL, "save the file as UTF-8");
                }

                bool unseen = (character < ' ' && character != '\t') || character == 0xa0 ||
                              character == 0x200b || character == 0x202f || character == 0xfeff;
                bool typographic = character >= 0x2010 && character <= 0x201f;
                if (!quoted && (unseen || typographic)) {
                        error_at(error, text, (size_t) (at - text), "%s (U+%04X)",
                                 unseen ? "invisible character" : "typographic quote or dash", character);
                        return error_remedy(error, -EINVAL, "retype it, or put the value in plain quotes");
                }
                at += length;
        }
        return 0;
}

int value_extract(char *text, enum value_form form, char **ret, struct error *error)
{
        text = value_trim(text);

        bool quoted = is_one_of(*text, "\"'");
        int r = quoted ? unquote(text, &text, error) : cut_comment(text, form, error);
        if (r < 0)
                return r;
        if (!quoted)
                text = value_trim(text);

        if (form == VALUE_NAME && !quoted && strpbrk(text, ",;")) {
                error_set(error, -EINVAL, "'%.64s' could be one name or several", text);
                return error_remedy(error, -EINVAL,
                                    "repeat the key for each name, or put a single one in quotes");
        }

        *ret = text;
        return check_characters(text, quoted, error);
}

void value_append(struct buffer *value, enum value_form form, char *text)
{
        const char *separators = form == VALUE_LIST ? "," : "";

        for (char *item; (item = strsep(&text, separators));) {
                if (form != VALUE_NAME)
                        item = value_trim(item);
                if (*item && value->length > 0)
                        buffer_putc(value, form == VALUE_LIST ? ',' : ' ');
                buffer_puts(value, item);
        }
}
