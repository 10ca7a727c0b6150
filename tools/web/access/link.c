#include "tools/web/access/link.h"

#include "proto/base/text.h"
#include "tools/cmdline/output.h"
#include "tools/web/access/passes.h"

#include <qrencode.h>
#include <unistd.h>

enum { QR_MARGIN = 4 };

static bool is_light(const QRcode *qr, int x, int y)
{
    return x < 0 || y < 0 || x >= qr->width || y >= qr->width || !(qr->data[y * qr->width + x] & 1);
}

/* With colours, the code is dark on light in any terminal. Without them, it needs a terminal with a
 * dark background. */
static void draw_qr(buf_t *out, const char *link, bool has_colours)
{
    static const char *const blocks[2][2] = {{" ", "▄"}, {"▀", "█"}};
    QRcode *qr = QRcode_encodeString8bit(link, 0, QR_ECLEVEL_L);
    if (!qr)
        return; /* the link is too long for one */
    for (int y = -QR_MARGIN; y < qr->width + QR_MARGIN; y += 2) {
        buf_puts(out, has_colours ? "\033[38;5;231;48;5;16m" : "");
        for (int x = -QR_MARGIN; x < qr->width + QR_MARGIN; x++)
            buf_puts(out, blocks[is_light(qr, x, y)][is_light(qr, x, y + 1)]);
        buf_puts(out, has_colours ? "\033[0m\n" : "\n");
    }
    QRcode_free(qr);
}

static bool is_local(const char *url)
{
    return text_starts(url, "http://127.") || text_starts(url, "http://[::1]");
}

int link_print(arena_t *arena, const home_t *home, const web_server_t *server, err_t *err)
{
    const char *code = NULL;
    if (passes_list(arena, home, PASS_CODE, &(pass_list_t){0}, err) == 0) /* drops the expired */
        code = pass_make(arena, home, (pass_t){.kind = PASS_CODE, .read_only = server->read_only},
                         err);
    if (!code)
        return err_wrap(err, "cannot make a link");

    const char *for_phone = NULL;
    LIST_EACH (url, &server->urls) {
        const char *link = ARENA_CONCAT(arena, *url, "#code=", code);
        out_text(ARENA_CONCAT(arena, link, "\n"));
        if (!for_phone || is_local(for_phone))
            for_phone = link;
    }
    if (!for_phone || !out_is_terminal())
        return out_flush(err);
    draw_qr(out_buffer(), for_phone, out_has_styles(STDOUT_FILENO));
    say(STYLE_DIM,
        "Open %s in a browser. It works once, for five minutes; `troupe web pair` prints another.",
        server->urls.count > 1 ? "one of these links" : "this link");
    if (is_local(for_phone))
        say(STYLE_DIM, "A phone needs a tunnel to this address, or `tailscale serve` and --name.");
    return out_flush(err);
}
