#include "actors/executor/server/image_search.h"

#include "actors/executor/transcript/refused_images.h"

#include <sys/param.h>

enum { SINGLE_COUNT_MAX = 8 };

/* The guesses are each of the newest images by itself, then all that the model has not yet seen,
 * then all. An error that does not speak of images gets only one guess of the first kind. */
static str_list_t guess(size_t number, str_list_t images, size_t unseen_count, image_fault_t fault)
{
    size_t single_count = MIN(images.count, fault == IMAGE_FAULT_OF_SOME ? SINGLE_COUNT_MAX : 1);
    bool tries_unseen = unseen_count > 1 && unseen_count < images.count;
    if (number < single_count)
        return (str_list_t)LIST_ONE(&images.items[number]);
    if (number == single_count && tries_unseen)
        return (str_list_t){.items = images.items, .count = unseen_count};
    return number == single_count + tries_unseen && images.count > 1 ? images : (str_list_t){0};
}

bool image_search_next(image_search_t *self, arena_t *arena, const transcript_t *transcript,
                       const attempt_end_t *end)
{
    if (!end->image_fault)
        return false;
    size_t unseen_count;
    str_list_t images = images_list(arena, transcript_history(transcript), &unseen_count);
    if (self->left_out.count == images.count)
        return false;

    str_list_t chosen = {0};
    if (end->image_fault == IMAGE_FAULT_OF_ALL) {
        chosen = images;
    } else if (end->image && str_list_has(&images, end->image) &&
               !str_list_has(&self->named, end->image)) {
        *LIST_PUSH(arena, &self->named) = arena_strdup(arena, end->image);
    } else {
        chosen = guess(self->guess_count++, images, unseen_count, end->image_fault);
        if (!chosen.count)
            return false;
    }
    self->left_out = (str_list_t){0};
    LIST_EACH (image, &images)
        if (str_list_has(&chosen, *image) || str_list_has(&self->named, *image))
            *LIST_PUSH(arena, &self->left_out) = *image;
    if (!self->cause)
        self->cause = arena_strdup(arena, end->failure);
    return true;
}
