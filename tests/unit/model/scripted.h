/* The scripted model, in this process. */
#pragma once

#include "proto/base/buf.h"

/* Fails the test if the URL's API would refuse the request. Otherwise gives the body of a reply,
 * which is described as tools/mock-model/script.h says. */
bytes_t scripted_answer(const char *url, const char *request, const char *reply);
