/* Takes each request past the door, and then to one of the page's files or to its route. */
#pragma once

#include "tools/web/access/access.h"
#include "tools/web/api/api.h"
#include "tools/web/http/assets.h"

typedef struct {
    access_t *access;
    asset_list_t assets;
    web_t web;
} router_t;

/* Their context is a router_t. */
extern const httpd_ops_t router_ops;
