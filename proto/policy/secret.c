#include "proto/policy/secret.h"

#include "proto/base/mem.h"
#include "proto/base/text.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

/* Each is matched against as many of a path's last names as it has itself. */
static const char *const secrets[] = {
    /* Environments. */
    ".env*", "*.env", "proc/*/environ",
    /* Private keys. */
    "id_*", ".ssh/*", "*_rsa", "*_ecdsa", "*_ed25519", "ssh_host_*_key", "*.pem", "*.key", "*.p12",
    "*.pfx", "*.ppk", "*.jks", "*.keystore",
    /* Credentials. */
    "[._]netrc", ".git-credentials", "git/credentials", ".aws/credentials", ".cargo/credentials*",
    "credentials.json", ".credentials.json", "application_default_credentials.json", ".npmrc",
    ".pypirc", ".pgpass", ".vault-token", ".docker/config.json", ".kube/config", "gh/hosts.yml"};

static const char *const exceptions[] = {"*.example",         "*.sample",
                                         "*.template",        "*.pub",
                                         "example.env",       "sample.env",
                                         "template.env",      ".ssh/config",
                                         ".ssh/known_hosts*", ".ssh/authorized_keys*"};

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

/* The size of the path of the file that this one is a backup of, or else its own. */
static size_t original_size(const char *path)
{
    static const char *const endings[] = {"~", ".bak", ".backup", ".old", ".orig"};
    for (size_t i = 0; i < ARRAY_COUNT(endings); i++)
        if (text_ends(path, endings[i]))
            return strlen(path) - strlen(endings[i]);
    return strlen(path);
}

bool secret_is_at(const char *path)
{
    char original[PATH_MAX];
    snprintf(original, sizeof original, "%.*s", (int)original_size(path), path);
    return ends_like_any(original, secrets, ARRAY_COUNT(secrets)) &&
           !ends_like_any(original, exceptions, ARRAY_COUNT(exceptions));
}
