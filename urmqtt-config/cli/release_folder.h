/* A release on disk. On false, the call has the error. */
#pragma once

#include "urmqtt-config/cli/command.h"
#include "urmqtt-config/lib/release.h"

struct release_folder {
    const char *path;
    struct verifying_key key;
    struct bytes checksums; /* the two files */
    struct bytes signature;
    struct release release;
    struct image template;
};

const char *release_path(struct call *call, const char *folder, struct bytes name);

/* Checks the signature, the tag unless it is empty, and the template; reads no other file. */
bool release_folder_open(struct call *call, const char *path, const struct verifying_key *key,
                         struct bytes tag, struct release_folder *out);

/* As text that ends with `verdict`, or as JSON if the call has --json. */
void release_folder_print(struct call *call, const struct release_folder *folder,
                          const char *verdict);

/*
 * The file `image`, read from `image_path`, is the template of the release in
 * `folder` plus its own configuration. `key` is as for verifying_key_load().
 */
bool release_folder_prove(struct call *call, const char *folder, const char *key,
                          const char *image_path, struct bytes image, struct release_folder *out);
