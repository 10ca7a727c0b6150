/* Writes a page's tree as Markdown. Line breaks, spaces and opening marks are held back ("owed")
 * until some text follows them, so an element without text leaves no trace. */
#include "actors/capability/shell/fetcher/markdown.h"

#include "actors/capability/shell/fetcher/link.h"
#include "actors/capability/shell/fetcher/protocol.h"
#include "proto/base/list.h"
#include "proto/base/number.h"
#include "proto/base/text.h"

#include <inttypes.h>
#include <sys/param.h>

#define SPACES " \t\r\n\f"

enum { INDENT_SIZE_MAX = 40, SPAN_MAX = 50, COLUMN_COUNT_MAX = 100, BASE_SIZE_MAX = 8 * KIB };
enum { NEW_LINE = 1, NEW_PARAGRAPH = 2 };

/* clang-format off */
static const enum {
    INLINE, UNSEEN, LINE, PARAGRAPH, HEADING, QUOTE, LIST, ITEM, PRE, CODE, STRUCK, RAISED,
    LOWERED, LINK, IMAGE, FRAME, META, BASE, TABLE, ROW, CELL,
} roles[GUMBO_TAG_LAST + 1] = {
#define TAG(name) [GUMBO_TAG_##name]
    TAG(SCRIPT) = UNSEEN, TAG(STYLE) = UNSEEN, TAG(SVG) = UNSEEN, TAG(IFRAME) = UNSEEN,
    TAG(NOEMBED) = UNSEEN, TAG(NOFRAMES) = UNSEEN, TAG(DATALIST) = UNSEEN,
    TAG(BR) = LINE, TAG(DIV) = LINE, TAG(DT) = LINE, TAG(DD) = LINE, TAG(SUMMARY) = LINE,
    TAG(OPTION) = LINE, TAG(LEGEND) = LINE, TAG(FIGCAPTION) = LINE, TAG(CENTER) = LINE,
    TAG(BUTTON) = LINE, TAG(NOSCRIPT) = LINE,
    TAG(TITLE) = PARAGRAPH, TAG(P) = PARAGRAPH, TAG(HR) = PARAGRAPH, TAG(DL) = PARAGRAPH,
    TAG(MAIN) = PARAGRAPH, TAG(ARTICLE) = PARAGRAPH, TAG(SECTION) = PARAGRAPH,
    TAG(NAV) = PARAGRAPH, TAG(ASIDE) = PARAGRAPH, TAG(HEADER) = PARAGRAPH, TAG(FOOTER) = PARAGRAPH,
    TAG(ADDRESS) = PARAGRAPH, TAG(FIGURE) = PARAGRAPH, TAG(DETAILS) = PARAGRAPH,
    TAG(FORM) = PARAGRAPH, TAG(FIELDSET) = PARAGRAPH, TAG(CAPTION) = PARAGRAPH,
    TAG(H1) = HEADING, TAG(H2) = HEADING, TAG(H3) = HEADING,
    TAG(H4) = HEADING, TAG(H5) = HEADING, TAG(H6) = HEADING,
    TAG(BLOCKQUOTE) = QUOTE, TAG(UL) = LIST, TAG(OL) = LIST, TAG(MENU) = LIST, TAG(LI) = ITEM,
    TAG(PRE) = PRE, TAG(LISTING) = PRE, TAG(XMP) = PRE, TAG(PLAINTEXT) = PRE,
    TAG(CODE) = CODE, TAG(KBD) = CODE, TAG(SAMP) = CODE, TAG(TT) = CODE,
    TAG(DEL) = STRUCK, TAG(S) = STRUCK, TAG(STRIKE) = STRUCK, TAG(SUP) = RAISED, TAG(SUB) = LOWERED,
    TAG(A) = LINK, TAG(IMG) = IMAGE, TAG(FRAME) = FRAME, TAG(META) = META, TAG(BASE) = BASE,
    TAG(TABLE) = TABLE, TAG(TR) = ROW, TAG(TD) = CELL, TAG(TH) = CELL,
#undef TAG
};
/* clang-format on */

/* An open element. It starts as a copy of its parent's, less `closing` and `breaks`. */
typedef struct {
    size_t out_size, marks_size, opening_size, indent_size; /* as they were before it */
    const char *closing;                                    /* after its text, if it has any */
    int breaks;                                             /* around it */
    bool in_list, in_code, in_grid, in_cell;
    size_t list;   /* the frame of the nearest list */
    int64_t items; /* of an ordered list: the number of its next item. Otherwise -1 */
} frame_t;

