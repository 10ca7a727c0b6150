#include "actors/capability/policy/secret.h"

#include "proto/base/mem.h"

#include <fnmatch.h>
#include <string.h>

/* Each is matched against as many of a path's last names as it has itself. */
static const char *const secrets[] = {
    /* Environments. */
    ".env*", "*.env", "proc/*/environ",
    /* Private keys. */
    "id_*", "ssh_host_*_key", "*.pem", "*.key", "*.p12", "*.pfx", "*.ppk", "*.jks", "*.keystore",
    /* Credentials. */
    "[._]netrc", ".git-credentials", "git/credentials", ".aws/credentials", ".cargo/credentials*",
    "credentials.json", ".credentials.json", "application_default_credentials.json", ".npmrc",
    ".pypirc", ".pgpass", ".vault-token", ".docker/config.json", ".kube/config", "gh/hosts.yml"};

static const char *const exceptions[] = {"*.example",   "*.sample",   "*.template",   "*.pub",
                                         "example.env", "sample.env", "template.env"};

static bool ends_like(const char *path, const char *pattern)
{
    const char *slash = strrchr(path, '/');
    for (const char *at = pattern; slash && (at = strchr(at, '/')); at++)
        slash = memrchr(path, '/', (size_t)(slash - path));
    return slash && fnmatch(pattern, slash + 1, FNM_CASEFOLD) == 0;
}

static bool ends_like_any(const char *path, const char *const *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (ends_like(path, patterns[i]))
            return true;
    return false;
}

bool secret_is_at(const char *path)
{
    return ends_like_any(path, secrets, ARRAY_COUNT(secrets)) &&
           !ends_like_any(path, exceptions, ARRAY_COUNT(exceptions));
}
