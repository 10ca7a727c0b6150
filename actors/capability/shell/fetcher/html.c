#include "actors/capability/shell/fetcher/html.h"

#include <setjmp.h>

/* Misnested tags are copied into each later paragraph, so a small page can make a huge tree. */
enum { TREE_SIZE_MAX = 512 * MIB };

typedef struct {
    arena_t *arena;
    size_t size;
    jmp_buf exhausted;
} budget_t;

static void *allocate(void *context, size_t size)
{
    budget_t *budget = context;
    budget->size += size;
    if (budget->size > TREE_SIZE_MAX)
        longjmp(budget->exhausted, 1);
    return arena_alloc(budget->arena, size);
}

static void keep(void *context, void *memory)
{
    (void)context, (void)memory;
}

const GumboNode *html_parse(arena_t *arena, bytes_t page, err_t *err)
{
    budget_t budget = {.arena = arena};
    if (setjmp(budget.exhausted)) {
        err_set(err, "its HTML is too intricate to read in %d MiB", TREE_SIZE_MAX / MIB);
        return NULL;
    }
    GumboOptions options = kGumboDefaultOptions;
    options.allocator = allocate;
    options.deallocator = keep;
    options.userdata = &budget;
    options.max_errors = 0;
    return gumbo_parse_with_options(&options, page.data, page.size)->root;
}

GumboTag html_tag(const GumboNode *node)
{
    return node->type == GUMBO_NODE_ELEMENT ? node->v.element.tag : GUMBO_TAG_LAST;
}

const char *html_attribute(const GumboNode *element, const char *name)
{
    const GumboAttribute *found = gumbo_get_attribute(&element->v.element.attributes, name);
    return found ? found->value : NULL;
}

const char *html_text(const GumboNode *node)
{
    bool is_text = node->type == GUMBO_NODE_TEXT || node->type == GUMBO_NODE_WHITESPACE ||
                   node->type == GUMBO_NODE_CDATA;
    return is_text ? node->v.text.text : NULL;
}

static const GumboNode *child_of(const GumboNode *node, size_t index)
{
    const GumboVector *children = &node->v.element.children;
    return node->type == GUMBO_NODE_ELEMENT && index < children->length ? children->data[index]
                                                                        : NULL;
}

bool html_step(html_walk_t *self)
{
    const GumboNode *node = self->node;
    if (node == self->root && self->leaves)
        return false;
    const GumboNode *next = !node          ? self->root
                            : self->leaves ? child_of(node->parent, node->index_within_parent + 1)
                                           : child_of(node, 0);
    self->node = next ? next : self->leaves ? node->parent : node;
    self->leaves = !next;
    return true;
}
