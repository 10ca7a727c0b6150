/* The checks of `troupe doctor`. None starts the host or changes a store, and no finding holds a
 * key. */
#pragma once

#include "store/config/config.h"
#include "store/home/home.h"

typedef enum {
    VERDICT_OK,
    VERDICT_WARN, /* it may be meant, or may pass */
    VERDICT_FAIL, /* something that has been set up cannot work */
} exam_verdict_t;

typedef struct {
    exam_verdict_t verdict;
    const char *text;
    const char *fix; /* NULL only if it is ok */
} exam_finding_t;

typedef struct {
    arena_t *arena;
    const home_t *home;
    config_t config; /* from check_config on */
    bool has_config; /* false if the file has a mistake */
    bool notifies;   /* a notification is to be sent, as a trial */
    LIST_OF(exam_finding_t) findings;
} exam_t;

/* Adds a finding, and gives it to the caller, for the fix. */
NEVER_NULL PRINTF_LIKE(3) exam_finding_t *exam_find(exam_t *self, exam_verdict_t verdict,
                                                    const char *format, ...);

/* The same for an error of the form "the cause; the way out". */
void exam_find_error(exam_t *self, exam_verdict_t verdict, const char *text, const char *usual_fix);

typedef void check_fn(exam_t *exam);

check_fn check_programs, check_home, check_stores, check_host, check_logout;
check_fn check_config, check_sandbox, check_keys, check_model, check_agents, check_servers,
    check_plugins, check_notifier;

/* What logind will do to a process. */
typedef struct {
    const char *conf;   /* logind.conf, and then its drop-ins */
    const char *cgroup; /* the process's /proc/PID/cgroup */
    const char *user;
    bool lingers;
} login_t;

void check_login(exam_t *exam, const login_t *login);
