/* Words in the reason of a refusal that a client looks for, where the refusal's code says too
 * little. Both sides take them from here, so that neither can change them alone. */
#pragma once

/* The request's key belongs to an earlier request with other content. */
#define REFUSED_KEY_IS_USED "has been used for another prompt or fork"