typedef struct {
    arena_t *arena;
    const char *url;
    const char *base;
    bool has_own_base;
    LIST_OF(frame_t) frames;
    buf_t out;
    buf_t indent;      /* of the lines in the open items and quotations */
    size_t begun_size; /* the part of it that is for those which have had some text */
    int breaks;        /* these four are owed, in this order */
    buf_t marks;
    bool space;
    buf_t opening;
    size_t row_count; /* of the table that is being written */
    size_t cell_count;
    size_t free_from[COLUMN_COUNT_MAX]; /* the first row that no cell above reaches down to */
} writer_t;

static frame_t *top(const writer_t *self)
{
    return &self->frames.items[self->frames.count - 1];
}

/* Text. */

static void owe_breaks(writer_t *self, int count)
{
    if (top(self)->in_cell)
        self->space |= count > 0;
    else if (!self->marks.size)
        self->breaks = MAX(self->breaks, count);
}

static void put(writer_t *self, const char *text, size_t size)
{
    if (self->out.size > FETCHED_TEXT_SIZE_MAX)
        return;
    for (int i = 0; i < self->breaks && self->out.size; i++)
        buf_putc(&self->out, '\n');
    if (self->breaks)
        buf_add(&self->out, self->indent.data, self->begun_size);
    else if (self->space && self->out.size && self->out.data[self->out.size - 1] != ' ')
        buf_putc(&self->out, ' ');
    buf_add(&self->out, self->marks.data, self->marks.size);
    buf_add(&self->out, self->opening.data, self->opening.size);
    buf_add(&self->out, text, size);
    buf_truncate(&self->marks, 0);
    buf_truncate(&self->opening, 0);
    self->begun_size = self->indent.size;
    self->breaks = 0;
    self->space = false;
}

static void put_all(writer_t *self, const char *text)
{
    put(self, text, strlen(text));
}

static void put_words(writer_t *self, const char *text)
{
    if (top(self)->in_cell && strchr(text, '|'))
        text = text_replace(self->arena, text, "|", "\\|");
    for (size_t size; *text; text += size) {
        if ((size = strspn(text, SPACES)))
            self->space = true;
        else
            put(self, text, size = strcspn(text, SPACES));
    }
}

/* Code. */

static char *verbatim_text(arena_t *arena, const GumboNode *pre, const char **language)
{
    buf_t text = {0};
    for (html_walk_t walk = {.root = pre}; html_step(&walk);) {
        GumboTag tag = html_tag(walk.node);
        if (walk.leaves)
            continue;
        const char *class = tag == GUMBO_TAG_LAST ? NULL : html_attribute(walk.node, "class");
        const char *named = class ? strstr(class, "language-") : NULL;
        if (named)
            *language = named + strlen("language-");
        /* One <pre> may have an example in several languages, and a button to copy it. */
        bool starts_line = roles[tag] == LINE || (named && tag == GUMBO_TAG_CODE);
        if (html_text(walk.node))
            buf_puts(&text, html_text(walk.node));
        else if (tag == GUMBO_TAG_BR ||
                 (starts_line && text.size && text.data[text.size - 1] != '\n'))
            buf_putc(&text, '\n');
        walk.leaves = roles[tag] == UNSEEN || tag == GUMBO_TAG_BUTTON;
    }
    while (text.size && strchr(SPACES, text.data[text.size - 1]))
        buf_truncate(&text, text.size - 1);
    return buf_finish(&text, arena);
}

/* A fence that is longer than any run of backticks in the code. */
static const char *fence_for(arena_t *arena, const char *code)
{
    size_t size = strlen("```");
    for (const char *run = code; (run = strchr(run, '`')); run += strspn(run, "`"))
        size = MAX(size, strspn(run, "`") + 1);
    return memset(arena_alloc(arena, size + 1), '`', size);
}

static void put_code(writer_t *self, const GumboNode *pre)
{
    const char *language = "";
    char *rest = verbatim_text(self->arena, pre, &language);
    if (!*rest)
        return;
    const char *fence = fence_for(self->arena, rest);
    owe_breaks(self, NEW_PARAGRAPH);
    put_all(self, fence);
    put(self, language, strcspn(language, SPACES "`"));
    self->breaks = NEW_LINE;
    for (const char *line; (line = strsep(&rest, "\n")); self->breaks++)
        if (*line)
            put_all(self, line);
    put_all(self, fence);
    owe_breaks(self, NEW_PARAGRAPH);
}

/* Tables. */

/* False for a table that lays a page out, or has what no row of Markdown could hold. */
static bool is_grid(const GumboNode *table)
{
    for (html_walk_t walk = {.root = table}; html_step(&walk);) {
        unsigned role = roles[html_tag(walk.node)];
        if (walk.node != table && (role == TABLE || role == PRE || role == HEADING))
            return false;
    }
    return true;
}

