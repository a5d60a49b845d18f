#include "client/report.h"

#include <stdio.h>

#include "base/cleanup.h"
#include "base/text.h"

void report_text(const char *text)
{
        _cleanup_(buffer_done) struct buffer line = { 0 };

        text_add_printable(&line, text);
        fprintf(stderr, "perfctl: %s\n", buffer_text(&line));
}

int report_error(int code, const struct error *error)
{
        report_text(error->message);
        if (error->remedy[0])
                report_text(error->remedy);
        return error_exit_status(code);
}
