#include "actors/executor/transcript/toolset.h"
#include "tests/support/support.h"

TestSuite(toolset, .timeout = 60);

#define TOOLS(name) "[{\"name\":\"" name "\",\"description\":\"Does it.\",\"parameters\":{}}]"

Test(toolset, is_shared_by_equal_texts_and_lasts_while_either_holds_it)
{
    char text[] = TOOLS("one");
    const toolset_t *first = toolset_acquire(text);
    const toolset_t *other = toolset_acquire(TOOLS("two"));
    const toolset_t *second = toolset_acquire(TOOLS("one"));
    cr_assert_eq(first, second);
    *text = '\0';
    toolset_release(&first);

    ASSERT_TEXT(second->text, TOOLS("one"));
    cr_assert_eq(second->specs.count, 1);
    ASSERT_TEXT(second->specs.items->name, "one");
    ASSERT_TEXT(second->specs.items->parameters, "{}");
    ASSERT_TEXT(other->specs.items->name, "two");
    toolset_release(&second);
    toolset_release(&other);
}
