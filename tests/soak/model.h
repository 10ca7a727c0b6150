/* The scripted model, with its script in the prompt: a line of MODEL_SCRIPT and a list of replies,
 * as tools/mock-model/script.h has them. It follows the latest such line in a conversation, and
 * refuses what a real API would, which fails the turn. */
#pragma once

#define MODEL_ARGUMENT "--model"
#define MODEL_SCRIPT "Reply with: "

int model_main(void);
