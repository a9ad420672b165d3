/* The order of release tags. */
#pragma once

#include "cfgformat/bytes.h"

/*
 * Below, at or above 0 as `a` is older than, level with or newer than `b`. A tag is read as
 * [v]CORE[-SUFFIX][+BUILD]: numbers count by value, a suffix makes it older, and the build is
 * ignored. A tag that does not start with a number is older than any that does.
 */
int version_compare(struct bytes a, struct bytes b);
