/* What a boot starts from: the image's configuration, and what earlier boots left on the disk. */
#pragma once

#include "kernel/ops/charter.h"
#include "kernel/store/slots.h"

/* The owner sets the first two. Without a disk, the rest stays zero. */
struct heritage {
    const struct blob *packed;
    struct configuration_policy policy;

    struct slots slots;
    struct charter *pushed; /* in place of the packed one; or NULL */
    struct buffer registry;
};

/*
 * For the disk that startup.h has chosen. A record that cannot be read is a failure: serving
 * without it would let in whoever was shut out.
 */
bool heritage_read(struct heritage *heritage, struct disk *disk, struct heap *heap,
                   struct bytes command_line, struct writer *why);

static inline const struct blob *heritage_blob(const struct heritage *heritage)
{
    return heritage->pushed != NULL ? &heritage->pushed->blob : heritage->packed;
}

void heritage_free(struct heritage *heritage, struct heap *heap);