static int64_t number_in(const GumboNode *element, const char *name, int64_t max)
{
    const char *text = html_attribute(element, name);
    int64_t number;
    return text && number_parse(text, 0, max, &number) ? number : 1;
}

/* Goes to the next free column, past those that a cell of an earlier row takes. */
static void start_cell(writer_t *self)
{
    if (!self->cell_count)
        put_all(self, "|");
    while (self->cell_count < COLUMN_COUNT_MAX &&
           self->free_from[self->cell_count] > self->row_count) {
        self->space = true;
        put_all(self, "(as above) |");
        self->cell_count++;
    }
}

static void end_cell(writer_t *self, const GumboNode *cell)
{
    size_t free_from = self->row_count + (size_t)number_in(cell, "rowspan", INT32_MAX);
    for (int64_t span = MAX(number_in(cell, "colspan", SPAN_MAX), 1); span; span--) {
        self->space = true;
        put_all(self, "|");
        if (self->cell_count < COLUMN_COUNT_MAX)
            self->free_from[self->cell_count] = free_from;
        self->cell_count++;
    }
}

static void end_row(writer_t *self)
{
    if (self->cell_count || self->free_from[0] > self->row_count)
        start_cell(self);
    if (!self->cell_count || self->row_count++)
        return;
    owe_breaks(self, NEW_LINE);
    put_all(self, "|");
    for (size_t i = 0; i < self->cell_count; i++)
        put_all(self, " --- |");
}

/* Elements. */

static void open_block(writer_t *self, int breaks, const char *mark, const char *indent)
{
    owe_breaks(self, top(self)->breaks = breaks);
    if (top(self)->in_cell || self->indent.size > INDENT_SIZE_MAX)
        return;
    buf_puts(&self->marks, mark);
    buf_puts(&self->indent, indent);
}

static void open_item(writer_t *self)
{
    frame_t *list = &self->frames.items[top(self)->list];
    const char *mark =
        list->items < 0 ? "- " : arena_printf(self->arena, "%" PRId64 ". ", list->items++);
    open_block(self, NEW_LINE, mark, arena_printf(self->arena, "%*s", (int)strlen(mark), ""));
}

static void open_span(writer_t *self, const char *opening, const char *closing)
{
    buf_puts(&self->opening, opening);
    top(self)->closing = closing;
}

/* A link within the page, or one that is its own content, would tell the reader nothing. */
static void open_link(writer_t *self, const char *opening, const char *target)
{
    target = target ? target + strspn(target, SPACES) : "";
    if (!*target || *target == '#' || strncasecmp(target, "data:", strlen("data:")) == 0 ||
        strncasecmp(target, "javascript:", strlen("javascript:")) == 0)
        return;
    target = link_resolve(self->arena, self->base, target);
    if (!text_starts(target, self->url) || target[strlen(self->url)] != '#')
        open_span(self, opening, ARENA_CONCAT(self->arena, "](", target, ")"));
}

/* A page that is only frames, or only sends its reader on, has no other way to its content. */
static void put_pointer(writer_t *self, const char *label, const char *target)
{
    open_block(self, NEW_PARAGRAPH, "", "");
    open_link(self, "[", target);
    if (top(self)->closing)
        put_all(self, label);
}

/* The URL of <meta http-equiv=refresh content="0; url=URL">, or NULL. */
static const char *refresh_target(arena_t *arena, const GumboNode *meta)
{
    const char *header = html_attribute(meta, "http-equiv");
    const char *content = html_attribute(meta, "content");
    const char *at =
        header && content && strcasecmp(header, "refresh") == 0 ? strchr(content, '=') : NULL;
    if (!at)
        return NULL;
    at += strspn(at, "='\"" SPACES);
    return arena_copy(arena, at, strcspn(at, "'\""));
}

/* The sign beside a heading that links to the heading itself. */
static bool is_permalink(const GumboNode *node)
{
    if (html_tag(node) != GUMBO_TAG_A || node->v.element.children.length != 1)
        return false;
    const char *target = html_attribute(node, "href");
    const char *sign = html_text(node->v.element.children.data[0]);
    return target && *target == '#' && (text_equal(sign, "#") || text_equal(sign, "¶"));
}

static void set_base(writer_t *self, const char *reference)
{
    if (!reference || self->has_own_base || strlen(reference) > BASE_SIZE_MAX)
        return;
    self->base = link_resolve(self->arena, self->base, reference);
    self->has_own_base = true;
}

