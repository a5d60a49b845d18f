/* Answers a scrape with what the daemon says after it arrived, or fails it. */
#pragma once

#include <event2/http.h>

#include "wire/address.h"

/* Zero all but the first two. */
struct scraper {
        struct event_base *base;
        struct sockaddr_un daemon;
        struct scrape *scrapes;
        size_t n_scrapes;
        bool failing; /* only a change is logged */
};

/* Fails the scrapes that still wait. */
void scraper_done(struct scraper *scraper);
void scraper_answer(struct scraper *scraper, struct evhttp_request *request);

/* One line of untrusted text. */
void reply_text(struct evhttp_request *request, int code, const char *text);
