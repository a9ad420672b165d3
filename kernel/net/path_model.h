/*
 * How much a path holds without queueing: the bytes that it delivers in its shortest round trip.
 *
 * Halving the window at each loss leaves a long path nearly empty if it loses packets at random. So
 * while losses are rare, the window is kept at one and a half times what the path holds. A queue
 * lengthens the round trip and not the delivery, so it does not raise that floor. A queue too short
 * to show loses many packets instead, which lower or remove the floor until they are paid off.
 */
#pragma once

#include "cfgformat/bytes.h"

enum {
    PATH_MIN_ROUND_TRIP_MS = 4, /* below it the clock is too coarse, and halving costs little */
    PATH_BYTES_PER_LOST_BYTE = 64,
    PATH_SMALL_DEBT = 8,   /* in lost segments; beyond it the floor is below what the path holds */
    PATH_LARGE_DEBT = 128, /* beyond it there is no floor */
};

/* A zeroed one knows nothing. */
struct path_model {
    uint64_t debt; /* bytes to deliver before the losses so far count as rare */
    uint64_t paced_at_ms;
    uint32_t pace_credit;
    uint32_t delivered; /* in this round trip */
    uint32_t peaks[2];  /* of what it held: in these few round trips, and in the few before */
    uint16_t shortest_round_trip_ms;
    uint16_t last_round_trip_ms;
    uint8_t round_trips;
    uint16_t queue_ms; /* by which both of the last two round trips exceeded the shortest */
};

/* A round trip lasts from sending a segment until the news that it has arrived: 1 ms or more. */
void path_begin_round_trip(struct path_model *path);
void path_end_round_trip(struct path_model *path, uint16_t elapsed_ms);

void path_note_delivery(struct path_model *path, uint32_t size);
void path_note_loss(struct path_model *path, uint32_t size);

/* A recovery begins. Behind more queue than the floor would cause, others want room: it yields. */
void path_note_recovery(struct path_model *path, uint32_t segment_size);
void path_note_timeout(struct path_model *path);

bool path_has_queue(const struct path_model *path);

/* The least that the congestion window should be; 0 if the model has no say. */
uint32_t path_floor(const struct path_model *path, uint32_t segment_size);

/* Whether `size` bytes may leave now, at `window` for each shortest round trip. If so, they have.
 */
bool path_pace(struct path_model *path, uint64_t now_ms, uint32_t window, uint32_t size);