static void enter(writer_t *self, const GumboNode *node)
{
    frame_t parent = *top(self);
    frame_t *frame = LIST_PUSH(self->arena, &self->frames);
    *frame = parent;
    frame->out_size = self->out.size;
    frame->marks_size = self->marks.size;
    frame->opening_size = self->opening.size;
    frame->indent_size = self->indent.size;
    frame->closing = NULL;
    frame->breaks = 0;

    GumboTag tag = html_tag(node);
    switch (roles[tag]) {
    case LINE:
        open_block(self, NEW_LINE, "", "");
        break;
    case PARAGRAPH:
        open_block(self, NEW_PARAGRAPH, "", "");
        break;
    case HEADING:
        open_block(self, NEW_PARAGRAPH, &"###### "[GUMBO_TAG_H6 - tag], "");
        break;
    case QUOTE:
        open_block(self, NEW_PARAGRAPH, "> ", "> ");
        break;
    case LIST:
        open_block(self, parent.in_list ? NEW_LINE : NEW_PARAGRAPH, "", "");
        frame->in_list = true;
        frame->list = self->frames.count - 1;
        frame->items = tag == GUMBO_TAG_OL ? number_in(node, "start", INT32_MAX) : -1;
        break;
    case ITEM:
        open_item(self);
        break;
    case CODE:
        frame->in_code = true;
        if (!parent.in_code)
            open_span(self, "`", "`");
        break;
    case STRUCK:
        open_span(self, "~~", "~~");
        break;
    case RAISED:
        open_span(self, "^(", ")");
        break;
    case LOWERED:
        open_span(self, "_(", ")");
        break;
    case LINK:
        open_link(self, "[", html_attribute(node, "href"));
        break;
    case IMAGE:
        open_link(self, "![", html_attribute(node, "src"));
        put_words(self, html_attribute(node, "alt") ? html_attribute(node, "alt") : "");
        break;
    case FRAME:
        put_pointer(self, "Frame", html_attribute(node, "src"));
        break;
    case META:
        if (refresh_target(self->arena, node))
            put_pointer(self, "The page goes on to", refresh_target(self->arena, node));
        break;
    case BASE:
        set_base(self, html_attribute(node, "href"));
        break;
    case TABLE:
        open_block(self, NEW_PARAGRAPH, "", "");
        frame->in_grid = is_grid(node);
        self->row_count = 0;
        memset(self->free_from, 0, sizeof self->free_from);
        break;
    case ROW:
        open_block(self, NEW_LINE, "", "");
        self->cell_count = 0;
        break;
    case CELL:
        if (frame->in_grid)
            start_cell(self);
        frame->in_cell = frame->in_grid;
        open_block(self, NEW_LINE, "", "");
        break;
    default:
        break;
    }
}

static void leave(writer_t *self, const GumboNode *node)
{
    const frame_t *frame = top(self);
    if (self->out.size == frame->out_size) {
        buf_truncate(&self->marks, frame->marks_size);
        buf_truncate(&self->opening, frame->opening_size);
    } else if (frame->closing) {
        buf_puts(&self->out, frame->closing);
    }
    buf_truncate(&self->indent, frame->indent_size);
    self->begun_size = MIN(self->begun_size, frame->indent_size);
    if (frame->in_grid && roles[html_tag(node)] == CELL)
        end_cell(self, node);
    if (frame->in_grid && roles[html_tag(node)] == ROW)
        end_row(self);
    owe_breaks(self, frame->breaks);
    self->frames.count--;
}

const char *markdown_of_html(arena_t *arena, const GumboNode *root, const char *url, err_t *err)
{
    writer_t self = {.arena = arena, .url = url, .base = url};
    LIST_PUSH(arena, &self.frames)->items = -1;
    for (html_walk_t walk = {.root = root};
         self.out.size <= FETCHED_TEXT_SIZE_MAX && html_step(&walk);) {
        unsigned role = roles[html_tag(walk.node)];
        if (walk.leaves) {
            leave(&self, walk.node);
            continue;
        }
        walk.leaves = true;
        if (html_text(walk.node)) {
            put_words(&self, html_text(walk.node));
        } else if (role == PRE) {
            put_code(&self, walk.node);
        } else if (role != UNSEEN && !is_permalink(walk.node)) {
            enter(&self, walk.node);
            walk.leaves = false;
        }
    }
    buf_free(&self.indent);
    buf_free(&self.marks);
    buf_free(&self.opening);
    bool fits = self.out.size <= FETCHED_TEXT_SIZE_MAX;
    const char *text = buf_finish(&self.out, arena);
    if (!fits)
        err_set(err, "its text is over the limit of %d MiB", FETCHED_TEXT_SIZE_MAX / MIB);
    return fits ? text : NULL;
}
