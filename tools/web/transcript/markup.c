#include "tools/web/transcript/markup.h"

#include "proto/base/json.h"
#include "proto/base/text.h"

#include <ctype.h>
#include <md4c.h>
#include <stdlib.h>
#include <strings.h>
#include <utf8proc.h>

enum {
    DEPTH_MAX = 48,
    /* A link's definition may be used many times, and a table's short rows are filled up. */
    GROWTH_MAX = 32,
    GROWTH_SLACK = 4 * KIB,
    LANGUAGE_SIZE_MAX = 32,
    EFFORT_MAX = 100 * 1000 * 1000, /* under a tenth of a second */
};

typedef struct {
    buf_t *out;
    size_t size_limit;
    arena_t *arena;
    buf_t text; /* since the last tag */
    size_t count;
    int depth;
    int link_depth;
    buf_t label; /* of the outermost link so far */
} writer_t;

/* Text. */

/* md4c knows no entity by name. One that is not here stays as it was written. */
static int32_t code_of_entity(bytes_t entity)
{
    static const struct {
        const char *name;
        int32_t code;
    } known[] = {{"&amp;", '&'},      {"&lt;", '<'},       {"&gt;", '>'},
                 {"&quot;", '"'},     {"&apos;", '\''},    {"&nbsp;", 0xA0},
                 {"&copy;", 0xA9},    {"&times;", 0xD7},   {"&rarr;", 0x2192},
                 {"&ndash;", 0x2013}, {"&mdash;", 0x2014}, {"&hellip;", 0x2026}};
    if (entity.data[1] == '#') {
        bool is_hex = entity.data[2] == 'x' || entity.data[2] == 'X';
        return (int32_t)strtol(entity.data + 2 + is_hex, NULL, is_hex ? 16 : 10);
    }
    for (size_t i = 0; i < ARRAY_COUNT(known); i++)
        if (bytes_equal(entity, (bytes_t){known[i].name, strlen(known[i].name)}))
            return known[i].code;
    return 0;
}

static void add_text(buf_t *out, MD_TEXTTYPE type, bytes_t text)
{
    int32_t code = type == MD_TEXT_ENTITY ? code_of_entity(text) : 0;
    utf8proc_uint8_t encoded[4];
    if (code && utf8proc_codepoint_valid(code))
        buf_add(out, encoded, (size_t)utf8proc_encode_char(code, encoded));
    else
        buf_add(out, text.data, text.size);
}

static const char *text_of(writer_t *self, const MD_ATTRIBUTE *attribute)
{
    buf_t text = {0};
    const MD_OFFSET *offsets = attribute->substr_offsets;
    for (size_t i = 0; attribute->size && offsets[i] < attribute->size; i++)
        add_text(&text, attribute->substr_types[i],
                 (bytes_t){attribute->text + offsets[i], offsets[i + 1] - offsets[i]});
    return buf_finish(&text, self->arena);
}

/* Nodes. */

static void begin_node(writer_t *self)
{
    if (self->depth || self->count++)
        buf_putc(self->out, ',');
}

static void end_text(writer_t *self)
{
    if (!self->text.size)
        return;
    begin_node(self);
    json_put_bytes(self->out, self->text.data, self->text.size);
    buf_truncate(&self->text, 0);
}

/* `attributes` is a template of json_format. Past the greatest depth, only the text is kept. */
static void open_tag(writer_t *self, const char *tag, const char *attributes, ...)
{
    if (self->depth < DEPTH_MAX) {
        end_text(self);
        begin_node(self);
        json_format(self->out, "[%s,", tag);
        va_list args;
        va_start(args, attributes);
        json_vformat(self->out, attributes, args);
        va_end(args);
    }
    self->depth++;
}

static void close_tag(writer_t *self)
{
    if (self->depth <= DEPTH_MAX) {
        end_text(self);
        buf_putc(self->out, ']');
    }
    self->depth--;
}

/* What each callback gives md4c, which stops at anything but 0. */
static int verdict(const writer_t *self)
{
    return self->depth < 0 || self->out->size + self->text.size > self->size_limit ? -1 : 0;
}

static void open_cell(writer_t *self, const char *tag, const MD_BLOCK_TD_DETAIL *cell)
{
    if (cell->align == MD_ALIGN_CENTER || cell->align == MD_ALIGN_RIGHT)
        open_tag(self, tag, "{'align':%s}", cell->align == MD_ALIGN_RIGHT ? "right" : "center");
    else
        open_tag(self, tag, "{}");
}

static void open_code(writer_t *self, const MD_BLOCK_CODE_DETAIL *code)
{
    const char *language = code->fence_char ? text_of(self, &code->lang) : "";
    open_tag(self, "pre", *language ? "{'data-lang':%s}" : "{}",
             text_line(self->arena, language, LANGUAGE_SIZE_MAX));
    open_tag(self, "code", "{}");
}

