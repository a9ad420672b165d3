/*
 * What a peer's SACK blocks have said about the data in flight (RFC 6675), and which of the holes
 * between them count as lost (RFC 8985 6.2). Offsets count from the first unacknowledged byte.
 *
 * RFC 8985 keeps the time at which each segment was sent. This keeps only holes, so it need not
 * exist until there is one: what was sent once went out in order, and a hole was due at the latest
 * when something beyond it arrived. No call does more than walk the holes a few times.
 */
#pragma once

#include "cfgformat/bytes.h"

enum {
    SCOREBOARD_MAX_HOLES = 64
};

struct hole {
    uint32_t start;
    uint32_t sent_end; /* up to here it may be on its way; the rest is to be sent again */
    uint32_t end;
    uint32_t witness; /* bytes beyond this one left later, so their arrival speaks against it */
    uint64_t expected_ms;
    bool is_lost; /* it has counted as lost, whether or not it was sent again since */
};

/* A zeroed one knows of nothing. */
struct scoreboard {
    uint32_t end; /* all before it has arrived, but for the holes */
    uint32_t count;
    uint32_t reports;                        /* how many blocks have moved the end */
    bool saw_overtaking;                     /* a hole was filled before it counted as lost */
    struct hole holes[SCOREBOARD_MAX_HOLES]; /* ascending */
};

/* For an empty one: all up to `end` is lost, and was sent again up to `sent_end`. */
void scoreboard_start_over(struct scoreboard *board, uint32_t sent_end, uint32_t end,
                           uint64_t expected_ms);

/* Returns how many of those bytes are news. A block that needs one hole too many is ignored. */
uint32_t scoreboard_mark(struct scoreboard *board, uint32_t start, uint32_t end, uint64_t now_ms);

/* Moves on by `size` bytes, which were marked. */
void scoreboard_advance(struct scoreboard *board, uint32_t size);

bool scoreboard_has_arrived(const struct scoreboard *board, uint32_t offset);

/* Of the bytes before the end, how many may be on their way. */
uint32_t scoreboard_under_way(const struct scoreboard *board);
uint32_t scoreboard_arrived(const struct scoreboard *board);

/*
 * Gives up on what was overtaken and is `patience_ms` late; with no patience, late or not. Returns
 * how many bytes that is. `due_ms` is when there may be more, or CLOCK_NEVER.
 */
uint32_t scoreboard_judge(struct scoreboard *board, uint64_t now_ms, uint64_t patience_ms,
                          uint64_t *due_ms);

/* How much of what was given up on has been sent again, and may be on its way. */
uint32_t scoreboard_repaired(const struct scoreboard *board);

bool scoreboard_has_loss(const struct scoreboard *board);

/* The first with something to send again; or NULL. */
struct hole *scoreboard_next_repair(struct scoreboard *board);
