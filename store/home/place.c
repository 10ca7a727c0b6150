#include "store/home/place.h"

#include "proto/base/hash.h"
#include "proto/os/file.h"
#include "proto/session/session.h"

enum { ID_SIZE = 26, BRANCH_SUFFIX_SIZE = 6 };

FIELDS_FUNCTION(place, place_note_t, PLACE_FIELDS(AS_FIELD))
static const kind_t kind_place = RECORD_KIND(place, place_note_t);

static const char *path_of(arena_t *arena, const home_t *home)
{
    return ARENA_CONCAT(arena, home->folder, "/place");
}

place_note_t place_read(arena_t *arena, const home_t *home)
{
    bytes_t bytes;
    place_note_t note;
    err_t err;
    bool is_sound = file_read(arena, path_of(arena, home), MIB, &bytes, &err) == 0 &&
                    record_decode(arena, bytes, &kind_place, &note, &err) == 0;
    return is_sound ? note : (place_note_t){0};
}

int place_write(arena_t *arena, const home_t *home, const place_note_t *note, err_t *err)
{
    return file_save(path_of(arena, home), record_bytes(arena, &kind_place, note), err);
}

const char *place_new_id(arena_t *arena)
{
    return hash_random_id(arena, ID_SIZE);
}

const char *place_branch(arena_t *arena, const place_note_t *note, const char *session)
{
    return session_branch(arena,
                          arena_printf(arena, "%s-%.*s", session, BRANCH_SUFFIX_SIZE, note->id));
}
