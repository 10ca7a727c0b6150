#include "actors/capability/lib/keepers/proxy.h"

#include "proto/base/text.h"
#include "proto/os/file.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum { FILE_SIZE_MAX = 64 * KIB };

static const char *path_of(keepers_t *keepers, arena_t *arena, const char *id, const char *name)
{
    return ARENA_CONCAT(arena, keeper_stream_folder(keepers, arena, id), "/", name);
}

static str_list_t lines_of(keepers_t *keepers, arena_t *arena, const char *id, const char *name)
{
    str_list_t lines = {0};
    bytes_t content;
    if (file_read(arena, path_of(keepers, arena, id, name), FILE_SIZE_MAX, &content, &(err_t){0}) !=
        0)
        return lines;
    for (char *rest = text_repaired(arena, content.data, content.size); rest && *rest;)
        *LIST_PUSH(arena, &lines) = strsep(&rest, "\n");
    return lines;
}

host_questions_t proxy_questions(keepers_t *keepers, arena_t *arena, const char *id)
{
    host_questions_t questions = {0};
    str_list_t lines = lines_of(keepers, arena, id, PROXY_WAITING);
    LIST_EACH (line, &lines) {
        char *address = arena_strdup(arena, *line);
        destination_t destination;
        if (destination_parse(arena, strsep(&address, " "), 0, &destination, &(err_t){0}) != 0)
            continue;
        destination.address = address;
        destination.is_private = destination.is_private || address;
        *LIST_PUSH(arena, &questions) = (host_question_t){*line, destination};
    }
    return questions;
}

void proxy_answer(keepers_t *keepers, const char *id, const host_question_t *question,
                  const char *refusal)
{
    arena_t *arena = arena_new();
    proxy_answer_t answer = {.is_allowed = !refusal};
    snprintf(answer.question, sizeof answer.question, "%s", question->text);
    snprintf(answer.refusal, sizeof answer.refusal, "%s",
             refusal ? text_line(arena, refusal, sizeof answer.refusal - 1) : "");
    /* Opened for reading too, so that a proxy that has ended causes no SIGPIPE. If the FIFO is
     * full, the proxy has answers yet to read, and then says which hosts still wait. */
    int fd = open(path_of(keepers, arena, id, PROXY_ANSWERS), O_RDWR | O_NONBLOCK | O_CLOEXEC);
    if (fd >= 0)
        file_write_fd(fd, &answer, sizeof answer);
    file_close(&fd);
    arena_destroy(&arena);
}

str_list_t proxy_refusals(keepers_t *keepers, arena_t *arena, const char *id)
{
    /* In this order, since the proxy saves a host's remark before it ends the wait. */
    str_list_t waiting = lines_of(keepers, arena, id, PROXY_WAITING);
    str_list_t lines = lines_of(keepers, arena, id, PROXY_REFUSED);
    LIST_EACH (line, &waiting)
        if (lines.count < PROXY_REFUSED_COUNT_MAX)
            str_list_add(&lines,
                         arena_printf(arena, PROXY_REMARK, (int)strcspn(*line, " "), *line,
                                      PROXY_UNANSWERED),
                         arena);
    return lines;
}
