/* Puts the registry on the disk back in force, before any client is served. */
#pragma once

#include "kernel/ops/ops.h"

/* Until it ends, from a letter, ops->is_recalling is true. On failure it sets ops->refusal. */
void recall_begin(struct ops *ops);
