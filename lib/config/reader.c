/* inih finds the keys. But it holds only 199 bytes of a line, cuts section
 * names, passes over empty sections and takes every indented line for a continuation. So feed_line() deals
 * with headings and continuations itself, and a value is taken from our copy of the whole line. */
#include "config/reader.h"

#include <ini.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "config/value.h"

#define NO_BREAK_SPACE "\xc2\xa0"

struct reader {
        FILE *file;
        const char *path;
        struct sections *sections;
        struct strings *notes;
        struct error *error;
        int result;

        size_t bytes_read;
        unsigned number;
        char line[CONFIG_LINE_MAX + 1];
        char *text; /* the line without blanks at its ends */
        size_t indent;
        bool unclaimed; /* inih has the line, and has found no key in it */

        struct section *section;

        /* The entry that further lines may still continue. */
        const struct config_key *key;
        unsigned key_number;
        size_t key_indent;
        struct buffer value;
        bool after_comma, after_backslash;
};

static int refuse_encoding(const struct reader *reader, const char *cause)
{
        error_set(reader->error, -EINVAL, "%s", cause);
        return error_remedy(reader->error, -EINVAL, "save it as plain UTF-8 text");
}

/* Text copied from a web page has no-break spaces for blanks. Within quotes they are meant. */
static void use_plain_spaces(char *line)
{
        const char *from = line;
        char *to = line;

        while (*from && *from != '"' && *from != '\'') {
                const char *rest = startswith(from, NO_BREAK_SPACE);
                *to++ = (char) (rest ? ' ' : *from);
                from = rest ?: from + 1;
        }
        memmove(to, from, strlen(from) + 1);
}

/* A line ends in LF, CRLF or CR. Returns 0 at the end of the file, else 1. */
static int read_line(struct reader *reader)
{
        size_t length = 0;
        int byte;

        reader->number++;
        while ((byte = getc(reader->file)) != EOF && byte != '\n' && byte != '\r') {
                if (byte == '\0')
                        return refuse_encoding(reader,
                                               "the file holds a NUL byte, so it is binary or UTF-16");
                if (length == CONFIG_LINE_MAX) {
                        error_set(reader->error, -EINVAL, "the line is longer than the limit of %d bytes",
                                  CONFIG_LINE_MAX);
                        return error_remedy(reader->error, -EINVAL,
                                            "go on in an indented line, or repeat the key");
                }
                reader->line[length++] = (char) byte;
        }
        if (byte == '\r' && (byte = getc(reader->file)) != '\n' && byte != EOF)
                (void) ungetc(byte, reader->file);
        if (ferror(reader->file))
                return error_system(reader->error, -errno, "cannot read the file");

        reader->bytes_read += length + 1;
        if (reader->bytes_read > CONFIG_FILE_MAX + 1)
                return error_set(reader->error, -EINVAL, "the file is larger than the limit of %d MiB",
                                 CONFIG_FILE_MAX >> 20);

        reader->line[length] = '\0';
        use_plain_spaces(reader->line);
        char *start = reader->line;
        while (startswith(start, BYTE_ORDER_MARK))
                start += strlen(BYTE_ORDER_MARK);
        reader->indent = strspn(start, BLANKS);
        reader->text = value_trim(start);
        return byte != EOF || length > 0;
}

static int finish_entry(struct reader *reader)
{
        const struct config_key *key = TAKE_PTR(reader->key);
        int r;

        if (!key)
                return 0;
        if (reader->value.failed)
                return error_memory(reader->error);

        if (reader->value.length > 0)
                r = section_add(reader->section, key, reader->value.data, reader->key_number, reader->error);
        else {
                error_set(reader->error, -EINVAL, "'%s' has no value", key->name);
                r = error_remedy(reader->error, -EINVAL, "write one on this line, or remove the line");
        }
        if (r < 0)
                reader->number = reader->key_number;
        return r;
}

static bool may_continue(const struct config_key *key)
{
        return key && (key->form == VALUE_LIST || key->form == VALUE_FORMULA);
}

static bool drop_last(char *text, char byte)
{
        size_t length = strlen(text);
        if (length == 0 || text[length - 1] != byte)
                return false;
        text[length - 1] = '\0';
        return true;
}

static int add_to_value(struct reader *reader, char *text)
{
        int r = value_extract(text, reader->key->form, &text, reader->error);
        if (r < 0)
                return r;

        if (may_continue(reader->key)) {
                reader->after_backslash = drop_last(text, '\\');
                reader->after_comma = reader->key->form == VALUE_LIST && drop_last(text, ',');
        }
        value_append(&reader->value, reader->key->form, text);
        return 0;
}

