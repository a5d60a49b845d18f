/* Findings for people and for programs. In libmetric-report, which needs json-c. */
#pragma once

#include "base/buffer.h"
#include "metric/findings.h"

enum report_format {
        REPORT_PRINTF,
        REPORT_JSON,
        REPORT_TAP,
};

struct report_style {
        enum report_format format;
        bool color;
};

int report_format_from_name(const char *name, enum report_format *ret, struct error *error);
/* Check out->failed afterwards. */
void report_render(const struct findings *findings, const struct report_style *style, struct buffer *out);
/* The weightiest finding's first evidence and reason, on one line. */
void report_add_summary(const struct findings *findings, struct buffer *out);
