/* troupe has no tokeniser, so the executor and its clients alike measure a context in bytes. */
#pragma once

/* How many bytes of text take as much of a context as a token does, and as an image does. */
enum { TOKEN_SIZE = 4, IMAGE_SIZE_ESTIMATE = 6000 };
