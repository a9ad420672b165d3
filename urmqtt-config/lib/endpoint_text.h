/* The values of ENDPOINT and ENDPOINTS: "192.0.2.1:514", or the address alone. */
#pragma once

#include "urmqtt-config/lib/entry_input.h"

/* Each reports its errors, and is false then. An empty string, as from a blank field, is none. */
bool endpoint_from_toml(const struct entry_input *input, const struct toml_value *given,
                        struct bytes *out);
bool endpoints_from_toml(const struct entry_input *input, const struct toml_value *given,
                         struct config_list *out);

/* Always with its port. */
void endpoint_write(struct writer *out, struct bytes endpoint);
