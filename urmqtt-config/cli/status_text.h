/* The broker's answer at $SYS/answer/status, for people or for programs. */
#pragma once

#include "cfgformat/text.h"

/* False if it is no status. */
bool status_write(struct writer *out, struct bytes answer, bool as_json);
