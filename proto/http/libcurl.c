#include "proto/http/libcurl.h"

#include "proto/base/log.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>

libcurl_t curl;

static void *need(void *found)
{
    if (found)
        return found;
    log_line("%s; install libcurl 7.87 or later", dlerror());
    exit(EXIT_FAILURE);
}

#define AS_LOOKUP(name) .name = need(dlsym(library, "curl_" #name)),

void libcurl_load(void)
{
    /* It comes along for LDAP and RTMP, and would set itself up with 0.5 MB. A libcurl that uses it
     * for HTTPS does that itself. */
    setenv("GNUTLS_NO_IMPLICIT_INIT", "1", true);
    void *library = need(dlopen(LIBCURL_SONAME, RTLD_LAZY));
    curl = (libcurl_t){LIBCURL_FUNCTIONS(AS_LOOKUP)};
}
