#include "actors/capability/files/target.h"

#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/policy/tmp.h"
#include "store/config/redact.h"

static int locate(const job_t *job, place_t *place, err_t *err)
{
    const char *path = json_str(job->input, "path");
    return policy_locate(job->arena, &job->policy, path ? path : "", place, err);
}

void target_judge(const job_t *job, place_t *place, verdict_t *verdict)
{
    err_t err;
    if (locate(job, place, &err) == 0)
        policy_judge_path(job->arena, &job->policy, job->name, place, verdict);
    else
        *verdict = (verdict_t){DECISION_FAIL, .reason = arena_strdup(job->arena, err.text)};
}

/* A summary ends with the reason for asking, which may have changed with the mode. */
static bool was_shown(const job_t *job, const place_t *place)
{
    verdict_t plain = {.decision = DECISION_ASK};
    ruling_sum_up(job->arena, job->name, place->name, &plain);
    const char *named = redact_keys(job->arena, &job->secrets, plain.summary);
    return job->allowed && (text_equal(job->allowed, named) ||
                            text_starts(job->allowed, ARENA_CONCAT(job->arena, named, " (")));
}

static bool is_allowed(const job_t *job, const place_t *place)
{
    verdict_t verdict;
    policy_judge_path(job->arena, &job->policy, job->name, place, &verdict);
    return verdict.decision == DECISION_ALLOW ||
           (verdict.decision == DECISION_ASK && was_shown(job, place));
}

int target_locate(const job_t *job, place_t *place, err_t *err)
{
    if (locate(job, place, err) != 0)
        return -1;
    if (job->policy.sandboxed && !is_allowed(job, place))
        return err_set(err,
                       "Nothing was done: the path now leads to %s, which has not been allowed. If "
                       "you mean that file, call again.",
                       place->name);
    const char *tmp = job->policy.tmp;
    return tmp_is_own(&job->policy) && file_below(tmp, place->real)
               ? file_make_folder(tmp, 0700, err)
               : 0;
}

const char *target_hint(const job_t *job, const place_t *place)
{
    const policy_t *policy = &job->policy;
    const char *below = file_below(TMP, place->name);
    if (!below || file_exists(place->real))
        return "";
    if (tmp_is_own(policy))
        return " /tmp is this session's own. For a file in the machine's, use a command with "
               "`unsandboxed`, or ask the user to copy it into the working folder.";
    const char *left = ARENA_CONCAT(job->arena, policy->tmp, "/", below);
    return file_exists(left)
               ? arena_printf(job->arena,
                              " In mode auto, /tmp was this session's own, and that file is %s.",
                              left)
               : "";
}
