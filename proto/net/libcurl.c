#include "proto/net/libcurl.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define WAY_OUT "; install libcurl " LIBCURL_OLDEST " or later, which is libcurl4 in Debian"

libcurl_t curl;

#define AS_LOOKUP(name) .name = dlsym(library, "curl_" #name),

const char *libcurl_open(err_t *err)
{
    /* libcurl links GnuTLS for LDAP and RTMP, and its initialisation takes 0.5 MB. A libcurl that
     * uses GnuTLS for HTTPS initialises it explicitly. */
    setenv("GNUTLS_NO_IMPLICIT_INIT", "1", true);
    void *library = dlopen("libcurl.so.4", RTLD_LAZY);
    __typeof__(curl_version_info) *describe = library ? dlsym(library, "curl_version_info") : NULL;
    if (!describe) {
        err_set(err, "no model can be reached: %s" WAY_OUT, dlerror());
        return NULL;
    }
    const char *version = describe(CURLVERSION_FIRST)->version;
    if (strverscmp(version, LIBCURL_OLDEST) < 0) {
        err_set(err, "libcurl %s is too old, so no model can be reached" WAY_OUT, version);
        return NULL;
    }
    curl = (libcurl_t){LIBCURL_FUNCTIONS(AS_LOOKUP)};
    return version;
}
