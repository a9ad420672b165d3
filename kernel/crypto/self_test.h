/* Known answers from published vectors, for the code in use. It runs at each boot. */
#pragma once

#include "cfgformat/writer.h"

/* On false, `why` names the primitive that gave a wrong answer. */
bool crypto_self_test(struct writer *why);