static void open_item(writer_t *self, const MD_BLOCK_LI_DETAIL *item)
{
    open_tag(self, "li", "{}");
    if (item->is_task)
        buf_puts(&self->text, item->task_mark == ' ' ? "☐ " : "☑ ");
}

static int on_enter_block(MD_BLOCKTYPE type, void *detail, void *context)
{
    static const char *const headings[] = {"h1", "h2", "h3", "h4", "h5", "h6"};
    static const char *const tags[] = {
        [MD_BLOCK_QUOTE] = "blockquote", [MD_BLOCK_UL] = "ul",       [MD_BLOCK_HR] = "hr",
        [MD_BLOCK_HTML] = "p",           [MD_BLOCK_P] = "p",         [MD_BLOCK_TABLE] = "table",
        [MD_BLOCK_THEAD] = "thead",      [MD_BLOCK_TBODY] = "tbody", [MD_BLOCK_TR] = "tr"};
    writer_t *self = context;
    if (type == MD_BLOCK_H)
        open_tag(self, headings[((MD_BLOCK_H_DETAIL *)detail)->level - 1], "{}");
    else if (type == MD_BLOCK_OL)
        open_tag(self, "ol", "{'start':'%i'}", (int64_t)((MD_BLOCK_OL_DETAIL *)detail)->start);
    else if (type == MD_BLOCK_LI)
        open_item(self, detail);
    else if (type == MD_BLOCK_CODE)
        open_code(self, detail);
    else if (type == MD_BLOCK_TH || type == MD_BLOCK_TD)
        open_cell(self, type == MD_BLOCK_TH ? "th" : "td", detail);
    else if (type != MD_BLOCK_DOC)
        open_tag(self, tags[type], "{}");
    return verdict(self);
}

static int on_leave_block(MD_BLOCKTYPE type, void *detail, void *context)
{
    (void)detail;
    if (type == MD_BLOCK_CODE)
        close_tag(context);
    if (type != MD_BLOCK_DOC)
        close_tag(context);
    return verdict(context);
}

/* Links and images. */

static const char *address_of(writer_t *self, MD_SPANTYPE type, void *detail)
{
    return text_of(self, type == MD_SPAN_A ? &((MD_SPAN_A_DETAIL *)detail)->href
                                           : &((MD_SPAN_IMG_DETAIL *)detail)->src);
}

static bool is_safe(const char *address)
{
    static const char *const schemes[] = {"http://", "https://", "mailto:"};
    for (size_t i = 0; i < ARRAY_COUNT(schemes); i++)
        if (strncasecmp(address, schemes[i], strlen(schemes[i])) == 0)
            return true;
    return false;
}

static void enter_link(writer_t *self, const char *address)
{
    if (self->link_depth++)
        return;
    buf_truncate(&self->label, 0);
    if (is_safe(address))
        open_tag(self, "a", "{'href':%s}", address);
}

/* An address that makes no link is shown, unless the label has it. */
static void leave_link(writer_t *self, const char *address)
{
    if (--self->link_depth)
        return;
    if (!self->label.size)
        buf_puts(&self->text, address);
    else if (!is_safe(address) && !strstr(self->label.data, address))
        buf_printf(&self->text, " (%s)", address);
    if (is_safe(address))
        close_tag(self);
}

static int on_enter_span(MD_SPANTYPE type, void *detail, void *context)
{
    if (type == MD_SPAN_A || type == MD_SPAN_IMG)
        enter_link(context, address_of(context, type, detail));
    else if (type == MD_SPAN_STRONG || type == MD_SPAN_EM)
        open_tag(context, type == MD_SPAN_EM ? "em" : "strong", "{}");
    else
        open_tag(context, type == MD_SPAN_DEL ? "del" : "code", "{}");
    return verdict(context);
}

static int on_leave_span(MD_SPANTYPE type, void *detail, void *context)
{
    if (type == MD_SPAN_A || type == MD_SPAN_IMG)
        leave_link(context, address_of(context, type, detail));
    else
        close_tag(context);
    return verdict(context);
}

/* A model means the ends of its lines, so a soft break is kept too. */
static int on_text(MD_TEXTTYPE type, const MD_CHAR *text, MD_SIZE size, void *context)
{
    writer_t *self = context;
    if (type == MD_TEXT_BR || type == MD_TEXT_SOFTBR) {
        open_tag(self, "br", "{}");
        close_tag(self);
        return verdict(self);
    }
    add_text(&self->text, type, (bytes_t){text, size});
    if (self->link_depth)
        add_text(&self->label, type, (bytes_t){text, size});
    return verdict(self);
}

static bool has_at(bytes_t text, size_t at, const char *sign)
{
    return text.size - at >= strlen(sign) && memcmp(text.data + at, sign, strlen(sign)) == 0;
}

