/* The program that does each step of a `fetch` for `shell`: one lookup, or one request. It keeps
 * libcurl and the HTML parser out of the actor, and a hostile page can crash or hang only it.
 *
 * Its input is a JSON object. Its output is a JSON object on one line, and then a body.
 *
 *   {host}                                  gives {addresses: [{address, private}]}
 *   {url, resolved, proxy, no_proxy, ca_file}, as in http_request_t, gives one of
 *       {location}, which is absolute if it can be made so
 *       {status}, and the page's text
 *       {status, image}, which is its media type, and the image in base64
 *
 * Either may give {error} instead, in words that follow "Cannot fetch URL: ". */
#pragma once

#include "proto/base/mem.h"

#define FETCHER_PROGRAM "fetcher"

enum {
    FETCHED_SIZE_MAX = 10 * MIB, /* of a body, once it is decompressed */
    FETCHED_TEXT_SIZE_MAX = 3 * FETCHED_SIZE_MAX,
    FETCHER_PARSE_TIME_MAX_S = 10, /* after which SIGALRM ends the program */
};
