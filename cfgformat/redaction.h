/* A configuration with digests in place of its secrets: enough to tell what a push would change. */
#pragma once

#include "cfgformat/arena.h"
#include "cfgformat/schema.h"

size_t redaction_arena_size(const struct config *config);

/* It stays a valid one. The arena must have that much room. */
void redact(struct config *config, struct arena *arena);
