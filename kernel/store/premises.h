/* What the store lends to a chore of ledger.h while that runs. Calls to the disk yield the task. */
#pragma once

struct premises {
    struct broker *broker; /* of the store's core */
    struct journal *journal;

    /* NULL in live mode. */
    struct disk *disk;
    struct volume *volume;
    struct database *database;
};