static bool starts_with_key(const struct reader *reader)
{
        char word[32];
        size_t length = strcspn(reader->text, "=:" BLANKS);
        const char *rest = reader->text + length;
        struct error ignored;

        rest += strspn(rest, BLANKS);
        if (length >= sizeof(word) || (*rest != '=' && *rest != ':'))
                return false;
        snprintf(word, length + 1, "%s", reader->text);
        return config_key_find(reader->section->kind, word, &ignored) != NULL;
}

/* Keys may be indented too, and unevenly; but after a comma, `user=cycles:u` is a tagged event. */
static bool continues_value(const struct reader *reader)
{
        if (!may_continue(reader->key) || reader->text[0] == '[')
                return false;
        if (reader->after_backslash)
                return true;
        return reader->indent > reader->key_indent && (reader->after_comma || !starts_with_key(reader));
}

static int open_section(struct reader *reader)
{
        struct error *error = reader->error;
        char *end = strchr(reader->text, ']');
        const char *rest = end ? end + 1 + strspn(end + 1, BLANKS) : NULL;

        if (!rest || (*rest && *rest != '#' && *rest != ';')) {
                error_set(error, -EINVAL, "'%.64s' is not a section heading", reader->text);
                return error_remedy(error, -EINVAL, "write one such as [watch web], on a line of its own");
        }
        *end = '\0';

        char *name = value_trim(reader->text + 1);
        const struct config_kind *kind =
                config_kind_find(reader->sections->kinds, strsep(&name, BLANKS), error);
        if (!kind)
                return -EINVAL;
        if (kind->named != (name != NULL)) {
                error_set(error, -EINVAL, "[%s] %s name", kind->name, kind->named ? "needs a" : "takes no");
                return error_remedy(error, -EINVAL, "write [%s%s]", kind->name, kind->named ? " NAME" : "");
        }

        int r = name ? value_extract(name, VALUE_NAME, &name, error) : 0;
        if (r < 0)
                return r;
        if (name && !*name)
                return error_set(error, -EINVAL, "[%s] needs a name", kind->name);
        return sections_open(reader->sections, kind, name ?: "", reader->path, reader->number,
                             &reader->section, reader->notes, error);
}

static int open_entry(struct reader *reader, const char *name)
{
        if (!reader->section) {
                error_set(reader->error, -EINVAL, "'%.64s' stands before any section", name);
                return error_remedy(reader->error, -EINVAL, "put a heading such as [watch web] above it");
        }

        reader->key = config_key_find(reader->section->kind, name, reader->error);
        if (!reader->key)
                return -EINVAL;
        reader->key_number = reader->number;
        reader->key_indent = reader->indent;
        buffer_clear(&reader->value);
        return add_to_value(reader, strpbrk(reader->text, "=:") + 1);
}

static int on_key(void *data, _unused_ const char *section, const char *name, _unused_ const char *cut_value)
{
        struct reader *reader = data;

        reader->unclaimed = false;
        reader->result = open_entry(reader, name);
        return reader->result >= 0;
}

/* Reads on to a line that should hold a key, and returns 1; or 0 at the end of the file. */
static int next_key_line(struct reader *reader)
{
        for (;;) {
                int r = read_line(reader);
                if (r <= 0)
                        return r < 0 ? r : finish_entry(reader);
                if (strchr("#;", reader->text[0])) /* or empty */
                        continue;

                if (continues_value(reader))
                        r = add_to_value(reader, reader->text);
                else if ((r = finish_entry(reader)) >= 0) {
                        if (reader->text[0] != '[')
                                return 1;
                        r = open_section(reader);
                }
                if (r < 0)
                        return r;
        }
}

static char *feed_line(char *line, int size, void *data)
{
        struct reader *reader = data;

        if (reader->unclaimed) {
                error_set(reader->error, -EINVAL, "'%.64s' is not of the form KEY = VALUE", reader->text);
                reader->result = error_remedy(reader->error, -EINVAL,
                                              "repeat the key for another name, indent a line that continues "
                                              "a list or formula, and start a comment with #");
        }
        if (reader->result >= 0)
                reader->result = next_key_line(reader);
        if (reader->result <= 0)
                return NULL;

        /* A line that filled inih's buffer would make it ask for the rest. */
        snprintf(line, (size_t) size - 2, "%s", reader->text);
        reader->unclaimed = true;
        return line;
}

int sections_read(struct sections *sections, FILE *file, const char *path, struct strings *notes,
                  struct error *error)
{
        struct reader reader = {
                .file = file, .path = path, .sections = sections, .notes = notes, .error = error
        };

        if (ini_parse_stream(feed_line, &reader, on_key, &reader) < 0)
                reader.result = error_memory(error);
        buffer_done(&reader.value);
        if (reader.result < 0)
                return error_prefix(error, reader.result, "%s:%u", path, reader.number);
        return 0;
}
