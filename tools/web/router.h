/* Checks each request's access, and then serves one of the page's files or calls its route. */
#pragma once

#include "tools/web/access/access.h"
#include "tools/web/api/api.h"
#include "tools/web/http/assets.h"

typedef struct {
    access_t *access;
    asset_list_t assets;
    web_t web;
} router_t;

/* The callbacks' context is a router_t. */
extern const httpd_ops_t router_ops;
