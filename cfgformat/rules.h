/*
 * What makes a configuration valid, value by value and between keys. The decoder and the packer
 * both ask here. Whether certificates and keys are usable is for the TLS layer to say.
 */
#pragma once

#include "cfgformat/schema.h"

/* On false, `why` has "what is wrong; what to do", without the key's name. */
bool config_check_value(const struct config_key *key, union config_value value, struct writer *why);

/* The same for one item of a list. */
bool config_check_item(const struct config_key *key, struct bytes item, struct writer *why);

/* The same for one identity, which is no pattern. */
bool config_check_name(struct bytes name, struct writer *why);

/* With the control channel, it may do without tls.cert and tls.key until the first push. */
bool config_enrols(const struct config *config);

typedef void config_problem_fn(void *context, const struct config_key *key, const char *why);

/* Reports each required key that is missing and each key at odds with another. True if none is. */
bool config_check_rules(const struct config *config, config_problem_fn *report, void *context);