/* For each sign of a link, md4c may scan the whole paragraph, and it cannot be interrupted there.
 * So a model that repeats itself could hold up every browser for minutes. */
static bool is_too_slow_to_parse(bytes_t text)
{
    size_t effort = 0, sign_count = 0;
    for (size_t i = 0; i < text.size && effort <= EFFORT_MAX; i++) {
        char c = text.data[i];
        if (c == '\n' && (has_at(text, i, "\n\n") || has_at(text, i, "\n- "))) {
            sign_count = 0;
        } else if ((c == ']' && has_at(text, i, "](")) || (c == '[' && has_at(text, i, "[[")) ||
                   (c == ':' && has_at(text, i, "://")) || (c == 'w' && has_at(text, i, "www."))) {
            sign_count++;
        }
        effort += sign_count;
    }
    return effort > EFFORT_MAX;
}

size_t markup_put(buf_t *out, bytes_t markdown)
{
    static const MD_PARSER parser = {.flags = MD_DIALECT_GITHUB | MD_FLAG_NOHTML,
                                     .enter_block = on_enter_block,
                                     .leave_block = on_leave_block,
                                     .enter_span = on_enter_span,
                                     .leave_span = on_leave_span,
                                     .text = on_text};
    if (!markdown.size)
        return 0;
    size_t start = out->size;
    writer_t self = {out, start + GROWTH_MAX * markdown.size + GROWTH_SLACK, .arena = arena_new()};
    if (is_too_slow_to_parse(markdown) ||
        md_parse(markdown.data, (MD_SIZE)markdown.size, &parser, &self) != 0 || self.depth) {
        buf_truncate(out, start);
        json_format(out, "['pre',{},['code',{},%s]]",
                    arena_copy(self.arena, markdown.data, markdown.size));
        self.count = 1;
    }
    buf_free(&self.text);
    buf_free(&self.label);
    arena_destroy(&self.arena);
    return self.count;
}

/* Text in pieces. md4c does not say where a block starts, so the lines are scanned for places at
 * which one must. If that is wrong, the last change puts it right. */

static bool may_be_list_item(const char *line)
{
    size_t digits = strspn(line, "0123456789");
    return strchr(digits ? ".)" : "-+*", line[digits]) && isspace((unsigned char)line[digits + 1]);
}

static void scan_fence(prose_t *self, const char *line)
{
    line += strspn(line, " ");
    if (*line != '`' && *line != '~')
        return;
    size_t size = strspn(line, (const char[]){*line, '\0'});
    const char *rest = line + size;
    if (!self->fence && size >= strlen("```") && rest[strcspn(rest, "`\n")] == '\n') {
        self->fence = *line;
        self->fence_size = size;
    } else if (self->fence == *line && size >= self->fence_size &&
               rest[strspn(rest, " \t\r")] == '\n') {
        self->fence = '\0';
    }
}

/* The start of the last whole line that begins a top-level block. */
static size_t scan(prose_t *self)
{
    size_t start = self->settled_size;
    const char *text = buf_text(&self->text);
    for (const char *line, *end; (end = strchr(line = text + self->scanned, '\n'));) {
        if (self->after_blank && !self->fence && !isspace((unsigned char)*line) &&
            !may_be_list_item(line))
            start = self->scanned;
        scan_fence(self, line);
        self->after_blank = line + strspn(line, " \t\r") == end;
        self->scanned = (size_t)(end + 1 - text);
    }
    return start;
}

static void join(buf_t *out, const buf_t *nodes, bool has_earlier)
{
    if (has_earlier && nodes->size)
        buf_putc(out, ',');
    buf_add(out, nodes->data, nodes->size);
}

size_t prose_put_change(prose_t *self, buf_t *out)
{
    size_t from = self->settled_count, start = scan(self);
    const char *text = buf_text(&self->text);
    buf_t settled = {0}, open = {0};
    self->settled_count +=
        markup_put(&settled, (bytes_t){text + self->settled_size, start - self->settled_size});
    markup_put(&open, (bytes_t){text + start, self->text.size - start});
    join(&self->settled, &settled, from);
    join(out, &settled, false);
    join(out, &open, settled.size);
    self->settled_size = start;
    self->given_size = self->text.size;
    buf_free(&settled);
    buf_free(&open);
    return from;
}

size_t prose_put_last(prose_t *self, buf_t *out)
{
    buf_t whole = {0};
    markup_put(&whole, (bytes_t){self->text.data, self->text.size});
    bool holds = self->settled_count && text_starts(buf_text(&whole), self->settled.data);
    const char *rest = buf_text(&whole) + (holds ? self->settled.size : 0);
    buf_puts(out, rest + (*rest == ','));
    buf_free(&whole);
    return holds ? self->settled_count : 0;
}

void prose_free(prose_t *self)
{
    buf_free(&self->text);
    buf_free(&self->settled);
    *self = (prose_t){0};
}
