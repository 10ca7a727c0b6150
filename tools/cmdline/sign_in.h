/* Asks for a model's key at the terminal, and saves it. */
#pragma once

#include "tools/cmdline/cli.h"

int sign_in(cli_t *cli);
