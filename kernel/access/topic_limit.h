#pragma once

#include "cfgformat/schema.h"
#include "cfgformat/topic.h"

/* The key of the limit that this topic or filter exceeds, or NULL. */
static inline const struct config_key *access_topic_limit(const struct config *config,
                                                          struct bytes topic)
{
    if (topic.size > config->limits_max_topic_len) {
        return CONFIG_KEY(limits_max_topic_len);
    }
    if (topic.size >= config->limits_max_topic_levels &&
        topic_count_levels(topic) > config->limits_max_topic_levels) {
        return CONFIG_KEY(limits_max_topic_levels);
    }
    return NULL;
}
