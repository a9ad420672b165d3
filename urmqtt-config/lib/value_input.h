/* From what TOML says to what the schema holds, type by type. value_output.h is the way back. */
#pragma once

#include "urmqtt-config/lib/credentials.h"
#include "urmqtt-config/lib/toml.h"

/*
 * The value of `where.key`, in canonical form and within its bounds. `credentials` supplies the
 * arena and the files, and on false its diagnostics have every error.
 */
bool value_from_toml(struct credentials *credentials, struct location where,
                     const struct toml_value *given, union config_value *out);

/* Whether the text given for a PUBLIC_KEY is taken for a file's name, and not for a key. */
bool value_names_public_key_file(struct bytes text);
