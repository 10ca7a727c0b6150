#include "actors/capability/hooks/hook_events.h"

#include "actors/capability/hooks/tool_input.h"
#include "proto/base/clock.h"
#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/nofollow.h"
#include "proto/session/tools.h"
#include "store/config/redact.h"

#include <fcntl.h>
#include <sys/stat.h>

enum { RETOUCHED_SIZE_MAX = 128 * MIB };

static const char *hash_of(arena_t *arena, const char *real)
{
    int fd = nofollow_open(real, O_RDONLY);
    struct stat info;
    bool is_regular = fd >= 0 && fstat(fd, &info) == 0 && S_ISREG(info.st_mode);
    const char *hash = is_regular ? hash_file(arena, fd, RETOUCHED_SIZE_MAX) : NULL;
    file_close(&fd);
    return hash;
}

/* The file that the call has just written, which a formatter may be about to change. */
static retouch_t written_file(const hook_context_t *context, arena_t *arena)
{
    const tool_called_event_t *called =
        &hook_context_event(context, EVENT_TOOL_CALLED)->tool_called;
    if (context->work->occasion.point != HOOK_AFTER_CALL || !called->name ||
        tool_named(called->name)->act != ACT_EDIT)
        return (retouch_t){0};
    const char *path = json_str(json_parse_object(arena, called->input), "path");
    place_t place;
    if (!path || policy_locate(arena, &context->policy, path, &place, &(err_t){0}) != 0 ||
        !text_is_valid(place.real, strlen(place.real)))
        return (retouch_t){0};
    const char *hash = hash_of(arena, place.real);
    return hash ? (retouch_t){place.real, .before = hash} : (retouch_t){0};
}

event_t hook_events_started(const hook_context_t *context, const char *ledger, arena_t *arena)
{
    const occasion_t *occasion = &context->work->occasion;
    return (event_t){
        EVENT_HOOK_STARTED, .turn = occasion->turn,
        .hook_started = {occasion->cause, occasion->point, ledger, written_file(context, arena)}};
}

static bool is_unchanged_since(const char *path, int64_t time_ms)
{
    struct stat info;
    return stat(path, &info) == 0 &&
           info.st_ctim.tv_sec * SECOND_MS + info.st_ctim.tv_nsec / 1000000 <= time_ms;
}

static retouch_t retouch_of(const hook_context_t *context, arena_t *arena)
{
    retouch_t file = context->file;
    file.after = file.path ? hash_of(arena, file.path) : NULL;
    bool is_theirs = file.after && !text_equal(file.before, file.after) &&
                     is_unchanged_since(file.path, context->ended_ms);
    return is_theirs ? file : (retouch_t){0};
}

/* The call's new input, or NULL if it stays. A call whose change is of no use is denied, since the
 * hook did not want it as it was. */
static const char *amend(answer_t *joint, const hook_context_t *context, arena_t *arena)
{
    const tool_called_event_t *called =
        &hook_context_event(context, EVENT_TOOL_CALLED)->tool_called;
    if (!joint->input || joint->decision >= HOOK_BLOCK)
        return NULL;
    err_t err;
    const char *input = tool_input_from_hook(arena, &context->policy, called, joint->input, &err);
    if (input)
        return redact_keys(arena, context->secrets, input);
    joint->decision = HOOK_BLOCK;
    joint->reason = ARENA_CONCAT(
        arena, "A PreToolUse hook changed the input to one that the tool cannot take. ",
        redact_bytes(arena, context->secrets, (bytes_t){err.text, strlen(err.text)}));
    return NULL;
}

static answer_t joint_answer(const hook_context_t *context, const launch_list_t *launches,
                             arena_t *arena)
{
    const tool_called_event_t *called =
        &hook_context_event(context, EVENT_TOOL_CALLED)->tool_called;
    answer_t joint = {0};
    LIST_EACH (launch, launches) {
        answer_t answer = launch_answer(launch, context, arena);
        if (answer.input &&
            json_object_equal(answer.input, tool_input_for_hooks(arena, &context->policy, called)))
            answer.input = NULL;
        answer_join(&joint, &answer, arena);
    }
    return joint;
}

event_list_t hook_events_ended(const hook_context_t *context, const launch_list_t *launches,
                               const char *failure, arena_t *arena)
{
    const occasion_t *occasion = &context->work->occasion;
    speaker_t all = {arena, occasion->point, .name = "The hooks"};
    answer_t joint =
        failure ? answer_prevented(&all, "could not start", (bytes_t){failure, strlen(failure)})
                : joint_answer(context, launches, arena);
    const char *input = amend(&joint, context, arena);

    event_list_t events = {0};
    LIST_EACH (text, &joint.notices)
        *LIST_PUSH(arena, &events) =
            (event_t){EVENT_NOTICE, .turn = occasion->turn, .notice = {*text}};
    *LIST_PUSH(arena, &events) =
        (event_t){EVENT_HOOK_ENDED, .turn = occasion->turn,
                  .hook_ended = {occasion->cause, occasion->point, occasion->call, joint.decision,
                                 joint.reason, input, joint.context, retouch_of(context, arena)}};
    return events;
}
