/* libcurl, loaded by the first request. With the two dozen libraries that it brings, it would be a
 * third of an idle host's memory and of its time to start. */
#pragma once

#include "proto/base/err.h"

#include <curl/curl.h>

/* clang-format off */
#define LIBCURL_FUNCTIONS(F) \
    F(easy_cleanup) F(easy_getinfo) F(easy_header) F(easy_init) \
    F(easy_setopt) F(easy_strerror) F(global_cleanup) F(global_init) \
    F(multi_add_handle) F(multi_cleanup) F(multi_info_read) F(multi_init) \
    F(multi_remove_handle) F(multi_setopt) F(multi_socket_action) F(slist_append) \
    F(slist_free_all) \
    F(easy_perform) F(easy_recv) F(easy_send) F(free) \
    F(url) F(url_cleanup) F(url_get) F(url_set)
/* clang-format on */

#define AS_POINTER(name) __typeof__(curl_##name) *name;

typedef struct {
    LIBCURL_FUNCTIONS(AS_POINTER)
} libcurl_t;

/* curl.easy_init is curl_easy_init, and so on, once it has been loaded. */
extern libcurl_t curl;

/* Loads libcurl and returns its version, or NULL if it is missing or too old. */
const char *libcurl_open(err_t *err);
